import numpy as np
import pytest
import torch
from torch import nn

from ids_core.features.windows import PADDING
from ids_core.federated import sequences
from ids_core.federated.accounting import Mechanism
from ids_core.federated.descent import Pace, descend
from tests.sites import site_rows, surveyed

EXACT = Mechanism(noise=0)


def clipped_sum(module, losses, clip):
    """The reference: each example's gradient from plain autograd."""
    gradients = [torch.autograd.grad(loss, list(module.parameters())) for loss in losses]
    flat = torch.stack([torch.cat([part.flatten() for part in gradient]) for gradient in gradients])
    return (flat / (flat.norm(dim=1, keepdim=True) / clip).clamp(min=1)).sum(dim=0).numpy()


def test_each_rows_gradient_is_clipped():
    state = surveyed()
    model, matrix = state.classifier, state.survey.encoder.matrix(site_rows().head(12))
    labels, start = np.arange(12) % 5, np.random.default_rng(0).normal(size=state.arrays["classifier"].shape)
    layer = nn.Linear(len(model.knot), 5)
    nn.utils.vector_to_parameters(torch.tensor(start).float(), layer.parameters())
    inputs = model.nearness(model.grid.positions(matrix))
    losses = (
        nn.functional.cross_entropy(layer(x), torch.tensor(y)) for x, y in zip(inputs, labels, strict=True)
    )

    after = model.train(start.astype(np.float32), matrix, labels, Pace(EXACT, clip=2, stride=24, expected=12))
    np.testing.assert_allclose(start - after, clipped_sum(layer, losses, 2), atol=1e-4)


def test_each_windows_gradient_is_clipped_through_the_lstm_and_padding_adds_nothing():
    state = surveyed()
    matrix, start = state.survey.encoder.matrix(site_rows().head(8)), state.arrays["autoencoder"]
    windows = np.array([[0, 1, 2, 3], [4, PADDING, PADDING, PADDING], [5, 6, PADDING, PADDING]])
    network = sequences.build(state.survey)
    nn.utils.vector_to_parameters(torch.tensor(start), network.parameters())
    alone = [network.scaled(torch.from_numpy(matrix[window[window != PADDING]])[None]) for window in windows]
    expected = clipped_sum(network, (network.losses(network(each), each).mean() for each in alone), 0.1)

    after = sequences.train(
        state.survey, start, matrix, windows, Pace(EXACT, clip=0.1, stride=0.3, expected=3)
    )
    np.testing.assert_allclose(start - after, expected, atol=1e-6)
    with torch.no_grad():
        torch.testing.assert_close(sequences.finished(state.survey, start)(alone[0]), network(alone[0]))


@pytest.mark.parametrize("examples", [0, 50])
def test_every_step_adds_the_planned_noise_even_with_no_rows(examples):
    layer, pace = (
        nn.Linear(200, 100),
        Pace(Mechanism(noise=3, rate=0.5, steps=4), clip=0.5, stride=2, expected=10),
    )
    start = np.zeros(201 * 100, np.float32)
    after = descend(layer, start, lambda drawn: 0 * layer(torch.ones(len(drawn), 200)).sum(1), examples, pace)
    assert after.std() == pytest.approx(2 * 3 * 4**0.5 / 10, rel=0.03)


def test_a_site_larger_than_it_declared_stays_within_the_coordinators_limit():
    layer, pace = nn.Linear(2, 1), Pace(EXACT, clip=1, stride=1, expected=10)
    after = descend(
        layer, np.zeros(3, np.float32), lambda drawn: layer(torch.ones(len(drawn), 2))[:, 0], 500, pace
    )
    assert 0.99 < np.linalg.norm(after) < pace.reach(3) == 1


def test_the_saved_network_is_the_function_that_was_trained():
    state = surveyed()
    model, matrix = state.classifier, state.survey.encoder.matrix(site_rows(1))
    weights = np.random.default_rng(0).normal(size=state.arrays["classifier"].shape).astype(np.float32)
    trained = (
        model.nearness(model.grid.positions(matrix)).numpy() @ weights[:-5].reshape(5, -1).T + weights[-5:]
    )
    np.testing.assert_allclose(model.network(weights).logits(matrix), trained, atol=5e-3)
