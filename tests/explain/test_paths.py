import numpy as np
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.ensemble import RandomForestClassifier

from ids_core.explain.paths import explain_paths


@pytest.fixture(scope="module")
def small_model():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(400, 7)).round(1).astype(np.float32)
    labels = (matrix[:, 0] * matrix[:, 1] + matrix[:, 2] > 0.3).astype(int) + (matrix[:, 3] > 1)
    forest = RandomForestClassifier(10, random_state=0).fit(matrix, labels)
    rows, background = matrix[:5], matrix[-20:]
    exact = shap.ExactExplainer(forest.predict_proba, background)(rows, silent=True).values
    return forest.predict_proba, rows, background, labels[:5], exact[np.arange(5), :, labels[:5]]


def test_default_values_are_close_to_exact_shapley_values(small_model):
    *case, exact = small_model
    np.testing.assert_allclose(explain_paths(*case).values, exact, atol=0.03)


def test_more_steps_converge_on_exact_shapley_values(small_model):
    *case, exact = small_model
    np.testing.assert_allclose(explain_paths(*case, steps=200_000, flat=0).values, exact, atol=0.005)


def wavy(matrix):
    first = np.sin(matrix @ np.arange(1, matrix.shape[1] + 1) + matrix[:, 0] * matrix[:, -1]) ** 2
    return np.column_stack([first, 1 - first])


@given(arrays(np.float64, st.tuples(st.integers(2, 6), st.integers(1, 30)), elements=st.integers(0, 2)))
def test_values_add_up_and_a_feature_like_the_backgrounds_gets_nothing(matrix):
    row, background = matrix[:1], matrix[1:]
    found = explain_paths(wavy, row, background, np.array([1]), steps=100)
    assert found.base + found.values.sum() == pytest.approx(wavy(row)[0, 1])
    assert not found.values[0, (background == row).all(0)].any()
