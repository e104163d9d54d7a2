"""What a job writes, in any format or with any effect, and the checks that come before the work."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from siamtrack.effects.crop import Crop, check_crop
from siamtrack.effects.registry import EFFECTS, check_effect
from siamtrack.effects.style import PLAIN, Style
from siamtrack.errors import InputError, OutputError
from siamtrack.files import Guard
from siamtrack.formats.moments import Moment
from siamtrack.formats.registry import FORMATS, STANDARD_OUTPUT, Format, Kind, Masks, images_beside
from siamtrack.formats.rows import Clip
from siamtrack.media.encodings import check_video_name, is_png_folder
from siamtrack.media.images import IMAGE_SUFFIXES
from siamtrack.media.quality import DEFAULT_QUALITY, check_quality
from siamtrack.projects.target import MASK_HEAD, Target
from siamtrack.runtime.weights import MANIFEST
from siamtrack.settings import CHECKPOINT, SHIPPED_WEIGHTS, Settings

Place = tuple[Path, bool]  # a path that is written, and whether it is a folder


@dataclass(frozen=True)
class Selection:
    """The part of the results that an output holds. The tracking is the same whatever it is."""

    targets: tuple[str, ...] = ()  # names; with none, all. A blur hides every target regardless
    first: Moment | None = None
    last: Moment | None = None  # inclusive
    every: int = 1  # every Nth frame from the first, in a format; a video keeps them all
    validation: float | None = None  # the share held out, in a format that `trains`

    def __post_init__(self) -> None:
        if self.every < 1:
            raise InputError(f"--every must be 1 or more, not {self.every}")
        if self.validation is not None and not 0 <= self.validation < 1:
            raise InputError(
                f"--validation is a share from 0 to below 1, such as 0.2, not {self.validation:g}"
            )


EVERYTHING = Selection()


@dataclass(frozen=True)
class Output:
    path: Path
    kind: str  # a key of FORMATS or of EFFECTS
    crop: Crop | None = None  # of a video whose effect crops
    quality: str = DEFAULT_QUALITY  # of a video
    style: Style = PLAIN  # of a blur
    selection: Selection = EVERYTHING

    def __post_init__(self) -> None:
        if self.kind not in FORMATS:
            object.__setattr__(self, "kind", check_effect(self.kind))
            check_video_name(self.path)
            check_quality(self.quality)
        if any(self.style) and not self.traits.hides:
            raise InputError(f"--{Style._fields[self.style.index(True)]} goes with --effect blur")
        if self.crop is not None:
            if not self.traits.crops:
                cropping = " or ".join(name for name, effect in EFFECTS.items() if effect.crops)
                raise InputError(f"--crop goes with --effect {cropping}")
            check_crop(self.crop)

    @property
    def traits(self) -> Kind:
        return FORMATS.get(self.kind) or EFFECTS[self.kind]

    def holds(self, name: str) -> bool:
        """Whether the target of this name is in the output."""
        return self.traits.hides or name in self.selection.targets or not self.selection.targets

    def part_of(self, clip: Clip) -> Clip:
        """With the selected targets and frames only. Refuses a selection that holds nothing."""
        if self.selection == EVERYTHING:
            return clip
        selection, source, names = self.selection, clip.source, [s.name for s in clip.subjects]
        if unknown := [name for name in selection.targets if name not in names]:
            raise InputError(f"no target with a box is named {unknown[0]!r}: {', '.join(names)}")
        first = selection.first.index_in(source) if selection.first else 0
        stop = selection.last.index_in(source) + 1 if selection.last else clip.frames.stop
        step = selection.every if self.kind in FORMATS else 1
        start = max(first, clip.frames.start)
        stop = min(stop, clip.frames.stop, source.length or stop)
        frames = range(start + (first - start) % step, stop, step)
        if not frames:
            raise InputError(f"none of the frames selected for {self.path} is among those tracked")
        held = list(map(self.holds, names))
        return replace(
            clip,
            frames=frames,
            subjects=list(compress(clip.subjects, held)),
            tracks=list(compress(clip.tracks, held)),
            validation=selection.validation,
        )

    def selection_notes(self, clip: Clip) -> list[str]:
        """What the choice of targets among `clip`'s does that the user may not expect."""
        if self.traits.hides and 0 < len(set(self.selection.targets)) < len(clip.subjects):
            return ["a blur hides every target, not only those selected"]
        labels = {s.label for s in clip.subjects if self.holds(s.name)}
        bare = [s.name for s in clip.subjects if s.label in labels and not self.holds(s.name)]
        note = f"a detector will learn that {', '.join(bare)} is background, as it has no label"
        return [note] if bare and self.traits.trains else []

    def places(self) -> list[Place]:
        """The folder, if it has one, comes last."""
        if self.path == STANDARD_OUTPUT:
            return []
        if isinstance(traits := self.traits, Format):
            if traits.is_folder(self.path):
                return [(self.path, True)]
            if not traits.text_writer:
                return [(self.path, False), (images_beside(self.path), True)]
        return [(self.path, self.kind in EFFECTS and is_png_folder(self.path))]


def check_selection(selection: Selection, outputs: Sequence[Output]) -> None:
    """Refuses a choice that none of a job's outputs would follow."""
    kinds = [output.traits for output in outputs]
    if selection != EVERYTHING and not kinds:
        raise InputError("a project holds everything: to export a part, add another --out")
    if selection.targets and all(kind.hides for kind in kinds):
        raise InputError("a blur hides every target: to show one, delete it from the project")
    if selection.every > 1 and not any(isinstance(kind, Format) for kind in kinds):
        raise InputError("--every goes with --out: a video keeps every frame")
    if selection.validation is not None and not any(kind.trains for kind in kinds):
        training = " or ".join(name for name, kind in FORMATS.items() if kind.trains)
        raise InputError(f"--validation goes with --format {training}")


def guard_of(inputs: Iterable[Path | None]) -> Guard:
    """Protects these files, and the frames in these folders."""
    return Guard(inputs, IMAGE_SUFFIXES)


def weight_files(settings: Settings) -> list[Path]:
    """The user's own. Counting the shipped ones would bar any folder that holds the install."""
    if (folder := Path(settings.weights)) == SHIPPED_WEIGHTS:
        return []
    return [folder / MANIFEST, folder / CHECKPOINT, *sorted(folder.glob("*.onnx"))]


def check_places(places: Iterable[Place], inputs: Iterable[Path | None], force: bool) -> None:
    guard, taken = guard_of(inputs), set()
    for path, folder in places:
        guard.check(path, force, folder=folder)
        if path.resolve() in taken:
            raise OutputError(f"{path} is named for two outputs")
        taken.add(path.resolve())


def check_targets(outputs: Iterable[Output], targets: Sequence[Target]) -> None:
    """Refuses an output that these targets cannot fill."""
    boxless = [target.name for target in targets if not target.keyframes]
    if not (targets := [target for target in targets if target.keyframes]):
        raise InputError("no target has a box yet")
    for output in outputs:
        unmasked = [t.name for t in targets if output.holds(t.name) and not t.gives_masks]
        if output.traits.hides and boxless:
            raise InputError(
                f"{boxless[0]} has no box, so it cannot be blurred: draw one or delete it"
            )
        if output.traits.masks == Masks.NEEDED and unmasked:
            raise InputError(
                f"{output.kind} needs masks: use the {MASK_HEAD} head for {unmasked[0]}"
            )
