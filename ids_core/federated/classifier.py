"""The federated classifier: for each class, a sum of one piecewise-linear curve per feature.

Only a linear layer is trained, on how near a row is to each occupied knot. That is convex, so averaging suits
it however unlike the sites are, and it has few weights for noise to disturb.
"""

import numpy as np
import torch
from torch import Tensor, nn

from ids_core.federated.descent import Pace, descend
from ids_core.federated.survey import Survey
from ids_core.models.network import Network
from ids_core.models.network_recipes import NetworkRecipe

# So low that every row not yet classed with confidence pulls equally hard.
CLIP = 0.05
STRIDE = 32.0
_TYPICAL_NORM = 2.5


class Classifier:
    def __init__(self, survey: Survey, classes: int, rows: float) -> None:
        """`rows` is the noised number of rows behind the survey."""
        self.grid, self.classes = survey.grid, classes
        self.input = torch.from_numpy(survey.grid.input[survey.occupied])
        self.knot = torch.from_numpy(survey.grid.knot[survey.occupied]).float()
        shares = (survey.counts.sum(axis=0)[survey.occupied] / rows).clip(0, 1)
        self.centre = torch.from_numpy(shares).float()
        self.scale = _TYPICAL_NORM / max(float(shares @ (1 - shares)), 1) ** 0.5

    def first_weights(self) -> np.ndarray:
        return np.zeros(self.classes * (len(self.knot) + 1), np.float32)

    def nearness(self, positions: Tensor) -> Tensor:
        distance = positions.index_select(1, self.input).sub_(self.knot).abs_().clamp_(max=1)
        return distance.add_(self.centre - 1).mul_(-self.scale)

    def train(self, weights: np.ndarray, matrix: np.ndarray, labels: np.ndarray, pace: Pace) -> np.ndarray:
        layer = nn.Linear(len(self.knot), self.classes)
        positions, targets = self.grid.positions(matrix), torch.from_numpy(labels)

        def losses(drawn: Tensor) -> Tensor:
            logits = layer(self.nearness(positions[drawn]))
            return nn.functional.cross_entropy(logits, targets[drawn], reduction="none")

        return descend(layer, weights, losses, len(labels), pace)

    @torch.no_grad()
    def network(self, weights: np.ndarray) -> Network:
        """The same function as a ReLU network, which is scored, explained and attacked like the DNN.

        Nearness to the knot k is relu(x - k + 1) - 2 relu(x - k) + relu(x - k - 1).
        """
        slopes, bias = torch.from_numpy(weights).double().split([len(weights) - self.classes, self.classes])
        slopes = slopes.view(self.classes, -1) * self.scale
        bends = torch.cat([torch.stack([self.input, self.knot.long() + side], dim=1) for side in (-1, 0, 1)])
        bends, unit = bends.unique(dim=0, return_inverse=True)

        recipe = NetworkRecipe(scaling="log", hidden=(len(bends),))
        network = Network(self.grid.features.sizes, self.classes, recipe)
        network.inputs.load_state_dict(self.grid.inputs.state_dict())
        first, last = (layer for layer in network.layers if isinstance(layer, nn.Linear))
        first.weight[:] = nn.functional.one_hot(bends[:, 0], first.in_features)
        first.bias[:] = -bends[:, 1]
        last.weight[:] = slopes.new_zeros(last.weight.shape).index_add(
            1, unit, torch.cat([slopes, -2 * slopes, slopes], dim=1)
        )
        last.bias[:] = bias - slopes @ self.centre.double()
        return network.eval().requires_grad_(False)
