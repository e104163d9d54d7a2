"""Times each effect against plain re-encoding, on a small video and at 1080p, with peak memory.

    python benchmarks/effects.py [--clip VIDEO --box X,Y,W,H]

Each effect is exported by the command, in a process of its own, from a project that is already
tracked. The peer is a PyAV script that decodes and encodes with the same settings, and never leaves
YUV. Then come whole runs of `track --video` with each head, for their memory. For Linux and macOS.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

HEIGHTS, FPS = (360, 1080), 30
TRACK = [sys.executable, "-m", "siamtrack", "track", "--force"]
CASES = {  # the output's name, and options
    "annotate": ("out.mp4", ""),
    "blur": ("out.mp4", "--effect blur --mode fast"),
    "blur-mask": ("out.mp4", "--effect blur-mask --mode fast"),
    "follow, 9:16": ("out.mp4", "--effect follow --crop 9:16"),
    "stabilise": ("out.mp4", "--effect stabilise"),
    "cutout, green": ("out.mp4", "--effect cutout"),
    "cutout, ProRes": ("out.mov", "--effect cutout"),
    "cutout, WebM": ("out.webm", "--effect cutout"),
    "cutout, PNG": ("frames", "--effect cutout"),
}

REENCODE = """
import sys, av
from pathlib import Path
from siamtrack.media.encodings import encoding_of
codec, _, options, _ = encoding_of(Path(sys.argv[2]), "high", alpha=False)
with av.open(sys.argv[1]) as source, av.open(sys.argv[2], "w") as file:
    video = source.streams.video[0]
    video.thread_type = "AUTO"
    size = {"width": video.width, "height": video.height}
    stream = file.add_stream(codec, video.average_rate, options, **size)
    for picture in source.decode(video):
        picture.pict_type = 0
        file.mux(stream.encode(picture))
    file.mux(stream.encode(None))
"""


def measure(command: list[str], folder: str) -> tuple[float, float, float]:
    """Seconds, processor seconds, and peak MB."""
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, text=True, **quiet) as process:
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command[-6:])} failed: {messages}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak


def make_video(path: Path, height: int, args: argparse.Namespace) -> str:
    """Writes H.264 as cameras do, with B-frames, and gives the first box."""
    import av
    import cv2

    from siamtrack.formats.boxes import parse_box
    from siamtrack.media.demo import demo_clip
    from siamtrack.media.sources import open_source

    size = height * 16 // 9, height
    if args.clip:
        with open_source(args.clip) as source:
            images = [frame.image for frame in source.frames(0, args.frames)]
        zoom = [new / old for new, old in zip(size, source.size, strict=True)] * 2
        box = [value * times for value, times in zip(parse_box(args.box), zoom, strict=True)]
    else:
        box = next(demo_clip(args.frames, size))[1]
        images = (image for image, _ in demo_clip(args.frames, size))
    with av.open(path, "w") as file:
        options = {"preset": "veryfast", "g": "60"}
        stream = file.add_stream("libx264", FPS, options, width=size[0], height=size[1])
        for image in images:
            scaled = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(scaled, "bgr24")))
        file.mux(stream.encode(None))
    return ",".join(f"{value:.1f}" for value in box)


def time_effects(folder: str, box: str, height: int, repeats: int) -> None:
    measure([*TRACK, "in.mp4", "--box", box, "--head", "siammask", "--out", "p.json"], folder)
    commands = {"re-encoding": [sys.executable, "-c", REENCODE, "in.mp4", "out.mp4"]}
    for name, (output, options) in CASES.items():
        commands[name] = [*TRACK, "p.json", "--video", output, *options.split()]
    rounds = [[measure(command, folder) for command in commands.values()] for _ in range(repeats)]
    rows = [list(map(median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    for name, (seconds, cpu, peak) in zip(commands, rows, strict=True):
        cells = f"{seconds:.2f} | {cpu:.2f} | {seconds / rows[0][0]:.2f}x | {peak:.0f}"
        print(f"| {height}p | {name} | {cells} |", flush=True)


def main() -> None:
    from siamtrack.settings import HEADS

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clip", help="footage to scale to each size; by default the demo")
    parser.add_argument("--box", help="the target on the clip's first frame")
    parser.add_argument("--frames", type=int, default=120)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--heights", type=int, nargs="+", default=HEIGHTS)
    parser.add_argument("--heads", nargs="*", default=HEADS, help="for memory, at the last height")
    args = parser.parse_args()
    if bool(args.clip) != bool(args.box):
        parser.error("--clip and --box go together")
    print("| Size | Effect | Time, s | CPU, s | Times re-encoding | Peak MB |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for height in args.heights:
            folder = tempfile.mkdtemp(dir=scratch)
            # A child's peak memory starts from its parent's, so this process must stay small.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as helper:
                box = helper.submit(make_video, Path(folder, "in.mp4"), height, args).result()
            time_effects(folder, box, height, args.repeats)
        print("\n| Head | Peak MB of `track --video` |\n|---|---|")
        for head in args.heads:
            command = [*TRACK, "in.mp4", "--box", box, "--head", head]
            measure([*command, "--end", "1"], folder)  # numba's compiling is not counted
            print(f"| {head} | {measure([*command, '--video', 'out.mp4'], folder)[2]:.0f} |")


if __name__ == "__main__":
    main()
