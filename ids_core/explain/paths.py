"""Shapley values of any model, estimated along paths from each background row to the explained row.

A path swaps in the row's values one feature at a time, in a random order; a feature's value is the mean
change in the output at its step. A classifier's probability is flat along most of a path, so paths are
bisected, and a stretch over which the output hardly moves is shared evenly among its features. The changes
along a path add up to its whole rise, so the values are additive however coarse the bisection.
"""

from collections.abc import Callable

import numpy as np

from ids_core.explain.explanation import Explanation

Predict = Callable[[np.ndarray], np.ndarray]

_FLAT = 0.02  # a change in probability that is not worth locating
_FIRST_STRETCHES = 4  # cut before any is judged flat, so that a rise and a fall seldom hide each other
_STEPS = 8_000  # about as many steps on all of a row's paths together: fewer features get more paths


def _orders(paths: int, features: int) -> np.ndarray:
    """Orders in which every feature comes early, midway and late equally often; the same on every call."""
    random = np.random.default_rng(0)
    strata = random.permuted(np.tile(np.arange(paths)[:, None], features), axis=0)
    return np.argsort(strata + random.random(strata.shape), axis=1)


def _attribute(
    output_of: Predict, row: np.ndarray, starts: np.ndarray, orders: np.ndarray, ends: np.ndarray, flat: float
) -> np.ndarray:
    """`ends` holds each path's output at its start and at the row."""
    paths, features = starts.shape
    # A feature that already has the row's value takes no step, and gets nothing from that path.
    differs = starts != row
    step = np.empty(starts.shape, np.int32)
    np.put_along_axis(step, orders, np.take_along_axis(differs, orders, 1).cumsum(1), 1)
    lengths = differs.sum(1)

    outputs = np.full((paths, features + 1), np.nan)
    outputs[:, 0], outputs[np.arange(paths), lengths] = ends.T
    path = np.arange(paths).repeat(_FIRST_STRETCHES - 1)
    taken = (lengths[:, None] * np.arange(1, _FIRST_STRETCHES) // _FIRST_STRETCHES).ravel()
    while len(path):
        outputs[path, taken] = output_of(np.where(step[path] <= taken[:, None], row, starts[path]))
        on, at = np.nonzero(~np.isnan(outputs))
        # From one path's last known point to the next path's first, the width is never positive.
        width, rise = np.diff(at), np.diff(outputs[on, at])
        steep = np.flatnonzero((width > 1) & (np.abs(rise) >= flat))
        path, taken = on[steep], at[steep] + width[steep] // 2

    real = width > 0
    # Every path's steps, one after another; the zero at the end is there for paths without any.
    gains = np.append((rise[real] / width[real]).repeat(width[real]), 0)
    first = lengths.cumsum() - lengths
    return (gains[first[:, None] + step - 1] * differs).mean(0)


def explain_paths(
    predict: Predict,
    matrix: np.ndarray,
    background: np.ndarray,
    targets: np.ndarray,
    *,
    steps: int = _STEPS,
    flat: float = _FLAT,
) -> Explanation:
    """Attributions of `predict(row)[target]`. With `flat` 0 they converge, as `steps` grows, on Shapley's."""
    passes = max(1, round(steps / background.size))
    starts = np.tile(background, (passes, 1))
    orders = _orders(*starts.shape)
    at_start = np.tile(predict(background), (passes, 1)).astype(np.float64)
    values, output = np.empty(matrix.shape), np.empty(len(matrix))
    # One row at a time: in a shared batch, the model's rounding would let neighbours steer the bisection.
    for index, (row, target) in enumerate(zip(matrix, targets, strict=True)):

        def output_of(mixed: np.ndarray, target: int = target) -> np.ndarray:
            return predict(mixed)[:, target]

        output[index] = output_of(row[None])[0]
        ends = np.column_stack([at_start[:, target], np.full(len(starts), output[index])])
        values[index] = _attribute(output_of, row, starts, orders, ends, flat)
    return Explanation(values, at_start.mean(0)[targets], output)
