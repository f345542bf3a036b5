from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ids_core.evaluation.drift import drift, stability_index
from ids_core.features.encoding import Encoder
from ids_core.sources.schema import Column

COLUMNS = (Column(name="bytes"), Column(name="errors"), Column(name="service", kind="category"))


def traffic(rows, seed):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "bytes": random.lognormal(5, 2, rows),
            "errors": (random.random(rows) < 0.01).astype(float),
            "service": random.choice(["dns", "http", "ssh"], rows),
        }
    )


def drift_of(rows):
    training = traffic(2000, 0)
    encoder = Encoder.fit(training, COLUMNS)
    detector = SimpleNamespace(encoder=encoder, reference=encoder.matrix(training))
    return drift(detector, encoder.matrix(rows))


@given(rows=st.integers(1, 3000), seed=st.integers(1, 1000))
def test_more_of_the_same_traffic_has_not_drifted_however_little_there_is(rows, seed):
    assert not [found for found in drift_of(traffic(rows, seed)) if found.drifted]


@pytest.mark.parametrize(
    "change", [pl.col("bytes") * 20, pl.col("errors") + 0.5, pl.col("service").replace("ssh", "telnet")]
)
def test_only_the_changed_feature_is_named_and_it_comes_first(change):
    found = drift_of(traffic(1000, 1).with_columns(change))
    assert [each.drifted for each in found] == [True, False, False]
    assert found[0].feature == change.meta.output_name()


def test_a_category_that_training_never_saw_is_counted():
    rows = traffic(1000, 1).with_columns(pl.col("service").replace("ssh", "telnet"))
    assert drift_of(rows)[0].unseen_share == pytest.approx((rows["service"] == "telnet").mean())


def test_the_index_is_the_textbook_sum():
    before, now = np.repeat([0, 1, 2], [5000, 3000, 2000]), np.repeat([0, 1, 2], [2000, 3000, 5000])
    assert stability_index(before, now, category=True)[0] == pytest.approx(2 * 0.3 * np.log(2.5), rel=1e-3)
    assert drift_of(traffic(5, 1).clear()) == []
