"""DeepLIFT's rescale rule over a ReLU network of plain arrays, compiled."""

import numpy as np
from numba import njit

_ZERO = np.float32(0)
_TINY = np.float32(1e-30)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _through_relu(multipliers: np.ndarray, row: np.ndarray, background: np.ndarray) -> None:
    # (relu(a) - relu(b)) / (a - b) equals (relu(a) + relu(b)) / (|a| + |b|), which needs no special
    # case where a is close to b.
    for reference in range(multipliers.shape[0]):
        for unit in range(multipliers.shape[1]):
            a, b = row[unit], background[reference, unit]
            multipliers[reference, unit] *= (max(a, _ZERO) + max(b, _ZERO)) / (abs(a) + abs(b) + _TINY)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def attribute(
    weights: tuple[np.ndarray, ...],
    rows: tuple[np.ndarray, ...],
    background: tuple[np.ndarray, ...],
    targets: np.ndarray,
) -> np.ndarray:
    """Each input's part in the target logit, averaged over the background.

    `weights[i]` is layer i's [out, in] matrix. `rows[i]` and `background[i]` are what reaches that layer
    before its ReLU; entry 0 is the network's input.
    """
    references = len(background[0])
    values = np.zeros_like(rows[0])
    multipliers = [np.empty_like(layer) for layer in background]
    for row in range(len(targets)):
        multipliers[-1][:] = weights[-1][targets[row]]
        for layer in range(len(weights) - 1, 0, -1):
            _through_relu(multipliers[layer], rows[layer][row], background[layer])
            np.dot(multipliers[layer], weights[layer - 1], multipliers[layer - 1])
        total, inputs, at_input, baseline = values[row], rows[0][row], multipliers[0], background[0]
        for reference in range(references):
            for column in range(len(total)):
                total[column] += at_input[reference, column] * (inputs[column] - baseline[reference, column])
    return values / np.float32(references)
