import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from sklearn.preprocessing import StandardScaler

from ids_core.features.examples import Examples
from ids_core.features.smote import synthetic_rows

NUMBERS = np.zeros(3, bool)


def examples(*counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    random = np.random.default_rng(0)
    matrix = np.column_stack([random.lognormal(labels), 1e6 * random.random(len(labels)), labels % 2 * 7])
    return Examples(matrix.astype(np.float32), labels, np.ones(len(labels)), len(counts))


def test_the_papers_smote_is_the_librarys_after_standard_scaling():
    given = examples(60, 20)
    scaler = StandardScaler().fit(given.matrix.astype(float))
    expected = SMOTE(random_state=3).fit_resample(scaler.transform(given.matrix.astype(float)), given.labels)[
        0
    ]
    made, _ = synthetic_rows(given, NUMBERS, 60, "standard", 3)
    np.testing.assert_allclose(made, scaler.inverse_transform(expected[80:]), rtol=1e-5)


@pytest.mark.parametrize("categorical", [NUMBERS, np.array([False, False, True]), ~NUMBERS])
def test_classes_of_any_size_are_filled_from_their_own_range(categorical):
    given = examples(40, 1, 2, 0, 5)
    made, labels = synthetic_rows(given, categorical, 30, "log", 0)
    assert np.bincount(labels).tolist() == [0, 29, 28, 0, 25]
    for label in set(labels):
        own, new = given.matrix[given.labels == label], made[labels == label]
        assert ((own.min(axis=0) <= new) & (new <= own.max(axis=0))).all()
