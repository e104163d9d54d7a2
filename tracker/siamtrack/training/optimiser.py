"""Muon for the dense matrices and AdamW for the rest, with warm-up and a cosine."""

import math

import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.03
PRETRAINED_SLOWER = 4  # the backbone learns this many times slower than the heads


def rate_factor(progress: float) -> float:
    """Linear warm-up over 3% of the run, then a cosine down to 1%."""
    return min(progress / 0.03 + 0.01, 0.01 + 0.99 * (1 + math.cos(math.pi * progress)) / 2)


def orthogonalise(update: Tensor, precision: torch.dtype) -> Tensor:
    """Five Newton-Schulz steps, with Muon's coefficients."""
    tall = update.shape[0] > update.shape[1]
    x = ((update.T if tall else update) / (update.norm() + 1e-7)).to(precision)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return (x.T if tall else x).float()


class Optimiser:
    """torch's own Muon takes matrices only, and these are convolutions."""

    def __init__(self, network: nn.Module, rate: float, precision: torch.dtype) -> None:
        self.precision = precision
        self.matrices: list[tuple[nn.Parameter, float, Tensor]] = []
        groups: dict[float, list[nn.Parameter]] = {}
        for name, weight in network.named_parameters():
            if not weight.requires_grad:
                continue
            peak = rate / PRETRAINED_SLOWER if name.startswith("backbone.to") else rate
            if weight.ndim > 1 and weight.shape[1] > 1 and min(len(weight), weight[0].numel()) > 20:
                self.matrices.append((weight, peak, weight.new_zeros(weight.flatten(1).shape)))
            else:
                groups.setdefault(peak, []).append(weight)
        self.adam = torch.optim.AdamW(
            [{"params": weights, "peak": peak} for peak, weights in groups.items()],
            betas=(0.9, 0.99),
            weight_decay=0,
            fused=True,
        )

    @torch.no_grad()
    def step(self, progress: float) -> None:
        factor = rate_factor(progress)
        for group in self.adam.param_groups:
            group["lr"] = group["peak"] * factor
        self.adam.step()
        for weight, peak, momentum in self.matrices:
            if weight.grad is not None:
                gradient, rate = weight.grad.flatten(1), peak * factor
                momentum.mul_(0.95).add_(gradient)
                update = orthogonalise(gradient + 0.95 * momentum, self.precision)
                weight.mul_(1 - WEIGHT_DECAY * rate)
                weight.add_(
                    update.reshape(weight.shape), alpha=-0.2 * rate * max(update.shape) ** 0.5
                )

    def state_dict(self) -> dict[str, Tensor]:
        state = {f"muon.{index}": matrix[2] for index, matrix in enumerate(self.matrices)}
        for index, moments in self.adam.state_dict()["state"].items():
            state |= {f"adam.{index}.{name}": value for name, value in moments.items()}
        return state

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in state.items():
            kind, index, *name = key.split(".")
            if kind == "muon":
                self.matrices[int(index)][2].copy_(value)
            else:
                moments.setdefault(int(index), {})[name[0]] = value
        self.adam.load_state_dict(self.adam.state_dict() | {"state": moments})
