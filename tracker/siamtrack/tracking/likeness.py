"""How surely two crops show the same object."""

from collections.abc import Iterable, Sequence

from siamtrack.heads.base import Exemplar
from siamtrack.heads.siamfc import exemplar_kernels
from siamtrack.runtime.base import Array, Call, Runtime, Steps

Description = Sequence[Array]


def _compare(runtime: Runtime, *layers: Array) -> Sequence[Array]:
    return [(layers[1] * layers[3]).sum((1, 2, 3))]


def describe(crop: Exemplar) -> Steps[Description]:
    return (yield Call(exemplar_kernels, crop, on_device=True))


def best_likeness(subject: Description, others: Iterable[Description]) -> Steps[float]:
    best = 0.0
    for other in others:
        (likeness,) = yield Call(_compare, (*subject, *other))
        best = max(best, likeness.item())
    return best
