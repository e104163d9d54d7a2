"""Muon for the dense matrices and AdamW for the rest, with warm-up and a cosine."""

import math

import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.03
MOMENTUM = 0.95
PRETRAINED_SLOWER = 4  # the backbone learns this many times slower than the heads


def rate_factor(progress: float) -> float:
    """Linear warm-up over 3% of the run, then a cosine down to 1%."""
    return min(progress / 0.03 + 0.01, 0.01 + 0.99 * (1 + math.cos(math.pi * progress)) / 2)


def orthogonalise(updates: Tensor, precision: torch.dtype) -> Tensor:
    """Five Newton-Schulz steps on a stack of matrices, with Muon's coefficients."""
    tall = updates.shape[1] > updates.shape[2]
    norms = updates.norm(dim=(1, 2), keepdim=True) + 1e-7
    x = ((updates.mT if tall else updates) / norms).to(precision)
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return (x.mT if tall else x).float()


class Optimiser:
    """torch's own Muon takes matrices only, and these are convolutions.

    The rates are tensors and `step` never reads a value, so a CUDA graph can record it.
    """

    def __init__(self, network: nn.Module, rate: float, precision: torch.dtype) -> None:
        self.precision, device = precision, next(network.parameters()).device
        self.rates = {
            peak: torch.zeros((), device=device) for peak in (rate, rate / PRETRAINED_SLOWER)
        }
        self.momenta: dict[Tensor, Tensor] = {}
        self.matrices: dict[tuple[float, torch.Size], list[Tensor]] = {}  # alike, so they stack
        others: dict[float, list[Tensor]] = {}
        for name, weight in network.named_parameters():
            if not weight.requires_grad:
                continue
            peak = rate / PRETRAINED_SLOWER if name.startswith("backbone.to") else rate
            if weight.ndim > 1 and weight.shape[1] > 1 and min(len(weight), weight[0].numel()) > 20:
                self.momenta[weight] = torch.zeros_like(weight)
                self.matrices.setdefault((peak, weight.shape), []).append(weight)
            else:
                others.setdefault(peak, []).append(weight)
        self.adam = torch.optim.AdamW(
            [{"params": weights, "peak": peak} for peak, weights in others.items()],
            betas=(0.9, 0.99),
            weight_decay=0,
            fused=True,
            capturable=device.type == "cuda",
        )

    def schedule(self, progress: float) -> None:
        for peak, rate in self.rates.items():
            rate.fill_(peak * rate_factor(progress))
        for group in self.adam.param_groups:
            group["lr"] = self.rates[group["peak"]]

    @torch.no_grad()
    def step(self) -> None:
        self.adam.step()
        for (peak, shape), alike in self.matrices.items():
            weights = [weight for weight in alike if weight.grad is not None]
            if not weights:
                continue
            gradients = [weight.grad for weight in weights if weight.grad is not None]
            momenta, rate = [self.momenta[weight] for weight in weights], self.rates[peak]
            torch._foreach_mul_(momenta, MOMENTUM)
            torch._foreach_add_(momenta, gradients)
            ahead = torch.stack(torch._foreach_add(gradients, momenta, alpha=MOMENTUM)).flatten(2)
            updates = orthogonalise(ahead, self.precision) * (0.2 * max(ahead.shape[1:]) ** 0.5)
            torch._foreach_mul_(weights, 1 - WEIGHT_DECAY * rate)
            torch._foreach_sub_(weights, (rate * updates).contiguous().view(-1, *shape).unbind())

    def state_dict(self) -> dict[str, Tensor]:
        state = {f"muon.{index}": value for index, value in enumerate(self.momenta.values())}
        for index, moments in self.adam.state_dict()["state"].items():
            state |= {f"adam.{index}.{name}": value for name, value in moments.items()}
        return state

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        momenta = list(self.momenta.values())
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in state.items():
            kind, index, *name = key.split(".")
            if kind == "muon":
                momenta[int(index)].copy_(value.view_as(momenta[int(index)]))
            else:
                moments.setdefault(int(index), {})[name[0]] = value
        self.adam.load_state_dict(self.adam.state_dict() | {"state": moments})
