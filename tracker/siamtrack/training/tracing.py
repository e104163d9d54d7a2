"""Turn a torch module into an ONNX graph whose sizes are free."""

import io
import warnings
from collections.abc import Sequence

import onnx
import torch
from torch import Tensor, nn


def trace(module: nn.Module, examples: Sequence[Tensor]) -> onnx.ModelProto:
    """Every axis of every input but the last may change at run time."""
    names = [f"input{index}" for index in range(len(examples))]
    free = {
        name: {axis: f"{name}_{axis}" for axis in range(example.ndim - 1)}
        for name, example in zip(names, examples, strict=True)
    }
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            tuple(examples),
            file,  # type: ignore[arg-type]
            input_names=names,
            dynamic_axes=free,
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())
