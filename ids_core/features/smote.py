"""SMOTE that takes classes of any size, and categories."""

from typing import Any, Literal

import numpy as np

from ids_core.features.examples import Examples

Space = Literal["standard", "log"]
_NEIGHBOURS = 5


def synthetic_rows(
    examples: Examples, categorical: np.ndarray, target: int, space: Space, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The raw rows and labels that bring every class up to `target` rows.

    Neighbours are found, and rows drawn between them, after standard scaling fitted on these examples alone:
    of the values themselves, or of their logarithms. A class of one row is copied.
    """
    counts = np.bincount(examples.labels)
    short = np.flatnonzero((counts > 0) & (counts < target))
    if not len(short):
        return examples.matrix[:0], examples.labels[:0]

    values = examples.matrix.astype(np.float64)
    logged = ~categorical & (space == "log")
    values[:, logged] = np.arcsinh(values[:, logged])
    centre = np.where(categorical, 0, values.mean(axis=0))
    spread = np.where(categorical | (np.ptp(values, axis=0) == 0), 1, values.std(axis=0))

    made = []
    for label in short:
        own = examples.labels == label
        drawn = _between((values[own] - centre) / spread, categorical, target, seed) * spread + centre
        drawn[:, logged] = np.sinh(drawn[:, logged])
        # Rounding on the way back must not make a column vary that is constant in the class.
        made.append(drawn.clip(examples.matrix[own].min(axis=0), examples.matrix[own].max(axis=0)))
    return np.concatenate(made, dtype=np.float32), np.repeat(short, target - counts[short])


def _between(rows: np.ndarray, categorical: np.ndarray, target: int, seed: int) -> np.ndarray:
    if len(rows) == 1 or categorical.all():
        return np.random.default_rng(seed).choice(rows, target - len(rows))
    from imblearn.over_sampling import SMOTE, SMOTENC

    options: dict[str, Any] = {
        "sampling_strategy": {0: target},
        "k_neighbors": min(_NEIGHBOURS, len(rows) - 1),
        "random_state": seed,
    }
    sampler = (
        SMOTENC(np.flatnonzero(categorical).tolist(), **options) if categorical.any() else SMOTE(**options)
    )
    # The library insists on a second class, which it leaves as it is.
    padded, labels = np.concatenate([rows, rows[:1]]), np.append(np.zeros(len(rows), int), 1)
    return sampler.fit_resample(padded, labels)[0][len(padded) :]
