import numpy as np
import polars as pl
import pytest

from ids_core.features.encoding import Encoder
from ids_core.models.network_training import fit_network
from ids_core.robustness.hardening import adversarial_rows, cost_error, fit_hardened, judge_hardening
from ids_core.settings.robustness import RobustnessSettings
from ids_core.sources.schema import Column, Schema
from tests.robustness.toys import QUICK, toy_table

SETTINGS = RobustnessSettings()
OFF = RobustnessSettings(hardening="off")


def table(columns, labels, log_format="table"):
    frame = pl.DataFrame(columns)
    kinds = [Column(name=n, kind="category" if t == pl.String else "number") for n, t in frame.schema.items()]
    encoder = Encoder.fit(frame, kinds)
    return encoder.matrix(frame), labels, encoder, Schema(format=log_format, columns=tuple(kinds))


def fragile_table(sturdy_gap):
    """`fragile` tells the classes apart, by far less than 1% of its range. `sturdy` does by `sturdy_gap`."""
    random, labels = np.random.default_rng(0), np.arange(800) % 2
    fragile = np.append(1e6, (10 + 90 * labels + random.random(800))[1:])
    return table({"fragile": fragile, "sturdy": sturdy_gap * labels + random.normal(0, 1, 800)}, labels)


def harden(data, settings=SETTINGS, held=slice(500, None)):
    matrix, labels, encoder, schema = data
    return fit_hardened(
        matrix[:500], labels[:500], 2, encoder, schema, QUICK, settings, 0, (matrix[held], labels[held])
    )


def test_hardening_moves_the_network_to_the_feature_that_holds():
    network, verdict = harden(fragile_table(8))
    assert verdict.applied
    assert network.recipe.scaling == "range"
    assert verdict.plain.pgd_macro_f1 < 0.9 < 0.98 < verdict.hardened.pgd_macro_f1
    assert verdict.hardened.evasion_rate is None


def test_hardening_that_costs_accuracy_is_used_only_on_request():
    network, verdict = harden(fragile_table(1))
    assert not verdict.applied
    assert network.recipe == QUICK
    assert f"{verdict.plain.macro_f1 - verdict.hardened.macro_f1:.4f}" in verdict.reason
    assert harden(fragile_table(1), RobustnessSettings(hardening="on"))[1].applied


def test_it_says_why_nothing_was_compared():
    labels = np.arange(800) % 2
    assert "off" in harden(fragile_table(8), OFF)[1].reason
    assert "too few rows" in harden(fragile_table(8), held=slice(0))[1].reason
    assert "category" in harden(table({"state": labels.astype(str)}, labels))[1].reason


def test_one_row_of_a_small_class_does_not_switch_hardening_off():
    matrix, labels, encoder = toy_table()
    plain, hardened = (fit_network(matrix, labels, 3, encoder, QUICK, seed) for seed in (0, 1))
    first, second = (network.logits(matrix).argmax(1) for network in (plain, hardened))
    agreed = np.flatnonzero((first == labels) & (second == labels))[:30]
    between = np.linspace(matrix[0], matrix[1], 5000, dtype=np.float32)
    between[:, 0] = matrix[0, 0]
    disputed = between[plain.logits(between).argmax(1) != hardened.logits(between).argmax(1)][:1]
    held_out = np.r_[matrix[agreed], disputed], np.r_[labels[agreed], plain.logits(disputed).argmax(1)]
    schema, limit = (
        Schema(format="table", columns=encoder.columns),
        RobustnessSettings(max_hardening_cost=0.01),
    )
    verdict = judge_hardening(plain, hardened, held_out, encoder, schema, limit, 0)
    assert verdict.plain.macro_f1 - verdict.hardened.macro_f1 > 0.02
    assert verdict.applied
    assert "sampling error" in verdict.reason


def test_the_error_of_the_cost_is_that_of_a_share():
    labels = np.arange(2000) % 2
    after = np.where(np.arange(2000) < 200, 1 - labels, labels)
    assert cost_error(labels, labels, after, 0) == pytest.approx(np.sqrt(0.1 * 0.9 / 2000), rel=0.15)
    assert cost_error(labels, after, after, 0) == 0


def test_a_fold_gains_moved_attacks_evenly_by_class_and_only_where_there_is_an_attacker():
    labels = np.repeat([0, 1, 2], [600, 380, 20])
    columns = {"duration": labels + 1.0, "orig_pkts": [3.0] * 1000, "orig_ip_bytes": [200.0] * 1000}
    flows = table(columns | {"resp_pkts": labels * 1.0}, labels, "zeek")
    rows, added = adversarial_rows(*flows, SETTINGS, 0)
    assert len(added) == 250
    assert np.bincount(added)[0] == 0 < 100 < np.bincount(added)[2]
    assert (rows[:, 3] == added).all()
    assert (rows[:, 0] >= added + 1).all()
    assert (rows[:, 1] > 3).mean() > 0.5
    assert not len(adversarial_rows(*flows, OFF, 0)[0])
    assert not len(adversarial_rows(*table(columns, labels), SETTINGS, 0)[0])
