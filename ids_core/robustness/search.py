"""Attacks that see only a model's scores, as they must where it has no gradient."""

from collections.abc import Callable

import numpy as np

Margin = Callable[[np.ndarray, np.ndarray], np.ndarray]  # row numbers and points -> below zero once fooled
Draw = Callable[[np.ndarray], np.ndarray]  # row numbers -> a random point for each

_TRIES_A_ROUND = 6  # one call of a model costs as much as many rows do
_EXPLORING = 0.3  # share of the rounds that draw whole new points


def search(
    start: np.ndarray, margin: Margin, draw: Draw, queries: int, random: np.random.Generator
) -> np.ndarray:
    """Each row's point of lowest margin. A row is left alone once the model is fooled.

    Random search: early rounds draw whole points, and later ones redraw ever fewer coordinates of the best.
    """
    best, rounds = start.copy(), -(-queries // _TRIES_A_ROUND)
    lowest = margin(np.arange(len(best)), best) if len(best) else np.empty(0)
    for done in range(rounds):
        held = np.flatnonzero(lowest >= 0)
        if not len(held):
            break
        tries = min(_TRIES_A_ROUND, queries - done * _TRIES_A_ROUND)
        rows, along = np.repeat(held, tries), done / rounds
        noise = random.random((len(rows), best.shape[1]))
        share = 1 if along < _EXPLORING else 0.6 * (1 - along)
        redrawn = noise <= np.maximum(share, noise.min(axis=1, keepdims=True))
        points = np.where(redrawn, draw(rows), best[rows])
        margins = margin(rows, points)
        winners = np.arange(len(held)) * tries + margins.reshape(len(held), tries).argmin(axis=1)
        # Trees are flat in places, and taking an equal point lets the search cross them.
        winners = winners[margins[winners] <= lowest[held]]
        best[rows[winners]], lowest[rows[winners]] = points[winners], margins[winners]
    return best
