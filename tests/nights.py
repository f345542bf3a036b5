"""Alerts, cases and homes for the tests of the nightly report."""

from datetime import UTC, datetime, timedelta

import polars as pl

from ids_core.demo.simulate import simulate_flows
from ids_core.jobs.intake.ingest import ingest
from ids_core.reporting.night import Night
from ids_core.sources import schema
from ids_core.storage import keys
from ids_core.triage.case import Case
from ids_core.triage.grouping import ATTACK, CONFIDENCE, HISTORY, RULE
from ids_core.triage.incident import Incident, Pivot
from tests.registered import with_champion

START = datetime(2026, 3, 1, 8, tzinfo=UTC)
_ADDED = {
    schema.BATCH: pl.String,
    ATTACK: pl.String,
    CONFIDENCE: pl.Float64,
    HISTORY: pl.Boolean,
    RULE: pl.Int64,
}


def alert(
    label="Portscan", actor="a", target="x", port=80, minute=0, confidence=0.9, history=False, signatures=None
):
    return {
        schema.TIME: None if minute is None else START + timedelta(minutes=minute),
        schema.ACTOR: actor,
        schema.TARGET: target,
        schema.TARGET_PORT: port,
        schema.SENSOR_ALERTS: signatures,
        ATTACK: label,
        CONFIDENCE: confidence,
        HISTORY: history,
    }


def alerts_of(alerts, batch="batch"):
    places = (
        {schema.BATCH: batch, schema.ROW: row, schema.LINE: row + 1, schema.REFERENCE: f"uid{row}"}
        for row in range(1, len(alerts) + 1)
    )
    rows = [one | place for one, place in zip(alerts, places, strict=True)]
    return pl.DataFrame(rows, schema={**schema.ENVELOPE, **_ADDED})


def case_of(severity=0.6, decision="queue", level="medium", kind="flow", technique=None, **facts):
    pivot = Pivot(batch="batch", file="conn.log", row=1, line=2, reference="uid1")
    incident = {
        "id": "0123456789abcdef",
        "fingerprint": "same",
        "source": "edge",
        "label": "Portscan",
        "alerts": 100,
        "confidence": 0.9,
        "mean_confidence": 0.8,
        "first_time": START,
        "last_time": START + timedelta(minutes=5),
        "actors": ("203.0.113.7",),
        "actor_count": 1,
        "targets": ("10.0.0.5",),
        "target_count": 1,
        "ports": (22,),
        "port_count": 1,
        "representative": pivot,
    } | facts
    return Case(
        incident=Incident(**incident),
        kind=kind,
        model="edge-stack v1",
        severity=severity,
        level=level,
        decision=decision,
        technique=technique,
        summary=f"{incident['label']} was flagged.",
        actions=("Block it.",),
        drafter="template",
        fallback=None,
        violations=(),
        folder=keys.incident(START.date(), incident["id"]),
        rows_key="rows",
    )


def night_of(*cases, **parts):
    return Night(date=START.date(), edition=1, published_at=START, cases=cases, **parts)


def land(ws, name, rows=400, seed=1, labelled=False, source=None, change=None):
    """Ingests a day of SIMULATED flows, and returns the file."""
    flows, file = simulate_flows(rows, seed, labelled=labelled), ws.settings.home / name
    (change(flows) if change else flows).write_csv(file)
    (result,) = ingest(ws, [file], source=source)
    assert result.status == "accepted", result.findings
    return file


def reporting_home(home, monkeypatch):
    """A home with a champion and its training batch, `night-0.csv`. LIME's second opinions are left out."""
    monkeypatch.setenv("IDS_TRIAGE__SECOND_OPINIONS", "0")
    return with_champion(home, monkeypatch)


def few(flows):
    """A night with a scan and some lookups: a few incidents, so that many runs stay cheap."""
    return flows.filter((pl.col("Src IP") == "203.0.113.7") | (pl.col("Dst Port") == 53))
