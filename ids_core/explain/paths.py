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

_FLAT = 0.1  # a change in probability that is not worth locating
_FIRST_STRETCHES = 8  # cut before any is judged flat, so that a rise and a fall seldom hide each other
_STEPS = 16_000  # about as many steps on all of a row's paths together: fewer features get more paths
_BLOCK_STEPS = 1_000_000


def _orders(paths: int, features: int) -> np.ndarray:
    """Orders in which every feature comes early, midway and late equally often; the same on every call."""
    random = np.random.default_rng(0)
    strata = random.permuted(np.tile(np.arange(paths)[:, None], features), axis=0)
    return np.argsort(strata + random.random(strata.shape), axis=1)


def _gains(
    predict: Predict,
    starts: np.ndarray,
    ends: np.ndarray,
    orders: np.ndarray,
    targets: np.ndarray,
    known: np.ndarray,
    flat: float,
) -> np.ndarray:
    """The change at each feature's step, as [paths, features]. `known` is the output at both ends."""
    # A feature that already has the row's value takes no step, and gets nothing from that path.
    differs = starts != ends
    step = np.empty(starts.shape, np.int16)
    np.put_along_axis(step, orders, np.take_along_axis(differs, orders, 1).cumsum(1, np.int16), 1)
    lengths = differs.sum(1)

    # All paths' steps lie one after another in `gains`; the last entry serves paths that have none.
    first, gains = lengths.cumsum() - lengths, np.zeros(lengths.sum() + 1)
    path = np.flatnonzero(lengths)
    low, high, (before, after) = np.zeros_like(path), lengths[path], known[path].T
    narrow_enough = -(-lengths // _FIRST_STRETCHES)
    while len(path):
        width, rise = high - low, after - before
        cut = (width > 1) & ((np.abs(rise) >= flat) | (width > narrow_enough[path]))
        settled = width[~cut]
        offsets = (first[path] + low)[~cut] - settled.cumsum() + settled
        gains[offsets.repeat(settled) + np.arange(settled.sum())] = (rise[~cut] / settled).repeat(settled)

        path, low, high, before, after = (part[cut] for part in (path, low, high, before, after))
        if len(path):
            middle = (low + high) // 2
            mixed = np.where(step[path] <= middle[:, None].astype(np.int16), ends[path], starts[path])
            between = predict(mixed)[np.arange(len(path)), targets[path]]
            path, low, high = np.r_[path, path], np.r_[low, middle], np.r_[middle, high]
            before, after = np.r_[before, between], np.r_[between, after]
    return gains[first[:, None] + step - 1] * differs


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
    targets, passes = np.asarray(targets), max(1, round(steps / background.size))
    starts = np.tile(background, (passes, 1))
    orders = _orders(*starts.shape)
    at_start = np.tile(predict(background), (passes, 1)).astype(np.float64)
    values, output = np.empty(matrix.shape), np.empty(len(matrix))
    block_rows = max(1, _BLOCK_STEPS // starts.size)
    for start in range(0, len(matrix), block_rows):
        block = slice(start, start + block_rows)
        count = len(matrix[block])
        output[block] = predict(matrix[block])[np.arange(count), targets[block]]
        row, path = np.divmod(start * len(starts) + np.arange(count * len(starts)), len(starts))
        known = np.column_stack([at_start[path, targets[row]], output[row]])
        gains = _gains(predict, starts[path], matrix[row], orders[path], targets[row], known, flat)
        values[block] = gains.reshape(count, *starts.shape).mean(1)
    return Explanation(values, at_start.mean(0)[targets], output)
