"""The filter, the plane's geometry and typed lengths, on seeded random cases."""

import json

import cv2
import numpy as np
import pytest

from siamtrack.errors import InputError
from siamtrack.measuring.derivatives import derivatives
from siamtrack.measuring.timing import frame_interval
from siamtrack.measuring.units import parse_length, parse_scale
from siamtrack.projects.calibration import Calibration
from siamtrack.tracking.camera_motion.exact import transform


@pytest.mark.parametrize("seed", range(10))
def test_derivatives_are_those_of_a_parabola_within_one_stretch(seed):
    rng, window = np.random.default_rng(seed), 3 + 2 * seed
    times = 3600 + rng.uniform(0.01, 0.05, 80).cumsum()
    values, breaks = rng.normal(500, 30, (80, 2)), rng.random(80) < 0.04
    values[rng.random(80) < 0.06] = np.nan
    weights = rng.choice([0.001, 1], 80)
    slopes, curvatures = derivatives(times, values, window, breaks, weights)
    gaps = np.isnan(values[:, 0])
    stretch = np.where(gaps, -1, (gaps | breaks).cumsum())
    for row in range(80):
        rows = np.flatnonzero(stretch == stretch[row])
        if gaps[row] or len(rows) < 3:
            assert np.isnan([slopes[row], curvatures[row]]).all()
            continue
        nearest = rows[np.argsort(np.abs(rows - row))[:window]]
        a, b, _ = np.polyfit(
            times[nearest] - times[row], values[nearest], 2, w=weights[nearest] ** 0.5
        )
        assert np.array([slopes[row], curvatures[row]]) == pytest.approx(np.array([b, 2 * a]))


def test_the_interval_of_rounded_times_with_dropped_frames():
    times = np.delete(np.arange(300) / 240, [7, 8, 100]).round(3)
    assert frame_interval(times) == pytest.approx(1 / 240, rel=0.002)


@pytest.mark.parametrize("seed", range(16))
def test_a_rectangle_gives_the_same_plane_from_any_corner_either_way(seed):
    rng, true = np.random.default_rng(seed), np.array([(0, 0), (4, 0), (4, 2), (0, 2)], np.float32)
    corners = np.array([(100, 300), (500, 300), (450, 100), (150, 100)]) + rng.normal(0, 20, (4, 2))
    order = np.roll(np.arange(4), seed)[:: 1 if seed < 8 else -1]
    lengths = np.hypot(*np.diff(true[order][:3], axis=0).T).tolist()
    calibration = Calibration(tuple(map(tuple, corners[order].tolist())), tuple(lengths))
    places = rng.uniform(0, 3, (5, 2))
    pixels = transform(cv2.getPerspectiveTransform(true, corners.astype(np.float32)), places)
    assert transform(calibration.to_plane(360), pixels) == pytest.approx(places, abs=1e-4)
    assert Calibration.from_json(json.loads(json.dumps(calibration.to_json()))) == calibration


@pytest.mark.parametrize(
    "record", [{"frame": 1.5}, {"points": [[1, 2]]}, {"unit": 3}, {"origin": "12"}, {"scale": 1}]
)
def test_a_damaged_calibration_is_refused(record):
    with pytest.raises(InputError):
        Calibration.from_json(record)


@pytest.mark.parametrize(
    "text", ["1.524m", " 152,4 CM ", "1524 mm", "5ft", "4 feet 12 in.", "4'12\"", "1.524 Meters"]
)
def test_lengths_as_people_type_them(text):
    assert parse_length(text) == pytest.approx(1.524)


@pytest.mark.parametrize("text", ["", "1.5", "m", "-1m", "1,500 m", "2 parsecs", "1.2.3m"])
def test_unclear_lengths_are_refused(text):
    with pytest.raises(InputError):
        parse_length(text)


@pytest.mark.parametrize(
    "text", ["1,2,30,4,1.5m", "1, 2, 30, 4, 150 cm", "1;2;30;4;1,5m", "1 2 30 4 1.5m"]
)
def test_scales_as_people_type_them(text):
    assert parse_scale(text, 2) == (((1, 2), (30, 4)), (1.5,))


@pytest.mark.parametrize("sides", ["4m,2m", "4x2m", "400 cm x 2 m"])
def test_the_sides_of_a_rectangle(sides):
    assert parse_scale(f"0,0,9,0,9,9,0,9,{sides}", 4)[1] == (4, 2)
