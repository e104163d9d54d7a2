import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from siamtrack.geometry import overlap
from siamtrack.media.demo import demo_clip
from siamtrack.media.images import write_image

trax = pytest.importorskip("trax")
COMMAND = [sys.executable, "-c", "from siamtrack.cli.main import main; main()", "trax"]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    folder, frames = tmp_path_factory.mktemp("a clip"), []
    for index, (image, box) in enumerate(demo_clip(3, (480, 272))):
        write_image(folder / f"{index}.png", image)
        frames.append(({"color": trax.FileImage.create(str(folder / f"{index}.png"))}, box))
    return frames


@contextmanager
def connected(*arguments):
    from trax.client import Client

    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, *arguments], bufsize=0, **pipes) as process:
        try:
            stream = process.stdin.fileno(), process.stdout.fileno()
            yield Client(stream=stream, log=lambda _: None), process
        finally:
            process.kill()


def test_it_tracks_and_starts_again(clip):
    with connected() as (client, process):
        for (first, start), (second, truth) in (clip[:2], clip[:0:-1]):
            client.initialize(first, [(trax.Rectangle.create(*start), {})], {})
            [(region, properties)], _ = client.frame(second, {}, [])
            assert overlap(region.bounds(), truth) > 0.4 and float(properties["confidence"]) >= 0.5
        client.quit()
        assert process.wait(30) == 0


def test_several_objects_are_answered_in_their_own_kinds(clip):
    (first, box), (second, _) = clip[:2]
    x, y, w, h = map(round, box)
    regions = [
        trax.Mask.create(np.ones((h, w), np.uint8), x, y),
        trax.Polygon.create([(x, y), (x + w, y), (x + w, y + h), (x, y + h)]),
    ]
    with connected("--head", "siammask", "--multiple") as (client, _):
        client.initialize(first, [(region, {}) for region in regions], {})
        replies, _ = client.frame(second, {}, [])
        assert [region.type for region, _ in replies] == ["mask", "polygon"]
        client.quit()


def test_a_missing_image_ends_it_with_one_line(clip):
    with connected() as (client, process):
        missing = {"color": trax.FileImage.create("/nowhere.png")}
        with pytest.raises(trax.TraxException, match="nowhere"):
            client.initialize(missing, [(trax.Rectangle.create(*clip[0][1]), {})], {})
        assert process.wait(30) == 1
        assert process.stderr.read().decode().count("\n") == 1
