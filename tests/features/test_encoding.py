import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ids_core.errors import NightshiftError
from ids_core.features.encoding import UNSEEN, Encoder
from ids_core.features.fingerprints import row_keys
from ids_core.sources.schema import Column

COLUMNS = (Column(name="bytes"), Column(name="state", kind="category"))


def rows(sizes, states):
    return pl.DataFrame([sizes, states], {"bytes": pl.Float64, "state": pl.String}, orient="col")


def test_gaps_infinities_and_new_categories_have_defined_values():
    encoder = Encoder.fit(rows([2, 9, np.inf, 5], ["S0", "SF", "SF", None]), COLUMNS)
    matrix = encoder.matrix(rows([np.inf, -np.inf, None, np.nan], ["SF", None, "S0", "REJ"]))
    assert matrix.tolist() == [[9, 0], [2, 1], [0, 2], [0, UNSEEN]]


@given(st.lists(st.none() | st.floats(), min_size=1))
def test_the_matrix_is_finite_and_inside_the_training_box(sizes):
    frame = rows(sizes, ["SF"] * len(sizes))
    encoder = Encoder.fit(frame, COLUMNS)
    matrix = encoder.matrix(frame)
    assert matrix.dtype == np.float32
    assert np.isfinite(encoder.high - encoder.low).all()
    assert ((encoder.low <= matrix) & (matrix <= encoder.high)).all()


def test_a_missing_feature_is_named():
    frame = rows([1], ["SF"])
    with pytest.raises(NightshiftError, match=r"lack 1 of the model's 2 features: bytes"):
        Encoder.fit(frame, COLUMNS).matrix(frame.drop("bytes"))


def test_rows_share_a_key_exactly_when_a_learner_cannot_tell_them_apart():
    frame = rows([0.0, -0.0, None, 1, 1, 1 + 1e-12], ["a", "a", "a", "a", "b", "b"])
    keys = row_keys(frame, COLUMNS)
    assert np.unique(keys, return_counts=True)[1][np.unique(keys, return_inverse=True)[1]].tolist() == [
        3,
        3,
        3,
        1,
        2,
        2,
    ]
    assert row_keys(frame[4:], COLUMNS).tolist() == keys[4:].tolist()
