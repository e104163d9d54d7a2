"""SAM 2.1's four graphs on ONNX Runtime. It holds weights only, so targets share it."""

import os
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidProtobuf

from siamtrack.errors import InputError
from siamtrack.precise.model import GRAPHS, LOGITS, SIDE, converted
from siamtrack.precise.patches import Patch, Window

NO_POINT, OUTSIDE, INSIDE, TOP_LEFT, BOTTOM_RIGHT = range(-1, 4)  # the labels of a prompt's points
Prompt = Sequence[tuple[float, float, int]]  # x and y in the frame, and a label
_LOADING = threading.Lock()


class View(NamedTuple):
    """A window of a frame, as features at strides 4, 8 and 16."""

    window: Window
    fine: np.ndarray
    middle: np.ndarray
    features: np.ndarray


class Proposal(NamedTuple):
    patch: Patch
    quality: float  # the overlap with the true mask that SAM expects
    presence: float  # a logit, that the object is in view at all
    pointer: np.ndarray  # sums up the object, for the memory
    view: View


class Sam:
    def __init__(self, folder: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        # Threads spin between a graph's layers, and rest as soon as it ends.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._sessions = {
                graph: onnxruntime.InferenceSession(
                    folder / f"{graph}.onnx", options, ["CPUExecutionProvider"]
                )
                for graph in GRAPHS
            }
        except (Fail, InvalidArgument, InvalidProtobuf) as error:
            raise InputError(
                f"cannot load the converted model: delete {folder}, and it will be made again"
            ) from error

    def run(self, graph: str, **inputs: np.ndarray) -> list[np.ndarray]:
        return self._sessions[graph].run(None, inputs)

    def encode(self, frame: np.ndarray, window: Window) -> View:
        return View(window, *self.run("encode", pixels=window.cut(frame, SIDE)[None]))

    def decode(
        self,
        view: View,
        prompt: Prompt = (),
        hint: Patch | None = None,
        attended: np.ndarray | None = None,
    ) -> list[Proposal]:
        """The mask for a prompt with one meaning, and then three meanings of an ambiguous one.

        `hint` is an earlier mask, and `attended` the view's features once they have read a memory.
        """
        window, points = view.window, np.array(prompt or [(0, 0, NO_POINT)], float)
        logits, qualities, pointers, presence = self.run(
            "decode",
            fine=view.fine,
            middle=view.middle,
            features=view.features if attended is None else attended,
            fresh=np.array([attended is None], np.float32),
            points=((points[:, :2] - window[:2]) / window[2:] * SIDE - 0.5).astype(np.float32),
            labels=points[:, 2].astype(np.int64),
            hint=hint.seen_in(window, LOGITS) if hint else np.zeros((LOGITS, LOGITS), np.float32),
            hinted=np.array([hint is not None], np.float32),
        )
        return [
            Proposal(Patch(window, own), float(quality), presence.item(), pointer, view)
            for own, quality, pointer in zip(logits, qualities, pointers, strict=True)
        ]


@lru_cache(2)
def _sam(folder: Path, threads: int, process: int) -> Sam:
    """One for each process, since a fork does not inherit threads."""
    return Sam(folder, threads)


def sam_for(model: Path | None, threads: int) -> Sam:
    """Downloads and converts the model on its first use."""
    with _LOADING:
        return _sam(converted(model), threads, os.getpid())
