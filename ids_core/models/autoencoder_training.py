"""Trains one autoencoder to rebuild windows of events from noisy copies of them."""

from collections import deque

import numpy as np
import torch
from torch import Tensor

from ids_core.features.encoding import Encoder
from ids_core.features.windows import PADDING
from ids_core.models.anomaly import category_sizes
from ids_core.models.autoencoder import Autoencoder
from ids_core.models.network_training import repeatable as repeatable

_WINDOWS = 16  # in a batch
_NOISE = 0.12  # in scaled units
_RATE = 0.03
_MOMENTUM = 0.9
_WARM_UP = 0.1  # share of the steps
_CODE = 12
_RECENT_STEPS = 16  # whose errors say what a bad fit is; one batch may hold nothing but an attack


def fit_autoencoder(
    matrix: np.ndarray,
    windows: np.ndarray,
    encoder: Encoder,
    steps: int,
    seed: int,
    trim: float,
    unlabelled: np.ndarray,
) -> Autoencoder:
    """`windows` holds positions in the raw `matrix`. The network comes back frozen.

    Unlabelled events are passed over while they are among the `trim` share that fit worst, so what is rare
    and odd stays unlearnt.
    """
    sizes, trusted = category_sizes(encoder), torch.from_numpy(~unlabelled)
    rows, positions = torch.from_numpy(matrix), torch.from_numpy(windows).long()
    with repeatable(seed):
        network = Autoencoder(sizes, code=min(_CODE, max(2, len(sizes) // 3)))
        _fit_scaling(network, rows[:, ~encoder.categorical])
        scaled, optimiser = network.scaled(rows), _Muon(list(network.parameters()))
        recent = deque[Tensor](maxlen=_RECENT_STEPS)
        for step in range(1, steps + 1):
            batch = positions[torch.randint(len(positions), (_WINDOWS,))]
            events = scaled[batch]
            output, counted = network(events + _NOISE * torch.randn_like(events)), batch != PADDING
            if trim and not trusted.all():
                errors = network.errors(output.detach(), events).mean(dim=-1)
                recent.append(errors[counted])
                counted &= trusted[batch] | (errors <= torch.cat(list(recent)).quantile(1 - trim))
            losses = network.losses(output, events)[counted]
            along = step / (steps + 1)
            pace = min(along / _WARM_UP, (1 - along) / (1 - _WARM_UP))
            optimiser.step(losses.sum() / max(1, len(losses)), _RATE * pace)
    return network.eval().requires_grad_(False)


def _fit_scaling(network: Autoencoder, numbers: Tensor) -> None:
    # Durations in seconds lie mostly below one, where a logarithm of 1 + x would not tell them apart.
    sizes = [column[column > 0] for column in numbers.abs().T.numpy()]
    small = torch.tensor([float(np.quantile(each, 0.05)) if len(each) else 1.0 for each in sizes])
    low, high = numbers.aminmax(dim=0)
    network.set_scaling(low, high, numbers.median(dim=0).values, small.clamp(1e-6, 1))


class _Muon:
    """Momentum whose steps are made orthogonal (Jordan et al., 2024), which learns rare kinds of row early.

    Torch's own works in bfloat16, which most processors only emulate, and takes no biases.
    """

    def __init__(self, parameters: list[Tensor]) -> None:
        self.parameters = parameters
        self.momenta = [torch.zeros_like(parameter) for parameter in parameters]

    def step(self, loss: Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(loss, self.parameters)
        share = 1 / max(1.0, float(torch.nn.utils.get_total_norm(gradients)))
        with torch.no_grad():
            for parameter, momentum, gradient in zip(self.parameters, self.momenta, gradients, strict=True):
                gradient = gradient * share
                momentum.lerp_(gradient, 1 - _MOMENTUM)
                parameter.sub_(_orthogonal(gradient.lerp(momentum, _MOMENTUM)), alpha=rate)


def _orthogonal(step: Tensor) -> Tensor:
    """Newton-Schulz iteration, which brings every singular value near one."""
    if step.ndim == 2 and step.shape[0] > step.shape[1]:
        return _orthogonal(step.T).T
    step = step / (step.norm() + 1e-7)
    for _ in range(4 if step.ndim == 2 else 0):
        gram = step @ step.T
        step = torch.addmm(step, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), step, beta=3.4445)
    return step
