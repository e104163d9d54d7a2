"""The heads by name."""

from typing import Any

from tracker.heads.attention import Attention
from tracker.heads.base import Head
from tracker.heads.dsiam import DSiam
from tracker.heads.siamfc import SASiam, SiamFC
from tracker.heads.siammask import SiamMask
from tracker.heads.siamrpn import SiamRPN
from tracker.heads.sint import SINT

REGISTRY: dict[str, Head[Any]] = {
    "attention": Attention(),
    "siamrpn": SiamRPN(),
    "siammask": SiamMask(),
    "siamfc": SiamFC(),
    "dsiam": DSiam(),
    "sint": SINT(),
    "sasiam": SASiam(),
}
