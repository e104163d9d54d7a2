"""Where a training run starts: random weights, a checkpoint, or timm's ImageNet backbone."""

from pathlib import Path

from torch import Tensor

from siamtrack.networks.network import Network, network_from, read_tensors
from siamtrack.settings import CHECKPOINT

# The layers of timm's mobilenetv4_conv_small that each of our blocks is made of, in order.
_BOTTLENECK_LAYERS = ("dw_start", "pw_exp", "dw_mid", "pw_proj")
_PLAIN_BLOCKS = {
    "to4.1": "blocks.0.0",
    "to4.2": "blocks.0.1",
    "to8.0": "blocks.1.0",
    "to8.1": "blocks.1.1",
}


def from_timm(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    pairs = {"to4.0": ("conv_stem", "bn1")}
    pairs |= {ours: (f"{theirs}.conv", f"{theirs}.bn1") for ours, theirs in _PLAIN_BLOCKS.items()}
    for block in range(6):
        layers = [f"blocks.2.{block}.{layer}" for layer in _BOTTLENECK_LAYERS]
        for index, layer in enumerate(name for name in layers if f"{name}.conv.weight" in tensors):
            pairs[f"to16.{block}.{index}"] = f"{layer}.conv", f"{layer}.bn"
    return {
        f"backbone.{ours}.{index}{name.removeprefix(prefix)}": tensor
        for ours, prefixes in pairs.items()
        for index, prefix in enumerate(prefixes)
        for name, tensor in tensors.items()
        if name.startswith(f"{prefix}.")
    }


def starting_network(init: Path | None) -> tuple[Network, set[str]]:
    """The network, and the names of its parts that `init` holds."""
    if init is None:
        return Network(), set()
    tensors, _ = read_tensors(init / CHECKPOINT if init.is_dir() else init)
    return network_from(from_timm(tensors) if "conv_stem.weight" in tensors else tensors, init)
