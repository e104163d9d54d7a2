"""Where a training run starts: random weights, a checkpoint, or timm's ImageNet backbone."""

from pathlib import Path

from torch import Tensor

from siamtrack.errors import InputError
from siamtrack.networks.network import Network, read_tensors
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
    network = Network()
    if init is None:
        return network, set()
    tensors, _ = read_tensors(init / CHECKPOINT if init.is_dir() else init)
    if "conv_stem.weight" in tensors:
        tensors = from_timm(tensors)
    expected = network.state_dict()
    for name, tensor in tensors.items():
        if name not in expected or tensor.shape != expected[name].shape:
            raise InputError(
                f"{init} does not hold siamtrack's network: it has no place for {name}"
            )
    network.load_state_dict(tensors, strict=False)
    return network, {name.partition(".")[0] for name in tensors}
