import numpy as np
import polars as pl
import pytest
from scipy import stats

from ids_core.evaluation.comparison import MACRO_F1, compare, figures, share
from ids_core.evaluation.predictions import Predictions
from ids_core.evaluation.verdict import Check, record_holders
from ids_core.settings.gate import GateSettings

CLASSES = ("Benign", "DoS", "Scan")
STRICT = GateSettings(**{name: 0 for name in GateSettings.model_fields if name.endswith("_tolerance")})


def saying(truth, predicted, classes=CLASSES):
    return Predictions.of(classes, pl.Series(np.array(CLASSES)[truth]), np.eye(len(classes))[predicted])


def erring(truth, rate, seed):
    random = np.random.default_rng(seed)
    wrong = random.random(len(truth)) < rate
    return saying(truth, np.where(wrong, (truth + random.integers(1, 3, len(truth))) % 3, truth))


def failures(challenger, rival, settings=STRICT, keys=None):
    keys = np.arange(len(rival.truth)) if keys is None else keys
    ours, theirs = figures(challenger, keys, settings), figures(rival, keys, settings)
    checks = compare(ours, theirs, "the champion", rival.weights, keys, settings.confidence)
    return {check.figure for check in checks if not check.passed}


def test_equally_good_models_are_seldom_told_apart_even_with_no_tolerance():
    truth = np.arange(600) % 3
    refused = [bool(failures(erring(truth, 0.1, seed), erring(truth, 0.1, 99 + seed))) for seed in range(40)]
    assert sum(refused) <= stats.binom(40, 1 - STRICT.confidence).ppf(0.99)


def test_a_real_loss_is_found_and_a_gain_is_not_held_against_a_model():
    truth = np.arange(3000) % 3
    worse, better = erring(truth, 0.2, 0), erring(truth, 0.02, 1)
    assert {MACRO_F1, "false-alarm rate", "ECE", "recall of DoS"} <= failures(worse, better, GateSettings())
    assert not failures(better, worse)


def test_losing_one_rare_class_is_found_although_accuracy_hardly_moves():
    truth = np.repeat([0, 1, 2], [5000, 5000, 30])
    blind = saying(truth, np.where(truth == 2, 1, truth))
    assert "recall of Scan" in failures(blind, saying(truth, truth), GateSettings())


def test_a_class_of_one_row_cannot_refuse_a_model():
    truth = np.repeat([0, 1, 2], [500, 500, 1])
    assert not failures(saying(truth, np.where(truth == 2, 0, truth)), saying(truth, truth), GateSettings())


def test_copies_of_a_row_are_one_piece_of_evidence():
    truth = np.repeat([0, 1], 300)
    slipped = np.arange(600) >= 560
    challenger, champion = saying(truth, np.where(slipped, 0, truth)), saying(truth, truth)
    assert "attack recall" in failures(challenger, champion)
    assert not failures(challenger, champion, keys=np.where(slipped, 560, np.arange(600)))


def test_an_old_attack_given_a_new_attacks_name_still_counts_as_found():
    truth, keys = np.repeat([0, 1, 2], 100), np.arange(300)
    challenger = saying(truth, np.where(truth == 1, 2, truth))
    assert figures(challenger, keys, STRICT, CLASSES[:2])["recall of DoS"].of(challenger.weights) == 1
    assert figures(challenger, keys, STRICT, CLASSES)["recall of DoS"].of(challenger.weights) == 0


def test_the_noise_of_a_rate_is_mcnemars():
    rows = np.arange(2000)
    ours, theirs = ({"rate": share(hit, rows >= 0, 0)} for hit in (rows >= 60, (rows < 60) | (rows >= 100)))
    (check,) = compare(ours, theirs, "", np.ones(2000), rows, 0.975)
    assert check.loss == pytest.approx(20 / 2000)
    assert check.allowed == pytest.approx(1.96 * np.sqrt(60 + 40) / 2000, rel=0.15)


def test_losing_one_family_of_eight_is_noise_and_losing_them_all_is_not():
    rows = np.arange(400)
    families, champion = rows % 8, {"rate": share(rows >= 0, rows >= 0, 0)}

    def passed(hit, **options):
        return compare({"rate": share(hit, rows >= 0, 0)}, champion, "", np.ones(400), rows, 0.95, **options)[
            0
        ].passed

    assert not passed(families > 0)
    assert passed(families > 0, families=families)
    assert not passed(rows < 200, families=families)


def test_a_record_stays_with_the_version_furthest_ahead_until_it_is_matched():
    def check(figure, version, loss):
        values = {"rows": 1, "challenger_value": 0, "rival_value": 0, "allowed": 1}
        return Check(figure=figure, rival="", rival_version=version, loss=loss, **values)

    before = {"kept": 1, "matched": 1, "untried": 2}
    checks = [check("kept", 1, 0.02), check("kept", 3, 0.01), check("matched", 1, 0), check("new", 3, 0.01)]
    assert record_holders(before, checks) == {"kept": 1, "untried": 2, "new": 3}
