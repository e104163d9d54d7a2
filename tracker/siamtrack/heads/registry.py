"""The heads by name."""

from typing import Any

from siamtrack.heads.attention import Attention
from siamtrack.heads.base import Head
from siamtrack.heads.dsiam import DSiam
from siamtrack.heads.siamfc import SASiam, SiamFC
from siamtrack.heads.siammask import SiamMask
from siamtrack.heads.siamrpn import SiamRPN
from siamtrack.heads.sint import SINT

REGISTRY: dict[str, Head[Any]] = {
    "attention": Attention(),
    "siamrpn": SiamRPN(),
    "siammask": SiamMask(),
    "siamfc": SiamFC(),
    "dsiam": DSiam(),
    "sint": SINT(),
    "sasiam": SASiam(),
}
