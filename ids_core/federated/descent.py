"""A site's training: gradient descent in which Opacus clips each example's gradient, and noise is added."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from opacus.grad_sample import GradSampleModuleFastGradientClipping
from opacus.optimizers import DPOptimizerFastGradientClipping
from opacus.utils.fast_gradient_clipping_utils import DPTensorFastGradientClipping
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from ids_core.federated import entropy
from ids_core.federated.accounting import Mechanism


@dataclass(frozen=True)
class Pace:
    """`expected` is the size of a step's sample as the survey estimates it; the real size would tell of rows.

    A step moves the weights by `stride` when every example's gradient is clipped, and all point one way.
    An `adaptive` step is Adam's, which moves each weight by about `stride`.
    """

    mechanism: Mechanism
    clip: float
    stride: float
    expected: float
    adaptive: bool = False

    def reach(self, weights: int) -> float:
        """How far a site may move the weights in a round: every step in full, and twice its noise."""
        steps, noise = self.mechanism.steps, self.mechanism.noise
        if self.adaptive:
            return self.stride * steps * weights**0.5
        return self.stride * (steps + 2 * noise * (steps * weights) ** 0.5 / self.expected)

    def optimiser(self, module: nn.Module) -> torch.optim.Optimizer:
        """It is given the noised sum of clipped gradients, and lasts for one round."""
        if self.adaptive:
            return torch.optim.Adam(module.parameters(), lr=self.stride, betas=(0.7, 0.99))
        return torch.optim.SGD(module.parameters(), lr=self.stride / self.clip / self.expected)


class _Optimiser(DPOptimizerFastGradientClipping):
    """Opacus's optimiser with the operating system's noise. Its own secure mode needs another package."""

    def add_noise(self) -> None:
        for parameter in self.params:
            noise = entropy.gaussian(tuple(parameter.shape)) * self.noise_multiplier * self.max_grad_norm
            parameter.grad = (parameter.summed_grad + torch.from_numpy(noise)).float()


def descend(
    module: nn.Module, weights: np.ndarray, losses: Callable[[Tensor], Tensor], examples: int, pace: Pace
) -> np.ndarray:
    """The module's weights after a round. `losses` runs it on the examples at some positions.

    Opacus finds the gradients' norms without forming them (ghost clipping), except inside an LSTM.
    """
    vector_to_parameters(torch.tensor(weights), module.parameters())
    clipped = GradSampleModuleFastGradientClipping(
        module.train(), loss_reduction="sum", max_grad_norm=pace.clip
    )
    optimiser = _Optimiser(
        pace.optimiser(module),
        noise_multiplier=pace.mechanism.noise,
        max_grad_norm=pace.clip,
        expected_batch_size=None,
        loss_reduction="sum",
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Full backward hook is firing")  # the inputs need no gradient
        for _ in range(pace.mechanism.steps):
            optimiser.zero_grad()
            if len(drawn := entropy.poisson_sample(examples, pace.mechanism.rate)):
                each = losses(torch.from_numpy(drawn))
                DPTensorFastGradientClipping(clipped, optimiser, each, "sum").backward()
            else:  # an empty sample gets its noise all the same
                for parameter in module.parameters():
                    parameter.grad = torch.zeros_like(parameter)
            optimiser.step()
    moved = weights_of(module) - weights
    # A site with more rows than it declared goes further than the coordinator accepts.
    return weights + moved / max(1, 1.001 * float(np.linalg.norm(moved)) / pace.reach(len(weights)))


def weights_of(module: nn.Module) -> np.ndarray:
    return parameters_to_vector(module.parameters()).detach().numpy()
