"""A thrown ball gives g, through `track` and then `measure`."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from siamtrack.projects.project_file import save_project
from tests.measuring import scenes
from tests.measuring.scenes import G, camera, fixed, listed, panning, read_table, two_metres

TIMES = np.arange(39) / 30


def check_throw(table, tolerance):
    fitted = 2 * np.polyfit(table["time"], table["y"], 2)[0]
    assert (fitted, table["ay"].mean()) == pytest.approx((-G, -G), rel=tolerance)
    assert table["vx"].mean() == pytest.approx(3.3, rel=tolerance)


@pytest.mark.parametrize(("view_at", "tolerance"), [(fixed, 0.01), (panning, 0.02)])
def test_g(siamtrack, view_at, tolerance):
    boxes = scenes.write_throw("throw.mp4", view_at, TIMES)
    assert siamtrack("track throw.mp4 --out throw.json --box", listed(boxes[0])).status == 0
    result = siamtrack(f"measure throw.json --scale {listed(two_metres(view_at(0)))},2m")
    assert result.out.startswith("frame,time,target,x,y,vx,vy,speed,ax,ay,distance\n")
    assert ("Moving camera" if view_at is panning else "Fixed camera") in result.err
    table = read_table(result.out)
    check_throw(table, tolerance)
    flown = np.hypot(*np.diff([scenes.throw(t) for t in TIMES], axis=0).T).sum() / scenes.PIXELS
    assert table["distance"][-1] == pytest.approx(flown, rel=tolerance)


def measure_truth(siamtrack, folder, view_at, times, options, playback=1):
    boxes = scenes.write_throw(folder / "throw.mp4", view_at, times, playback)
    save_project(scenes.tracked(folder / "throw.mp4", boxes), folder / "throw.json")
    return read_table(siamtrack("measure throw.json", options).out)


def test_slow_motion_with_dropped_frames(siamtrack, tmp_path):
    times = np.delete(np.arange(24), [5, 11, 12]) / 120
    options = f"--scale {listed(two_metres(camera()))},2m --capture-fps 120 --camera fixed"
    table = measure_truth(siamtrack, tmp_path, fixed, times, options, playback=4)
    assert table["time"] == pytest.approx(times, abs=1e-5)
    assert table["ay"] == pytest.approx(-G, rel=0.001)


def test_a_scale_and_origin_on_a_later_frame_of_a_zoom(siamtrack, tmp_path):
    def zooming(seconds):
        return camera(zoom=1 + seconds / 4)

    view = zooming(TIMES[20])
    origin = listed(scenes.seen(view, scenes.throw(TIMES[10])))
    options = f"--scale {listed(two_metres(view))},2m --origin {origin} --scale-frame 20"
    table = measure_truth(siamtrack, tmp_path, zooming, TIMES[:22], options)
    check_throw(table, 0.01)
    assert (table["x"][10], table["y"][10]) == pytest.approx((0, 0), abs=0.005)


def test_a_rectangle_undoes_a_slanted_view(siamtrack, tmp_path):
    view = camera(yaw=-25, pitch=4, slide=300)
    corners = scenes.WALL / np.array(2) + scenes.PIXELS * np.array(
        [(-2, 1), (1, 1), (1, -1), (-2, -1)]
    )
    options = f"--plane {listed(scenes.seen(view, corners))},3m,2m --camera fixed"
    table = measure_truth(siamtrack, tmp_path, lambda _: view, TIMES[::3], options)
    check_throw(table, 0.002)
    assert (table["x"][0], table["y"][0]) == pytest.approx((-0.2, -0.1), abs=0.005)


def test_pixels_that_are_not_square(siamtrack):
    """As DV and HDV have them: a level scale must serve for heights too."""
    with av.open("wide.mp4", "w") as output:
        stream = output.add_stream("libx264", 30, {"preset": "ultrafast", "crf": "16"})
        stream.codec_context.width, stream.codec_context.height = 480, 360
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        shots = [scenes.with_ball(scenes.film(camera()), camera(), scenes.throw(t)) for t in TIMES]
        for picture, _ in shots:
            squeezed = cv2.resize(picture, (480, 360), interpolation=cv2.INTER_AREA)
            output.mux(stream.encode(av.VideoFrame.from_ndarray(squeezed, "bgr24")))
        output.mux(stream.encode())
    siamtrack("track wide.mp4 --out wide.json --box", listed(shots[0][1]))
    result = siamtrack(f"measure wide.json --scale {listed(two_metres(camera()))},2m")
    check_throw(read_table(result.out), 0.02)
