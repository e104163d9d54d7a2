"""What a job writes: annotations in any format, and videos with any effect."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from siamtrack.errors import InputError, OutputError
from siamtrack.files import check_output, replacing, writing
from siamtrack.formats.davis import MOST_OBJECTS
from siamtrack.formats.exports import (
    FORMATS,
    STANDARD_OUTPUT,
    images_beside,
    is_folder,
    open_export,
)
from siamtrack.formats.rows import ABSENT, Clip, Row, Subject, Writer
from siamtrack.media.drawing import Annotator
from siamtrack.media.effects import cut_out
from siamtrack.media.sources import Source
from siamtrack.media.writer import VideoWriter, check_video_name
from siamtrack.projects.follow import Follow, check_crop
from siamtrack.projects.privacy import Blur
from siamtrack.projects.target import Target
from siamtrack.projects.video import Video
from siamtrack.tracking.result import Result

MASK_HEAD = "siammask"
EFFECTS = {
    "annotate": "Boxes, masks and trails",
    "blur": "Blur the targets",
    "blur-mask": "Blur the targets by their masks",
    "follow": "A steady crop that follows",
    "cutout": "Cut out, on a green screen",
}
BLURS = ("blur", "blur-mask")
NEED_MASKS = ("davis", "blur-mask")
_MASKED_EFFECTS = ("annotate", "blur-mask", "cutout")


@dataclass(frozen=True)
class Output:
    path: Path
    kind: str  # a key of FORMATS or of EFFECTS
    crop: tuple[int, int] | None = None  # the size of a `follow` video

    def __post_init__(self) -> None:
        if self.kind not in FORMATS:
            check_effect(self.kind)
            check_video_name(self.path)
        if self.crop is not None:
            check_crop(self.crop)

    @property
    def needs_images(self) -> bool:
        return self.kind in EFFECTS or FORMATS[self.kind].images

    @property
    def uses_masks(self) -> bool:
        return FORMATS[self.kind].masks if self.kind in FORMATS else self.kind in _MASKED_EFFECTS

    @property
    def needs_whole_track(self) -> bool:
        return self.kind in (*BLURS, "follow")

    def places(self) -> list[tuple[Path, bool]]:
        """Each path that it writes, and whether that is a folder."""
        if self.path == STANDARD_OUTPUT:
            return []
        if self.kind in FORMATS and is_folder(self.path, self.kind):
            return [(self.path, True)]
        images = [(images_beside(self.path), True)] if self.kind == "coco" else []
        return [(self.path, False), *images]


def check_effect(name: str) -> str:
    if name not in EFFECTS:
        raise InputError(f"unknown effect {name!r}: choose from {', '.join(EFFECTS)}")
    return name


def check_places(
    places: Iterable[tuple[Path, bool]], inputs: Sequence[Path | None], force: bool
) -> None:
    taken = set()
    for path, folder in places:
        check_output(path, inputs, force, folder=folder)
        if path.resolve() in taken:
            raise OutputError(f"{path} is named for two outputs")
        taken.add(path.resolve())


def check_targets(outputs: Iterable[Output], targets: Sequence[Target]) -> None:
    """Refuses an output that these targets cannot fill."""
    boxless = [target.name for target in targets if not target.keyframes]
    if not (targets := [target for target in targets if target.keyframes]):
        raise InputError("no target has a box yet")
    unmasked = [target.name for target in targets if target.head != MASK_HEAD]
    for output in outputs:
        if output.kind in BLURS and boxless:
            raise InputError(
                f"{boxless[0]} has no box, so it cannot be blurred: draw one or delete it"
            )
        if output.kind in NEED_MASKS and unmasked:
            raise InputError(
                f"{output.kind} needs masks: use the {MASK_HEAD} head for {unmasked[0]}"
            )
        if output.kind == "davis" and len(targets) > MOST_OBJECTS:
            raise InputError(f"a DAVIS mask holds at most {MOST_OBJECTS} targets")
        if output.kind == "vot" and len(targets) > 1 and not is_folder(output.path, "vot"):
            raise InputError(f"VOT has a file for each target: name a folder, not {output.path}")


def subject_of(target: Target) -> Subject:
    return Subject(target.id, target.name, target.label)


class Outputs:
    """Passes each row to every output. Get one from `open_outputs`."""

    def __init__(self, writers: dict[Path, Writer]) -> None:
        self._writers = writers

    def write(self, row: Row) -> None:
        for path, writer in self._writers.items():
            with writing("standard output" if path == STANDARD_OUTPUT else path):
                writer.write(row)

    def notes(self) -> list[str]:
        return [f"{path}: {n}" for path, writer in self._writers.items() for n in writer.notes()]


class _Rendering(Writer):
    def __init__(self, video: VideoWriter, draw: Callable[[np.ndarray, Row], np.ndarray]) -> None:
        self._video, self._draw = video, draw

    def write(self, row: Row) -> None:
        assert row.image is not None
        self._video.write(self._draw(row.image, row), row.time)


@contextmanager
def open_outputs(
    outputs: Sequence[Output],
    source: Source,
    targets: Sequence[Target],
    video: Video | None = None,
    as_it_goes: bool = False,
) -> Iterator[Outputs]:
    """Outputs appear only if the block succeeds, but for text and video written `as_it_goes`.

    An effect that needs the whole track needs tracked targets, and the project's `video`.
    """
    name = re.sub(r"[^\w.-]+", "_", source.path.stem)[:80].lstrip(".") if source.path else ""
    # Counting a long file's frames takes a while, so only the formats that state it ask.
    length = source.length if any(output.kind in ("cvat", "vot") for output in outputs) else None
    clip = Clip(name or "frame", source.size, source.fps, length, list(map(subject_of, targets)))
    audio = source.path if source.path and source.path.is_file() else None
    writers: dict[Path, Writer] = {}
    with ExitStack() as stack:
        for output in outputs:
            path = output.path
            if output.kind in FORMATS:
                writers[path] = stack.enter_context(
                    open_export(path, output.kind, clip, as_it_goes)
                )
                continue
            size, draw = _effect(output, clip, targets, video)
            with writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
            written = path if as_it_goes else stack.enter_context(replacing(path))
            encoder = stack.enter_context(VideoWriter(written, size, source.fps, audio_from=audio))
            writers[path] = _Rendering(encoder, draw)
        yield Outputs(writers)


def _effect(
    output: Output, clip: Clip, targets: Sequence[Target], video: Video | None
) -> tuple[tuple[int, int], Callable[[np.ndarray, Row], np.ndarray]]:
    """The video's size, and what makes each of its frames."""
    if output.kind == "annotate":
        annotator = Annotator()
        shown = [target.name for target in targets if not target.hidden]

        def annotate(image: np.ndarray, row: Row) -> np.ndarray:
            drawn: dict[str, Result | None] = dict.fromkeys(shown)  # their order sets the colours
            drawn |= {
                s.name: r for s, r in row.results.items() if s.name in shown and r is not ABSENT
            }
            return annotator.draw(image, drawn)

        return clip.size, annotate
    if output.kind == "cutout":
        return clip.size, lambda image, row: cut_out(
            image, [box if r.mask is None else r.mask for _, r, box in row.visible(clip)]
        )
    assert video is not None
    if output.kind == "follow":
        follow = Follow([t for t in targets if not t.hidden] or targets, video, output.crop)
        return follow.size, lambda image, row: follow.apply(image, row.index)
    blur = Blur(targets, video.length, by_mask=output.kind == "blur-mask")
    return clip.size, lambda image, row: blur.apply(image, row.index)
