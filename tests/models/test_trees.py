import numpy as np
import pytest
from catboost import CatBoostClassifier
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

from ids_core.features.examples import Examples
from ids_core.models.tree_learners import fit_boosting, fit_catboost, fit_forest
from ids_core.models.trees import Trees

RANDOM = np.random.default_rng(0)
# Whole numbers land on thresholds, and neighbours in float32 on either side of one.
MATRIX = np.column_stack(
    [RANDOM.integers(6, size=700), RANDOM.lognormal(0, 8, 700), 2**24 + 2 * RANDOM.integers(9, size=700)]
).astype(np.float32)
CODES = ((MATRIX[:, 0] + (MATRIX[:, 1] > 1) + MATRIX[:, 2] % 8 / 2) % 3).astype(int)
LEARNERS = {
    "forest": (fit_forest, {"n_estimators": 9}, RandomForestClassifier(9, random_state=0)),
    "xgboost": (fit_boosting, {"n_estimators": 9}, XGBClassifier(n_estimators=9, n_jobs=1)),
    "catboost": (
        fit_catboost,
        {"iterations": 9},
        CatBoostClassifier(9, thread_count=1, verbose=False, allow_writing_files=False),
    ),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_saved_arrays_predict_as_the_library_does_though_a_class_is_absent(name, tmp_path):
    fit, options, library = LEARNERS[name]
    labels, weights = np.array([0, 2, 3])[CODES[:400]], np.ones(400)
    fit(Examples(MATRIX[:400], labels, weights, 4), options, 0, 1).save(tmp_path / "trees")
    sums = Trees.load(tmp_path / "trees").predict(MATRIX)
    expected = library.fit(MATRIX[:400], CODES[:400], sample_weight=weights).predict_proba(MATRIX)
    np.testing.assert_allclose(
        sums if name == "forest" else softmax(sums, axis=1), np.insert(expected, 1, 0, axis=1), atol=1e-5
    )


@pytest.mark.parametrize("present", [[1], [0, 2]])
def test_boosting_takes_a_fold_of_one_or_two_classes(present):
    labels = np.array(present)[(MATRIX[:, 0] > 2) * (len(present) - 1)]
    trees = fit_boosting(Examples(MATRIX, labels, np.ones(700), 3), {"n_estimators": 3}, 0, 1)
    assert (trees.predict(MATRIX).argmax(axis=1) == labels).all()


def test_a_matrix_that_is_too_narrow_is_refused_not_read_past():
    trees = fit_forest(Examples(MATRIX, CODES, np.ones(700), 3), {"n_estimators": 2}, 0, 1)
    with pytest.raises(ValueError, match="columns"):
        trees.predict(MATRIX[:, :2])
