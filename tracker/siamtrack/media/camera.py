"""A webcam as a live source."""

import logging
import sys
import time

import cv2

from siamtrack.errors import InputError
from siamtrack.media.frames import DEFAULT_FPS
from siamtrack.media.live import Feed, LiveSource

PERMISSION_POLL = 0.25  # seconds

log = logging.getLogger(__name__)


def open_camera(
    number: int, size: tuple[int, int] | None, fps: float | None, timeout: float
) -> LiveSource:
    """`size` and `fps` are requests: a camera picks the nearest mode that it has."""
    name = f"camera {number}"
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # silent; it moved in OpenCV 4.13
    capture = _connect(number, name, timeout)
    if size:
        # Uncompressed, USB carries large frames at only a few a second.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
    if fps:
        capture.set(cv2.CAP_PROP_FPS, fps)
    rate = capture.get(cv2.CAP_PROP_FPS)
    source = LiveSource(
        name, _feed(capture, name), rate if rate > 0 else fps or DEFAULT_FPS, timeout
    )
    if size and source.size != tuple(size):
        log.warning("%s has no %dx%d mode, and gives %dx%d", name, *size, *source.size)
    return source


def _connect(number: int, name: str, timeout: float) -> cv2.VideoCapture:
    """On macOS, OpenCV asks for the user's permission and then fails without waiting for it."""
    asks = sys.platform == "darwin"
    deadline = time.monotonic() + timeout
    while not (capture := cv2.VideoCapture(number)).isOpened():
        if not asks or time.monotonic() >= deadline:
            advice = " (see System Settings, Privacy & Security, Camera)" if asks else ""
            raise InputError(
                f"cannot open {name}: it is not connected, is in use or is not allowed{advice}"
            )
        time.sleep(PERMISSION_POLL)
    return capture


def _feed(capture: cv2.VideoCapture, name: str) -> Feed:
    try:
        while True:
            ok, image = capture.read()
            if not ok:
                raise InputError(f"{name} stopped sending frames: was it unplugged?")
            yield time.perf_counter(), image
    finally:
        capture.release()
