from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
import torch
from sklearn.metrics import roc_auc_score, roc_curve

from ids_core.errors import InputError
from ids_core.evaluation.anomaly import ALERT_RATE, PROBE_AUC, AnomalyTrial, Catches, anomaly_predictions
from ids_core.explain.anomaly import explain_event, explain_events, second_opinion_on_event
from ids_core.features.splits import PART, VERDICT
from ids_core.models.anomaly import AnomalyDetector
from ids_core.models.anomaly_sample import sample_runs, still_suspect
from ids_core.models.anomaly_training import fit_detector
from ids_core.settings.anomaly import AnomalySettings
from ids_core.sources.schema import (
    ACTOR,
    BATCH,
    BENIGN,
    LABEL,
    ROW,
    TARGET,
    TARGET_PORT,
    TIME,
    Column,
    Schema,
)

COLUMNS = (
    Column(name="sent"),
    Column(name="service", kind="category"),
    *(Column(name=name) for name in ("received", "packets", "seconds", "headers")),
)
SCHEMA = Schema(format="table", columns=COLUMNS)
START = datetime(2026, 1, 5, tzinfo=UTC)


def traffic(rows=1500, seed=0, gap=10.0):
    """SIMULATED: four hosts and two services, each with its own proportions."""
    random = np.random.default_rng(seed)
    web = random.random(rows) < 0.5
    sent = np.where(web, 2000, 60) * random.lognormal(0, 0.3, rows)
    return pl.DataFrame(
        {
            "sent": sent,
            "service": np.where(web, "http", "dns"),
            "received": sent * np.where(web, 20, 2),
            "packets": sent / 30,
            "seconds": np.where(web, 2, 0.01) * random.lognormal(0, 0.2, rows),
            "headers": np.where(web, 20.0, 8.0),
            ACTOR: [f"10.0.0.{host}" for host in random.integers(4, size=rows)],
            TIME: [START + timedelta(seconds=gap * row) for row in range(rows)],
            ROW: range(rows),
        }
    ).with_columns(
        **{BATCH: pl.lit(f"b{seed}"), LABEL: pl.lit(None, pl.String), VERDICT: False},
        **{TARGET: pl.lit("10.0.1.1"), TARGET_PORT: 80},
    )


def tunnel(rows=50, seed=5, gap=10.0):
    """Each value is ordinary; only together are they odd."""
    odd = {"service": pl.lit("dns"), "sent": 2000.0, "received": 120.0, "packets": 2.0, "seconds": 2.0}
    return traffic(rows, seed, gap).with_columns(**odd, **{ACTOR: pl.lit("10.0.0.66")})


def fitted(*chunks, columns=COLUMNS, **settings):
    settings = AnomalySettings(**{"members": 1, "steps": 150} | settings)
    return fit_detector(sample_runs(chunks, 5000), SCHEMA, columns, {}, settings, seed=0)


@pytest.fixture(scope="module")
def detector():
    return fitted(traffic())


def test_it_flags_an_odd_mix_of_ordinary_values_and_little_else(detector):
    assert detector.score(tunnel())["alert"].all()
    assert detector.score(traffic(seed=1))["alert"].mean() < 0.06


def test_an_unseen_category_is_a_whole_miss_and_a_far_out_value_alerts(detector):
    rows = traffic(20, seed=1)
    assert (detector.errors(rows.with_columns(service=pl.lit("irc"))) >= 0.999 / len(COLUMNS)).all()
    for sent in (1e12, -1e300):
        assert detector.score(rows.with_columns(sent=sent))["alert"].all()


def test_confidence_is_a_half_at_the_threshold_and_grows_with_the_margin(detector):
    confidence = detector.confidence(detector.error_threshold * np.array([0, 1, 1.5, 3, 30]))
    assert confidence[:2].tolist() == [0, 0.5]
    assert (np.diff(confidence) > 0).all()
    assert confidence[-1] < 1


def test_scores_depend_on_a_hosts_past_but_not_on_row_order_other_hosts_or_the_future(detector):
    rows = traffic(3000, seed=2)
    errors = detector.errors(rows)
    own = (rows[ACTOR] == "10.0.0.1").to_numpy()
    np.testing.assert_allclose(detector.errors(rows.reverse())[::-1], errors, atol=1e-5)
    np.testing.assert_allclose(detector.errors(rows.filter(own)), errors[own], atol=1e-5)
    np.testing.assert_allclose(detector.errors(rows.head(100)), errors[:100], atol=1e-5)
    assert not np.allclose(detector.errors(rows.with_columns(pl.col(ROW).alias(ACTOR))), errors, atol=1e-5)
    assert detector.score(rows.clear()).is_empty()


def test_scoring_equals_the_plain_forward_pass_that_training_uses(detector):
    rows, (network,) = traffic(8, seed=3).with_columns(**{ACTOR: pl.lit("one")}), detector.members
    scaled = network.scaled(torch.from_numpy(detector.encoder.matrix(rows)))[None]
    plain = network.errors(network(scaled), scaled).mean(dim=-1)[0]
    np.testing.assert_allclose(detector.errors(rows), plain, atol=1e-5)


def test_it_is_the_same_once_saved_and_a_damaged_file_is_named(detector, tmp_path):
    detector.save(tmp_path)
    assert AnomalyDetector.load(tmp_path).score(tunnel()).equals(detector.score(tunnel()))
    (tmp_path / "anomaly.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        AnomalyDetector.load(tmp_path)


def test_a_flood_in_unlabelled_history_is_not_learnt():
    flood = tunnel(5000, gap=0.01)
    assert fitted(traffic(), flood).score(flood)["alert"].mean() > 0.99


def test_a_host_that_is_always_busy_is_no_burst():
    assert len(sample_runs([traffic(3000, gap=0.05)], 5000)) == 3000


def test_trimming_keeps_a_slow_attack_in_unlabelled_history_unlearnt():
    slow = tunnel(32, gap=400)
    trimmed, plain = (fitted(traffic(), slow, trim=trim).errors(slow).mean() for trim in (0.05, 0))
    assert trimmed > 2 * plain


@pytest.mark.parametrize("columns", [COLUMNS[:1], COLUMNS[1:2], COLUMNS[-1:]], ids=lambda c: c[0].name)
def test_a_single_column_without_hosts_or_times_is_enough(columns):
    rows = traffic(300).with_columns(pl.col(ACTOR, TIME).map_batches(lambda values: values.clear(300)))
    small = fitted(rows.with_columns(headers=1.0), columns=columns, steps=20)
    odd = rows.head(3).with_columns(sent=1e15, service=pl.lit("irc"), headers=1e15)
    assert small.score(odd)["alert"].all()


def test_the_sample_is_bounded_takes_verdicts_first_and_keeps_rows_in_their_part():
    reviewed = tunnel().with_columns(**{LABEL: pl.lit(BENIGN), VERDICT: True})
    sample = sample_runs([*(traffic(seed=seed) for seed in range(4)), reviewed], 1000)
    assert len(sample) == 1000
    assert sample.filter(VERDICT)[PART].to_list() == ["train"] * len(reviewed)
    tonight, tomorrow = (sample_runs([traffic(seed=s) for s in range(nights)], 10**4) for nights in (3, 4))
    both = tonight.join(tomorrow, on=[BATCH, ROW])
    assert (both[PART] == both[f"{PART}_right"]).mean() > 0.95


def test_a_channel_that_mostly_alerts_is_suspect_as_a_whole_unless_it_has_a_label(detector):
    channel = pl.concat([tunnel(), traffic(10, seed=6).with_columns(**{ACTOR: pl.lit("10.0.0.66")})])
    assert still_suspect(detector, channel).all()
    assert not still_suspect(detector, channel.with_columns(**{LABEL: pl.lit(BENIGN)})).any()


def test_shap_adds_up_to_the_error_and_both_explainers_find_the_changed_column(detector):
    rows = traffic(12, seed=4).with_columns(**{ACTOR: pl.lit("one")})
    explanation = explain_events(detector, rows)
    np.testing.assert_allclose(explanation.base + explanation.values.sum(1), detector.errors(rows), atol=1e-4)

    window = detector.encoder.matrix(rows.head(8))
    usual, window[-1, 3] = window[-1, 3], 1e9
    shap = explain_event(detector, window).values[0]
    assert shap.argmax() == second_opinion_on_event(detector, window, shap).weights.argmax() == 3
    assert detector.expected(window)[3] < 100 * usual
    window[-1, 3] = usual
    np.testing.assert_allclose(detector.expected(window), window[-1], rtol=0.5)


def test_the_gate_refuses_a_blind_or_a_noisy_challenger_and_not_an_equal(detector):
    trial = AnomalyTrial.of(traffic(400, seed=7), pl.DataFrame(), detector.encoder.names)

    def failed(challenger):
        return {check.figure for check in trial.meet(challenger, detector, "it", 0.95) if not check.passed}

    assert not failed(detector)
    assert PROBE_AUC in failed(fitted(traffic(), steps=1))
    assert failed(replace(detector, error_threshold=detector.error_threshold / 100)) == {ALERT_RATE}


def test_its_figures_agree_with_scikit_learn(detector):
    normal, attacks = traffic(400, seed=7), traffic(100, seed=8).with_columns(pl.col("packets") * 1.25)
    attacks = attacks.with_columns(**{LABEL: pl.lit("Odd")})
    errors = np.concatenate([detector.errors(normal), detector.errors(attacks)])
    truth, labels = np.arange(500) >= 400, pl.Series([BENIGN] * 400 + ["Odd"] * 100)
    assessment = AnomalyTrial.of(normal, attacks, detector.encoder.names).assess(detector)
    assert assessment.flat()["attack_auc"] == pytest.approx(roc_auc_score(truth, errors))
    false_alarms, caught, _ = roc_curve(truth, errors, drop_intermediate=False)
    catches = Catches.of(labels, anomaly_predictions(labels, detector.confidence(errors)))
    assert catches.recall_at_1_percent == pytest.approx(caught[false_alarms <= 0.01].max())
