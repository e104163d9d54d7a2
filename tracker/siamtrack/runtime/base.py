"""How tracking logic asks for network passes without knowing where they run.

Tracking code is written as generators that yield a `Call` and receive its outputs. Alone on a CPU,
each call runs at once. On a GPU, the like calls of all targets run as one batch.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from siamtrack.runtime.weights import Weights

Array = Any  # numpy on the CPU, torch on CUDA


class Call(NamedTuple):
    """`program(runtime, *inputs)`. Inputs and outputs have a batch axis of one.

    A program must take any batch size and must not branch on its values.
    """

    program: Callable[..., Sequence[Array]]
    inputs: tuple[Array, ...]
    on_device: bool = False  # the outputs only feed later calls, so they are not made numpy


type Steps[Outcome] = Generator[Call, Sequence[Array], Outcome]


class Runtime(ABC):
    xp: Any  # the array library

    def __init__(self, weights: Path) -> None:
        self.weights = Weights(weights)

    @abstractmethod
    def run(self, graph: str, *inputs: Array) -> Sequence[Array]:
        """One of `siamtrack.networks.graphs.GRAPHS`."""

    @abstractmethod
    def slide(self, operation: str, search: Array, kernel: Array) -> Array:
        """The function of this name in `siamtrack.kernels`, padded to keep the map's size."""

    @abstractmethod
    def finish[Outcome](self, tasks: Sequence[Steps[Outcome]]) -> list[Outcome]:
        """Run independent tasks to their ends."""
