"""Bring a caller's picture to the one form that tracking reads."""

import cv2
import numpy as np

from siamtrack.errors import InputError

LONGEST_SIDE = 32766  # OpenCV's limit for a warp


def as_bgr(frame: np.ndarray) -> np.ndarray:
    """BGR bytes. Grey is copied to three channels, alpha is dropped, 16 bits keep their top 8."""
    if not isinstance(frame, np.ndarray):
        raise InputError(f"a frame must be a numpy array, not {type(frame).__name__}")
    channels = frame.shape[2] if frame.ndim == 3 else 1
    if frame.ndim not in (2, 3) or channels not in (1, 3, 4) or not frame.size:
        raise InputError(f"a frame must be grey, BGR or BGRA, not an array of shape {frame.shape}")
    if max(frame.shape) > LONGEST_SIDE:
        raise InputError(f"a frame's sides must be at most {LONGEST_SIDE}, not {frame.shape[:2]}")
    if frame.dtype == np.uint16:
        frame = (frame >> 8).astype(np.uint8)
    elif frame.dtype != np.uint8:
        raise InputError(f"a frame must hold uint8 or uint16 values, not {frame.dtype}")
    if channels == 3:
        return frame if frame.strides[1:] == (3, 1) else np.ascontiguousarray(frame)
    return cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR)
