"""Deep SHAP for the network: the values of `shap.DeepExplainer`, without autograd."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import scipy.linalg  # noqa: F401  # loads the BLAS that Numba calls, so that its threads can be limited
import torch
from threadpoolctl import ThreadpoolController

from ids_core.explain.explanation import Explanation
from ids_core.explain.rescale import attribute
from ids_core.models.network import Network

_BLOCK_ROWS = 256

Affine = tuple[np.ndarray, np.ndarray]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().astype(np.float64)


def _as_affine(layer: torch.nn.Module) -> Affine:
    if isinstance(layer, torch.nn.Linear):
        bias = np.zeros(layer.out_features) if layer.bias is None else _array(layer.bias)
        return _array(layer.weight), bias
    if isinstance(layer, torch.nn.BatchNorm1d):
        state = {name: _array(tensor) for name, tensor in layer.state_dict().items()}
        scale = state["weight"] / np.sqrt(state["running_var"] + layer.eps)
        return np.diag(scale), state["bias"] - scale * state["running_mean"]
    raise TypeError(f"Deep SHAP has no rule for {type(layer).__name__}")


def _fold(layers: torch.nn.Sequential) -> list[Affine]:
    """The network as one affine map between each ReLU and the next."""
    folded: list[Affine] = []
    after_relu = True
    for layer in layers:
        if isinstance(layer, torch.nn.ReLU):
            after_relu = True
        elif not isinstance(layer, torch.nn.Dropout):
            weight, bias = _as_affine(layer)
            if not after_relu:
                earlier_weight, earlier_bias = folded.pop()
                weight, bias = weight @ earlier_weight, weight @ earlier_bias + bias
            folded.append((weight, bias))
            after_relu = False
    return folded


def _forward(folded: list[Affine], inputs: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """What reaches each layer, and the logits. In float64, so a row's result ignores its neighbours."""
    reached = [inputs.astype(np.float64)]
    for depth, (weight, bias) in enumerate(folded):
        reached.append((np.maximum(reached[-1], 0) if depth else reached[-1]) @ weight.T + bias)
    return tuple(np.ascontiguousarray(layer, np.float32) for layer in reached[:-1]), reached[-1]


def explain_network(
    network: Network, matrix: np.ndarray, background: np.ndarray, targets: np.ndarray
) -> Explanation:
    """Attributions of each row's target logit to the raw columns; a category's one-hot inputs are summed."""

    def inputs(raw: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return network.inputs(torch.tensor(raw, dtype=torch.float32)).numpy()

    targets = np.asarray(targets, np.int64)
    owners = np.eye(matrix.shape[1])[np.asarray(network.inputs.owner)]
    values, output = np.empty(matrix.shape), np.empty(len(matrix))
    threads = torch.get_num_threads()

    with _thread_pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
        folded = _fold(network.layers)
        weights = tuple(np.ascontiguousarray(weight, np.float32) for weight, _ in folded)
        references, reference_logits = _forward(folded, inputs(background))

        def explain_block(start: int) -> None:
            block = slice(start, start + _BLOCK_ROWS)
            reached, logits = _forward(folded, inputs(matrix[block]))
            values[block] = attribute(weights, reached, references, targets[block]) @ owners
            output[block] = logits[np.arange(len(logits)), targets[block]]

        list(pool.map(explain_block, range(0, len(matrix), _BLOCK_ROWS)))
    return Explanation(values, reference_logits.mean(0)[targets], output)
