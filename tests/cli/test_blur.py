from pathlib import Path

from tests.cli.helpers import RED_BOX, refused
from tests.projects.scenes import read_video


def test_each_look_changes_the_video_and_needs_a_blur(siamtrack, squares, script):
    seen = set()
    for look in ("", "--ellipse", "--feather", "--mosaic"):
        options = f"--box {RED_BOX} --end 1 --force {look}"
        siamtrack("track", squares, options, "--effect blur --video b.mp4")
        seen.add(read_video(Path("b.mp4"))[0].tobytes())
        if look:
            refused(siamtrack("track", squares, options), f"{look} needs --video")
            refused(siamtrack("track", squares, options, "--video b.mp4"), "with --effect blur")
    assert len(seen) == 4
