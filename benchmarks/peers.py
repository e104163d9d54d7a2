"""The trackers that siamtrack is compared with, behind siamtrack's interface."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime

from siamtrack import Box, Result


class OpenCVTracker:
    def __init__(self, create: Callable[[], Any]) -> None:
        self.tracker = create()

    def init(self, frame: np.ndarray, box: Box) -> None:
        self.box = Box(*box).clipped(frame.shape[1], frame.shape[0])
        x, y, w, h = (round(value) for value in self.box)
        try:
            self.tracker.init(frame, (x, y, max(w, 2), max(h, 2)))
        except cv2.error:  # CSRT and KCF refuse some very small boxes
            self.tracker = None

    def update(self, frame: np.ndarray) -> Result:
        try:
            found, box = self.tracker.update(frame) if self.tracker else (False, None)
        except cv2.error:
            found = False
        if found:
            self.box = Box(*box)
        scored = hasattr(self.tracker, "getTrackingScore")
        return Result(
            self.box, self.tracker.getTrackingScore() if scored else float(found), not found
        )


@cache
def _session(path: Path, threads: int, free_size: bool) -> onnxruntime.InferenceSession:
    model = onnx.load(path)
    if free_size:
        del model.graph.value_info[:]
        for item in (*model.graph.input, *model.graph.output):
            for axis in (2, 3):
                item.type.tensor_type.shape.dim[axis].dim_param = f"{item.name}{axis}"
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


class NanoTrackV3:
    """NanoTrack v3's graphs on ONNX Runtime, with the settings that its authors give."""

    EXEMPLAR, SEARCH, CELLS, STRIDE = 127, 255, 15, 16
    WINDOW, PENALTY, SIZE_RATE = 0.455, 0.138, 0.348

    def __init__(self, models: Path, threads: int) -> None:
        self.backbone = _session(models / "nanotrack_backbone.onnx", threads, True)
        self.head = _session(models / "nanotrack_head.onnx", threads, False)
        axis = (np.arange(self.CELLS) - self.CELLS // 2) * self.STRIDE
        self.cells = np.stack(np.meshgrid(axis, axis)).reshape(2, -1)
        self.window = np.outer(*[np.hanning(self.CELLS)] * 2).ravel()

    @staticmethod
    def _context(size: np.ndarray) -> Any:
        return np.sqrt((size + size.mean(0)).prod(0))

    def _embed(self, frame: np.ndarray, side: int) -> np.ndarray:
        step = self._context(self.size) / self.EXEMPLAR
        warp = np.c_[step * np.eye(2), self.centre - 0.5 + step * (0.5 - side / 2)]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(frame, warp, (side, side), flags=flags, borderValue=self.mean)
        feed = {self.backbone.get_inputs()[0].name: cv2.dnn.blobFromImage(crop)}
        return self.backbone.run(None, feed)[0]

    def init(self, frame: np.ndarray, box: Box) -> None:
        self.centre, self.size = np.array(Box(*box).centre), np.array(box[2:], float)
        self.mean = cv2.mean(frame)[:3]
        self.exemplar = self._embed(frame, self.EXEMPLAR)

    def update(self, frame: np.ndarray) -> Result:
        step, limit = self._context(self.size) / self.EXEMPLAR, frame.shape[1::-1]
        names = [item.name for item in self.head.get_inputs()]
        features = self.exemplar, self._embed(frame, self.SEARCH)
        logits, edges = self.head.run(None, dict(zip(names, features, strict=True)))
        scores = 1 / (1 + np.exp(logits[0, 0] - logits[0, 1]).ravel())
        edges = edges.reshape(4, -1)
        shifts, sizes = self.cells + (edges[2:] - edges[:2]) / 2, edges[2:] + edges[:2]
        scale = np.log(self._context(sizes) / self.EXEMPLAR)
        shape = np.log(sizes[0] / sizes[1] * self.size[1] / self.size[0])
        merit = scores * np.exp(-self.PENALTY * np.expm1(abs(scale) + abs(shape)))
        best = (merit * (1 - self.WINDOW) + self.window * self.WINDOW).argmax()
        self.centre = np.clip(self.centre + shifts[:, best] * step, 0, limit)
        grown = self.size + self.SIZE_RATE * merit[best] * (sizes[:, best] * step - self.size)
        self.size = np.clip(grown, 10, limit)
        return Result(Box.around(*self.centre, *self.size), float(scores[best]), False)


class LightFC:
    """LightFC's 8-bit graphs on ONNX Runtime, with the settings that its authors give."""

    EXEMPLAR, SEARCH = (128, 2.0), (256, 4.0)  # a crop's pixels, and its side in target sizes
    CELLS = 16
    MEAN, SPREAD = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]

    def __init__(self, models: Path, threads: int) -> None:
        self.backbone = _session(models / "lightfc_w8a8_backbone_opset12.onnx", threads, False)
        self.head = _session(models / "lightfc_w8a8_tracking_opset12.onnx", threads, False)
        self.window = np.outer(*[np.hanning(self.CELLS + 2)[1:-1]] * 2)

    def _crop(self, frame: np.ndarray, pixels: int, sizes: float) -> tuple[np.ndarray, float]:
        side = sizes * np.sqrt(self.box.w * self.box.h)
        step = side / pixels
        warp = np.c_[step * np.eye(2), np.add(self.box.centre, (step - side) / 2 - 0.5)]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(frame, warp, (pixels, pixels), flags=flags)
        return (cv2.dnn.blobFromImage(crop, 1 / 255, swapRB=True) - self.MEAN) / self.SPREAD, side

    def init(self, frame: np.ndarray, box: Box) -> None:
        self.box = Box(*box)
        crop, _ = self._crop(frame, *self.EXEMPLAR)
        (self.exemplar,) = self.backbone.run(None, {"template": crop})

    def update(self, frame: np.ndarray) -> Result:
        crop, side = self._crop(frame, *self.SEARCH)
        feed = {"template_features": self.exemplar, "search": crop}
        scores, sizes, offsets = (maps[0] for maps in self.head.run(None, feed))
        row, column = divmod(int((scores * self.window).argmax()), self.CELLS)
        shift = (offsets[:, row, column] + (column, row)) / self.CELLS - 0.5
        found = Box.around(*(self.box.centre + shift * side), *(sizes[:, row, column] * side))
        x, y, w, h = found.clipped(frame.shape[1], frame.shape[0])
        self.box = Box(x, y, max(w, 2.0), max(h, 2.0))
        return Result(self.box, float(scores[0, row, column]), False)


def peers(models: Path, threads: int = 1) -> dict[str, Callable[[], Any]]:
    """`models` holds nanotrackv2/ and nanotrackv3/, and may hold lightfc/ and vittrack.onnx."""
    cv2.setNumThreads(threads)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    nano = cv2.TrackerNano_Params()
    nano.backbone = str(models / "nanotrackv2" / "nanotrack_backbone_sim.onnx")
    nano.neckhead = str(models / "nanotrackv2" / "nanotrack_head_sim.onnx")
    makers: dict[str, Callable[[], Any]] = {
        "TrackerNano": partial(OpenCVTracker, partial(cv2.TrackerNano_create, nano)),
        "NanoTrack v3": partial(NanoTrackV3, models / "nanotrackv3", threads),
    }
    for name in ("CSRT", "KCF"):
        if hasattr(cv2, f"Tracker{name}_create"):  # only in OpenCV's contrib build
            makers[name] = partial(OpenCVTracker, getattr(cv2, f"Tracker{name}_create"))
    if (models / "lightfc").is_dir():
        makers["LightFC"] = partial(LightFC, models / "lightfc", threads)
    if (models / "vittrack.onnx").exists():
        vit = cv2.TrackerVit_Params()
        vit.net = str(models / "vittrack.onnx")
        makers["TrackerVit"] = partial(OpenCVTracker, partial(cv2.TrackerVit_create, vit))
    return makers
