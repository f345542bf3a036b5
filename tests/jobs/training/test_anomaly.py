"""The anomaly detector's way through the commands, on SIMULATED flows."""

import os
import shutil
from datetime import date
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest

from ids_core.jobs.nightly.anomaly_watch import open_watch
from ids_core.jobs.nightly.report import report
from ids_core.jobs.nightly.verdicts import give_verdict, verdict_labels
from ids_core.jobs.release.champion import load_champion
from ids_core.jobs.training.anomaly import sources_to_learn, train_anomaly
from ids_core.jobs.training.train import train
from ids_core.jobs.workspace import Workspace
from ids_core.sources.schema import ANOMALY, LABEL
from ids_core.triage.evidence import Evidence
from ids_core.triage.report import Report
from ids_core.triage.verify import verify
from tests.registered import SOURCE, flows, ingest_flows, with_champion

SMALL = {"IDS_ANOMALY__MEMBERS": "1", "IDS_ANOMALY__STEPS": "150", "IDS_REPORT__MAX_ANOMALIES": "3"}
THIEF = "10.20.0.99"


def unlabelled(frame):
    return frame.drop("Label", "Attempted Category", strict=False)


def quiet(night, rows=1500):
    return unlabelled(flows(night, rows).filter(pl.col("Label") == "BENIGN"))


def with_theft(night):
    """One host uploads far more than any has, all day, which no classifier here was taught."""
    normal = quiet(night)
    sizes = pl.selectors.matches("Length|Size|Bytes") & pl.selectors.numeric()
    theft = normal.filter(pl.col("Dst Port") == 443).gather_every(6).with_columns(sizes * 40)
    theft = theft.with_columns(**{"Src IP": pl.lit(THIEF), "Dst IP": pl.lit("192.0.2.200"), "Dst Port": 8443})
    return pl.concat([normal, theft], how="vertical_relaxed")


def evidence_of(incident):
    return Evidence.model_validate_json(Path(incident.evidence).read_bytes())


def theft_in(night):
    return next((one for one in night.incidents if evidence_of(one).activity.actors == (THIEF,)), None)


@pytest.fixture(scope="module")
def trained_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("anomaly")
    with patch.dict(os.environ, SMALL, IDS_HOME=str(home)):
        ws = Workspace()
        ingest_flows(ws, quiet(0, 3000), "night-0")
        (result,) = train(ws)
        ws.database.dispose()
    return home, result


@pytest.fixture
def ws(trained_home, home, monkeypatch):
    shutil.copytree(trained_home[0], home, dirs_exist_ok=True, ignore=shutil.ignore_patterns("mlflow-art*"))
    for name, value in SMALL.items():
        monkeypatch.setenv(name, value)
    return Workspace()


def test_unlabelled_logs_train_the_anomaly_model_alone_and_once(trained_home, ws, ids):
    result = trained_home[1]
    assert (result.model, result.version, result.promoted) == ("anomaly", 1, True)
    assert any("no classifier was trained" in reason for reason in result.reasons)
    assert {"Src IP", "Timestamp"} <= set(result.excluded_features)
    card = Path(result.card).read_text()
    assert "SIMULATED" in card
    assert "unlabelled history" in card
    assert sources_to_learn(ws) == []
    assert [(again["version"], again["existing"]) for again in ids("train", "--json").json] == [(1, True)]
    assert ids("train", "--model", "stack").status == 1
    assert "probe_auc" in ids("models", "show").out


def test_too_few_rows_get_one_clear_message(workspace, ids):
    ingest_flows(workspace, quiet(0).head(50), "few")
    outcome = ids("train", "--model", "anomaly")
    assert outcome.status == 1
    assert "has 50 benign or unlabelled rows" in outcome.err
    assert sources_to_learn(workspace) == []


def test_score_evaluate_explain_and_the_mlflow_model_agree(ws, ids, tmp_path):
    import mlflow.pyfunc
    import pandas as pd

    flows(1, 60).write_csv(file := tmp_path / "day.csv")
    assert ids("score", file, "--out", tmp_path / "scores.csv").status == 0
    scores = pl.read_csv(tmp_path / "scores.csv")
    assert scores.columns == [
        "row",
        "predicted_label",
        "attack_probability",
        "alert",
        "rejected",
        "anomaly_score",
    ]

    measured = ids("evaluate", file, "--json").json
    attack = flows(1, 60)["Label"] != "BENIGN"
    assert measured["false_alarms"] == (scores["alert"] & ~attack).sum()
    assert measured["missed_attacks"] == (~scores["alert"] & attack).sum()
    assert measured["attack_auc"] > 0.8
    assert "Portscan" in measured["recall_by_label"]
    assert "At 1% false alarms" in ids("evaluate", file).out

    assert ids("explain", file, "--out", tmp_path / "why.csv").status == 0
    why = pl.read_csv(tmp_path / "why.csv")
    assert why["predicted_label"].equals(scores["predicted_label"])
    total = why.drop("row", "predicted_label", "output").sum_horizontal()
    np.testing.assert_allclose(total, scores["anomaly_score"], atol=1e-4)

    served = mlflow.pyfunc.load_model(str(Path(train_anomaly(ws, SOURCE).card).with_name("model")))
    np.testing.assert_allclose(
        served.predict(pd.read_csv(file))["anomaly_score"], scores["anomaly_score"], atol=1e-5
    )


def test_a_theft_heads_the_digest_with_verified_evidence_and_a_rerun_changes_nothing(ws):
    ingest_flows(ws, with_theft(1), "night-1")
    night = report(ws)
    assert theft_in(night) == night.incidents[0]
    assert len(night.incidents) <= 4
    assert not night.concerns

    top = night.incidents[0]
    evidence, drafted = evidence_of(top), Report.model_validate_json(Path(top.report).read_bytes())
    assert top.label == ANOMALY
    assert evidence.margin.error > evidence.margin.threshold
    assert evidence.lime
    assert evidence.signals[0].expected < evidence.signals[0].value
    assert f"expected: {evidence.signals[0].expected_reading}" in Path(night.digest).read_text()
    assert verify(drafted, evidence) == []
    lie = drafted.confidence_notes.replace(f"{evidence.margin.threshold:.3f}", f"{evidence.margin.error:.3f}")
    assert verify(drafted.model_copy(update={"confidence_notes": lie}), evidence)
    item = drafted.top_evidence[0]
    lie = item.model_copy(update={"interpretation": item.interpretation.replace("expected ", "expected 9")})
    assert verify(drafted.model_copy(update={"top_evidence": [lie, *drafted.top_evidence[1:]]}), evidence)

    state = open_watch(ws, SOURCE, load_champion(ws, SOURCE)).state
    assert len(state.window) == 1
    assert report(ws).incidents == night.incidents
    assert open_watch(ws, SOURCE, load_champion(ws, SOURCE)).state == state


def test_the_threshold_follows_drift_from_one_run_to_the_next(ws):
    report(ws, date(2026, 1, 5))
    slower = pl.selectors.matches("IAT|Duration") & pl.selectors.numeric()
    for night in (1, 2):
        ingest_flows(ws, quiet(night).with_columns(slower * 3), f"night-{night}")
        digest = report(Workspace(), date(2026, 1, 5 + night)).digest
    assert "raised from" in Path(digest).read_text()


def test_retraining_learns_a_flagged_channel_only_once_an_analyst_calls_it_harmless(ws):
    ingest_flows(ws, with_theft(1), "night-1")
    assert train_anomaly(ws, SOURCE).promoted
    theft = theft_in(report(ws, date(2026, 1, 6)))
    assert theft.alerts > 50

    give_verdict(ws, theft.id, "true-positive", "analyst")
    assert set(verdict_labels(ws, SOURCE)[LABEL]) == {"confirmed anomaly"}
    give_verdict(ws, theft.id, "false-positive", "analyst")
    retrained = train_anomaly(ws, SOURCE)
    assert retrained.promoted, retrained.reasons
    ingest_flows(ws, with_theft(2), "night-2")
    again = theft_in(report(ws, date(2026, 1, 7)))
    assert again is None or again.alerts < theft.alerts / 4


def test_beside_a_classifier_only_what_it_misses_is_an_unknown_anomaly(home, monkeypatch):
    with_champion(home, monkeypatch)
    for name, value in SMALL.items():
        monkeypatch.setenv(name, value)
    ws = Workspace()
    assert train_anomaly(ws, SOURCE).metrics["attacks"] > 100
    attacks = unlabelled(flows(1, 600).filter(pl.col("Label") == "Portscan"))
    ingest_flows(ws, pl.concat([with_theft(1), attacks], how="vertical_relaxed"), "night-1")
    assert sources_to_learn(ws) == []

    night = report(ws)
    assert evidence_of(theft_in(night)).model == "cicflow-anomaly version 1"
    assert "Portscan" in {one.label for one in night.incidents}
    alerts = pl.read_parquet(next(Path(night.digest).parent.glob("alerts/*.parquet")))
    assert alerts.select("_batch", "_row").is_unique().all()


def test_a_damaged_anomaly_model_does_not_stop_the_classifier(home, monkeypatch):
    ws = with_champion(home, monkeypatch)
    card = Path(train_anomaly(ws, SOURCE).card)
    next(card.parent.rglob("anomaly.json")).write_text("{")
    ingest_flows(ws, unlabelled(flows(1, 300)), "night-1")
    night = report(ws)
    assert night.incidents
    assert "not looked for" in Path(night.digest).read_text()
