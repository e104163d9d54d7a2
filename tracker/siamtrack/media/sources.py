"""One way to open a video file, a folder of images, a camera or a stream."""

import os
import re
from pathlib import Path

from siamtrack.errors import InputError
from siamtrack.media.frames import DEFAULT_FPS, Frame, Source

__all__ = ["Frame", "Source", "is_live", "open_source"]

MOST_FPS = 1_000_000
ADDRESS = re.compile(r"[a-zA-Z][\w+.-]+:/|[^/\\]+:[^\\].*@")  # a URL, even without its scheme
CAMERA = re.compile(r"(?:/dev/video)?([0-9]{1,4})")


def is_live(spec: str | Path) -> bool:
    """Whether this names a camera or a stream. A file or folder of that name comes first."""
    stored = os.path.isfile(spec) or os.path.isdir(spec)  # noqa: PTH112, PTH113 (never raise)
    return not stored and bool(CAMERA.fullmatch(str(spec)) or ADDRESS.match(str(spec)))


def open_source(
    spec: str | Path,
    *,
    fps: float | None = None,
    size: tuple[int, int] | None = None,
    timeout: float = 10.0,
    certificate: str | Path | None = None,
) -> Source:
    """`fps` times a folder of images; `fps` and `size` are asked of a camera.

    `timeout` is how many seconds a live source may stay silent. `certificate` is a PEM file
    to trust for a stream, in place of the public authorities.
    """
    if fps is not None and not 0.001 <= fps <= MOST_FPS:
        raise InputError(f"the frame rate must be from 0.001 to {MOST_FPS}, not {fps:g}")
    if not 0 < timeout <= 86400:
        raise InputError(f"the time-out must be above 0 and at most 86400 seconds, not {timeout:g}")
    if not str(spec):
        raise InputError("no input was named")
    if not is_live(spec):
        return _open_stored(Path(spec), fps or DEFAULT_FPS)
    if camera := CAMERA.fullmatch(str(spec)):
        from siamtrack.media.camera import open_camera

        return open_camera(int(camera[1]), size, fps, timeout)
    from siamtrack.media.stream import open_stream, safe_name

    return open_stream(str(spec), safe_name(str(spec)), timeout, certificate)


def _open_stored(path: Path, fps: float) -> Source:
    from siamtrack.media.images import IMAGE_SUFFIXES

    try:
        empty = path.stat().st_size == 0
    except FileNotFoundError:
        raise InputError(f"{path} does not exist") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        from siamtrack.media.image_folder import ImageFolder

        return ImageFolder(path, fps)
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device, not a file")
    if empty:
        raise InputError(f"{path} is empty")
    from siamtrack.media.video.file import VideoFile

    return VideoFile(path)
