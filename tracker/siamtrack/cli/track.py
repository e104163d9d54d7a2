"""`siamtrack track`."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from siamtrack.cli import options
from siamtrack.cli.options import (
    INTERRUPTED,
    interruption,
    parse_size,
    progress_bar,
    say,
    settings_from,
)
from siamtrack.errors import SiamtrackError

if TYPE_CHECKING:
    from siamtrack.jobs.spec import Job


def _option(panel: str, text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(
        *names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False
    )


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="INPUT",
            help="A video, a folder of images, a camera number, a stream's URL or a project file.",
        ),
    ],
    box: Annotated[
        list[str] | None,
        _option(
            "Targets", "A target's box in pixels, or a file of boxes. Repeat for more.", "X,Y,W,H"
        ),
    ] = None,
    mask: Annotated[
        Path | None, _option("Targets", "Start from the box of each object in a mask.", "PNG")
    ] = None,
    like: Annotated[
        Path | None, _option("Targets", "Start from the first match of this picture.", "IMAGE")
    ] = None,
    name: Annotated[list[str] | None, _option("Targets", "A name for each box.", "TEXT")] = None,
    label: Annotated[
        list[str] | None, _option("Targets", "A class for each box, or one for all.", "TEXT")
    ] = None,
    frame: Annotated[
        str | None,
        _option("Targets", "The boxes' frame: a number from 0, or a time such as 1:23.5.", "WHEN"),
    ] = None,
    end: Annotated[str | None, _option("Targets", "The last frame to track.", "WHEN")] = None,
    both_ways: Annotated[
        bool, _option("Targets", "Track backward from the boxes too.", None, "--both-ways")
    ] = False,
    absent: Annotated[
        list[str] | None,
        _option("Targets", "Frames that do not show a target. Repeat for more.", "[NAME=]FROM-TO"),
    ] = None,
    out: Annotated[
        list[Path] | None,
        _option(
            "Output",
            "Where results go: .csv, .jsonl, .xml (CVAT), .json (a project), or - for standard "
            "output, which is the default. Repeat for more.",
            "PATH",
        ),
    ] = None,
    format_name: Annotated[
        str | None,
        _option(
            "Output",
            "Of the first --out: csv, jsonl, mot, cvat, coco, yolo, vot or davis.",
            "NAME",
            "--format",
        ),
    ] = None,
    video: Annotated[Path | None, _option("Output", "Write an H.264 video.", "FILE")] = None,
    effect: Annotated[
        str | None,
        _option("Output", "Instead of drawing: blur, blur-mask, follow or cutout.", "NAME"),
    ] = None,
    crop: Annotated[str | None, _option("Output", "The size of a follow video.", "WxH")] = None,
    smooth: Annotated[
        float, _option("Output", "Steady the boxes over about this many frames; try 2.", "FRAMES")
    ] = 0,
    force: options.Force = False,
    head: Annotated[str | None, options.HEAD_IF_GIVEN] = None,
    update: Annotated[str | None, options.UPDATE_IF_GIVEN] = None,
    redetect: options.Redetect = "on",
    device: options.Device = "cpu",
    threads: options.Threads = 1,
    weights: options.Weights = None,
    fps: Annotated[
        float | None,
        _option("Input", "The rate of a folder of images, or to ask of a camera.", "N"),
    ] = None,
    size: Annotated[str | None, _option("Input", "The size to ask of a camera.", "WxH")] = None,
    timeout: Annotated[
        float, _option("Input", "How long a camera or stream may stay silent; 10.", "SECONDS")
    ] = 10,
    relink: Annotated[
        Path | None, _option("Input", "Where a project's video has moved to.", "VIDEO")
    ] = None,
    retrack: Annotated[
        bool, _option("Input", "Drop a project's results; keep its keyframes.", None, "--retrack")
    ] = False,
) -> None:
    """Follow objects through a video, from a box on one frame.

    `siamtrack track clip.mp4 --box 335,164,26,61 --out track.csv --video track.mp4`
    """
    from siamtrack.formats.boxes import Start, names_file, parse_box
    from siamtrack.formats.moments import parse_absence, parse_moment
    from siamtrack.jobs.spec import Job, choose_outputs
    from siamtrack.projects.project_file import is_project_file

    if not (out or video or is_project_file(source)):
        out = [Path("-")]
    outputs, project_out = choose_outputs(out or [], format_name, video, effect, parse_size(crop))
    job = Job(
        source,
        starts=[Start(parse_box(text)) for text in box or [] if not names_file(text)],
        box_files=[Path(text) for text in box or [] if names_file(text)],
        mask=mask,
        like=like,
        names=name or [],
        labels=label or [],
        frame=None if frame is None else parse_moment(frame),
        end=None if end is None else parse_moment(end),
        both_ways=both_ways,
        absences=[parse_absence(text) for text in absent or []],
        outputs=outputs,
        project_out=project_out,
        smooth=smooth,
        settings=settings_from(device=device, threads=threads, weights=weights, redetect=redetect),
        head=head and head.lower(),
        update=update and update.lower(),
        fps=fps,
        size=parse_size(size),
        timeout=timeout,
        relink=relink,
        retrack=retrack,
    )
    run_and_report(job, force)


def run_and_report(job: "Job", force: bool) -> None:
    from siamtrack.jobs.report import Watcher
    from siamtrack.jobs.run import run_job

    rows_on_screen = sys.stdout.isatty() and any(not output.places() for output in job.outputs)
    began = time.perf_counter()
    with interruption() as cancelled, progress_bar("Tracking", not rows_on_screen) as progress:
        report = run_job(job, force, Watcher(progress, cancelled))
    if report.stopped and not report.cancelled:
        raise SiamtrackError("; ".join([report.stopped, *report.notes]))
    for line in report.lines():
        say(line)
    if report.stopped:
        say(f"siamtrack: {report.stopped}")
        raise typer.Exit(INTERRUPTED)
    written = ", ".join(str(path) for path, _ in job.places())
    seconds = time.perf_counter() - began
    say(f"Tracked {report.frames} frame(s) in {seconds:.1f} s" + (written and f"; wrote {written}"))
