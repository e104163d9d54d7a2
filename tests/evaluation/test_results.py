from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image

from siamtrack.errors import InputError
from siamtrack.evaluation.pixels import rasterise
from siamtrack.evaluation.results.kinds import RESULT_FILES
from siamtrack.evaluation.scoring import PROTOCOLS, combine, evaluate, measure
from siamtrack.formats.vot import Mask
from siamtrack.geometry import Box
from tests.evaluation.scenes import TARGET, scripted, still, write

MASK = Mask.of(rasterise(TARGET, (0, 0, 64, 48)))
TRACKER = scripted(range(20, 35), range(25, 35), Box(11.25, 9.5, 20, 12), lambda frame: frame / 70)


def saved(folder, name, *targets, tracker=TRACKER):
    files = RESULT_FILES[name].write(folder, list(targets), partial(PROTOCOLS[name].run, tracker))
    return [path.relative_to(folder).as_posix() for path in files]


def scored(folder, name, sequence):
    runs = RESULT_FILES[name].read(folder, sequence)
    return combine(PROTOCOLS[name], [measure(PROTOCOLS[name], sequence, runs)]).values


@pytest.mark.parametrize(
    ("name", "layout", "file", "first_line"),
    [
        ("one-pass", "otb", "still.txt", "11.000,11.000,20.000,10.000"),
        ("one-pass", "got10k", "still/still_001.txt", "10.000,10.000,20.000,10.000"),
        ("one-pass", "vot", "unsupervised/still/still_001.txt", "1"),
        ("vot-reset", "vot", "baseline/still/still_001.txt", "1"),
        ("vot-anchor", "video", "baseline/still/still_00000059.txt", "1"),
        ("long-term", "vot", "longterm/still/still_001_confidence.value", ""),
        ("davis", "davis", "still/00059.png", None),
    ],
)
def test_files_score_as_the_runs_do(tmp_path, name, layout, file, first_line):
    sequence = replace(still(60), layout=layout, shapes=(MASK,) * 60 if name == "davis" else None)
    assert file in saved(tmp_path, name, sequence)
    assert first_line is None or (tmp_path / file).read_text().split("\n")[0] == first_line
    values, direct = scored(tmp_path, name, sequence), evaluate(TRACKER, [sequence], name).values
    assert values.pop("fps") > 0 and direct.pop("fps") > 0
    assert values == pytest.approx(direct, nan_ok=True)


def test_another_datasets_files_of_the_same_name_are_not_scored(tmp_path):
    layouts = ("otb", "vot", "got10k")
    for width, layout in enumerate(layouts, 1):
        tracker = scripted(box=Box(10, 10, 5 * width, 10))
        saved(tmp_path, "one-pass", replace(still(3), layout=layout), tracker=tracker)
    found = [scored(tmp_path, "one-pass", replace(still(3), layout=name))["ao"] for name in layouts]
    assert found == [0.25, 0.5, 0.75]


def test_repetitions_are_pooled(tmp_path):
    write(tmp_path / "still/still_001.txt", *["10,10,20,10"] * 3)
    write(tmp_path / "still/still_002.txt", *["10,10,10,10"] * 3)
    write(tmp_path / "still/still_time.txt", "9,9", "0.1,0.3", "0.1,0.3")
    values = scored(tmp_path, "one-pass", replace(still(3), layout="got10k"))
    assert (values["ao"], values["fps"]) == pytest.approx((0.75, 5))


def test_a_clips_objects_share_its_palette_images(tmp_path):
    one = replace(still(3), name="still_1", shapes=(MASK,) * 3)
    two = replace(one, name="still_2", label=2, shapes=(replace(MASK, y=30),) * 3)
    saved(tmp_path, "davis", one, two)
    with Image.open(tmp_path / "still/00000.png") as image:
        assert image.mode == "P" and np.asarray(image)[[0, 12, 32], 12].tolist() == [0, 1, 2]


def test_files_of_another_length_or_protocol_are_refused(tmp_path):
    sequence = still(60)
    saved(tmp_path, "vot-reset", sequence)
    with pytest.raises(InputError, match="score it with vot-reset"):
        scored(tmp_path / "baseline", "one-pass", sequence)
    write(tmp_path / "baseline/still/still_001_confidence.value", 0.5)
    with pytest.raises(InputError, match="1 lines, but its run has 60"):
        scored(tmp_path, "vot-reset", sequence)
    write(tmp_path / "still.txt", *["1,1,5,5"] * 61)
    with pytest.raises(InputError, match="covers 61 frames, but there are 60"):
        scored(tmp_path, "one-pass", sequence)
    assert scored(tmp_path, "one-pass", replace(sequence, layout="lasot"))["ao"] == 0
