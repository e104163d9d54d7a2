"""Tone-mapping PQ and HLG pictures to BT.709, by the curves of ITU-R BT.2100."""

import sys
from functools import cache

import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc

TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
WHITE = 255 << 8  # in the 16-bit RGB that swscale makes from YUV
REFERENCE_WHITE = 203  # nits of a white card in HDR, by BT.2408
HLG_PEAK, HLG_GAMMA = 1000, 1.2  # nits, and the gamma of a display that bright
DISPLAY_GAMMA = 2.4  # BT.1886
KNEE = 0.65  # of reference white; brighter light is compressed into what remains
STRIP_PIXELS = 1 << 15  # worked on at once, to stay in the cache

# From linear RGB in these primaries to BT.709's.
FROM_BT2020 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
FROM_PRIMARIES: dict[int, np.ndarray] = {
    ColorPrimaries.BT709: np.eye(3),
    ColorPrimaries.SMPTE432: np.array(
        [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]
    ),
}
FROM_LMS = FROM_BT2020 @ np.linalg.inv(
    np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096
)


def tone_mapped(signal: np.ndarray, transfer: int, to_bt709: np.ndarray) -> np.ndarray:
    """BGR bytes from 16-bit RGB. It is the same for every frame, so nothing flickers."""
    light, shown = _light(transfer), _shown()
    image = np.empty(signal.shape, np.uint8)
    rows = max(1, STRIP_PIXELS // signal.shape[1])
    for top in range(0, len(signal), rows):
        linear = cv2.transform(light.take(signal[top : top + rows], mode="wrap"), to_bt709[::-1])
        upper_halves = linear.view(np.uint16).reshape(-1, 2)[:, int(sys.byteorder == "little")]
        shown.take(upper_halves, out=image[top : top + rows].reshape(-1), mode="wrap")
    return image


@cache
def _light(transfer: int) -> np.ndarray:
    """By 16-bit signal, in units of reference white."""
    signal = np.minimum(np.arange(1 << 16) / WHITE, 1)
    if transfer == ColorTrc.SMPTE2084:
        power = signal ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        nits = 10000 * ratio ** (1 / 0.1593017578125)
    else:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = HLG_PEAK * np.where(signal <= 0.5, signal**2 / 3, upper) ** HLG_GAMMA
    return (nits / REFERENCE_WHITE).astype(np.float32)


@cache
def _shown() -> np.ndarray:
    """The byte for each amount of light, by the upper half of its 32-bit float."""
    floats = (np.arange(1 << 16, dtype=np.uint32) << 16 | 1 << 15).view(np.float32)
    light = np.where(np.isfinite(floats), floats, 0).clip(0, 1e6)
    excess = np.maximum(light - KNEE, 0)
    light = np.minimum(light, KNEE) + excess / (1 + excess / (1 - KNEE))
    return (255 * light ** (1 / DISPLAY_GAMMA)).round().astype(np.uint8)
