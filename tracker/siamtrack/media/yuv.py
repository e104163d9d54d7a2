"""From BGR images to the encoder's YUV, so that a written video looks as its source does."""

from collections.abc import Iterator
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from siamtrack.media.pictures import (
    BT601,
    BT709,
    PRECISE,
    SWSCALE_MATRICES,
    UNTAGGED,
    Converter,
    planes_of,
)

# The shares of red and of blue in luma, by the matrix's number.
LUMA_SHARES = {BT709: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}
LUMA_SHARES[10] = LUMA_SHARES[9]
BT601_SHARES = 0.299, 0.114
HD_WIDTH, SD_HEIGHT = 1280, 576  # players take untagged video this wide, or taller, for BT.709
RESERVED_TAGS = (0, 3)
PRORES_LAYOUT = "yuva444p10le"
TEN_BIT_ALPHA = np.linspace(0, 1023, 256).round().astype(np.uint16)
BIAS_INTERVAL = 30  # frames between measurements
BAND = 128  # rows; the working copies of so few stay small, and in the cache
Window = tuple[slice, slice]


class Tags(NamedTuple):
    matrix: int = BT709
    primaries: int = BT709
    transfer: int = BT709
    range: int = ColorRange.MPEG


class YuvConverter:
    """Pixels that still show the source's picture get the source's own values back.

    The trip through BGR would darken them, and clip the strongest colours.
    """

    def __init__(
        self, layout: str, source: Converter | None = None, first: av.VideoFrame | None = None
    ) -> None:
        """`layout` is yuv420p, or for BGRA images yuva420p or yuva444p10le."""
        self._layout = layout
        self.tags, self._read_as = Tags(), BT709
        self._source = None
        if source and first and source.keeps_colours(first):
            self._source = source.for_another_thread()
            self.tags, self._read_as = _tags_of(first), first.colorspace
        if layout == PRORES_LAYOUT:  # which has no other range
            self.tags = self.tags._replace(range=ColorRange.MPEG)
        self._matrix = _to_yuv(self._read_as, self.tags.range == ColorRange.JPEG)
        self._bias, self._count = np.zeros(3), 0
        self._result: av.VideoFrame | None = None

    def wants_picture(self, image: np.ndarray) -> bool:
        """Whether the next call has a use for the source's picture."""
        return self._source is not None and (self._fits(image) or self._bias_is_due)

    def __call__(
        self, image: np.ndarray, picture: av.VideoFrame | None, shown: np.ndarray | None = None
    ) -> av.VideoFrame:
        """The next call overwrites the result. `shown` is `picture` as it was read, if at hand.

        An odd width or height grows by one repeated pixel.
        """
        source, fits, image = self._source, self._fits(image), _even(image)
        height, width = image.shape[:2]
        result = self._result = self._result or av.VideoFrame(width, height, self._layout)
        result.make_writable()  # in case the encoder still holds it
        result.colorspace, result.color_primaries, result.color_trc, result.color_range = self.tags
        planes = planes_of(result)
        copied = False
        if source and picture and source.keeps_colours(picture):
            shown = source(picture) if shown is None else shown
            if self._bias_is_due:
                self._bias = _bias_of(source, picture, shown)
            if copied := fits:
                self._copy(source, picture, planes)
                shown = _even(shown)
                for rows, parts in _bands(planes):
                    self._convert_changes(image[rows], shown[rows], parts)
        if image.shape[2] == 4:
            for rows, parts in _bands(planes):
                self._convert_with_alpha(image[rows], parts)
        elif not copied:
            for rows, parts in _bands(planes):
                for part, values in zip(parts, self._convert(image[rows]), strict=True):
                    part[:] = values
        self._count += 1
        return result

    @property
    def _bias_is_due(self) -> bool:
        return self._count % BIAS_INTERVAL == 0

    def _fits(self, image: np.ndarray) -> bool:
        return self._source is not None and image.shape == (*self._source.size[::-1], 3)

    def _copy(self, source: Converter, picture: av.VideoFrame, planes: list[np.ndarray]) -> None:
        # An untagged picture keeps its values, whichever matrix players take it to have.
        same = picture.colorspace in (UNTAGGED, self._read_as)
        options = {} if same else {"dst_colorspace": SWSCALE_MATRICES[self.tags.matrix]}
        stored = source.reformat(
            picture, "yuv420p", dst_color_range=self.tags.range, interpolation=PRECISE, **options
        )
        for plane, values, step in zip(planes, planes_of(stored), (1, 2, 2), strict=True):
            placed = source.placed(values, step)
            plane[:] = _even(placed) if step == 1 else placed

    def _convert_changes(
        self, image: np.ndarray, shown: np.ndarray, planes: list[np.ndarray]
    ) -> None:
        difference = cv2.absdiff(image, shown)
        if (windows := _set_pixels(difference)) is None:
            return
        whole, half = windows
        changed = cv2.transform(difference[whole], np.ones((1, 3)))
        blocks = cv2.max(changed[::2], changed[1::2])
        blocks = np.maximum(blocks[:, ::2], blocks[:, 1::2])
        luma, *chroma = self._convert(image[whole])
        cv2.copyTo(luma, changed, planes[0][whole])
        for plane, values in zip(planes[1:], chroma, strict=True):
            cv2.copyTo(values, blocks, plane[half])

    def _convert_with_alpha(self, image: np.ndarray, planes: list[np.ndarray]) -> None:
        """Most of a cut-out is clear black, which needs no arithmetic."""
        deep = self._layout == PRORES_LAYOUT
        for plane, black in zip(planes, (*self._matrix[:, 3], 0), strict=True):
            plane[:] = round(black) * (4 if deep else 1)
        if windows := _set_pixels(image):
            whole, half = windows
            colours, alpha = cv2.cvtColor(image[whole], cv2.COLOR_BGRA2BGR), image[whole][..., 3]
            alpha = cv2.LUT(alpha, TEN_BIT_ALPHA) if deep else alpha
            for plane, values in zip(planes, (*self._convert(colours), alpha), strict=True):
                plane[whole if values.shape == alpha.shape else half] = values

    def _convert(self, image: np.ndarray) -> list[np.ndarray]:
        # The quick conversion that reading uses rounds down, which the bias makes up for.
        weights, offsets = self._matrix[:, :3], self._matrix[:, 3]
        matrix = np.column_stack([weights, offsets + weights @ self._bias])
        if self._layout == PRORES_LAYOUT:
            return list(cv2.split(cv2.transform(image.astype(np.uint16), 4 * matrix)))
        yuv = cv2.transform(image, matrix)
        small = cv2.resize(yuv, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return [cv2.extractChannel(yuv, 0), *cv2.split(small)[1:]]


def _bands(planes: list[np.ndarray]) -> Iterator[tuple[slice, list[np.ndarray]]]:
    """Some rows of the image at a time, with each plane's part of them."""
    height = len(planes[0])
    for top in range(0, height, BAND):
        ends = [(plane, np.array([top, top + BAND]) * len(plane) // height) for plane in planes]
        yield slice(top, top + BAND), [plane[first:last] for plane, (first, last) in ends]


def _set_pixels(image: np.ndarray) -> tuple[Window, Window] | None:
    """The 2x2 blocks around all that is not zero, at full size and at half size."""
    if not cv2.hasNonZero(rows := image.reshape(len(image), -1)):
        return None
    x, y, w, h = cv2.boundingRect(rows)
    block = 2 * image.shape[2]
    left, top, right, bottom = x // block, y // 2, -(-(x + w) // block), -(-(y + h) // 2)
    return np.s_[2 * top : 2 * bottom, 2 * left : 2 * right], np.s_[top:bottom, left:right]


def _bias_of(source: Converter, picture: av.VideoFrame, shown: np.ndarray) -> np.ndarray:
    """How much darker the picture was read than it is, in each channel."""
    exact = source.placed(source.reformat(picture, "bgr24", interpolation=PRECISE).to_ndarray())
    unclipped = cv2.inRange(shown, np.full(3, 1), np.full(3, 252))
    return np.subtract(cv2.mean(exact, unclipped), cv2.mean(shown, unclipped))[:3]


def _tags_of(picture: av.VideoFrame) -> Tags:
    """An untagged matrix is named, since a crop may have a size that suggests the other."""
    guess = BT709 if picture.width >= HD_WIDTH or picture.height > SD_HEIGHT else BT601
    primaries, transfer = (
        UNTAGGED if tag in RESERVED_TAGS else tag
        for tag in (picture.color_primaries, picture.color_trc)
    )
    matrix = guess if picture.colorspace == UNTAGGED else picture.colorspace
    return Tags(matrix, primaries, transfer, picture.color_range or ColorRange.MPEG)


def _to_yuv(matrix: int, full_range: bool) -> np.ndarray:
    """3x4, from BGR and 1."""
    red, blue = LUMA_SHARES.get(matrix, BT601_SHARES)
    luma = np.array([blue, 1 - red - blue, red])
    rows = [luma, ((1, 0, 0) - luma) / (2 - 2 * blue), ((0, 0, 1) - luma) / (2 - 2 * red)]
    spans = np.array([255, 255, 255] if full_range else [219, 224, 224]) / 255
    return np.column_stack([spans[:, None] * rows, (0 if full_range else 16, 128, 128)])


def _even(image: np.ndarray) -> np.ndarray:
    below, right = image.shape[0] % 2, image.shape[1] % 2
    if below or right:
        return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)
    return image
