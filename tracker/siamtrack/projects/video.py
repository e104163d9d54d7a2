"""Which video a project is about."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from siamtrack.errors import InputError
from siamtrack.media.images import list_images
from siamtrack.media.sources import Source, open_source

SAMPLES, SAMPLE_BYTES = 64, 1 << 19
UNFINISHED = "unfinished"  # stands for the fingerprint of a video that is still being recorded


class VideoMissingError(InputError):
    """The video is not where the project says."""


class VideoChangedError(InputError):
    """The file is not the one that the project's results were tracked on."""


@dataclass(frozen=True)
class Video:
    path: Path
    size: tuple[int, int]
    fps: float
    length: int
    fingerprint: str
    chosen_fps: float | None = None  # the user's, for a folder of images
    outdated: bool = False  # its size and length are a version 1 project's, yet to be migrated

    @classmethod
    def of(cls, source: Source, chosen_fps: float | None = None) -> Video:
        assert source.path is not None and source.length is not None, "a live source has no file"
        path = source.path.absolute()
        return cls(path, source.size, source.fps, source.length, fingerprint(path), chosen_fps)

    def open(self) -> Source:
        source = open_source(self.path, fps=self.chosen_fps)
        if self.outdated:
            source.close()
            raise InputError(f"{self.path} could not be read when its project was: open that again")
        return source

    def check(self) -> None:
        if not self.path.exists():
            raise VideoMissingError(f"the project's video {self.path} is missing")
        if fingerprint(self.path) != self.fingerprint:
            raise VideoChangedError(f"{self.path} is not the video that the project was made on")


def fingerprint(path: Path) -> str:
    """A hash that survives copying and renaming. It samples a large video, so as to be quick."""
    digest = hashlib.sha256()
    try:
        files = list_images(path) if path.is_dir() else [path]
        sizes = [file.stat().st_size for file in files]
        digest.update(repr(sizes).encode())
        chosen = _spread(len(files), SAMPLES)
        for index in chosen:
            with files[index].open("rb") as file:
                for piece in _spread(-(-sizes[index] // SAMPLE_BYTES), SAMPLES // len(chosen)):
                    file.seek(piece * SAMPLE_BYTES)
                    digest.update(file.read(SAMPLE_BYTES))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    return digest.hexdigest()[:32]


def _spread(count: int, most: int) -> list[int]:
    """At most `most` of the numbers below `count`, evenly spaced, with the first and last."""
    if count <= most:
        return list(range(count))
    return [step * (count - 1) // max(most - 1, 1) for step in range(most)]
