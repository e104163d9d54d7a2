"""Bring a caller's picture to the one form that tracking reads."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import cv2
import numpy as np

from siamtrack.errors import InputError

LONGEST_SIDE = 32766  # OpenCV's limit for a warp
FULL_SCALES = (1, 1 << 8, 1 << 10, 1 << 12, 1 << 14, 1 << 16)  # fractions, and sensors' depths
LEAST_FILLED = 0.25  # of its full scale; a picture that spans less is stretched
TAIL = 0.5  # percent of the pixels, at each end, that may be outliers
NOISE_SPAN = 6  # median deviations from the neighbours that noise alone spans
MEASURED_SIDE = 1024  # pixels; larger pictures are measured on a sparser grid
SAMPLES = 9  # frames, spread over a stored clip, that set its levels


class Levels(NamedTuple):
    """The values of a picture deeper than 8 bits that are shown as black and as white."""

    black: float
    white: float

    @classmethod
    def of(cls, pictures: Iterable[np.ndarray]) -> Self:
        """The smallest full scale that holds the pictures, or their own range if that is narrow."""
        ranges = [_range(picture) for picture in pictures]
        ranges = [(low, high) for low, high in ranges if low < high] or ranges  # blanks say little
        low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
        scale = next((scale for scale in FULL_SCALES if high <= scale), high)
        if low == high or (low >= 0 and high - low >= LEAST_FILLED * scale):
            return cls(0, scale)
        return cls(low, high)

    def apply(self, picture: np.ndarray) -> np.ndarray:
        """Bytes. Of a full scale, these are the top 8 bits."""
        if picture.dtype != np.uint16:
            picture = np.nan_to_num(picture.astype(np.float32)).clip(self.black, self.white)
        gain = 256 / (self.white - self.black)
        offset = -self.black * gain - 255 / 512  # OpenCV rounds to the nearest
        return cv2.addWeighted(picture, gain, picture, 0, offset, dtype=cv2.CV_8U)


def sample_indices(length: int) -> list[int]:
    return sorted({step * (length - 1) // (SAMPLES - 1) for step in range(SAMPLES)})


def steady_levels(frame: np.ndarray, held: Levels | None = None) -> Levels | None:
    """For frames that come one by one: `held`, until most of a frame has left that range."""
    _check(frame)
    if frame.dtype == np.uint8:
        return held
    if held and held.black <= np.median(_without_alpha(frame)[::8, ::8]) <= held.white:
        return held
    return Levels.of([frame])


def as_bgr(frame: np.ndarray, levels: Levels | None = None) -> np.ndarray:
    """BGR bytes. Grey is copied to three channels, and alpha is dropped."""
    _check(frame)
    if frame.dtype != np.uint8:
        frame = (levels or Levels.of([frame])).apply(frame)
    channels = frame.shape[2] if frame.ndim == 3 else 1
    if channels == 3:
        return frame if frame.strides[1:] == (3, 1) else np.ascontiguousarray(frame)
    return cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR)


def _check(frame: np.ndarray) -> None:
    if not isinstance(frame, np.ndarray):
        raise InputError(f"a frame must be a numpy array, not {type(frame).__name__}")
    channels = frame.shape[2] if frame.ndim == 3 else 1
    if frame.ndim not in (2, 3) or channels not in (1, 3, 4) or not frame.size:
        raise InputError(f"a frame must be grey, BGR or BGRA, not an array of shape {frame.shape}")
    if max(frame.shape) > LONGEST_SIDE:
        raise InputError(f"a frame's sides must be at most {LONGEST_SIDE}, not {frame.shape[:2]}")
    if frame.dtype not in (np.uint8, np.uint16):
        raise InputError(f"a frame must hold uint8 or uint16 values, not {frame.dtype}")


def _without_alpha(picture: np.ndarray) -> np.ndarray:
    return picture[..., :3] if picture.ndim == 3 else picture


def _range(picture: np.ndarray) -> tuple[float, float]:
    """The least and greatest value that matter: not dead pixels, blank borders or a small glare."""
    step = -(-max(picture.shape[:2]) // MEASURED_SIDE)
    values = _without_alpha(picture)[::step, ::step].astype(np.float32, order="C")
    values = np.nan_to_num(values, posinf=0, neginf=0)
    smooth = cv2.medianBlur(values, 3).reshape(values.shape)
    noise = float(np.median(np.abs(values - smooth)))
    recorded = smooth[(smooth != 0) & (smooth != 65535)]
    if 2 * recorded.size > smooth.size and recorded.min() < recorded.max():
        smooth = recorded
    least, low, high, most = np.percentile(smooth, (0, TAIL, 100 - TAIL, 100)).tolist()
    if high - low <= NOISE_SPAN * noise:  # on a blank ground, the outliers are the subject
        return least, most
    return max(least, 2 * low - high), min(most, 2 * high - low)
