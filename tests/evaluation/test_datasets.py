import numpy as np
import pytest
from PIL import Image

from siamtrack import Tracker
from siamtrack.errors import InputError
from siamtrack.evaluation.datasets import Sequence, load_dataset
from siamtrack.evaluation.scoring import choose_protocols, evaluate
from tests.evaluation.scenes import (
    number_of,
    scripted,
    write,
    write_clip,
    write_frames,
    write_masks,
)


def numbers(sequence, *arguments):
    return [number_of(image) for image in sequence.frames(*arguments)]


def usual(sequences):
    return choose_protocols([], sequences, 2018)[0].name


def test_videos_have_one_based_rectangles_and_zero_based_polygons(tmp_path):
    boxes = write_clip(tmp_path / "clip10", 3)
    write_clip(tmp_path / "clip2", 3)
    write(tmp_path / "clip2/groundtruth.txt", "5,1,9,5,5,9,1,5", "NaN,NaN,NaN,NaN", "0 0 0 0")
    polygons, rectangles = load_dataset(tmp_path)
    assert np.allclose(rectangles.boxes, boxes)
    assert polygons.boxes[0].tolist() == [1, 1, 8, 8] and np.isnan(polygons.boxes[1:]).all()
    assert np.array_equal(list(rectangles.frames(2, -1)), list(rectangles.frames())[::-1])
    assert [s.name for s in load_dataset(tmp_path / "clip10")] == ["clip10"]
    assert [s.name for s in load_dataset(tmp_path, ["CLIP1*"])] == ["clip10"]


def test_otb(tmp_path):
    write_frames(tmp_path / "David/img", range(1, 771), 4)
    write(tmp_path / "David/groundtruth_rect.txt", *["1\t1\t5\t5"] * 471)
    for name, first in ("Jogging", ["2,2,5,5"] * 2), ("Human4", []):
        write_frames(tmp_path / name / "img", range(247, 249), 4)
        write(tmp_path / name / "groundtruth_rect.1.txt", *first)
        write(tmp_path / name / "groundtruth_rect.2.txt", *["3 3 5 5"] * 2)
    sequences = load_dataset(tmp_path)
    names = {s.name: s.boxes[0, 0] for s in sequences}
    assert names == {"David": 0, "Human4": 2, "Jogging.1": 1, "Jogging.2": 2}
    assert number_of(next(sequences[0].frames())) == 300


def test_got10k_prefers_val_and_withholds_test(tmp_path):
    for split, rows in ("val", 3), ("test", 1):
        write(tmp_path / split / "list.txt", name := f"GOT-10k_{split}_1")
        write_frames(tmp_path / split / name, range(1, 4))
        write(tmp_path / split / name / "groundtruth.txt", *["4,4,5,5"] * rows)
    write(tmp_path / "val/GOT-10k_val_1/cover.label", 8, 0, 3)
    [val], [test] = load_dataset(tmp_path), load_dataset(tmp_path / "test")
    assert (val.layout, val.visible.tolist(), val.boxes[0, 0]) == ("got10k", [True, False, True], 4)
    assert test.withheld and len(test) == 3 and not val.withheld


def test_lasot(tmp_path):
    for name in ("cat-1", "cat-2"):
        write_frames(tmp_path / "cat" / name / "img", range(1, 4))
        write(tmp_path / "cat" / name / "groundtruth.txt", *["4,4,5,5"] * 3)
        write(tmp_path / "cat" / name / "full_occlusion.txt", "0,1,0")
        write(tmp_path / "cat" / name / "out_of_view.txt", "0,0,1")
    assert [s.visible.tolist() for s in load_dataset(tmp_path)] == [[True, False, False]] * 2
    write(tmp_path / "testing_set.txt", "cat-2")
    assert [(s.name, s.boxes[0, 0]) for s in load_dataset(tmp_path)] == [("cat-2", 3)]


@pytest.mark.parametrize(("version", "start"), [("UAV123", 415), ("UAV123_10fps", 139)])
def test_uav123_parts_share_a_folder(tmp_path, version, start):
    write_frames(tmp_path / "data_seq" / version / "car16", range(1, start + 3), 6)
    write(tmp_path / "anno" / version / "car16_1.txt", *["4,4,5,5"] * 2)
    write(tmp_path / "anno" / version / "car16_2.txt", "4,4,5,5", "NaN,NaN,NaN,NaN")
    write(tmp_path / "anno" / version / "att/car16_1.txt", "0,1,0")
    assert [numbers(s) for s in load_dataset(tmp_path)] == [[1, 2], [start, start + 1]]
    assert len(load_dataset(tmp_path / "anno" / version)) == 2


def test_vot(tmp_path):
    write(tmp_path / "list.txt", "new", "legacy")
    write_frames(tmp_path / "legacy", range(1, 3))
    write(tmp_path / "legacy/groundtruth.txt", "4,4,5,5", "5,1,9,5,5,9,1,5")
    write_frames(tmp_path / "new/rgb", range(1, 4))
    write(tmp_path / "new/sequence", "channels.color=rgb/%08d.png", "fps=30")
    write(tmp_path / "new/groundtruth_a.txt", "m5,7,2,2,0,3,1", "m0,0,0,0,0")
    write(tmp_path / "new/groundtruth_b.txt", "0", "1,1,4,4", "1,1,4,4")
    write(tmp_path / "new/anchor.value", 1)
    a, b, legacy = load_dataset(tmp_path)
    assert (a.name, a.clip, a.boxes[0].tolist()) == ("new_a", "new", [5, 7, 2, 2])
    assert (a.visible.tolist(), b.first) == ([True, False, False], 1)
    assert legacy.boxes.tolist() == [[4, 4, 5, 5], [1, 1, 8, 8]]
    assert [usual(s) for s in ([a], [legacy], [b, legacy])] == [
        "vot-anchor",
        "vot-reset",
        "long-term",
    ]


def test_davis(tmp_path):
    two = np.zeros((48, 64), np.uint8)
    two[:4, :4], two[10:20, 10:15], two[30:, 30:] = 1, 2, 255
    for name, mask in ("two", two), ("plain", np.uint8(255) * (two == 2)), ("train", two):
        write_frames(tmp_path / "JPEGImages/480p" / name, range(3), 5)
        write_masks(tmp_path / "Annotations/480p" / name, [mask] * 3)
    write(tmp_path / "ImageSets/2017/val.txt", "two", "plain")
    old = write(
        tmp_path / "ImageSets/480p/train.txt", "/JPEGImages/480p/train/0.jpg /A/480p/train/0.png"
    )
    sequences = load_dataset(tmp_path)
    found = {s.name: s.boxes[1].tolist() for s in sequences}
    assert found == {"two_1": [0, 0, 4, 4], "two_2": [10, 10, 5, 10], "plain": [10, 10, 5, 10]}
    assert usual(sequences) == "davis"
    assert [s.name for s in load_dataset(old)] == ["train_1", "train_2"]


def test_a_video_with_pages_of_masks(tmp_path):
    write_clip(tmp_path, 3)
    pages = [Image.new("1", (480, 272)) for _ in range(3)]
    for frame in (0, 2):
        pages[frame].paste(1, (frame, 5, 20, 15))
    pages[0].save(tmp_path / "masks.tif", save_all=True, append_images=pages[1:])
    [sequence] = load_dataset(tmp_path)
    assert sequence.visible.tolist() == [True, False, True] and sequence.box(2) == (2, 5, 18, 10)


def test_what_is_wrong_is_named(tmp_path):
    def refused(message, *arguments):
        with pytest.raises(InputError, match=message):
            load_dataset(*arguments or [tmp_path])

    refused("does not exist", tmp_path / "nowhere")
    refused("looked for .*VOT.*OTB.*GOT-10k.*LaSOT.*UAV123.*DAVIS")
    write_clip(tmp_path / "a/clip", 3)
    refused("is a file", tmp_path / "a/clip/video.mp4")
    refused("no sequence .* named dog", tmp_path, ["dog"])
    write_clip(tmp_path / "b/clip", 3)
    refused("2 sequences named clip")
    truth = write(tmp_path / "a/clip/groundtruth.txt", "1,1,5,5", "1,1,5,5")
    refused("covers 2 frames, but there are 3")
    write(truth, *["1,20,20,5,5,0"] * 3)
    refused("6 numbers, not x,y,w,h")
    write(truth, *["900,900,5,5"] * 3)
    refused("inside no frame")
    truth.unlink()
    refused("no groundtruth")
    write(tmp_path / "list.txt", "gone")
    refused("names gone")
    with pytest.raises(InputError, match="as many boxes"):
        Sequence.from_frames("short", [np.zeros((9, 9, 3))] * 2, [(1, 1, 2, 2)])


def test_a_sequence_whose_image_size_changes_is_finished(tmp_path, caplog):
    write_frames(tmp_path / "clip", range(1, 5))
    Image.new("RGB", (70, 50)).save(tmp_path / "clip/00000003.png")
    write(tmp_path / "clip/groundtruth.txt", *["10,10,20,10"] * 4)
    scores = evaluate(Tracker, load_dataset(tmp_path), "long-term")
    assert set(scores.sequences) == {"clip"}
    assert "clip has images of 70x50" in caplog.text


def test_ignored_pixels_count_for_no_overlap(tmp_path):
    write_frames(tmp_path / "clip", range(1, 16))
    write(tmp_path / "clip/groundtruth.txt", *["10,10,40,10"] * 15)

    def accuracies():
        sequences = load_dataset(tmp_path)
        scores = [
            evaluate(scripted(), sequences, name).values for name in ("vot-reset", "vot-anchor")
        ]
        return scores[0]["reset_accuracy"], scores[1]["anchor_accuracy"]

    assert accuracies() == pytest.approx((0.5, 0.5 * 14 / 15))
    write(tmp_path / "clip/groundtruth__ignore.txt", *["m30,10,20,10,0,200"] * 15)
    assert accuracies() == pytest.approx((1, 14 / 15))
