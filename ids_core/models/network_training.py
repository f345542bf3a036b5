"""The one trainer of networks. A `NetworkRecipe` says how it runs."""

import copy
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from ids_core.models.network import Network
from ids_core.models.network_recipes import NetworkRecipe

if TYPE_CHECKING:
    from ids_core.features.encoding import Encoder

Criterion = Callable[[Tensor, Tensor], Tensor]  # logits and labels -> the mean loss
# A batch's loss under attack, from the network, the raw rows, their labels and the recipe's criterion.
Adversary = Callable[[Network, Tensor, Tensor, Criterion], Tensor]

_WARM_UP = 0.15  # share of a one-cycle run
_BENIGN_ODDS = 1.25  # against attacks in a batch: `benign_weight` raises them no further
_ONE_AT_A_TIME = threading.Lock()


def fit_network(
    matrix: np.ndarray,
    labels: np.ndarray,
    n_classes: int,
    encoder: "Encoder",
    recipe: NetworkRecipe,
    seed: int,
    *,
    weights: np.ndarray | None = None,
    validation: tuple[np.ndarray, np.ndarray] | None = None,
    adversary: Adversary | None = None,
    layers: Callable[[int, int], nn.Sequential] | None = None,
) -> Network:
    """Trains on a raw matrix and class codes. The network comes back frozen, in evaluation mode.

    Rows are drawn in proportion to `weights`. A recipe with patience stops by the loss on `validation`, or
    on a stratified share of the rows. `layers(inputs, classes)` replaces the recipe's architecture.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    if recipe.patience and validation is None:
        held = _stratified_share(labels, recipe.validation_share, seed)
        validation = (matrix[held], labels[held]) if held.any() else None
        matrix, labels, weights = matrix[~held], labels[~held], weights[~held]
    rows, targets = torch.tensor(matrix, dtype=torch.float32), torch.tensor(labels, dtype=torch.int64)
    sizes = [len(encoder.categories[c.name]) if c.kind == "category" else None for c in encoder.columns]
    chances = _chances(labels, weights, recipe)
    criterion = _criterion(recipe, np.bincount(labels, minlength=n_classes).clip(min=1))

    with repeatable(seed):
        network = Network(sizes, n_classes, recipe)
        if layers:
            network.layers = layers(len(network.inputs.owner), n_classes)
        network.inputs.fit(rows, recipe.knee)
        inputs = network.inputs(rows)
        optimiser = _Adam(network, recipe, _steps(recipe, len(rows)))
        best_loss, best_epoch, best_state = math.inf, 0, None
        for epoch, batches in enumerate(_epochs(chances, recipe.batch, optimiser.steps, seed)):
            network.train()
            for batch in batches:
                if adversary:
                    optimiser.step(adversary(network, rows[batch], targets[batch], criterion))
                else:
                    optimiser.step(criterion(network.layers(inputs.index_select(0, batch)), targets[batch]))
            if recipe.patience and validation:
                logits = torch.from_numpy(network.eval().logits(validation[0]))
                loss = float(criterion(logits, torch.tensor(validation[1], dtype=torch.int64)))
                if loss < best_loss:
                    best_loss, best_epoch, best_state = loss, epoch, copy.deepcopy(network.state_dict())
                elif epoch - best_epoch >= recipe.patience:
                    break
    if best_state:
        network.load_state_dict(best_state)
    return network.eval().requires_grad_(False)


@contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """Torch's generator is shared by all threads, and its sums depend on the number of cores.

    Batches this small gain nothing from a second core.
    """
    with _ONE_AT_A_TIME, torch.random.fork_rng(devices=[]), torch.enable_grad():
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def _stratified_share(labels: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Rounds down, so that a class of a few rows keeps them all for training."""
    random, held = np.random.default_rng(seed), np.zeros(len(labels), bool)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        held[random.choice(rows, int(share * len(rows)), replace=False)] = True
    return held


def _chances(labels: np.ndarray, weights: np.ndarray, recipe: NetworkRecipe) -> np.ndarray:
    """How often each row is drawn.

    Labelled sets are often mostly attacks, and real traffic is not: there, a few benign rows given a rare
    attack's name outnumber that attack.
    """
    chances, benign = weights * np.bincount(labels)[labels].astype(float) ** -recipe.balance, labels == 0
    if benign.any():
        enough = _BENIGN_ODDS * chances[~benign].sum() / chances[benign].sum()
        chances[benign] *= np.clip(enough, 1, recipe.benign_weight)
    return chances


def _criterion(recipe: NetworkRecipe, counts: np.ndarray) -> Criterion:
    def focal(logits: Tensor, labels: Tensor) -> Tensor:
        losses = nn.functional.cross_entropy(logits, labels, reduction="none")
        return ((-torch.expm1(-losses)) ** recipe.gamma * losses).mean()

    if recipe.loss == "focal":
        return focal
    inverse = torch.tensor(counts.sum() / counts, dtype=torch.float32)
    return nn.CrossEntropyLoss(weight=inverse if recipe.loss == "inverse-frequency" else None)


def _steps(recipe: NetworkRecipe, rows: int) -> int:
    steps = max(recipe.epochs * math.ceil(rows / recipe.batch), recipe.min_steps)
    return min(steps, recipe.max_steps or steps)


def _epochs(chances: np.ndarray, batch: int, steps: int, seed: int) -> Iterator[tuple[Tensor, ...]]:
    """Each epoch's batches of row numbers. Systematic sampling: with even chances, every row comes once."""
    random, edges = np.random.default_rng(seed), np.cumsum(chances / chances.mean())
    rows = max(len(chances), 2)  # batch normalisation needs two
    per_epoch = min(math.ceil(rows / batch), rows // 2)
    for done in range(0, steps, per_epoch):
        drawn = np.searchsorted(edges, np.arange(rows) + random.random()).clip(max=len(chances) - 1)
        yield torch.from_numpy(random.permutation(drawn)).tensor_split(per_epoch)[: steps - done]


class _Adam:
    """Torch's Adam in its functional form: `torch.optim.Adam` spends seconds importing the compiler."""

    def __init__(self, network: Network, recipe: NetworkRecipe, steps: int) -> None:
        self.recipe, self.steps, self.done = recipe, steps, 0
        self.parameters: list[Tensor] = list(network.parameters())
        self.means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.counts = [torch.zeros(()) for _ in self.parameters]

    def step(self, loss: Tensor) -> None:
        gradients = list(torch.autograd.grad(loss, self.parameters, materialize_grads=True))
        self.done += 1
        along = self.done / (self.steps + 1)
        pace = min(along / _WARM_UP, (1 - along) / (1 - _WARM_UP)) if self.recipe.one_cycle else 1
        with torch.no_grad():
            adam(
                self.parameters,
                [gradient.contiguous() for gradient in gradients],
                self.means,
                self.squares,
                [],
                self.counts,
                fused=True,
                decoupled_weight_decay=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.recipe.learning_rate * pace,
                weight_decay=self.recipe.weight_decay,
                eps=1e-8,
                maximize=False,
            )
