import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from ids_core.features.sampling import sample_fairly
from ids_core.sources.schema import BATCH, LABEL, ROW


def batch(name, **counts):
    labels = [label for label, count in counts.items() for _ in range(count)]
    return pl.DataFrame({LABEL: labels, ROW: range(len(labels))}).with_columns(pl.lit(name).alias(BATCH))


def test_a_flood_pushes_out_neither_a_rare_class_nor_an_old_attack():
    history = pl.concat([batch("old", Heartbleed=3, DoS=20, Benign=500), batch("new", DoS=5000, Benign=500)])
    kept = sample_fairly(history, 203).group_by(BATCH, LABEL).len()
    assert {(name, label): count for name, label, count in kept.rows()} == {
        ("old", "Heartbleed"): 3,
        ("old", "DoS"): 20,
        ("new", "DoS"): 80,
        ("old", "Benign"): 50,
        ("new", "Benign"): 50,
    }


@given(
    st.lists(st.tuples(st.integers(1, 60), st.integers(0, 30)), min_size=2, max_size=6), st.integers(2, 80)
)
def test_sampling_night_by_night_equals_sampling_all_at_once(sizes, cap):
    batches = [batch(str(night), Benign=benign, DoS=dos) for night, (benign, dos) in enumerate(sizes)]
    nightly = batches[0].clear()
    for new in batches:
        nightly = sample_fairly(pl.concat([nightly, new]), cap)
    assert nightly.equals(sample_fairly(pl.concat(batches), cap))
