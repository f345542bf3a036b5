import numpy as np
import polars as pl
import pytest

from ids_core.features.selection import choose_features
from ids_core.features.shortcuts import find_shortcuts
from ids_core.settings.training import TrainingSettings
from ids_core.sources.schema import BATCH, LABEL, ROW, TIME, Column, Schema

ROWS = 900
LABELS = np.repeat(["Benign", "DoS", "Scan"], ROWS // 3)
STEP = np.arange(ROWS)
NOISE = np.random.default_rng(0).normal(size=ROWS)


def table(shuffled=False, **columns):
    rows = pl.DataFrame({LABEL: LABELS, **columns})
    rows = rows.sample(fraction=1, shuffle=True, seed=0) if shuffled else rows
    return rows.with_columns(**{BATCH: pl.lit("b"), ROW: STEP, TIME: pl.lit(None, pl.Datetime)})


def audit(values, shuffled=False):
    rows = table(shuffled, x=values)
    return find_shortcuts(
        rows, [Column(name="x", kind="number" if rows["x"].dtype.is_numeric() else "category")]
    )


@pytest.mark.parametrize(
    ("values", "shuffled", "reason"),
    [
        (STEP * 0.37 + 12, False, "one way"),
        (5000 - STEP // 7, False, "one way"),
        (STEP % 700, False, "one way"),
        (STEP + 5 * NOISE, False, "one way"),
        (1.55e12 + STEP // 3, True, "Unix times"),
        (STEP + 40_000, True, "numbers the rows"),
        ([f"{1 + step // 100}-Apr-19" for step in STEP], True, "dates or times"),
        ([f"session {step // 10}" for step in STEP], False, "never come back"),
        (np.where(LABELS == "Benign", "T", "F"), True, "match the labels"),
    ],
    ids=[
        "uptime",
        "countdown",
        "wrapping",
        "late rows",
        "unix ms",
        "row id",
        "date",
        "session",
        "label copy",
    ],
)
def test_clocks_counters_and_copies_of_the_label_are_found(values, shuffled, reason):
    assert reason in audit(values, shuffled)["x"]


@pytest.mark.parametrize(
    "values",
    [
        STEP // 300 * 100 + NOISE,
        STEP % 300,
        np.zeros(ROWS),
        [f"command {step % 300 // 10:02}" for step in STEP],
    ],
    ids=[
        "a feature that separates the classes",
        "a clock that tells nothing",
        "constant",
        "sorted by command",
    ],
)
def test_other_columns_are_kept(values):
    assert audit(values) == {}


def test_the_default_leaves_out_what_the_paper_keeps_and_settings_overrule_it():
    columns = Column(name="PID", role="identifier"), Column(name="uptime"), Column(name="CPU")
    rows, schema = table(PID=STEP, uptime=STEP / 2, CPU=NOISE), Schema(format="table", columns=columns)

    def chosen(as_published=False, **settings):
        return [
            c.name for c in choose_features(rows, schema, {}, TrainingSettings(**settings), as_published)[0]
        ]

    assert chosen() == ["CPU"]
    assert chosen(as_published=True) == ["PID", "uptime", "CPU"]
    assert chosen(keep=["uptime"], leave_out=["CPU"]) == ["uptime"]
