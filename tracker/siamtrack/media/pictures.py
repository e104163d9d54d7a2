"""From a decoded picture to the image that a player would show."""

from collections.abc import Iterable
from copy import copy
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from siamtrack.media import hdr
from siamtrack.media.matroska import hidden_borders
from siamtrack.tracking.frames import Levels, as_bgr, steady_levels

# Colour matrices, by their numbers in ITU-T H.273.
BT709, UNTAGGED, BT601, YCGCO, BT2020, ICTCP = 1, 2, 6, 8, 9, 14
SWSCALE_MATRICES = {
    BT709: Colorspace.ITU709,
    UNTAGGED: Colorspace.ITU601,
    4: Colorspace.FCC,
    5: Colorspace.ITU601,
    BT601: Colorspace.ITU601,
    7: Colorspace.SMPTE240M,
    BT2020: Colorspace.BT2020,
    10: Colorspace.BT2020,  # constant luminance, which differs little
}
OTHER_MATRICES = {  # to RGB, or to LMS
    YCGCO: np.array([[1, -1, 1], [1, 1, 0], [1, -1, -1]]),
    ICTCP: np.linalg.inv([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]) * 4096,
}
PRECISE = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
FULL_SCALE = Levels(0, 1 << 16)
GRADED_BITS = 12  # YUV up to this depth is graded for display, and shown as it is...
INVISIBLE_SPAN = 2 << 8, 16 << 8  # ...unless it has detail, all within this span of 16-bit values


class Converter:
    """Applies a video's colour tags, aperture, pixel shape and rotation tag."""

    def __init__(self, stream: av.VideoStream, first: av.VideoFrame) -> None:
        self.stored_size = width, height = first.width, first.height
        shape = float(stream.sample_aspect_ratio or 1)
        self._scaled = max(1, round(width * shape)), height
        top, bottom, left, right = hidden_borders(stream)
        if top + bottom >= height or left + right >= width:
            top = bottom = left = right = 0
        self._corner = int(left * shape), top
        self._visible = max(1, round((width - left - right) * shape)), height - top - bottom
        self._transposed, self._flip = _orientation(first)
        self._reformatter = VideoReformatter()
        self._graded = _is_yuv(first) and first.format.components[0].bits <= GRADED_BITS
        self._sampled = False
        self._levels: Levels | None = None
        self.levelled = self._needs_levels(first)  # its values are a sensor's counts

    def for_another_thread(self) -> Converter:
        twin = copy(self)
        twin._reformatter = VideoReformatter()
        return twin

    @property
    def size(self) -> tuple[int, int]:
        return (self._visible[1], self._visible[0]) if self._transposed else self._visible

    @property
    def whole_size(self) -> tuple[int, int]:
        """With the borders that the aperture hides."""
        return (self._scaled[1], self._scaled[0]) if self._transposed else self._scaled

    @property
    def corner(self) -> tuple[int, int]:
        """Of the image, within the upright picture of `whole_size`."""
        x, y = self._corner[::-1] if self._transposed else self._corner
        spare_x, spare_y = self.whole_size[0] - self.size[0], self.whole_size[1] - self.size[1]
        return (
            spare_x - x if self._flip in (1, -1) else x,
            spare_y - y if self._flip in (0, -1) else y,
        )

    def fix_levels(self, samples: Iterable[av.VideoFrame]) -> None:
        """Sets them for the whole clip. Without this, the first picture does."""
        self._levels, self._sampled = Levels.of(map(self._counts, samples)), True
        self.levelled = _is_invisible(self._levels) if self._graded else self._levels != FULL_SCALE

    def keeps_colours(self, picture: av.VideoFrame) -> bool:
        """Whether its image is just its YUV values through a matrix that an encoder can undo."""
        plain = picture.colorspace in SWSCALE_MATRICES and picture.color_trc not in hdr.TRANSFERS
        return plain and _is_yuv(picture) and not self.levelled

    def __call__(self, picture: av.VideoFrame) -> np.ndarray:
        if picture.color_trc in hdr.TRANSFERS:
            to_bt709 = hdr.FROM_PRIMARIES.get(picture.color_primaries, hdr.FROM_BT2020)
            to_bt709 = hdr.FROM_LMS if picture.colorspace == ICTCP else to_bt709
            image = hdr.tone_mapped(self._rgb48(picture), picture.color_trc, to_bt709)
        elif self.levelled:
            counts = self._counts(picture)
            if not self._sampled:
                self._levels = steady_levels(counts, self._levels)
            image = as_bgr(counts, self._levels)
        elif _own_matrix(picture) is not None:
            image = cv2.convertScaleAbs(self._counts(picture), alpha=255 / hdr.WHITE)
        else:
            bgr = self.reformat(picture, "bgr24")
            image = bgr.to_ndarray()
            if bgr is picture:  # the decoder may still refer to it, and callers draw on images
                image = image.copy()
        return np.ascontiguousarray(self.placed(image))

    def reformat(self, picture: av.VideoFrame, layout: str, **options: Any) -> av.VideoFrame:
        """With square pixels, at the first picture's size."""
        matrix = SWSCALE_MATRICES.get(picture.colorspace, Colorspace.ITU601)
        options = {"src_colorspace": matrix, "dst_colorspace": matrix, **options}
        # One thread: the decoder's threads already fill the cores.
        return self._reformatter.reformat(picture, *self._scaled, layout, threads=1, **options)

    def placed(self, plane: np.ndarray, step: int = 1) -> np.ndarray:
        """Cut to the aperture and upright. The plane has a sample for every `step` pixels."""
        (left, top), (width, height) = self._corner, self._visible
        plane = plane[top // step :, left // step :][: -(-height // step), : -(-width // step)]
        if self._transposed:
            plane = cv2.transpose(plane)
        return plane if self._flip is None else cv2.flip(plane, self._flip)

    def _needs_levels(self, first: av.VideoFrame) -> bool:
        if first.format.components[0].bits <= 8 or first.color_trc in hdr.TRANSFERS:
            return False
        return not self._graded or _is_invisible(Levels.of([self._counts(first)]))

    def _counts(self, picture: av.VideoFrame) -> np.ndarray:
        """Grey or BGR, in 16 bits."""
        if picture.format.name.startswith("gray"):
            return self.reformat(picture, "gray16le").to_ndarray()
        return cv2.cvtColor(self._rgb48(picture), cv2.COLOR_RGB2BGR)

    def _rgb48(self, picture: av.VideoFrame) -> np.ndarray:
        if (matrix := _own_matrix(picture)) is None:
            return self.reformat(picture, "rgb48le").to_ndarray()
        full = self.reformat(picture, "yuv444p16le", dst_color_range=ColorRange.JPEG)
        matrix = matrix * (hdr.WHITE / 0xFFFF)
        offset = -matrix @ (0, 1 << 15, 1 << 15)
        return cv2.transform(cv2.merge(planes_of(full)), np.column_stack([matrix, offset]))


def planes_of(picture: av.VideoFrame) -> list[np.ndarray]:
    """Views of a planar picture, without the rows' padding."""
    kind = np.uint8 if picture.format.components[0].bits == 8 else np.uint16
    return [
        np.frombuffer(plane, kind).reshape(plane.height, -1)[:, : plane.width]
        for plane in picture.planes
    ]


def _is_yuv(picture: av.VideoFrame) -> bool:
    return len(picture.format.components) >= 3 and not picture.format.is_rgb


def _is_invisible(levels: Levels) -> bool:
    return levels.black > 0 and INVISIBLE_SPAN[0] < levels.white - levels.black < INVISIBLE_SPAN[1]


def _own_matrix(picture: av.VideoFrame) -> np.ndarray | None:
    """For those that swscale lacks. ICtCp means nothing without an HDR curve."""
    if picture.colorspace == ICTCP and picture.color_trc not in hdr.TRANSFERS:
        return None
    matrix = OTHER_MATRICES.get(picture.colorspace)
    return matrix if matrix is not None and _is_yuv(picture) else None


def _orientation(picture: av.VideoFrame) -> tuple[bool, int | None]:
    """Whether to swap the axes, then OpenCV's flip code: any quarter turn, mirrored or not."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, None
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)
    mirrored = (c < 0, b < 0) if transposed else (a < 0, d < 0)
    return transposed, {(True, False): 1, (False, True): 0, (True, True): -1}.get(mirrored)
