"""One whole job, as `siamtrack track` or a row of a batch describes it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from siamtrack.effects.crop import parse_crop
from siamtrack.effects.registry import DEFAULT_EFFECT, check_effect
from siamtrack.effects.style import LOOKS, Style
from siamtrack.errors import InputError
from siamtrack.formats.boxes import Start, names_file, parse_box
from siamtrack.formats.moments import Absence, Moment, parse_absence, parse_moment, parse_range
from siamtrack.formats.registry import STANDARD_OUTPUT, Masks, choose_format
from siamtrack.geometry import Box
from siamtrack.jobs.clicks import Click, parse_clicks
from siamtrack.jobs.options import OPTIONS, PRECISE_THREADS, settings_from
from siamtrack.media.quality import DEFAULT_QUALITY
from siamtrack.media.sources import Source, is_live, open_source
from siamtrack.projects.outputs import Output, Place, Selection, check_selection, weight_files
from siamtrack.projects.paths import is_project_file
from siamtrack.projects.target import CAREFUL, FAST, MASK_HEAD, PRECISE, gives_masks
from siamtrack.settings import Settings


@dataclass(frozen=True)
class Job:
    input: str  # a video, a folder of images, a camera, a stream or a project file
    starts: Sequence[Start] = ()
    box_files: Sequence[Path] = ()
    mask: Path | None = None
    points: Sequence[Sequence[Click]] = ()  # each object's
    like: Path | None = None
    annotations: Path | None = None
    annotations_format: str | None = None
    names: Sequence[str] = ()
    labels: Sequence[str] = ()
    frame: Moment | None = None
    end: Moment | None = None  # the last frame to track
    both_ways: bool = False
    absences: Sequence[Absence] = ()
    outputs: Sequence[Output] = ()
    project_out: Path | None = None
    smooth: float = 0
    settings: Settings = field(default_factory=Settings)
    head: str | None = None  # None: a project's own, or the one that the outputs need
    update: str | None = None
    mode: str | None = None  # None: as for the head
    fps: float | None = None
    size: tuple[int, int] | None = None
    timeout: float = 10.0
    certificate: Path | None = None
    relink: Path | None = None
    retrack: bool = False
    force: bool = False
    notes: Sequence[str] = ()  # for the user, from reading the job

    def __post_init__(self) -> None:
        if self.smooth:
            from siamtrack.projects.exporting import check_smoothing

            check_smoothing(self.smooth)
        Settings(head=self.new_head, update=self.update or Settings.update, mode=self.new_mode)
        if self.annotations_format and not self.annotations:
            raise InputError("--import-format goes with --import")
        if self.frame and not self.has_starts and (self.annotations or self.from_project):
            raise InputError("--frame and --label go with a --box")
        if self.settings.model and not may_use_sam(self.input, self.mode, bool(self.points)):
            raise InputError("--model is for --mode precise and --point: others take --weights")
        given = self.has_starts or self.annotations
        if self.certificate and not is_live(self.input):
            raise InputError("--certificate is for streams")
        if self.smooth and not self.outputs:
            raise InputError("--smooth is for exports: a project keeps the raw track")
        if self.from_project:
            if self.like:
                raise InputError("a project takes corrections by --box, --mask or --point")
            if self.fps or self.size:
                raise InputError("--fps and --size are not for projects, which keep their own")
            if not given and self.labels:
                raise InputError("--frame and --label go with a --box")
            if not given and self.names and not (self.head or self.update or self.mode):
                raise InputError("--name goes with a --box, a --head, a --mode or an --update")
            return
        if not given:
            raise InputError(
                "say what to track with --box X,Y,W,H, --mask, --point, --like or --import"
            )
        if self.like and (self.starts or self.box_files or self.mask or self.points):
            raise InputError("--like finds its own box: leave out --box, --mask and --point")
        if self.relink or self.retrack:
            raise InputError("--relink and --retrack are for project files")
        if self.size and not is_live(self.input):
            raise InputError("--size is for cameras: a file is tracked at its own size")
        if is_live(self.input) and (self.points or self.annotations):
            raise InputError("--point and --import need a file, not a camera or a stream")
        if is_live(self.input) and not self.streams:
            raise InputError(
                "--both-ways, --absent, --smooth, projects and effects that look ahead, such as "
                "blur, need a file, not a camera or a stream: record it first"
            )

    @property
    def has_starts(self) -> bool:
        return bool(self.starts or self.box_files or self.mask or self.points or self.like)

    @property
    def from_project(self) -> bool:
        return is_project_file(self.input)

    @property
    def streams(self) -> bool:
        """Whether each frame can be written as soon as it is tracked."""
        in_project = self.from_project or self.project_out or self.annotations
        kept = in_project or self.both_ways or self.absences
        checked = self.new_mode != FAST and not is_live(self.input)
        ahead = self.smooth or checked or any(o.traits.whole_track for o in self.outputs)
        return not (kept or ahead)

    @property
    def new_mode(self) -> str:
        careful = any(output.traits.careful for output in self.outputs)
        return self.mode or (CAREFUL if careful else Settings.mode)

    @property
    def new_head(self) -> str:
        wanted = any(output.traits.masks >= Masks.WANTED for output in self.outputs)
        lacking = (wanted or self.mask or self.points) and not gives_masks(
            Settings.head, self.new_mode
        )
        return self.head or (MASK_HEAD if lacking else Settings.head)

    def open_input(self) -> Source:
        source = open_source(
            self.input,
            fps=self.fps,
            size=self.size,
            timeout=self.timeout,
            certificate=self.certificate,
        )
        if self.fps and self.fps != source.fps and not source.live:
            source.close()
            raise InputError(f"--fps is for images and cameras: {source.name} has its own timing")
        return source

    def sources(self, with_video: bool = True) -> list[Path]:
        """The user's files that its results depend on. For a project's video, it opens that."""
        source = None if is_live(self.input) else Path(self.input)
        paths = [source, *self.box_files, self.mask, self.like, self.annotations]
        paths += self.relink, self.certificate
        if model := self.settings.model:
            from siamtrack.precise.model import FILES

            paths += (model / name for name in FILES)
        if source and self.from_project and with_video:
            from siamtrack.projects.project_file import load_project

            with suppress(InputError):  # running the job reports it
                paths.append(load_project(source, check=False).video.path)
        return [path for path in paths if path]

    def inputs(self) -> list[Path]:
        """Everything that it reads, but a project's video."""
        return self.sources(with_video=False) + weight_files(self.settings)

    def places(self) -> list[Place]:
        project = [(self.project_out, False)] if self.project_out else []
        return project + [place for output in self.outputs for place in output.places()]

    def note_unused(self, what: str) -> str:
        """A note that names input with no effect. A blur is refused: that input may have said
        where or when the target is.
        """
        if any(output.traits.hides for output in self.outputs):
            raise InputError(f"a blur will not run with {what} unused: rename or remove it")
        return f"did not use {what}"


def may_use_sam(source: str, mode: str | None, clicks: bool) -> bool:
    return clicks or (mode or "").lower() == PRECISE or is_project_file(source)


def build_job(source: str, given: Mapping[str, Any]) -> Job:
    """From values of the types in OPTIONS, by name. A box may also be a Box, or a file's Path."""
    values: dict[str, Any] = {name: given.get(name) for name in OPTIONS}
    values |= {name: values[name] or [] for name, option in OPTIONS.items() if option.many}
    words = ("head", "update", "mode", "effect", "quality", "import_format")
    values |= {name: values[name] and values[name].lower() for name in words}
    boxes = [_box_or_file(box) if isinstance(box, str) else box for box in values["box"]]
    outputs, project_out = _choose_outputs(values)
    shared = {name: values[name] for name in ("device", "threads", "weights", "model", "redetect")}
    if values["mode"] == PRECISE and shared["threads"] is None:
        shared["threads"] = PRECISE_THREADS
    plain = "mask like both_ways smooth head update mode fps timeout certificate relink retrack"
    return Job(
        source,
        starts=[Start(box) for box in boxes if isinstance(box, Box)],
        box_files=[box for box in boxes if isinstance(box, Path)],
        points=list(map(parse_clicks, values["point"])),
        annotations=values["import"],
        annotations_format=values["import_format"],
        names=values["name"],
        labels=values["label"],
        frame=None if values["frame"] is None else parse_moment(values["frame"]),
        end=None if values["end"] is None else parse_moment(values["end"]),
        absences=list(map(parse_absence, values["absent"])),
        outputs=outputs,
        project_out=project_out,
        settings=settings_from(**shared),
        size=_parse_size(values["size"]),
        **{name: values[name] for name in [*plain.split(), "force"] if values[name] is not None},
    )


def _box_or_file(text: str) -> Box | Path:
    return Path(text) if names_file(text) else parse_box(text)


def _parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    between = r"\s*[xX,*\N{MULTIPLICATION SIGN}]\s*"
    if not (size := re.fullmatch(rf"\s*([1-9]\d{{0,5}}){between}([1-9]\d{{0,5}})\s*", text)):
        raise InputError(f"{text!r} is not a size such as 1280x720")
    return int(size[1]), int(size[2])


def _choose_outputs(values: Mapping[str, Any]) -> tuple[list[Output], Path | None]:
    """The outputs, and where the project goes. The format is that of the first `out`."""
    outs = list(values["out"]) or ([STANDARD_OUTPUT] if values["format"] else [])
    outputs, projects, selection = [], [], _selection(values)
    for number, path in enumerate(outs):
        name = None if number else values["format"]
        if name is None and is_project_file(path):
            projects.append(path)
        else:
            outputs.append(Output(path, choose_format(path, name), selection=selection))
    if len(projects) > 1 or outs.count(STANDARD_OUTPUT) > 1:
        raise InputError("--out can name one project, and standard output once")
    if values["video"]:
        effect = check_effect(values["effect"] or DEFAULT_EFFECT)
        crop = None if values["crop"] is None else parse_crop(values["crop"])
        quality = values["quality"] or DEFAULT_QUALITY
        style = Style(**{name: bool(values[name]) for name in LOOKS})
        outputs.append(Output(values["video"], effect, crop, quality, style, selection))
    for name in ("effect", "crop", "quality", *LOOKS):
        if values[name] and not values["video"]:
            raise InputError(f"--{name} needs --video, the file to write")
    check_selection(selection, outputs)
    return outputs, next(iter(projects), None)


def _selection(values: Mapping[str, Any]) -> Selection:
    first, last = (None, None) if values["range"] is None else parse_range(values["range"])
    every = 1 if values["every"] is None else values["every"]
    return Selection(tuple(values["only"]), first, last, every, values["validation"])
