"""The neural network: raw feature values in, one logit per class out."""

import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ids_core.errors import InputError
from ids_core.models.network_recipes import NetworkRecipe, Scaling

FORMAT_VERSION = 1
_BLOCK_ROWS = 4096  # keeps a block's activations in the processor's cache
_FARTHEST = 1e6  # in scaled units: beyond it a row could overflow float32 in the layers


class Inputs(nn.Module):
    """Scales each number by itself and spreads each category over one input per value.

    The first inputs are the numbers, in their order; the categories' follow. An unseen category sets none.
    `sizes` has each raw column's count of categories, or None for a number.
    """

    owner: Tensor  # the raw column behind each input
    code: Tensor  # the category that sets each of the last inputs
    floor: Tensor
    ceiling: Tensor
    origin: Tensor
    unit: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(self, sizes: Sequence[int | None], scaling: Scaling) -> None:
        super().__init__()
        self.sizes, self.scaling = list(sizes), scaling
        numbers = [column for column, size in enumerate(sizes) if size is None]
        values = [(column, code) for column, size in enumerate(sizes) for code in range(size or 0)]
        self.numbers = len(numbers)
        self.register_buffer("owner", torch.tensor(numbers + [column for column, _ in values]).long())
        self.register_buffer("code", torch.tensor([code for _, code in values]).float())
        for name in ("floor", "ceiling", "origin", "unit", "centre", "spread"):
            self.register_buffer(name, torch.ones(self.numbers))

    def fit(self, matrix: Tensor, knee: float) -> None:
        numbers = matrix[:, self.owner[: self.numbers]].double()
        if not self.numbers:
            return
        low, high = numbers.aminmax(dim=0)
        span = torch.where(high > low, high - low, 1)
        paper = self.scaling in ("standard", "minmax")
        self.floor[:], self.ceiling[:] = (
            (low - _FARTHEST * span, high + _FARTHEST * span) if paper else (low, high)
        )
        if self.scaling == "log":
            self.origin[:], self.unit[:] = 0, span.clamp(max=1)
        else:
            self.origin[:], self.unit[:] = low, span if paper else span * knee
        self.centre[:], self.spread[:] = 0, 1
        if self.scaling != "minmax":
            spread, centre = torch.std_mean(self._scaled(numbers), dim=0, correction=0)
            self.centre[:] = centre
            # Dividing by the spread would magnify columns whose whole signal is within an attack's reach.
            self.spread[:] = 1 if self.scaling == "range" else torch.where(spread > 1e-12, spread, 1)

    def forward(self, matrix: Tensor) -> Tensor:
        if self.numbers == matrix.shape[1]:
            return self._scaled(matrix)
        numbers, categories = matrix[:, self.owner].split([self.numbers, len(self.code)], dim=1)
        # SMOTE leaves codes between two categories.
        return torch.cat([self._scaled(numbers), (categories.round() == self.code).float()], dim=1)

    def _scaled(self, numbers: Tensor) -> Tensor:
        """Never falls as a number rises, which the gradient attacks rely on."""
        values = numbers.clamp(self.floor, self.ceiling).sub_(self.origin).div_(self.unit)
        # Adding one is several times faster than `log1p`, whose precision near zero is of no use here.
        if self.scaling == "log":
            signs = torch.copysign(torch.ones(()), values.detach())
            values = (values * signs).add_(1).log() * signs
        elif self.scaling == "range":
            values = values.add_(1).log()
        return values.sub_(self.centre).div_(self.spread)


class Network(nn.Module):
    def __init__(self, sizes: Sequence[int | None], n_classes: int, recipe: NetworkRecipe) -> None:
        super().__init__()
        self.recipe, self.n_classes = recipe, n_classes
        self.inputs = Inputs(sizes, recipe.scaling)
        self.layers = nn.Sequential()
        widths = (len(self.inputs.owner), *recipe.hidden)
        for depth, (before, after) in enumerate(pairwise(widths)):
            self.layers.append(nn.Linear(before, after))
            if recipe.batch_norm:
                self.layers.append(nn.BatchNorm1d(after))
            self.layers.append(nn.ReLU())
            if depth < len(recipe.dropout) and recipe.dropout[depth]:
                self.layers.append(nn.Dropout(recipe.dropout[depth]))
        self.layers.append(nn.Linear(widths[-1], n_classes))

    def forward(self, matrix: Tensor) -> Tensor:
        return self.layers(self.inputs(matrix))

    @torch.no_grad()
    def logits(self, matrix: np.ndarray) -> np.ndarray:
        logits = np.empty((len(matrix), self.n_classes), np.float32)
        for start in range(0, len(matrix), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            logits[block] = self(torch.tensor(matrix[block], dtype=torch.float32)).numpy()
        return logits

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        """The softmax, before any calibration."""
        return torch.from_numpy(self.logits(matrix)).double().softmax(dim=1).numpy()

    def save(self, file: Path) -> None:
        shape = {
            "version": FORMAT_VERSION,
            "sizes": self.inputs.sizes,
            "classes": self.n_classes,
            "recipe": self.recipe.model_dump(),
        }
        save_file(self.state_dict(), file, metadata={"network": json.dumps(shape)})

    @classmethod
    def load(cls, file: Path) -> Self:
        with safe_open(file, "pt") as stored:
            shape = json.loads(stored.metadata()["network"])
        if shape["version"] != FORMAT_VERSION:
            raise InputError(file, f"a network of format {shape['version']}; upgrade Nightshift or retrain")
        network = cls(shape["sizes"], shape["classes"], NetworkRecipe(**shape["recipe"]))
        network.load_state_dict(load_file(file))
        return network.eval().requires_grad_(False)
