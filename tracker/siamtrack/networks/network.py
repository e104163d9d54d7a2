"""The backbone with all its heads, and the checkpoint that holds them."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from siamtrack.errors import InputError
from siamtrack.networks.attention import SiamAttention
from siamtrack.networks.backbone import Backbone
from siamtrack.networks.dsiam import DSiamFusion
from siamtrack.networks.sasiam import SASiam
from siamtrack.networks.siamfc import SiamFC
from siamtrack.networks.siammask import SiamMask
from siamtrack.networks.siamrpn import SiamRPN
from siamtrack.networks.sint import SINT
from siamtrack.networks.verifier import PairVerifier
from siamtrack.settings import WEIGHTS_FORMAT, part_of

OPTIONAL = ("siammask.memory.",)  # side branches that add nothing until they are trained


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone()
        self.attention = SiamAttention()
        self.siamrpn = SiamRPN()
        self.siamfc = SiamFC()
        self.dsiam = DSiamFusion()
        self.siammask = SiamMask()
        self.sint = SINT()
        self.sasiam = SASiam()
        self.verifier = PairVerifier()


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """A safetensors file's tensors and notes. Other formats are refused: they may run code."""
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            notes = file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise InputError(f"cannot read {path} as safetensors weights: {error}") from None
    if notes.get("siamtrack_format", str(WEIGHTS_FORMAT)) != str(WEIGHTS_FORMAT):
        raise InputError(f"{path} was made by a newer siamtrack")
    return tensors, notes


def serialise(tensors: dict[str, Tensor], **notes: str) -> bytes:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    return save(plain, {"siamtrack_format": str(WEIGHTS_FORMAT), **notes})


def network_from(tensors: dict[str, Tensor], origin: Path) -> tuple[Network, set[str]]:
    """The network, and the names of the parts that the tensors hold. The rest are untrained."""
    network = Network()
    expected = network.state_dict()
    for name, tensor in tensors.items():
        if name not in expected or tensor.shape != expected[name].shape:
            raise InputError(
                f"{origin} does not hold siamtrack's network: it has no place for {name}"
            )
    network.load_state_dict(tensors, strict=False)
    return network.eval(), {part_of(name) for name in tensors}


def load_network(path: Path) -> tuple[Network, set[str]]:
    """As `network_from`, but each part that the checkpoint holds must be whole."""
    tensors, _ = read_tensors(path)
    network, parts = network_from(tensors, path)
    for name in tensors_of(network, parts | {"backbone"}):
        if name not in tensors and not name.startswith(OPTIONAL):
            raise InputError(f"{path} does not hold siamtrack's network: it lacks {name}")
    return network, parts


def tensors_of(network: Network, parts: set[str]) -> dict[str, Tensor]:
    return {name: value for name, value in network.state_dict().items() if part_of(name) in parts}
