"""Cut-outs with alpha, judged by decoding what was written."""

from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from siamtrack.effects.matting import matte
from siamtrack.errors import OutputError
from siamtrack.geometry import Box
from siamtrack.media.writer import VideoWriter
from siamtrack.projects.exporting import export_project
from siamtrack.projects.outputs import Output
from tests.media.clips import write_clip
from tests.projects.scenes import FRAMES, RED, picture, read_video, tracked, truth


def read_bgra(path):
    if path.is_dir():
        return [cv2.imread(str(file), cv2.IMREAD_UNCHANGED) for file in sorted(path.glob("*.png"))]
    with av.open(path) as file:
        stream = file.streams.video[0]
        decoder = stream.codec_context
        if decoder.name == "vp9":  # FFmpeg's own decoder ignores alpha
            decoder = av.CodecContext.create("libvpx-vp9", "r")
        pictures = [picture for packet in file.demux(stream) for picture in decoder.decode(packet)]
        return [picture.to_ndarray(format="bgra") for picture in pictures]


def cut_out(project, path, **options):
    exported = export_project(project, [Output(path, "cutout")], **options)
    return read_bgra(path), exported.notes


def disc(radius):
    """Orange, with a blurred rim, on blue; and its true alpha."""
    distance = np.hypot(*np.indices((300, 300)) - 149.5)
    alpha = ((radius - distance) / 3 + 0.5).clip(0, 1)[..., None]
    image = alpha * (20, 130, 240) + (1 - alpha) * (200, 60, 20)
    noise = np.random.default_rng(0).normal(0, 2, image.shape)
    return (image + noise).clip(0, 255).astype(np.uint8), alpha[..., 0]


def matted(image, mask):
    window, layer = matte(image, mask)
    whole = np.zeros((*mask.shape, 4))
    whole[window] = layer
    return whole[..., :3], whole[..., 3] / 255


@pytest.mark.parametrize("name", ["out.mov", "out.webm", "frames"])
def test_alpha_holds_the_target_and_nothing_else(start, tmp_path, name):
    frames, notes = cut_out(tracked(start("hiding", head="siammask")), tmp_path / name)
    assert len(frames) == FRAMES
    x, y, w, h = truth(RED, 10)
    image = frames[10].astype(int)
    inside = np.s_[y + 3 : y + h - 3, x + 3 : x + w - 3]
    assert image[inside][..., 3].min() > 245
    assert np.abs(image[inside][..., :3] - picture(10)[inside]).mean() < 15
    assert Box.of_mask(image[..., 3] > 127) == pytest.approx(truth(RED, 10), abs=1)
    assert image[60:].max() < 8 and frames[25][..., 3].max() < 8
    assert "left out of 10 frame(s), from frame 20" in notes[0]


@pytest.mark.parametrize(("name", "codecs"), [("a.mov", "prores aac"), ("a.webm", "vp9 opus")])
@pytest.mark.parametrize("full_range", [False, True])
def test_colours_alpha_and_sound_survive(tmp_path, name, codecs, full_range):
    image = np.zeros((63, 95, 4), np.uint8)
    image[:] = 40, 180, 220, 0
    image[..., 3] = np.linspace(0, 255, 95)
    layout = "yuvj420p" if full_range else "yuv420p"
    write_clip(tmp_path / "in.mp4", [image[:62, :94, :3].copy()] * 25, pixels=layout, sound="aac")
    with VideoWriter(tmp_path / name, (95, 63), 25, tmp_path / "in.mp4", alpha=True) as writer:
        for frame in range(25):
            writer.write(image, frame / 25)
    assert np.abs(read_bgra(tmp_path / name)[-1][:63, :95] - image.astype(int)).max() <= 5
    with av.open(tmp_path / name) as file:
        assert [stream.codec_context.name for stream in file.streams] == codecs.split()
        seconds = sum(part.samples / part.rate for part in file.decode(audio=0))
    assert seconds == pytest.approx(1, abs=0.1)


def test_other_effects_write_webm_and_pngs_with_no_alpha(start, tmp_path):
    outputs = [Output(tmp_path / name, "follow", (48, 64)) for name in ("a.webm", "a")]
    export_project(tracked(start()), outputs)
    video, images = read_video(tmp_path / "a.webm"), read_bgra(tmp_path / "a")
    assert np.abs(np.array(video, int) - images).mean() < 5


@pytest.mark.parametrize("error", [(0, 0), (2, -1)])
def test_edges_follow_the_picture_and_lose_the_old_background(error):
    image, true = disc(100)
    mask = np.roll(true > 0.5, error, (0, 1))
    colours, alpha = matted(image, mask)
    assert np.abs(alpha - true).sum() < 0.6 * np.abs(mask - true).sum()
    rim = (alpha > 0.3) & (true < 0.8)
    off = [np.abs(each[rim] - np.array([20, 130, 240])).mean() for each in (colours, image)]
    assert off[0] < 0.7 * off[1]


def test_an_edge_that_the_picture_does_not_show_stays_where_the_mask_has_it():
    mask = disc(100)[1] > 0.5
    mask[150, :50] = True
    _, alpha = matted(disc(1000)[0], mask)
    assert ((alpha > 0.5) != mask).sum() < 20
    assert ((alpha > 0.05) & (alpha < 0.95)).sum() < 3 * 2 * np.pi * 100


@pytest.mark.parametrize("name", ["frames", "green.mp4"])
def test_a_target_with_an_empty_mask_is_still_cut_out(start, tmp_path, name):
    project = tracked(start(head="siammask"), stop=8)
    target = project.target(1)
    result, (x, y, w, h) = target.result(5), truth(RED, 5)
    result = replace(result, box=Box(x - 3, y - 3, w + 6, h + 6), mask=result.mask & False)
    project = project.with_target(replace(target, track=target.track.written(5, result, 0)))
    image = cut_out(project, tmp_path / name)[0][5]
    kept = image[..., 3] > 127 if name == "frames" else image[..., 1] < 170
    assert Box.of_mask(kept) == pytest.approx(truth(RED, 5), abs=1)


@pytest.mark.parametrize("fault", [{"drifts_at": 33}, {"slow_to_find": 5}])
def test_the_projects_box_stands_where_tracking_for_masks_fails(start, script, tmp_path, fault):
    project = tracked(start("hiding"))
    vars(script).update(fault)
    frames, _ = cut_out(project, tmp_path / "frames")
    assert Box.of_mask(frames[33][..., 3] > 127) == pytest.approx(truth(RED, 33), abs=2)


def test_no_seam_shows_between_targets_that_touch(start, tmp_path):
    project, halves = (
        start(head="siammask").add_target(head="siammask"),
        np.zeros((2, 128, 192), bool),
    )
    halves[0, 50:70, 20:40] = halves[1, 50:70, 40:60] = True
    project = project.with_mask(1, 0, halves[0]).with_mask(2, 0, halves[1])
    (image,), _ = cut_out(project, tmp_path / "frames")
    assert image[56:64, 26:54, 3].min() > 240


@pytest.mark.parametrize("name", ["-", "out.gif", "frames/%04d.png"])
def test_a_name_that_is_no_video_or_folder_is_refused_at_once(name):
    with pytest.raises(OutputError, match="folder of PNGs"):
        Output(Path(name), "cutout")


def test_a_folder_keeps_every_file_that_is_not_ours(start, tmp_path):
    project, folder = tracked(start(head="siammask"), stop=6), tmp_path / "frames"
    folder.mkdir()
    theirs = {folder / "title.png": b"mine", folder / "plain_3.png": b"also mine"}
    for path, data in theirs.items():
        path.write_bytes(data)
    export_project(project, [Output(folder, "annotate")])
    export_project(project, [Output(folder, "cutout")], stop=4)
    ours = sorted(set(folder.glob("*.png")) - theirs.keys())
    assert [path.name for path in ours] == [f"plain_00000{n}.png" for n in range(4)]
    theirs[ours[2]] = b"retouched"
    ours[2].write_bytes(b"retouched")
    with pytest.raises(OutputError, match=r"plain_000002\.png has been edited"):
        export_project(project, [Output(folder, "cutout")])
    assert all(path.read_bytes() == data for path, data in theirs.items())
