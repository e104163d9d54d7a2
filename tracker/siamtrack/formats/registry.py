"""Every format, a row each. `--help` reads it, so writers and readers are named, not imported."""

from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING

from siamtrack.errors import InputError

if TYPE_CHECKING:
    from siamtrack.formats.annotations import Annotations
    from siamtrack.media.sources import Source

STANDARD_OUTPUT = Path("-")


class Masks(IntEnum):
    UNUSED = 0
    USED = 1  # where the head gives them
    WANTED = 2  # fetched for it, unless the user chose another head
    NEEDED = 3


@dataclass(frozen=True, kw_only=True)
class Kind:
    """What a format or an effect says of itself, and what it needs."""

    title: str
    note: str  # a sentence or two for the app's dialog
    suffix: str = ""  # of its one-file form
    masks: Masks = Masks.UNUSED
    images: bool = False  # needs the frames' pixels
    whole_track: bool = False  # needs `Clip.tracks`, so tracking must finish first
    hides: bool = False  # for privacy: covers every frame, and refuses doubtful input
    careful: bool = False  # is tracked in careful mode, unless the user chose another
    smooths: bool = True  # follows the choice of smoothing
    crops: bool = False  # takes a size
    trains: bool = False  # is a dataset for training, and takes a validation share


@dataclass(frozen=True, kw_only=True)
class Format(Kind):
    """Writers are given as `module:Class`. With a folder writer, the default is a folder."""

    text_writer: str = ""  # takes (file, clip)
    folder_writer: str = ""  # takes (ExportFolder, clip)
    reader: str = ""  # takes (file or folder, clip), and gives `Labels`
    files: str = ""  # a pattern for its files in a folder or zip, each written `/sub/name`
    implied_by: tuple[str, ...] = ()  # suffixes that need no --format
    stored_pixels: bool = False  # its readers decode the video themselves, and do not stretch it

    def is_folder(self, path: Path) -> bool:
        named_as_file = path == STANDARD_OUTPUT or (path.suffix.lower() or None) == self.suffix
        return bool(self.folder_writer) and not named_as_file


FORMATS = {
    "csv": Format(
        title="CSV",
        note="A row for each frame and target.",
        suffix=".csv",
        implied_by=(".csv",),
        text_writer="siamtrack.formats.lines:CsvWriter",
        reader="siamtrack.formats.lines:read_csv",
        files=r"\.[ct]sv$",
    ),
    "jsonl": Format(
        title="JSON Lines",
        note="A line for each frame and target, with any mask.",
        suffix=".jsonl",
        implied_by=(".jsonl", ".ndjson"),
        text_writer="siamtrack.formats.lines:JsonLinesWriter",
        reader="siamtrack.formats.lines:read_json_lines",
        files=r"\.(jsonl|ndjson)$",
        masks=Masks.USED,
    ),
    "mot": Format(
        title="MOTChallenge results",
        note="A tracker's results, with their scores.",
        suffix=".txt",
        text_writer="siamtrack.formats.mot:ResultsWriter",
        reader="siamtrack.formats.mot:read_mot",
        files=r"/det\.txt$",
        stored_pixels=True,
    ),
    "mot-gt": Format(
        title="MOTChallenge ground truth",
        note="A sequence's folder, to score other trackers against.",
        suffix=".txt",
        text_writer="siamtrack.formats.mot:TruthWriter",
        folder_writer="siamtrack.formats.mot:SequenceWriter",
        reader="siamtrack.formats.mot:read_truth",
        files=r"/gt\.txt$",
        stored_pixels=True,
    ),
    "cvat": Format(
        title="CVAT for video",
        note="Before you upload it, give the CVAT task a label for each class.",
        suffix=".xml",
        implied_by=(".xml",),
        text_writer="siamtrack.formats.cvat:CvatWriter",
        reader="siamtrack.formats.cvat_reading:read_cvat",
        files=r"\.xml$",
        stored_pixels=True,
    ),
    "coco": Format(
        title="COCO, with images",
        note="Makes a dataset, or adds to one. Lost and doubtful frames are left out.",
        suffix=".json",
        folder_writer="siamtrack.formats.coco:CocoWriter",
        reader="siamtrack.formats.coco:read_coco",
        files=r"(/instances|/annotations/(?!captions|person_keypoints)|coco)[^/]*\.json$",
        images=True,
        trains=True,
        masks=Masks.USED,
    ),
    "yolo": Format(
        title="YOLO, with images",
        note="Makes a dataset, or adds to one. Lost and doubtful frames are left out.",
        folder_writer="siamtrack.formats.yolo:YoloWriter",
        reader="siamtrack.formats.yolo_reading:read_yolo",
        files=r"/(?!groundtruth|(train|val|test)-?\d*\.txt)[^/]*\d(_\w+\.rf\.\w+)?\.txt$",
        images=True,
        trains=True,
    ),
    "vot": Format(
        title="VOT",
        note="A folder with a file for each target.",
        suffix=".txt",
        text_writer="siamtrack.formats.vot_export:VotWriter",
        folder_writer="siamtrack.formats.vot_export:VotWriter",
        reader="siamtrack.formats.vot_export:read_vot",
        files=r"/groundtruth[^/]*\.txt$",
        masks=Masks.USED,
        stored_pixels=True,
    ),
    "davis": Format(
        title="DAVIS masks",
        note="A folder with a PNG mask for each frame.",
        folder_writer="siamtrack.formats.davis:DavisWriter",
        reader="siamtrack.formats.davis:read_davis",
        files=r"\d\.png$",
        masks=Masks.NEEDED,
        smooths=False,
        stored_pixels=True,
    ),
    "after-effects": Format(
        title="After Effects keyframes",
        note="A text file for each target. Paste its text on to a null, at the clip's first frame.",
        suffix=".txt",
        text_writer="siamtrack.formats.editors.after_effects:AfterEffectsWriter",
        folder_writer="siamtrack.formats.editors.after_effects:AfterEffectsWriter",
    ),
    "blender": Format(
        title="Blender script",
        note="Run it in Blender's Text Editor, for a movie clip with a track for each target.",
        suffix=".py",
        implied_by=(".py",),
        text_writer="siamtrack.formats.editors.blender:BlenderWriter",
        stored_pixels=True,
    ),
    "kdenlive": Format(
        title="Kdenlive keyframes",
        note="A text file for each target. Copy its text, and import it from the clipboard.",
        suffix=".txt",
        text_writer="siamtrack.formats.editors.mlt:KdenliveWriter",
        folder_writer="siamtrack.formats.editors.mlt:KdenliveWriter",
    ),
    "shotcut": Format(
        title="Shotcut project",
        note="The video, with a Motion Tracker for each target that other filters can follow.",
        suffix=".mlt",
        implied_by=(".mlt",),
        text_writer="siamtrack.formats.editors.mlt:ShotcutWriter",
    ),
}

READERS = {name: kind for name, kind in FORMATS.items() if kind.reader} | {
    "cvat-all": replace(FORMATS["cvat"], reader="siamtrack.formats.cvat_reading:read_every_box")
}
IMPORT_SUFFIXES = (
    ".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".txt", ".xml", ".yaml", ".yml", ".png", ".zip",
)  # fmt: skip


def read(path: Path, source: Source, name: str | None = None) -> Annotations:
    """The tracks that a file, folder or zip gives for this video. `name` overrides recognition."""
    from siamtrack.formats.reading import read_annotations

    return read_annotations(Path(path), source, name)


def choose_format(path: Path, name: str | None = None) -> str:
    """The format named, or else the one that the suffix leaves in no doubt."""
    if name is None:
        suffix = ".csv" if path == STANDARD_OUTPUT else path.suffix.lower()
        name = next((key for key, kind in FORMATS.items() if suffix in kind.implied_by), None)
    choices = ", ".join(FORMATS)
    if name is None:
        raise InputError(f"the name {path} does not tell the format: add --format ({choices})")
    if (name := name.lower()) not in FORMATS:
        raise InputError(f"unknown format {name!r}: choose from {choices}")
    if path == STANDARD_OUTPUT and not FORMATS[name].text_writer:
        raise InputError(f"{name} cannot go to standard output: name a folder with --out")
    return name


def images_beside(document: Path) -> Path:
    """Where a dataset's images go when the user names a file rather than a folder."""
    return document.with_name(f"{document.stem}_images")
