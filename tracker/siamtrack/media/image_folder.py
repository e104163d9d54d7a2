"""A folder of images, or the pages of one image, as a source of frames."""

import threading
from contextlib import closing, suppress
from pathlib import Path

import cv2

from siamtrack.errors import InputError
from siamtrack.media.ahead import read_ahead
from siamtrack.media.frames import Frame, Frames, Source
from siamtrack.media.images import (
    HEIC_SUFFIXES,
    TIFF_SUFFIXES,
    Channels,
    Stack,
    clip_levels,
    heic_refusal,
    list_images,
    open_stack,
    to_bgr,
)


class ImageFolder(Source):
    path: Path

    def __init__(self, path: Path, fps: float) -> None:
        self.path, self.name, self.fps = path, str(path), fps
        self._lock = threading.Lock()
        # The last file stays open: finding a page afresh takes longer the later it is.
        self._open: tuple[Path, Stack] | None = None
        if path.is_dir():
            files = _images_in(path)
            self._pages = [(file, page) for file in files for page in range(_moments_in(file))]
        else:
            self._pages = [(path, page) for page in range(len(self._stack(path)))]
        first = self._channels(0)
        self.size = first[0].shape[1], first[0].shape[0]
        self._levels = clip_levels(first, self.length, self._channels)

    @property
    def length(self) -> int:
        return len(self._pages)

    def frame(self, index: int) -> Frame:
        self._check(index)
        image = to_bgr(self._channels(index), self._levels)
        if (size := (image.shape[1], image.shape[0])) != self.size:
            self._warn_of_size(str(self._pages[index][0]), size)
            image = cv2.resize(image, self.size, interpolation=cv2.INTER_AREA)
        return Frame(index, self.time_of(index), image)

    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        self._check(start)
        stop = self.length if stop is None else min(stop, self.length)
        return read_ahead(self.frame(index) for index in range(start, stop))

    def frames_backward(self, start: int, stop: int = -1) -> Frames:
        if start > stop:
            self._check(start)
        return read_ahead(self.frame(index) for index in range(start, max(stop, -1), -1))

    def frames_of_pages(self) -> list[int]:
        """The frame that shows each of a file's pages, or the first of each file in a folder."""
        if self.path.is_dir():
            return [index for index, (_, page) in enumerate(self._pages) if not page]
        with self._lock:
            return self._stack(self.path).moments_of_pages()

    def close(self) -> None:
        with self._lock:
            self._release()

    def _release(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None

    def _stack(self, file: Path) -> Stack:
        if self._open is None or self._open[0] != file:
            self._release()
            self._open = file, open_stack(file)
        return self._open[1]

    def _channels(self, index: int) -> Channels:
        file, page = self._pages[index]
        with self._lock:
            return self._stack(file).channels(page)

    def _check(self, index: int) -> None:
        if not 0 <= index < self.length:
            raise self._no_such_frame(index)


def _images_in(folder: Path) -> list[Path]:
    files = list_images(folder)
    stems = {file.stem for file in files}
    for photo in list_images(folder, HEIC_SUFFIXES):
        if photo.stem not in stems:  # skipping it would lose a frame
            raise heic_refusal(photo)
    if not files:
        raise InputError(f"the folder {folder} holds no images")
    return files


def _moments_in(file: Path) -> int:
    """Recorders split a long stack over several TIFFs."""
    if file.suffix.lower() in TIFF_SUFFIXES:
        # A bad file is reported when reading gets there.
        with suppress(InputError), closing(open_stack(file)) as stack:
            return len(stack)
    return 1
