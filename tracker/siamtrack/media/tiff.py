"""TIFF files as sequences of moments, whatever their channels, slices and layout."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, PHOTOMETRIC

from siamtrack.errors import InputError

MOST_CHANNELS = 8  # more, with no other axis, are frames that were saved under the wrong name
MOST_PIXELS = 1 << 28  # in a page
JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)  # decoded straight to RGB
# By EXIF orientation: whether to swap the axes, then the steps down and across.
ORIENTATIONS = {
    2: (False, 1, -1), 3: (False, -1, -1), 4: (False, -1, 1),
    5: (True, 1, 1), 6: (True, 1, -1), 7: (True, -1, -1), 8: (True, -1, 1),
}  # fmt: skip

# It logs the oddities that it works round, and raises for the rest.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


class TiffStack:
    """Not for several threads at once."""

    def __init__(self, path: Path | str) -> None:
        self.path = path
        with self._reporting():
            # Each file of a set gives its own pages, or a folder would repeat the whole set.
            self._file = tifffile.TiffFile(path, _multifile=False)
        try:
            with self._reporting():
                self._moments = list(self._list_moments())
                if not self._moments:
                    raise ValueError("it holds no picture")
        except InputError:
            self.close()
            raise

    def __len__(self) -> int:
        return len(self._moments)

    def close(self) -> None:
        self._file.close()

    def channels(self, moment: int) -> list[np.ndarray]:
        """Upright grey or RGB, at the stored depth. Slices are merged by their maximum."""
        series, numbers = self._moments[moment]
        with self._reporting():
            return [np.max([self._page(series, n) for n in row], 0) for row in numbers.tolist()]

    def moments_of_pages(self) -> list[int]:
        """A page that is in no moment, such as a thumbnail, goes with the one before it."""
        moments = {}
        with self._reporting():
            for moment, (series, numbers) in enumerate(self._moments):
                for number in numbers.ravel().tolist():
                    if series is None or series.is_truncated:
                        moments[number] = moment
                    elif page := series[number]:
                        moments[page.index] = moment
            pages = range(len(self._file.pages))
        return list(accumulate(pages, lambda last, n: moments.get(n, last), initial=0))[1:]

    def _list_moments(self) -> Iterator[tuple[tifffile.TiffPageSeries | None, np.ndarray]]:
        """Each moment's series, and its pages' numbers by channel and slice."""
        file = self._file
        # Without metadata that names the axes, a file is its pages in order.
        notes = file.pages.first.description
        described = file.flags - {"uniform", "shaped"} or "axes" in notes or "truncated" in notes
        if not described or file.series[0].kind in ("generic", "uniform"):
            for number, page in enumerate(file.pages):
                if not number or not (page.aspage().is_reduced or page.aspage().is_mask):
                    yield None, np.array([[number]])
            return
        for series in file.series:
            if series.keyframe.shape == file.series[0].keyframe.shape:  # else a thumbnail or label
                for numbers in _by_moment(series):
                    if series.is_truncated or all(series[n] for n in numbers.ravel().tolist()):
                        yield series, numbers

    def _page(self, series: tifffile.TiffPageSeries | None, number: int) -> np.ndarray:
        key = self._file.pages[number].aspage() if series is None else series.keyframe
        if key.imagewidth * key.imagelength > MOST_PIXELS:
            raise ValueError(f"a page may hold {MOST_PIXELS:,} pixels")
        if series is None:
            pixels = key.asarray()
        elif series.is_truncated:  # ImageJ lists only the first page of a very large stack
            kind, place = self._file.byteorder + series.dtype.char, number * key.nbytes
            pixels = self._file.filehandle.read_array(kind, key.size, key.dataoffsets[0] + place)
        else:
            pixels = series[number].asarray()  # type: ignore[union-attr]
        return _upright(_colours(pixels, key), key.tags.valueof("Orientation", 1))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror or error}") from None
        except Exception as error:  # tifffile and each codec raise kinds of their own
            raise InputError(f"cannot read {self.path}: {error}") from None


def _by_moment(series: tifffile.TiffPageSeries) -> np.ndarray:
    """Page numbers as [moment, channel, slice]. Without a time axis, the slices are the moments."""
    count, axes = series.size // series.keyframe.size, ""
    shape: list[int] = []
    for axis, size in zip(series.axes, series.shape, strict=True):
        if size > 1 and np.prod(shape) < count:
            axes, shape = axes + axis, [*shape, size]
    channels = "C" if len(axes) > 1 or count <= MOST_CHANNELS else ""
    slices = "Z" if "T" in axes else ""
    rank = [(axis == channels) + 2 * (axis == slices) for axis in axes]
    sizes = [int(np.prod(np.compress(np.equal(rank, kind), shape))) for kind in range(3)]
    order = sorted(range(len(axes)), key=lambda place: (rank[place], axes[place] == "T"))
    return np.arange(count).reshape(shape).transpose(order).reshape(sizes)


def _colours(pixels: np.ndarray, page: tifffile.TiffPage) -> np.ndarray:
    """Grey or RGB."""
    height, width = page.shaped[2:4]
    samples = np.moveaxis(pixels.reshape(page.shaped)[:, 0], 0, -1).reshape(height, width, -1)
    if samples.dtype == bool:
        samples = samples * np.uint8(255)
    elif page.bitspersample in (2, 4) and page.photometric != PHOTOMETRIC.PALETTE:
        samples = samples * np.uint8(255 // (2**page.bitspersample - 1))
    grey = samples[..., 0]
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        palette = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
        return palette.T.astype(np.uint8)[grey]
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return -grey if grey.dtype.kind == "f" else ~grey
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression not in JPEG:
        return _through_pillow(samples, "YCbCr")
    if page.photometric == PHOTOMETRIC.SEPARATED:
        return _through_pillow(samples, "CMYK")
    return samples[..., :3] if samples.shape[2] >= 3 else grey


def _through_pillow(samples: np.ndarray, mode: str) -> np.ndarray:
    top = (samples[..., : Image.getmodebands(mode)] >> 8 * (samples.itemsize - 1)).astype(np.uint8)
    return np.asarray(Image.frombytes(mode, top.shape[1::-1], top.tobytes()).convert("RGB"))


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    swap, down, across = ORIENTATIONS.get(orientation, (False, 1, 1))
    return (pixels.swapaxes(0, 1) if swap else pixels)[::down, ::across]
