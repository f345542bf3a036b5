from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from ids_core.jobs.nightly.report import report
from ids_core.jobs.nightly.verdicts import verdict_labels
from ids_core.jobs.training.train import train
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.night import file_name
from ids_core.sources.schema import LABEL, ROW
from tests.nights import few, land, reporting_home

TODAY = datetime.now(UTC).date()
MONITOR = "10.20.2.9"


@pytest.fixture
def ws(home, monkeypatch):
    return reporting_home(home, monkeypatch)


@pytest.fixture
def scan(ws):
    land(ws, "night.csv", change=few)
    return max(report(ws).incidents, key=lambda one: one.alerts)


def test_a_verdict_labels_its_incidents_rows_and_no_others(ws, scan, ids):
    assert verdict_labels(ws, "cicflow").is_empty()
    assert (
        ids("incidents", "verdict", scan.id[:8], "false-positive", "--by", "soc", "--note", "ours").status
        == 0
    )
    rows = ids("incidents", "show", scan.id, "--rows", "--json").json
    labels = verdict_labels(ws, "cicflow")
    assert (labels[ROW].to_list(), set(labels[LABEL])) == (sorted(row["row"] for row in rows), {"Benign"})
    assert (len(rows), {file_name(row["file"]) for row in rows}) == (scan.alerts, {"night.csv"})
    assert verdict_labels(ws, "another").is_empty()

    assert "soc: false-positive; Benign; ours" in ids("incidents", "show", scan.id).out
    assert [one["id"] for one in ids("incidents", "list", "--status", "reviewed", "--json").json] == [scan.id]
    assert ids("audit", "list", scan.id, "--json").json[-1]["actor"] == "soc"


def test_the_last_verdict_stands_and_can_be_withdrawn(ws, scan, ids):
    for arguments, labels in (
        (["true-positive"], {"Portscan"}),
        (["true-positive", "--label", "ddos"], {"DDoS"}),
        (["undecided"], set()),
    ):
        assert ids("incidents", "verdict", scan.id, *arguments).status == 0
        assert set(verdict_labels(ws, "cicflow")[LABEL]) == labels
    shown = ids("incidents", "show", scan.id, "--json").json
    assert (shown["status"], len(shown["verdicts"])) == ("open", 3)


def test_a_mistaken_verdict_is_refused(scan, ids):
    assert ids("incidents", "verdict", "nope", "true-positive").status == 1
    assert ids("incidents", "verdict", scan.id, "maybe").status == 2
    assert ids("incidents", "verdict", scan.id, "false-positive", "--label", "DDoS").status == 1
    assert ids("incidents", "verdict", scan.id, "true-positive", "--label", "BENIGN").status == 1


def test_a_false_positive_verdict_removes_that_false_alarm_after_the_next_retrain(ws, ids, monkeypatch):
    def with_monitor(flows):
        """A health check whose flows are like a password guesser's, except that it negotiates ECN."""
        guesses = flows.filter(pl.col("Src IP") == "203.0.113.21")
        checks = guesses.with_columns(
            pl.lit(MONITOR).alias("Src IP"),
            pl.lit(2).alias("ECE Flag Count"),
            pl.lit(2).alias("CWR Flag Count"),
            pl.col("Flow ID") + "m",
        )
        return pl.concat([guesses, checks], how="vertical_relaxed")

    def alerts_from(actor, night):
        return sum(one.alerts for one in night.incidents if one.route.startswith(f"{actor} "))

    land(ws, "monday.csv", rows=2500, change=with_monitor)
    monday = report(ws)
    assert alerts_from(MONITOR, monday) >= 50
    for false_alarm in (one for one in monday.incidents if one.route.startswith(MONITOR)):
        assert ids("incidents", "verdict", false_alarm.id, "false-positive").status == 0

    for setting in ("FOREST_TREES", "BOOSTING_ROUNDS", "META_ROUNDS"):
        monkeypatch.setenv(f"IDS_TRAINING__{setting}", "30")
    (retrained,) = train(Workspace(), model="stack")
    assert retrained.promoted, retrained.reasons
    land(ws, "tuesday.csv", rows=2500, seed=2, change=with_monitor)
    tuesday = report(ws, TODAY + timedelta(days=1))
    assert alerts_from(MONITOR, tuesday) == 0
    assert alerts_from("203.0.113.21", tuesday) >= 0.8 * alerts_from("203.0.113.21", monday)


def test_a_suppressed_actor_stays_visible_and_does_not_hide_its_crowd(ws, ids):
    rule = ids("suppress", "add", "--actor", "198.51.100.0/26", "--reason", "load test", "--json").json
    land(ws, "night.csv")
    floods = [one for one in report(ws).incidents if one.label == "DDoS" and one.alerts > 5]
    suppressed, rest = sorted(floods, key=lambda one: one.alerts)
    assert (suppressed.decision, rest.decision != "suppressed") == ("suppressed", True)

    night = report(ws)
    hidden = sum(one.alerts for one in night.incidents if one.decision == "suppressed")
    assert ids("suppress", "list", "--json").json[0]["hits"] == hidden

    assert [ids("suppress", "remove", rule["id"]).status for _ in range(2)] == [0, 1]
    land(ws, "next.csv", seed=2)
    assert "suppressed" not in {one.decision for one in report(ws, TODAY + timedelta(days=1)).incidents}


@pytest.mark.parametrize(
    "arguments", [[], ["--port", "22", "--expires", "2020-01-01"], ["--port", "22", "--source", "nope"]]
)
def test_a_rule_that_could_not_be_meant_is_refused(ids, arguments):
    assert ids("suppress", "add", "--reason", "known", *arguments).status == 1
    assert ids("suppress", "list", "--json").json == []
