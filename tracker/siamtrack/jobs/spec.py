"""One whole job, as `siamtrack track` or a row of a batch describes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from siamtrack.errors import InputError
from siamtrack.formats.boxes import Start
from siamtrack.formats.exports import STANDARD_OUTPUT, choose_format
from siamtrack.formats.moments import Absence, Moment
from siamtrack.media.sources import is_live
from siamtrack.projects.exporting import check_smoothing
from siamtrack.projects.outputs import MASK_HEAD, NEED_MASKS, Output, check_effect
from siamtrack.projects.project_file import is_project_file
from siamtrack.settings import Settings


@dataclass(frozen=True)
class Job:
    input: str  # a video, a folder of images, a camera, a stream or a project file
    starts: Sequence[Start] = ()
    box_files: Sequence[Path] = ()
    mask: Path | None = None
    like: Path | None = None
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
    fps: float | None = None
    size: tuple[int, int] | None = None
    timeout: float = 10.0
    relink: Path | None = None
    retrack: bool = False

    def __post_init__(self) -> None:
        check_smoothing(self.smooth)
        Settings(head=self.new_head, update=self.update or Settings.update)
        given = bool(self.starts or self.box_files or self.mask or self.like)
        if self.from_project:
            if self.mask or self.like:
                raise InputError("a project takes corrections by --box, not --mask or --like")
            if self.fps or self.size:
                raise InputError("--fps and --size are not for projects, which keep their own")
            if not given and (self.frame or self.names or self.labels):
                raise InputError("--frame, --name and --label go with a --box")
            return
        if not given:
            raise InputError("say what to track with --box X,Y,W,H, --mask or --like")
        if self.like and (self.starts or self.box_files or self.mask):
            raise InputError("--like finds its own box: leave out --box and --mask")
        if self.relink or self.retrack:
            raise InputError("--relink and --retrack are for project files")
        if self.size and not is_live(self.input):
            raise InputError("--size is for cameras: a file is tracked at its own size")
        if is_live(self.input) and not self.streams:
            raise InputError(
                "--both-ways, --absent, --smooth, blur, follow and projects need a file, "
                "not a camera or a stream: record it first"
            )

    @property
    def from_project(self) -> bool:
        return is_project_file(self.input)

    @property
    def streams(self) -> bool:
        """Whether each frame can be written as soon as it is tracked."""
        kept = self.from_project or self.project_out or self.both_ways or self.absences
        return not (kept or self.smooth or any(output.needs_whole_track for output in self.outputs))

    @property
    def new_head(self) -> str:
        masks = self.mask or any(output.kind in (*NEED_MASKS, "cutout") for output in self.outputs)
        return self.head or (MASK_HEAD if masks else Settings.head)

    def inputs(self) -> list[Path | None]:
        source = None if is_live(self.input) else Path(self.input)
        return [source, *self.box_files, self.mask, self.like, self.relink]

    def places(self) -> list[tuple[Path, bool]]:
        """Each path that it writes, and whether that is a folder."""
        project = [(self.project_out, False)] if self.project_out else []
        return project + [place for output in self.outputs for place in output.places()]


def choose_outputs(
    outs: Sequence[Path],
    format_name: str | None = None,
    video: Path | None = None,
    effect: str | None = None,
    crop: tuple[int, int] | None = None,
) -> tuple[list[Output], Path | None]:
    """The outputs, and where the project goes. `format_name` is that of the first of `outs`."""
    outs = list(outs) or ([STANDARD_OUTPUT] if format_name else [])
    effect = effect and effect.lower()
    if effect and not video:
        raise InputError("--effect needs --video, the file to write")
    if crop and effect != "follow":
        raise InputError("--crop goes with --effect follow")
    outputs, projects = [], []
    for number, path in enumerate(outs):
        name = None if number else format_name
        if name is None and is_project_file(path):
            projects.append(path)
        else:
            outputs.append(Output(path, choose_format(path, name)))
    if len(projects) > 1 or outs.count(STANDARD_OUTPUT) > 1:
        raise InputError("--out can name one project, and standard output once")
    if video:
        outputs.append(Output(video, check_effect(effect or "annotate"), crop))
    return outputs, next(iter(projects), None)
