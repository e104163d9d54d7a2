"""The options of a job, once: `siamtrack track` takes them, and a job table has them as columns."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from siamtrack.effects.crop import PRESETS
from siamtrack.effects.registry import DEFAULT_EFFECT, EFFECTS
from siamtrack.effects.style import LOOKS
from siamtrack.formats.registry import FORMATS
from siamtrack.media.quality import DEFAULT_QUALITY, QUALITIES
from siamtrack.settings import CHOICES, HEADS, Settings

PRECISE_THREADS = 2  # SAM gains nearly in proportion, and a batch needs half as many copies of it
OUTPUT, PART, VIDEO = WRITING = "Output", "What to export", "Video"  # panels


class Option(NamedTuple):
    panel: str  # of the command's help
    help: str
    metavar: str | None = None
    type: Any = str  # bool for a switch
    many: bool = False  # may be repeated
    usual: str | None = None  # what leaving it out means, for the help
    headings: str = ""  # other names for its column, with commas between


def _either(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} or {last}"


_SUFFIXES = ", ".join(f"{f.implied_by[0]} ({name})" for name, f in FORMATS.items() if f.implied_by)
_EFFECTS = _either(name for name in EFFECTS if name != DEFAULT_EFFECT)

OPTIONS = {
    "box": Option(
        "Targets",
        "A target's box in pixels, or a file of boxes. Repeat for more.",
        "X,Y,W,H",
        many=True,
        headings="box file",
    ),
    "mask": Option(
        "Targets", "Start from each object in a mask, which is kept as it is.", "PNG", Path
    ),
    "point": Option(
        "Targets",
        "Start from the object at this pixel; +X,Y adds a part and -X,Y removes one. Repeat for "
        "more objects. Needs the extra `precise`.",
        "X,Y",
        many=True,
    ),
    "like": Option("Targets", "Start from the first match of this picture.", "IMAGE", Path),
    "import": Option(
        "Targets",
        "Start from existing annotations, and track the gaps.",
        "PATH",
        Path,
        headings="import file, import path",
    ),
    "import_format": Option("Targets", "Of --import, if it is not recognised.", "NAME"),
    "name": Option("Targets", "A name for each box.", "TEXT", many=True),
    "label": Option("Targets", "A class for each box, or one for all.", "TEXT", many=True),
    "frame": Option(
        "Targets", "The boxes' frame: a number from 0, or a time such as 1:23.5.", "WHEN"
    ),
    "end": Option("Targets", "The last frame to track.", "WHEN"),
    "both_ways": Option(
        "Targets", "Track backward from the boxes too.", type=bool, headings="bothways"
    ),
    "absent": Option(
        "Targets",
        "Frames that do not show a target. Repeat for more.",
        "[NAME=]FROM-TO",
        many=True,
        headings="absent frames, absences",
    ),
    "out": Option(
        OUTPUT,
        f"Where results go: {_SUFFIXES}, .json (a project), or - for standard output, which is "
        "the default. Repeat for more.",
        "PATH",
        Path,
        many=True,
        headings="output, output file, out file, output path",
    ),
    "format": Option(
        OUTPUT,
        f"Of the first --out: {_either(FORMATS)}.",
        "NAME",
        headings="output format, out format, export format",
    ),
    "smooth": Option(
        OUTPUT,
        "Steady the boxes over about this many frames; try 2.",
        "FRAMES",
        float,
        headings="smoothing",
    ),
    "force": Option(OUTPUT, "Replace outputs that already exist.", type=bool),
    "only": Option(PART, "Export only this target. Repeat for more.", "NAME", many=True),
    "range": Option(PART, "Export only these frames, such as 100-250 or 0:04-0:10.", "FROM-TO"),
    "every": Option(PART, "Export every Nth frame.", "N", int),
    "validation": Option(
        PART,
        "The share of a YOLO or COCO dataset to validate on.",
        "SHARE",
        float,
        usual="0.1 for yolo; none for coco",
    ),
    "video": Option(
        VIDEO,
        "Write a video: .mp4, .mov, .mkv, .webm or a folder of PNGs. A cutout has alpha in .mov, "
        ".webm and PNGs.",
        "PATH",
        Path,
        headings="video file, video path",
    ),
    "effect": Option(
        VIDEO, f"Instead of drawing: {_EFFECTS}.", "NAME", headings="video effect, effect name"
    ),
    "crop": Option(
        VIDEO,
        f"For follow and stabilise: a size, a shape such as 9:16, or {_either(PRESETS)}.",
        "WxH|W:H",
        headings="crop size, aspect ratio, aspect",
    ),
    **{name: Option(VIDEO, text, type=bool) for name, text in LOOKS.items()},
    "quality": Option(
        VIDEO,
        "How much detail is kept.",
        "|".join(QUALITIES),
        usual=DEFAULT_QUALITY,
        headings="video quality",
    ),
    "mode": Option(
        "Tracking",
        "Careful has other trackers check the track, and is several times slower. Precise has "
        "SAM 2.1 check it and make its masks, and needs the extra `precise`.",
        "|".join(CHOICES["mode"]),
        usual=f"{Settings.mode}; careful for a blur",
        headings="tracking mode",
    ),
    "head": Option(
        "Tracking",
        f"The method: {', '.join(HEADS)}.",
        "NAME",
        usual=f"{Settings.head}; siammask if the job needs masks",
    ),
    "update": Option(
        "Tracking",
        "Refresh the recent exemplar on confident frames.",
        "auto|off",
        usual=Settings.update,
    ),
    "redetect": Option(
        "Tracking", "Search the whole frame for a lost target.", "on|off", usual=Settings.redetect
    ),
    "device": Option("Tracking", "Where the network runs.", "cpu|cuda", usual=Settings.device),
    "threads": Option(
        "Tracking",
        "Threads for the network, shared among the targets.",
        "N",
        int,
        usual=f"1; {PRECISE_THREADS} with --mode precise",
    ),
    "weights": Option("Tracking", "Weights made by `siamtrack export-model`.", "FOLDER", Path),
    "model": Option(
        "Tracking",
        "The files of facebook/sam2.1-hiera-tiny, in place of a download.",
        "FOLDER",
        Path,
    ),
    "fps": Option(
        "Input",
        "The rate of a folder of images, or to ask of a camera.",
        "N",
        float,
        headings="frame rate, framerate",
    ),
    "size": Option("Input", "The size to ask of a camera.", "WxH"),
    "timeout": Option(
        "Input", "How long a camera or stream may stay silent.", "SECONDS", float, usual="10"
    ),
    "certificate": Option("Input", "Trust this certificate for an HTTPS camera.", "PEM", Path),
    "relink": Option("Input", "Where a project's video has moved to.", "VIDEO", Path),
    "retrack": Option("Input", "Drop a project's results; keep its keyframes.", type=bool),
}


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def settings_from(**options: Any) -> Settings:
    """Checked settings from those options; one that is None keeps its default."""
    options |= {name: value.lower() for name, value in options.items() if isinstance(value, str)}
    return Settings(**{name: value for name, value in options.items() if value is not None})
