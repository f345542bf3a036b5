"""Attacks that follow a network's gradient: FGSM (equation 2 of LEXIS), PGD (3) and PGD with restarts."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ids_core.models.network import Network
from ids_core.robustness.box import Box

_BLOCK_ROWS = 2048
_RESTART_STEPS = 20
_RESTART_STEP = 0.25  # of epsilon: the steps can cross the box two and a half times


def fgsm(network: Network, matrix: np.ndarray, labels: np.ndarray, box: Box) -> np.ndarray:
    return pgd(network, matrix, labels, box, steps=1)


def pgd(
    network: Network,
    matrix: np.ndarray,
    labels: np.ndarray,
    box: Box,
    steps: int = 10,
    *,
    step: float | None = None,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """Climbs the cross-entropy of `labels` from the rows themselves, in steps of epsilon / `steps`."""
    stride = torch.from_numpy(box.reach * np.float32(step or 1 / steps))
    attacked = np.array(matrix if start is None else start, np.float32)
    for block in _blocks(len(matrix)):
        least, most = map(torch.from_numpy, box.around(matrix[block].astype(np.float32)))
        rows, targets = torch.from_numpy(attacked[block]), torch.tensor(labels[block], dtype=torch.int64)
        for _ in range(steps):
            rows.addcmul_(uphill(network, rows, targets), stride).clamp_(least, most)
    return attacked


def restarted_pgd(
    network: Network, matrix: np.ndarray, labels: np.ndarray, box: Box, steps: int, restarts: int, seed: int
) -> list[np.ndarray]:
    """The paper's two attacks, and longer runs from random points of the box: take each row's worst."""
    random = np.random.default_rng(seed)
    starts = (random.uniform(*box.around(matrix)) for _ in range(restarts))
    return [
        fgsm(network, matrix, labels, box),
        pgd(network, matrix, labels, box, steps),
        *(pgd(network, matrix, labels, box, _RESTART_STEPS, step=_RESTART_STEP, start=s) for s in starts),
    ]


def label_lead(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How far each row's label is ahead of the best other class; below zero, the row is misclassified."""
    own = np.arange(scores.shape[1]) == labels[:, None]
    return scores[own] - np.where(own, -np.inf, scores).max(axis=1)


def uphill(network: Network, rows: Tensor, labels: Tensor) -> Tensor:
    """The sign of the cross-entropy's gradient; zero for a category.

    That gradient is the one taken here times two positive factors, 1 - p and the slope of the input scaling.
    Both are left out: float32 rounds the first to zero on a confident row, the second is zero beyond the
    training range, and either would make a row look robust.
    """
    inputs, own, numbers = network.inputs(rows).requires_grad_(), labels[:, None], network.inputs.numbers
    with torch.enable_grad():
        logits = network.layers(inputs)
    pull = logits.detach().scatter(1, own, -torch.inf).softmax(dim=1).scatter_(1, own, -1)
    signs = torch.autograd.grad(logits, inputs, pull)[0].sign_()
    if numbers == rows.shape[1]:
        return signs
    return torch.zeros_like(rows).index_copy_(1, network.inputs.owner[:numbers], signs[:, :numbers])


def _blocks(rows: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, rows, _BLOCK_ROWS))
