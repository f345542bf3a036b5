from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from ids_core.errors import InputError
from ids_core.models import network as network_module
from ids_core.models.network import Network
from ids_core.models.network_recipes import DEFAULT_DNN, LEXIS, STACK_MEMBER, STACKING_PAPER
from ids_core.models.network_training import _Adam, _chances, _criterion, _epochs, fit_network
from tests.robustness.toys import QUICK, toy_table

MATRIX, LABELS, ENCODER = toy_table()
UNSEEN, UNSEEN_LABELS, _ = toy_table(seed=1)


def fit(recipe=QUICK, seed=0, matrix=MATRIX, labels=LABELS, classes=3, **options):
    return fit_network(matrix, labels, classes, ENCODER, recipe, seed, **options)


def changed(recipe=QUICK, **changes):
    return recipe.model_copy(update=changes)


@pytest.mark.parametrize("recipe", [STACK_MEMBER, DEFAULT_DNN, STACKING_PAPER, LEXIS])
def test_every_recipe_learns(recipe):
    network = fit(changed(recipe, max_steps=200))
    assert (network.probabilities(MATRIX).argmax(1) == LABELS).mean() > 0.93


@pytest.mark.parametrize(("scaling", "scaler"), [("standard", StandardScaler), ("minmax", MinMaxScaler)])
def test_the_papers_scalings_are_scikit_learns(scaling, scaler):
    inputs = fit(changed(scaling=scaling, max_steps=1)).inputs
    expected = scaler().fit(MATRIX[:, 1:]).transform(UNSEEN[:, 1:])
    np.testing.assert_allclose(inputs(torch.tensor(UNSEEN))[:, :4], expected, atol=1e-5)


def test_a_category_sets_one_input_and_an_unseen_one_none():
    inputs, rows = fit(changed(max_steps=1)).inputs, torch.tensor(MATRIX[:2])
    rows[:, 0] = torch.tensor([1, -1])
    assert inputs.owner.tolist() == [1, 2, 3, 4, 0, 0, 0]
    assert inputs(rows)[:, 4:].tolist() == [[0, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize("scaling", ["standard", "minmax", "log", "range"])
def test_extreme_values_give_finite_probabilities(scaling):
    extreme = np.repeat(np.array([[1e30], [-1e30]], np.float32), 5, axis=1)
    assert np.isfinite(fit(changed(scaling=scaling, max_steps=3)).probabilities(extreme)).all()


def test_a_seed_gives_one_network_even_from_threads_side_by_side():
    recipe, state = changed(dropout=(0.3,), max_steps=20), torch.get_rng_state()
    with ThreadPoolExecutor(3) as pool:
        first, again, other = pool.map(lambda seed: fit(recipe, seed).logits(UNSEEN), [1, 1, 2])
    assert (first == again).all()
    assert (first != other).any()
    assert torch.equal(state, torch.get_rng_state())


def test_a_saved_network_gives_the_same_logits(tmp_path):
    network = fit(changed(LEXIS, epochs=2))
    network.save(tmp_path / "network")
    assert (Network.load(tmp_path / "network").logits(UNSEEN) == network.logits(UNSEEN)).all()


def test_a_network_of_another_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(network_module, "FORMAT_VERSION", 2)
        fit(changed(max_steps=1)).save(tmp_path / "network")
    with pytest.raises(InputError, match="format 2"):
        Network.load(tmp_path / "network")


@pytest.mark.parametrize("rows", [1, 2, 3, 257])
def test_tiny_and_absent_classes_train_with_batch_normalisation(rows):
    network = fit(changed(LEXIS, epochs=2), matrix=MATRIX[:rows], labels=LABELS[:rows], classes=5)
    assert np.isfinite(network.logits(UNSEEN)).all()


def test_early_stopping_restores_the_best_epoch():
    wrong = UNSEEN, (UNSEEN_LABELS + 1) % 3  # on these, every epoch is worse than the one before
    recipe = changed(one_cycle=False, patience=3, epochs=50)
    stopped, first = (fit(each, validation=wrong) for each in (recipe, changed(recipe, epochs=1)))
    assert (stopped.logits(UNSEEN) == first.logits(UNSEEN)).all()


def test_the_losses_follow_their_definitions():
    logits, labels, counts = torch.tensor([[2.0, 0], [1, 0.5]]), torch.tensor([0, 1]), np.array([30, 10])
    right = logits.softmax(1)[[0, 1], labels].numpy()
    expected = {
        "plain": -np.log(right).mean(),
        "focal": -((1 - right) ** 2 * np.log(right)).mean(),
        "inverse-frequency": np.average(-np.log(right), weights=[1, 3]),
    }
    for loss, value in expected.items():
        assert float(_criterion(changed(loss=loss), counts)(logits, labels)) == pytest.approx(value, rel=1e-5)


def test_an_epoch_draws_rows_by_their_weight():
    (even,) = _epochs(np.ones(10), 4, 3, seed=0)
    (uneven,) = _epochs(np.array([3.0, 0, 0, 1]), 4, 1, seed=0)
    assert sorted(torch.cat(even).tolist()) == list(range(10))
    assert sorted(torch.cat(uneven).tolist()) == [0, 0, 0, 3]


@pytest.mark.parametrize(("benign_rows", "weight"), [(5, 6), (50, 2.5), (900, 1)])
def test_benign_rows_are_favoured_only_while_they_are_scarce(benign_rows, weight):
    labels = np.repeat([0, 1], [benign_rows, 100])
    assert _chances(labels, np.ones(len(labels)), DEFAULT_DNN)[[0, -1]].tolist() == [weight, 1]


def test_steps_are_those_of_torchs_adam():
    recipe, rows = changed(one_cycle=False, weight_decay=0.1, max_steps=1), torch.tensor(MATRIX)
    own, reference = (fit(recipe).requires_grad_() for _ in range(2))
    steps = _Adam(own, recipe, 5)
    optimiser = torch.optim.AdamW(reference.parameters(), recipe.learning_rate, weight_decay=0.1)
    for _ in range(5):
        steps.step(own(rows).square().mean())
        optimiser.zero_grad()
        reference(rows).square().mean().backward()
        optimiser.step()
    np.testing.assert_allclose(own.logits(UNSEEN), reference.logits(UNSEEN), atol=1e-4)
