"""The network cut into the named graphs that a runtime runs, ending where a kernel slides.

Every array is batch first. Maps are [batch, height, width, channels], of any height and width,
and boxes are corners in crop pixels.
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from siamtrack.networks.backbone import Features
from siamtrack.networks.network import Network
from siamtrack.networks.siammask import coverages

Graph = Callable[..., Sequence[Tensor]]


def planes(*maps: Tensor) -> list[Tensor]:
    return [layer.permute(0, 3, 1, 2) for layer in maps]


def cells(*maps: Tensor) -> list[Tensor]:
    return [layer.permute(0, 2, 3, 1) for layer in maps]


def as_image(pixels: Tensor) -> Tensor:
    return planes(pixels)[0][:, :3].flip(1) / 255


def backbone(net: Network, pixels: Tensor) -> list[Tensor]:
    return cells(*net.backbone(as_image(pixels)))


def attention_memory(
    net: Network, first: Tensor, first_box: Tensor, recent: Tensor, recent_box: Tensor
) -> list[Tensor]:
    exemplars = torch.stack([first, recent], 1).flatten(0, 1)
    boxes = torch.stack([first_box, recent_box], 1).flatten(0, 1)
    return net.attention.memory(planes(exemplars)[0], boxes)


def attention(net: Network, stride16: Tensor, *memory: Tensor) -> list[Tensor]:
    logits, edges, correlated = net.attention(*planes(stride16), *memory)
    return cells(logits.sigmoid(), edges, correlated)


def siamrpn_kernel(net: Network, stride16: Tensor) -> list[Tensor]:
    return cells(net.siamrpn.exemplar(*planes(stride16)))


def siamrpn_embed(net: Network, stride16: Tensor) -> list[Tensor]:
    return cells(net.siamrpn.search(*planes(stride16)))


def siamrpn_propose(net: Network, response: Tensor, search: Tensor) -> list[Tensor]:
    logits, deltas = net.siamrpn.propose(*planes(response, search))
    return cells(logits.sigmoid(), deltas)


def embed(head: str, net: Network, stride8: Tensor, stride16: Tensor) -> list[Tensor]:
    return cells(*getattr(net, head).embed(*planes(stride8, stride16)))


def kernels(
    head: str, net: Network, stride8: Tensor, stride16: Tensor, box: Tensor
) -> list[Tensor]:
    return cells(*getattr(net, head).kernels(*planes(stride8, stride16), box))


def fuse(head: str, net: Network, shallow: Tensor, deep: Tensor) -> list[Tensor]:
    """Logits [batch, height, width] from two one-channel responses."""
    return [getattr(net, head).logits(torch.cat(planes(shallow, deep), 1))[:, 0]]


def dsiam_fuse(net: Network, shallow: Tensor, deep: Tensor) -> list[Tensor]:
    responses = torch.cat(planes(shallow, deep), 1)
    return [net.dsiam(responses, net.siamfc.logits(responses))[:, 0]]


def siammask(
    net: Network, stride4: Tensor, stride8: Tensor, correlated: Tensor, box: Tensor, prior: Tensor
) -> list[Tensor]:
    """The mask without a memory, as folders from before the memory hold it. Not exported."""
    stride4, prior, *maps = planes(stride4, prior, stride8, correlated)
    return [net.siammask.decode(stride4, coverages(box, stride4), prior, *maps)[:, 0]]


def siammask_write(
    net: Network, halved: Tensor, stride8: Tensor, stride16: Tensor, mask: Tensor
) -> Sequence[Tensor]:
    return net.siammask.memory.write(as_image(halved), *planes(stride8, stride16, mask))


def siammask_read(
    net: Network,
    halved: Tensor,
    stride4: Tensor,
    stride8: Tensor,
    stride16: Tensor,
    correlated: Tensor,
    box: Tensor,
    prior: Tensor,
    *memory: Tensor,
) -> list[Tensor]:
    picture, features = as_image(halved), Features(*planes(stride4, stride8, stride16))
    correlated, prior = planes(correlated, prior)
    return [net.siammask(picture, features, correlated, box, prior, *memory)[:, 0]]


def sint(net: Network, stride8: Tensor, stride16: Tensor, boxes: Tensor) -> list[Tensor]:
    return [net.sint(*planes(stride8, stride16), boxes)]


def verifier(
    net: Network, first8: Tensor, first16: Tensor, second8: Tensor, second16: Tensor
) -> list[Tensor]:
    return [net.verifier(*planes(first8, first16, second8, second16)).sigmoid()]


GRAPHS: dict[str, Graph] = {
    "backbone": backbone,
    "attention_memory": attention_memory,
    "attention": attention,
    "siamrpn_kernel": siamrpn_kernel,
    "siamrpn_embed": siamrpn_embed,
    "siamrpn_propose": siamrpn_propose,
    **{
        f"{head}_{stage.__name__}": partial(stage, head)
        for head in ("siamfc", "sasiam")
        for stage in (kernels, embed, fuse)
    },
    "dsiam_fuse": dsiam_fuse,
    "siammask": siammask,
    "siammask_write": siammask_write,
    "siammask_read": siammask_read,
    "sint": sint,
    "verifier": verifier,
}
