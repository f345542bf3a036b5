from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ids_core.features.splits import (
    EVERY_FOLD,
    FOLD,
    KEY,
    PART,
    VERDICT,
    WEIGHT,
    split_at_random,
    split_in_time,
    weigh,
)
from ids_core.sources.schema import BATCH, LABEL, ROW, TIME

START = datetime(2026, 1, 5, tzinfo=UTC)


def rows(labels, keys=None, seconds=1, timed=True):
    times = [START + timedelta(seconds=seconds * row) if timed else None for row in range(len(labels))]
    return pl.DataFrame(
        {LABEL: labels, KEY: keys or range(len(labels)), ROW: range(len(labels))}
    ).with_columns(
        pl.Series(TIME, times, pl.Datetime("us", "UTC")), **{BATCH: pl.lit("batch"), VERDICT: False}
    )


def split(frame, seed=0):
    return split_in_time(frame, 0.1, 0.1, 5, seed)


def test_each_class_is_cut_into_blocks_of_its_own_time():
    parted = split(rows(["Benign"] * 900 + ["DoS"] * 400 + ["Benign"] * 100))
    for own in parted.partition_by(LABEL):
        tested = own[PART] == "test"
        assert tested.sum() == (own[PART] == "calibration").sum() == len(own) // 10
        assert tested.rle_id().filter(tested).n_unique() == 4
        assert own[PART][-1] == "train"
        folds = own.filter(pl.col(PART) == "train")[FOLD]
        assert folds.is_sorted()
        assert folds.unique().sort().to_list() == [0, 1, 2, 3, 4]


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 60)), min_size=1, max_size=200), st.booleans()
)
def test_identical_rows_stay_together_and_every_class_is_learnt(drawn, timed):
    labels = [label for label, _ in drawn]
    parted = split(rows(labels, [key for _, key in drawn], seconds=7000, timed=timed))
    assert len(parted) == len(drawn)
    assert parted.select(KEY, PART, FOLD).n_unique() == parted[KEY].n_unique()
    assert set(parted.filter(pl.col(PART) == "train")[LABEL]) == set(labels)


def test_a_row_keeps_its_part_when_days_are_added():
    frame = rows(["Benign", "DoS"] * 720, seconds=180)
    assert split(frame[:960])[PART].equals(split(frame)[PART][:960])


def test_days_of_one_row_still_give_test_rows():
    assert (split(rows(["DoS"] * 50, seconds=86_400))[PART] == "test").sum() == 5


def test_verdicts_common_rows_and_tiny_classes_are_learnt_in_every_fold():
    frame = rows(["Benign"] * 300 + ["Rare"] * 3, keys=[*range(250), *[0] * 50, 901, 902, 903])
    parted = split(frame.with_columns((pl.col(ROW).is_between(100, 199)).alias(VERDICT)))
    pinned = parted.filter(pl.col(VERDICT) | (pl.col(KEY) == 0) | (pl.col(LABEL) == "Rare"))
    assert pinned.select(PART, FOLD).unique().rows() == [("train", EVERY_FOLD)]


def test_without_times_the_seed_decides():
    frame = rows(["Benign"] * 200, timed=False)
    assert split(frame, 1).equals(split(frame, 1))
    assert not split(frame, 1).equals(split(frame, 2))


def test_the_papers_split_is_stratified():
    parted = split_at_random(rows(["Benign"] * 1000 + ["DoS"] * 100), 0.3, 0, 5, 0)
    dos = parted.filter(pl.col(LABEL) == "DoS")
    assert parted.filter(pl.col(PART) == "test")[LABEL].value_counts(sort=True)["count"].to_list() == [
        300,
        30,
    ]
    assert np.bincount(dos.filter(pl.col(PART) == "train")[FOLD]).tolist() == [14] * 5


def test_weights_restore_the_real_mix_in_every_part():
    weighed = weigh(split(rows(["Benign", "DoS"] * 100)), {"Benign": 9900, "DoS": 100})
    for part in weighed.partition_by(PART):
        assert part.filter(pl.col(LABEL) == "DoS")[WEIGHT].sum() == pytest.approx(0.01 * len(part))
