"""`siamtrack measure`."""

import csv
import unicodedata
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from siamtrack.cli import options
from siamtrack.cli.options import say, watching
from siamtrack.errors import InputError

if TYPE_CHECKING:
    from siamtrack.projects.project import Project
    from siamtrack.projects.target import Target


def _option(panel: str, metavar: str | None, text: str, usual: str | bool = False) -> Any:
    return typer.Option(
        description=text, metavar=metavar, show_default=usual, rich_help_panel=panel
    )


SCENE, WHAT, OUTPUT = "Calibration (the project's, unless given)", "What to measure", "Output"


def command(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="PROJECT", description="From the app, or from `track --out P.json`."
        ),
    ],
    scale: Annotated[
        str | None,
        _option(SCENE, "LINE", "A line in pixels and its true length: X1,Y1,X2,Y2,1.5m."),
    ] = None,
    plane: Annotated[
        str | None,
        _option(
            SCENE,
            "RECTANGLE",
            "Four corners in order, and the true length of the first and second sides: "
            "X1,Y1,...,X4,Y4,4m,2m.",
        ),
    ] = None,
    origin: Annotated[
        str | None, _option(SCENE, "X,Y", "The pixel at which x and y are 0.", "bottom left")
    ] = None,
    scale_frame: Annotated[
        str | None, _option(SCENE, "WHEN", "The frame that those pixels are on.", "0")
    ] = None,
    tilt: Annotated[
        float | None, _option(SCENE, "DEGREES", "Turn the axes anticlockwise.", "0")
    ] = None,
    unit: Annotated[str | None, _option(SCENE, "NAME", "Of the results: cm, ft...", "m")] = None,
    capture_fps: Annotated[
        float | None, _option(SCENE, "N", "The rate at which slow motion was filmed.", "the file's")
    ] = None,
    camera: Annotated[
        str | None, _option(SCENE, "auto|fixed|moving", "Auto looks at the background.", "auto")
    ] = None,
    anchor: Annotated[
        str | None,
        _option(
            SCENE, "centre|bottom", "Of the box. Bottom suits a plane on the ground.", "centre"
        ),
    ] = None,
    window: Annotated[
        int | None, _option(SCENE, "FRAMES", "For each derivative: an odd number.", "about 0.25 s")
    ] = None,
    doubtful: Annotated[
        str | None, _option(SCENE, "skip|keep", "What to do with doubtful frames.", "skip")
    ] = None,
    target: Annotated[
        list[str] | None, _option(WHAT, "NAME", "Only this target. Repeat for more.")
    ] = None,
    distance: Annotated[
        list[str] | None, _option(WHAT, "A,B", "The distance between two targets too.")
    ] = None,
    angle: Annotated[
        list[str] | None, _option(WHAT, "A,B,C", "The angle at the second of three too.")
    ] = None,
    start: Annotated[str, _option(WHAT, "WHEN", "The first frame: a number or a time.")] = "0",
    end: Annotated[str | None, _option(WHAT, "WHEN", "The last frame.")] = None,
    out: Annotated[
        Path | None, _option(OUTPUT, "CSV", "Where the table goes.", "standard output")
    ] = None,
    plot: Annotated[Path | None, _option(OUTPUT, "PICTURE", "Draw plots: PNG, SVG or PDF.")] = None,
    save: Annotated[
        bool, typer.Option("--save", description="Keep the calibration in the project.")
    ] = False,
    force: options.Force = False,
) -> None:
    """Measure the position, speed and acceleration of a project's targets.

    `siamtrack measure throw.json --scale 120,400,420,400,1.5m --out m.csv --plot m.png`
    """
    from siamtrack.files import Claim
    from siamtrack.formats.moments import parse_moment
    from siamtrack.formats.registry import STANDARD_OUTPUT
    from siamtrack.jobs.keyframes import first_frame, stop_frame
    from siamtrack.measuring import units
    from siamtrack.measuring.figure import SUFFIXES, check_figure_name
    from siamtrack.measuring.kinematics import Kinematics
    from siamtrack.measuring.report import Report
    from siamtrack.projects.outputs import check_places
    from siamtrack.projects.project_file import is_project_file, load_project, save_project

    if not is_project_file(path):
        raise InputError(f"{path} is not a project: make one with `track {path} ... --out P.json`")
    if scale and plane:
        raise InputError("give --scale or --plane, not both")
    if scale_frame and not (scale or plane or origin):
        raise InputError("--scale-frame goes with --scale, --plane or --origin")
    if doubtful not in (None, "skip", "keep"):
        raise InputError(f"--doubtful must be skip or keep, not {doubtful!r}")
    if out and out.suffix.lower() in (*SUFFIXES, ".json", ".xlsx"):
        raise InputError(f"--out is a CSV file, which {out} is not; --plot takes a picture")
    if plot:
        check_figure_name(plot)
    with Claim(path) if save else nullcontext() as claim:
        project = load_project(path)
        with project.video.open() as source:
            drawn_on = first_frame(parse_moment(scale_frame or "0"), source)
            first = first_frame(parse_moment(start), source)
            stop = stop_frame(parse_moment(end) if end else None, source, first)
        frames, (width, height) = range(project.video.length)[first:stop], project.video.size
        given: dict[str, Any] = {
            "tilt": tilt,
            "unit": unit and units.parse_unit(unit),
            "capture_fps": capture_fps,
            "camera": camera and camera.lower(),
            "anchor": anchor and anchor.lower().replace("center", "centre"),
            "window": window,
            "keep_doubtful": doubtful and doubtful == "keep",
        }
        if (text := scale or plane) is not None:
            points, lengths = units.parse_scale(text, 2 if scale else 4)
            if scale and not all(0 <= x <= width and 0 <= y <= height for x, y in points):
                raise InputError(f"the scale's line leaves the picture, which is {width}x{height}")
            given |= {"points": points, "lengths": lengths, "frame": drawn_on}
        if origin is not None:
            given |= {"origin": units.parse_point(origin, "the origin"), "origin_frame": drawn_on}
        changes = {name: value for name, value in given.items() if value is not None}
        project = replace(project, calibration=replace(project.calibration, **changes))
        if unit and not project.calibration.points:
            raise InputError("--unit needs a scale: add --scale or --plane")
        groups = [_group(project, names, 2) for names in distance or ()]
        groups += [_group(project, names, 3) for names in angle or ()]
        targets = [_named(project, name) for name in target or ()] or project.targets
        files = [file for file in (out, plot) if file and file != STANDARD_OUTPUT]
        check_places([(file, False) for file in files], [path, project.video.path], force)

        with watching("Estimating the camera's motion") as progress:
            kinematics = Kinematics(project, frames, progress)
        report = Report(kinematics, targets, groups)
        report.check()
        if save:
            save_project(project, path, claim)
    if out or not plot:
        report.write_table(out or STANDARD_OUTPUT)
    if plot:
        report.write_figure(plot)
    for line in (*report.summary(), kinematics.method, *report.notes):
        say(line)
    if not project.calibration.points:
        say("Lengths are in pixels: add --scale for metres.")
    if written := [*files, *[path] * save]:
        say(f"Wrote {', '.join(map(str, written))}")


def _named(project: Project, name: str) -> Target:
    for target in project.targets:
        if unicodedata.normalize("NFC", name.strip()) == target.name or name == target.name:
            return target
    listed = ", ".join(target.name for target in project.targets)
    raise InputError(f"no target is named {name!r}: there is {listed or 'none'}")


def _group(project: Project, text: str, count: int) -> list[Target]:
    names = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    if len(names) != count or len({name.strip() for name in names}) != count:
        raise InputError(f"expected {count} different names with commas between, not {text!r}")
    return [_named(project, name) for name in names]
