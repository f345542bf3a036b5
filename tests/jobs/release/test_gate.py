"""Whole nights, from a labelled file to the gate's verdict."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from ids_core.jobs import audit
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.release import versions
from ids_core.jobs.release.champion import find_version, load_champion, load_record
from ids_core.jobs.release.distrust import distrusted_batches
from ids_core.jobs.release.promotion import approve, register
from ids_core.jobs.training.fit import fit_model
from ids_core.jobs.training.runs import load_fit
from ids_core.jobs.training.snapshot import take_snapshot
from ids_core.jobs.training.train import due_sources, sources_to_retrain, train
from ids_core.jobs.workspace import Workspace
from ids_core.storage.registry import Registry
from tests.registered import SOURCE, flows, ingest_flows, with_champion


@pytest.fixture
def ws(home, monkeypatch):
    return with_champion(home, monkeypatch)


@pytest.fixture
def lenient(ws, monkeypatch):
    """Models this tiny differ a good deal from one fit to the next."""
    for figure in ("macro_f1", "attack_recall", "class_recall", "false_alarm", "calibration", "robustness"):
        monkeypatch.setenv(f"IDS_GATE__{figure.upper()}_TOLERANCE", "0.3")
    return Workspace()


def next_night(ws, frame, name="night-1"):
    ingest_flows(ws, frame, name)
    (result,) = train(ws, SOURCE, "stack")
    return result


def test_training_again_on_unchanged_data_reports_the_same_version(ws):
    assert sources_to_retrain(ws, models=["stack"]) == []
    assert sources_to_retrain(ws, models=["stack"], force=True) == sources_to_retrain(ws) == [SOURCE]
    ingest_flows(ws, flows(1).drop("Label"), "unlabelled")
    assert due_sources(ws, model="stack") == {"classifier": [], "anomaly": []}
    assert due_sources(ws, recipe="paper") == {"classifier": [SOURCE], "anomaly": []}
    (again,) = train(ws, SOURCE, "stack")
    assert (again.version, again.promoted, again.existing) == (1, True, True)
    assert len(ws.registry.versions("cicflow-stack")) == 1


def test_a_shuffled_night_is_refused_and_does_not_block_the_next(lenient):
    ws = lenient
    refused = next_night(ws, flows(1).with_columns(pl.col("Label").shuffle(0)))
    assert (refused.promoted, refused.status) == (False, "refused")
    assert "night-1.csv look shuffled" in refused.reasons[0]
    assert "The gate refused this model" in Path(refused.card).read_text()
    assert load_champion(ws, SOURCE).version == 1
    assert train(ws, SOURCE, "stack")[0].version == 2

    honest = next_night(ws, flows(2), "night-2")
    assert (honest.version, honest.promoted) == (3, True), honest.reasons
    assert len(load_champion(ws, SOURCE).batches) == 2
    checks = load_record(ws, find_version(ws, SOURCE)).verdict.checks
    met = {check.figure for check in checks if check.rival_version == 1}
    assert {"macro-F1", "recall of DDoS", "false-alarm rate", "ECE", "recall under PGD"} <= met

    assert len(distrusted_batches(ws, SOURCE)) == 1
    versions.promote(ws, SOURCE, "stack", 2, "the engineer")
    assert distrusted_batches(ws, SOURCE) == set()


def test_a_night_that_calls_every_attack_benign_is_refused(ws):
    attacks = flows(1, rows=5000).filter(pl.col("Label") != "BENIGN")
    refused = next_night(ws, attacks.with_columns(Label=pl.lit("BENIGN")))
    assert not refused.promoted
    assert any("night-1.csv contradict earlier ones" in reason for reason in refused.reasons)


def test_a_weaker_model_is_refused_with_the_figures(ws, monkeypatch):
    features = load_champion(ws, SOURCE).detector.encoder.names
    monkeypatch.setenv(
        "IDS_TRAINING__LEAVE_OUT", json.dumps([name for name in features if name != "Flow IAT Min"])
    )
    (refused,) = train(Workspace(), SOURCE, "stack")
    assert refused.status == "refused"
    assert "macro-F1 is" in refused.reasons[0]
    assert "the champion (version 1)" in refused.reasons[0]


def test_a_model_that_scores_differently_once_saved_is_refused(ws):
    run = take_snapshot(ws, SOURCE, ["dnn"])
    fit_model(ws, run, "dnn")
    fit = load_fit(ws, run, "dnn")
    fit.background_scores.reverse()
    ws.store.write_record(run.key("dnn/fit.json"), fit)
    assert "does not give the scores" in register(ws, run, "dnn").reasons[0]
    assert ws.registry.champion("cicflow-dnn") is None


def test_approval_holds_the_alias_and_a_crash_doubles_nothing(lenient, monkeypatch):
    monkeypatch.setenv("IDS_GATE__APPROVAL", "true")
    ws = Workspace()
    with monkeypatch.context() as broken:
        broken.setattr(Registry, "tag", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            next_night(ws, flows(1))
    assert sources_to_retrain(ws, models=["stack"]) == [SOURCE]
    (waiting,) = train(ws, SOURCE, "stack")
    assert (waiting.version, waiting.status, load_champion(ws, SOURCE).version) == (2, "waiting", 1)

    for _ in range(2):
        assert approve(ws, SOURCE, "stack", 2, "the approver").promoted
    trail = [(entry["actor"], entry["action"]) for entry in audit.list_entries(ws, "cicflow-stack")]
    assert trail[1:] == [("nightshift", "model waiting"), ("the approver", "model promoted")]


@pytest.mark.parametrize("in_runs", [True, False])
def test_a_first_model_on_unlearnable_rows_is_refused_only_if_the_labels_follow_nothing(ws, in_runs):
    random = np.random.default_rng(0)
    labels = np.tile(np.repeat(["normal", "backdoor", "normal", "xss"], 60), 5)
    table = pl.DataFrame(random.random((1200, 3)), ["a", "b", "c"])
    table = table.with_columns(type=labels if in_runs else random.permutation(labels))
    pl.concat([table, table.head(1).with_columns(a=2.0, type=pl.lit("worm"))]).write_csv(
        file := ws.settings.home / "sensor.csv"
    )
    ingest(ws, [file], source="sensor", label_column="type")
    (result,) = train(ws, "sensor", "dnn")
    assert result.promoted == in_runs
    assert ("hardly better than guesses" if in_runs else "look shuffled") in " ".join(result.reasons)
