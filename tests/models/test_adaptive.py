from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ids_core.models.adaptive import AdaptiveThreshold, ordinary_errors, usual_error
from ids_core.settings.anomaly import AnomalySettings

SETTINGS = AnomalySettings()
HOSTS = [f"10.0.0.{row % 40}" for row in range(4000)]


def day(night):
    return date(2026, 1, 5) + timedelta(night)


def benign(night):
    return np.random.default_rng(night).gamma(6, 0.04, len(HOSTS))


def fresh():
    trained = float(np.quantile(benign(99), 0.99))
    ordinary = ordinary_errors(pl.Series(HOSTS), benign(99), trained)
    return AdaptiveThreshold(trained=trained, usual=usual_error(ordinary))


def after(state, night, errors, attack=()):
    hosts = pl.Series(HOSTS + ["attacker"] * len(attack))
    return state.after(day(night), hosts, np.concatenate([errors, attack]), SETTINGS)


def test_under_drift_it_halves_the_false_alarms_and_still_catches_a_growing_attack():
    state, fixed, adaptive = fresh(), 0, 0
    for night in range(20):
        errors, attack = benign(night) + 0.008 * night, np.full(10 * night + 10, 0.4 + 0.025 * night)
        threshold = state.threshold(SETTINGS)
        fixed, adaptive = fixed + (errors >= state.trained).sum(), adaptive + (errors >= threshold).sum()
        assert night < 10 or (attack >= threshold).all()
        state = after(state, night, errors, attack)
    assert adaptive <= fixed / 2


def test_a_sustained_attack_does_not_move_it():
    attacked = quiet = fresh()
    for night in range(10):
        attacked = after(attacked, night, benign(night), np.full(100_000, 1.1 * attacked.trained))
        quiet = after(quiet, night, benign(night))
    assert attacked == quiet


def test_one_host_that_stays_just_under_it_gains_little():
    state = fresh()
    for night in range(30):
        state = after(state, night, benign(night), np.full(100_000, 0.99 * state.threshold(SETTINGS)))
    assert state.threshold(SETTINGS) < 1.05 * state.trained


@given(st.lists(st.floats(0, 1.2), max_size=15))
def test_whoever_controls_every_host_moves_it_by_bounded_steps_and_no_further_than_its_ceiling(levels):
    state = fresh()
    for night, level in enumerate(levels):
        before = state.threshold(SETTINGS)
        state = after(state, night, np.full(len(HOSTS), level * before))
        assert abs(state.threshold(SETTINGS) - before) <= SETTINGS.nightly_step * state.trained + 1e-12
        assert state.trained <= state.threshold(SETTINGS) <= 1.25 * state.trained + 1e-12
        assert len(state.window) <= SETTINGS.window_nights


@pytest.mark.parametrize("again", [3, 2])
def test_a_night_that_is_run_again_or_out_of_order_changes_nothing(again):
    state = after(fresh(), 3, benign(3) + 0.1)
    assert state.rise > 0
    assert after(state, again, benign(4) + 0.15) == state


def test_it_comes_back_down_when_the_drift_is_over():
    state = fresh()
    for night in range(20):
        state = after(state, night, benign(night) + (0.1 if night < 6 else -0.01))
    assert state.threshold(SETTINGS) == state.trained
