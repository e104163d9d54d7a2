"""Times the whole `siamtrack track` command on a 1080p file, beside a TrackerNano script.

    python benchmarks/command.py --models MODELS [--clip VIDEO --box X,Y,W,H]

Each is a process of its own that reads the file, tracks, and prints a row for each frame. The
figures are medians over interleaved runs, after a run of each to warm up. For Linux and macOS.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

SIZE, FPS, LONGER = (1920, 1080), 30, 10

NANO_LOOP = """
import sys, cv2
video, box, backbone, head, threads = sys.argv[1:]
cv2.setNumThreads(int(threads))
options = cv2.TrackerNano_Params()
options.backbone, options.neckhead = backbone, head
tracker, capture = cv2.TrackerNano_create(options), cv2.VideoCapture(video)
tracker.init(capture.read()[1], [round(float(value)) for value in box.split(",")])
print("x,y,w,h", box, sep="\\n", flush=True)
while (read := capture.read())[0]:
    print(*tracker.update(read[1])[1], sep=",", flush=True)
"""

# No tracker can beat this: both spend most of their processor time in the decoder.
DECODING_LOOP = """
import sys, cv2
capture = cv2.VideoCapture(sys.argv[1])
print("frame")
while capture.grab():
    print("decoded", flush=True)
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    first_frame_seconds: float  # from starting the process to the row after the given box's
    peak_mb: float
    frames: float
    lost: float


def measure(command: list[str]) -> Run:
    with tempfile.TemporaryFile("w+") as messages:
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=messages) as process:
            rows = [(time.perf_counter() - began, row) for row in process.stdout][1:]
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
        if status:
            messages.seek(0)
            sys.exit(f"{command[0]} failed: {messages.read()}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    lost = sum(row.rstrip().endswith(b"lost") for _, row in rows)
    return Run(seconds, usage.ru_utime + usage.ru_stime, rows[1][0], peak, len(rows), lost)


def make_files(short: Path, long: Path, args: argparse.Namespace) -> str:
    """Writes H.264 as cameras do, with B-frames, and gives the first box.

    The short file ends where it began, so the long one, which repeats it, has no cuts.
    """
    import av
    import cv2

    from siamtrack.formats.boxes import parse_box
    from siamtrack.media.demo import demo_clip
    from siamtrack.media.sources import open_source

    frames, clip, box = args.frames, args.clip, args.box
    if clip:
        with open_source(clip) as source:
            small = [frame.image for frame in source.frames(0, frames // 2 + 1)]
        zoom = min(SIZE[0] / source.size[0], SIZE[1] / source.size[1])
        first = [value * zoom for value in parse_box(box)]
        matrix = cv2.getRotationMatrix2D((0, 0), 0, zoom)
        there_and_back = islice(cycle(small + small[-2:0:-1]), frames)
        warp = {"flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REPLICATE}
        images = (cv2.warpAffine(image, matrix, SIZE, **warp) for image in there_and_back)
    else:
        first = next(demo_clip(frames, SIZE))[1]
        images = (image for image, _ in demo_clip(frames, SIZE))
    with av.open(short, "w") as file:
        options = {"preset": "veryfast", "crf": args.crf, "g": "60"}
        stream = file.add_stream("libx264", FPS, options, width=SIZE[0], height=SIZE[1])
        for image in images:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        file.mux(stream.encode(None))
    with av.open(long, "w") as file:
        for lap in range(LONGER):
            with av.open(short) as once:
                video = once.streams.video[0]
                stream = file.streams[0] if lap else file.add_stream_from_template(video)
                shift = round(lap * frames / FPS / video.time_base)
                for packet in once.demux(video):
                    if packet.size:
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = stream
                        file.mux(packet)
    return ",".join(f"{value:.1f}" for value in first)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", type=Path, required=True, help="nanotrackv2, or its parent")
    parser.add_argument("--clip", help="footage to scale to 1080p; by default the demo")
    parser.add_argument("--box", help="the target on the clip's first frame")
    parser.add_argument("--frames", type=int, default=240, help="of the short file")
    parser.add_argument("--crf", default="23", help="H.264 quality; lower is slower to decode")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", default="1", help="for each tracker; decoding uses any core")
    parser.add_argument("--siamtrack", default=Path(sys.executable).with_name("siamtrack"))
    parser.add_argument("--json", type=Path, help="also write the figures here")
    args = parser.parse_args()
    if bool(args.clip) != bool(args.box):
        parser.error("--clip and --box go together")
    names = ("nanotrack_backbone_sim.onnx", "nanotrack_head_sim.onnx")
    folder = args.models / "nanotrackv2" if (args.models / "nanotrackv2").is_dir() else args.models
    models = [str(folder / name) for name in names]
    if not all(map(os.path.isfile, models)):
        parser.error(f"{folder} must hold {' and '.join(names)}")

    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "short.mp4"), Path(scratch, "long.mp4")
        # A child's peak memory starts from its parent's, so this process must stay small.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as helper:
            box = helper.submit(make_files, *files, args).result()
        print(f"1080p H.264, {files[0].stat().st_size * 8e-6 * FPS / args.frames:.1f} Mbit/s\n")
        # Warm means with compiled bytecode, whatever this shell or the installer has chosen.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "bytecode"))
        figures = {}
        for file in files:
            ours = ["track", str(file), "--box", box, "--threads", args.threads]
            commands = {
                "siamtrack": [str(args.siamtrack), *ours],
                "TrackerNano": [
                    sys.executable,
                    "-c",
                    NANO_LOOP,
                    str(file),
                    box,
                    *models,
                    args.threads,
                ],
                "decoding alone": [sys.executable, "-c", DECODING_LOOP, str(file)],
            }
            warm_up = file == files[0]
            rounds = [list(map(measure, commands.values())) for _ in range(warm_up + args.repeats)]
            for name, runs in zip(commands, zip(*rounds[warm_up:], strict=True), strict=True):
                figures[name, file.stem] = Run(*map(median, zip(*runs, strict=True)))
    show(figures)
    if args.json:
        records = {" ".join(key): run._asdict() for key, run in figures.items()}
        args.json.write_text(json.dumps(records, indent=1) + "\n")


def show(figures: dict[tuple[str, str], Run]) -> None:
    print("| Command | Frames | Lost | Time, s | CPU, s | fps | Ratio | First frame, s | Peak MB |")
    print("|---" * 9 + "|")
    for (name, length), run in figures.items():
        peer = figures["TrackerNano", length]
        if run.frames != peer.frames:
            sys.exit(f"{name} gave {run.frames:g} rows and TrackerNano {peer.frames:g}")
        print(
            f"| {name} | {run.frames:g} | {run.lost:g} | {run.seconds:.2f} | {run.cpu_seconds:.2f} "
            f"| {run.frames / run.seconds:.0f} | {peer.seconds / run.seconds:.2f}x "
            f"| {run.first_frame_seconds:.2f} | {run.peak_mb:.0f} |"
        )


if __name__ == "__main__":
    main()
