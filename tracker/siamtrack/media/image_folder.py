"""A folder of images, or the pages of one image, as a source of frames."""

from pathlib import Path

import cv2

from siamtrack.errors import InputError
from siamtrack.media.ahead import read_ahead
from siamtrack.media.frames import Frame, Frames, Source
from siamtrack.media.images import count_pages, list_images, read_pixels, to_bgr, white_level


class ImageFolder(Source):
    path: Path

    def __init__(self, path: Path, fps: float) -> None:
        self.path, self.name, self.fps = path, str(path), fps
        if path.is_dir():
            self._pages = [(file, 0) for file in list_images(path)]
        else:
            self._pages = [(path, page) for page in range(count_pages(path))]
        if not self._pages:
            raise InputError(f"the folder {path} holds no images")
        first = read_pixels(*self._pages[0])
        self.size = first.shape[1], first.shape[0]
        # One level for all frames, or their brightness would jump.
        self._white = 65535.0
        if first.itemsize > 1:
            others = self._pages[self.length // 2], self._pages[-1]
            self._white = max(map(white_level, [first, *(read_pixels(*page) for page in others)]))

    @property
    def length(self) -> int:
        return len(self._pages)

    def frame(self, index: int) -> Frame:
        self._check(index)
        image = to_bgr(read_pixels(*self._pages[index]), self._white)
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

    def close(self) -> None:
        """No file stays open between frames."""

    def _check(self, index: int) -> None:
        if not 0 <= index < self.length:
            raise self._no_such_frame(index)
