"""What the accountant assumes of one row's influence holds for the code that reads the rows."""

import numpy as np
import polars as pl
import pytest

from ids_core.errors import NightshiftError
from ids_core.features.windows import PADDING, WINDOW
from ids_core.federated.declarations import declare_classes, declare_features
from ids_core.federated.enrolment import HELD_OUT, LOT, SAMPLED, WINDOW_KEY, draw_lots, enrol, windows
from ids_core.federated.partition import Simulation
from ids_core.federated.releases import noise_levels, tables
from ids_core.federated.site import answer, exact_counts
from ids_core.federated.stages import CALIBRATION, EVALUATION, SURVEY
from ids_core.federated.thresholds import ODDS_BANDS, alert_odds
from ids_core.sources.formats import builtin_schema
from ids_core.sources.schema import ACTOR, BENIGN, LABEL, ROW, TIME
from tests.sites import FEATURES, site_rows, surveyed


@pytest.fixture(scope="module")
def busy():
    """Three hosts in a few minutes, so that windows fill up."""
    start = site_rows()[TIME].min()
    return (
        site_rows()
        .sample(300, seed=0)
        .with_columns(
            (pl.col(ROW) % 3).cast(pl.String).alias(ACTOR),
            (start + pl.duration(seconds=pl.col(ROW) % 400)).alias(TIME),
        )
    )


def enrolled(rows, kept=1):
    return enrol([rows], FEATURES.columns, kept)


def without(rows, position):
    return pl.concat([rows[:position], rows[position + 1 :]])


def window_contents(rows):
    events = rows.drop_nulls(WINDOW_KEY)
    return {tuple(events[LOT].gather(window[window != PADDING])) for window in windows(events)}


@pytest.mark.parametrize("kept", [1, 0.5])
def test_removing_a_row_changes_one_window_at_most_and_moves_no_other_row(busy, kept):
    whole = enrolled(busy, kept)
    before, changed = window_contents(whole), 0
    assert max(map(len, before)) == WINDOW
    assert len({lot for window in before for lot in window}) == sum(map(len, before))
    for position in range(0, 300, 12):
        rest = enrolled(without(busy, position), kept)
        after = window_contents(rest)
        assert len(before - after) <= 1
        assert len(after - before) <= 1
        changed += before != after
        others = whole.filter(SAMPLED, pl.col(LOT) != busy[LOT][position])
        assert others.select(LOT, HELD_OUT).equals(rest.filter(SAMPLED).select(LOT, HELD_OUT))
    assert changed


def test_windows_hold_no_attack_and_no_held_out_row_however_the_rows_are_chunked(busy):
    rows = enrolled(busy)
    events = rows.drop_nulls(WINDOW_KEY)
    assert set(events[LABEL]) == {BENIGN}
    assert not events[HELD_OUT].any()
    assert enrol(busy.reverse().iter_slices(70), FEATURES.columns, 1).equals(rows)


def test_a_rows_lot_never_changes_since_the_ledger_counts_on_it():
    rows = pl.DataFrame({"bytes": [1.0, 2.0], "state": ["S0", None], ROW: [7, 8], LABEL: ["x", None]})
    assert draw_lots(rows)[LOT].to_list() == [4668520402332763308, 5652489134080913938]


@pytest.mark.parametrize("stage", [SURVEY, CALIBRATION, EVALUATION])
def test_removing_a_row_moves_each_table_by_no_more_than_its_sensitivity(busy, stage):
    state, moved = surveyed(), []
    declared, whole = tables(state, stage, state), exact_counts(state, stage, enrolled(busy), state)
    for position in range(0, 300, 25):
        rest = exact_counts(state, stage, enrolled(without(busy, position)), state)
        moved += [
            np.linalg.norm(whole[name] - rest[name]) / table.sensitivity for name, table in declared.items()
        ]
    assert 0.7 < max(moved) <= 1 + 1e-9


@pytest.mark.parametrize("stage", [SURVEY, CALIBRATION, EVALUATION])
def test_a_stages_tables_together_are_the_mechanism_that_is_charged(stage):
    state = surveyed()
    noise = noise_levels(state, stage, state)
    precision = sum(
        (table.sensitivity / noise[name]) ** 2 for name, table in tables(state, stage, state).items()
    )
    assert precision**-0.5 == pytest.approx(state.plan.mechanisms(stage)[0].noise)


def test_counts_leave_with_that_noise(busy):
    state, rows = surveyed(), enrolled(busy)
    added = answer(state, SURVEY, "large", rows)["knots"] - exact_counts(state, SURVEY, rows)["knots"]
    assert added.std() == pytest.approx(noise_levels(state, SURVEY, None)["knots"], rel=0.03)


def test_a_site_with_no_usable_rows_answers_like_any_other(busy):
    state, nothing = surveyed(), enrolled(busy.clear())
    for stage in state.plan.stages:
        assert all(values.std() > 0 for values in answer(state, stage, "small", nothing).values())


def test_context_and_undeclared_categories_are_not_features():
    features = declare_features(builtin_schema("zeek"), {"HISTORY": ["S", "ShADadFf"]}, ["duration"])
    assert features.categories["history"] == ["S", "ShADadFf", ""]
    assert {"host_ports_1m", "local_orig", "id.resp_p", "duration"} <= features.excluded.keys()
    assert {column.role for column in features.columns} == {"feature"}
    with pytest.raises(NightshiftError, match="histroy is not a column"):
        declare_features(builtin_schema("zeek"), {"histroy": ["S"]}, [])
    with pytest.raises(NightshiftError, match="at least one class of attack"):
        declare_classes(["BENIGN"])


def test_simulated_sites_differ_by_label_or_share_no_host():
    rows = site_rows()
    by_label, by_host = (
        rows.with_columns(site=Simulation(sites=5, partition=how, concentration=0.5, seed=0).deal(rows))
        for how in ("dirichlet", "host")
    )
    benign_share = by_label.group_by("site").agg((pl.col(LABEL) == BENIGN).mean())[LABEL]
    assert benign_share.max() - benign_share.min() > 0.3
    assert by_host.group_by(ACTOR).agg(pl.col("site").n_unique())["site"].max() == 1
    assert by_host["site"].n_unique() == 5


def test_the_threshold_rises_only_for_false_alarms_that_noise_cannot_explain():
    counts = np.array([9700, 100, 110, 50, 20, 10, 10, 0.0])
    assert alert_odds(2, counts, noise=1, budget=0.01) == 2 * ODDS_BANDS[2]
    assert alert_odds(2, counts, noise=50, budget=0.01) == 2
