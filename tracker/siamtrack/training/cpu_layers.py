"""Route around torch's slow paths on the CPU. In bfloat16, that triples the speed of training."""

from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from siamtrack.kernels.compiler import kernel
from siamtrack.networks.layers import ConvNorm


@kernel
def add_weight_gradient(x: np.ndarray, gradient: np.ndarray, stride: int, out: np.ndarray) -> None:
    size, pad = len(out), len(out) // 2
    for n in range(len(x)):
        for i in range(gradient.shape[1]):
            for j in range(gradient.shape[2]):
                top, left = i * stride - pad, j * stride - pad
                for u in range(max(0, -top), min(size, x.shape[1] - top)):
                    for v in range(max(0, -left), min(size, x.shape[2] - left)):
                        row, column = np.uint64(top + u), np.uint64(left + v)
                        for c in range(out.shape[2]):
                            out[np.uint64(u), np.uint64(v), c] += (
                                x[n, row, column, c] * gradient[n, i, j, c]
                            )


class Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, stride: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return F.conv2d(x, weight, bias, stride, weight.shape[2] // 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None, None]:
        x, weight = ctx.saved_tensors
        inputs, above = (t.detach().permute(0, 2, 3, 1).float().contiguous() for t in (x, gradient))
        of_weight = torch.zeros(*weight.shape[2:], len(weight))
        add_weight_gradient(inputs.numpy(), above.numpy(), ctx.stride, of_weight.numpy())
        if ctx.stride > 1:
            spread = torch.zeros_like(x, memory_format=torch.channels_last)
            spread[:, :, :: ctx.stride, :: ctx.stride] = gradient
            gradient = spread
        flipped = weight.flip(2, 3).to(x.dtype)
        of_input = F.conv2d(gradient, flipped, None, 1, weight.shape[2] // 2, groups=len(weight))
        of_bias = above.flatten(0, 2).sum(0) if ctx.needs_input_grad[2] else None
        return of_input, of_weight.permute(2, 0, 1)[:, None], of_bias, None


def convolve(conv: nn.Conv2d, weight: Tensor, bias: Tensor | None, x: Tensor) -> Tensor:
    if conv.groups > 1 and conv.padding != (0, 0):
        x = x.contiguous(memory_format=torch.channels_last)
        if torch.is_autocast_enabled("cpu"):
            x = x.bfloat16()
        return Depthwise.apply(x, weight, bias, conv.stride[0])
    if conv.kernel_size == (1, 1):
        return F.linear(x.permute(0, 2, 3, 1), weight.flatten(1), bias).permute(0, 3, 1, 2)
    if conv.in_channels == 1:
        patches = F.pad(x[:, 0], [1] * 4).unfold(1, 3, 1).unfold(2, 3, 1).flatten(3)
        return F.linear(patches, weight.flatten(1), bias).permute(0, 3, 1, 2)
    return F.conv2d(x, weight, bias, conv.stride, conv.padding, groups=conv.groups)


def folded(block: Any) -> tuple[Tensor, Tensor]:
    """The weight and bias of a convolution with its frozen normalisation."""
    conv, norm, _ = block
    gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
    return conv.weight * gain[:, None, None, None], norm.bias - norm.running_mean * gain


def run_block(block: Any, x: Tensor) -> Tensor:
    conv, norm, activation = block
    if norm.training:
        return activation(norm(conv(x)))
    y = convolve(conv, *folded(block), x)
    return F.relu(y) if isinstance(activation, nn.ReLU) else y


def run_frozen(layers: list[tuple[nn.Conv2d, Tensor, Tensor]], x: Tensor) -> Tensor:
    """A few pictures at a time, so that they stay in the cache."""
    outputs = []
    for part in x.to(layers[0][1].dtype, memory_format=torch.channels_last).split(4):
        for conv, weight, bias in layers:
            part = F.conv2d(part, weight, bias, conv.stride, conv.padding).relu_()
        outputs.append(part)
    return torch.cat(outputs)


def has_bfloat16() -> bool:
    return torch.backends.mkldnn.is_available() and bool(
        torch.cpu.get_capabilities().get("avx512_bf16")
    )


def speed_up(network: Any, precision: torch.dtype) -> None:
    """Swap in the fast paths. The backbone up to stride 8 must be frozen."""
    for module in network.modules():
        if isinstance(module, ConvNorm):
            module.forward = partial(run_block, module)  # type: ignore[method-assign]
        elif isinstance(module, nn.Conv2d):
            module.forward = partial(convolve, module, module.weight, module.bias)  # type: ignore[method-assign]
    for stage in (network.backbone.to4, network.backbone.to8):
        layers = []
        for block in stage:
            weight, bias = folded(block)
            weight = weight.to(precision, memory_format=torch.channels_last)
            layers.append((block[0], weight, bias.to(precision)))
        stage.forward = partial(run_frozen, layers)
