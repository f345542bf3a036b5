import numpy as np
import pytest
import shap
import torch

from ids_core.explain.deep import explain_network
from ids_core.models.network import Network
from ids_core.models.network_recipes import NetworkRecipe


def untrained(sizes, batch_norm):
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    columns = [random.lognormal(size=340) if n is None else random.integers(-1, n, 340) for n in sizes]
    matrix = np.column_stack(columns).astype(np.float32)
    network = Network(sizes, 3, NetworkRecipe(hidden=(16, 12, 8), dropout=(0.3,), batch_norm=batch_norm))
    network.inputs.fit(torch.tensor(matrix), knee=0.1)
    for _ in range(30):  # moves batch normalisation's statistics away from the identity
        network(torch.tensor(matrix))
    return network.eval(), matrix[:300], matrix[300:], random.integers(0, 3, 300)


@pytest.mark.parametrize("batch_norm", [False, True])
def test_values_are_deep_explainers_with_one_hot_inputs_summed(batch_norm):
    network, matrix, background, targets = untrained([None, 3, None, None, 2], batch_norm)
    rows, targets = matrix[:12], targets[:12]
    reference = shap.DeepExplainer(network.layers, network.inputs(torch.tensor(background)))
    by_input = reference.shap_values(network.inputs(torch.tensor(rows)))[np.arange(12), :, targets]
    expected = np.column_stack([by_input[:, network.inputs.owner.numpy() == j].sum(1) for j in range(5)])

    found = explain_network(network, rows, background, targets)

    assert np.abs(expected).max() > 0.01
    np.testing.assert_allclose(found.values, expected, atol=1e-5)
    np.testing.assert_allclose(found.base, reference.expected_value[targets], atol=1e-5)


def test_base_and_values_add_up_to_the_logit_on_every_row():
    network, matrix, background, targets = untrained([None] * 7, batch_norm=True)
    matrix[0] = background[0]
    found = explain_network(network, matrix, background, targets)
    logits = network.logits(matrix)[np.arange(len(matrix)), targets]
    np.testing.assert_allclose(found.output, logits, atol=1e-5)
    np.testing.assert_allclose(found.base + found.values.sum(1), logits, atol=1e-5)


def test_no_rows_give_no_values():
    network, matrix, background, targets = untrained([None] * 4, batch_norm=False)
    assert explain_network(network, matrix[:0], background, targets[:0]).values.shape == (0, 4)
