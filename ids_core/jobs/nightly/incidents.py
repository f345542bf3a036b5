"""Looking up stored incidents."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import polars as pl
from sqlalchemy import Row

from ids_core.jobs.workspace import Workspace
from ids_core.sources import schema
from ids_core.storage import incidents
from ids_core.triage.case import EVIDENCE, REPORT, Case
from ids_core.triage.evidence import Evidence
from ids_core.triage.incident import FILE, INCIDENT
from ids_core.triage.report import Report

_PIVOT = (
    *(FILE, schema.LINE, schema.ROW, schema.REFERENCE, schema.TIME),
    *(schema.ACTOR, schema.ACTOR_PORT, schema.TARGET, schema.TARGET_PORT, "confidence", schema.BATCH),
)


@dataclass(frozen=True)
class Stored:
    case: Case
    night: date | None
    status: incidents.Status


@dataclass(frozen=True)
class IncidentResult:
    id: str
    label: str
    decision: str
    severity: float
    alerts: int
    report: str
    evidence: str
    source: str
    route: str
    first_time: datetime | None
    last_time: datetime | None
    simulated: bool
    recurring: bool
    history: bool

    @classmethod
    def of(cls, ws: Workspace, case: Case) -> "IncidentResult":
        return cls(
            **case.incident.model_dump(include=set(cls.__dataclass_fields__)),
            decision=case.decision,
            severity=case.severity,
            report=ws.store.url(case.key(REPORT)),
            evidence=ws.store.url(case.key(EVIDENCE)),
            route=case.route,
        )

    @property
    def cells(self) -> tuple[str, ...]:
        """Its label, parties, alerts and marks, for a table in a terminal."""
        marks = {"SIMULATED": self.simulated, "recurring": self.recurring, "training logs": self.history}
        return self.label, self.route, f"{self.alerts:,}", ", ".join(mark for mark in marks if marks[mark])


def _stored(row: Row[Any]) -> Stored:
    return Stored(Case.model_validate(row.record), row.night, row.status)


def list_incidents(
    ws: Workspace, wanted: incidents.Filter, limit: int, offset: int = 0
) -> tuple[int, list[Stored]]:
    """How many match, and one page of them, the most severe first."""
    with ws.database.connect() as connection:
        page = incidents.select(connection, wanted, limit, offset)
        return incidents.count(connection, wanted), [_stored(row) for row in page]


def find_incident(ws: Workspace, start: str) -> tuple[Stored, list[incidents.Verdict]]:
    """The incident whose id starts so, and its verdicts."""
    with ws.database.connect() as connection:
        row = incidents.find(connection, start)
        return _stored(row), incidents.verdicts_on(connection, row.id)


def read_report(ws: Workspace, case: Case) -> tuple[Report, Evidence]:
    return ws.store.read_record(case.key(REPORT), Report), ws.store.read_record(case.key(EVIDENCE), Evidence)


def incident_rows(ws: Workspace, case: Case) -> pl.DataFrame:
    """Where each of its alerts is in the raw logs, in time order."""
    with ws.store.reading(case.rows_key) as path:
        own = pl.scan_parquet(path, glob=False).filter(pl.col(INCIDENT) == case.incident.id)
        return own.select(_PIVOT).rename(lambda name: name.removeprefix("_")).collect()
