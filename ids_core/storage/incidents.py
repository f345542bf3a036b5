"""Incidents and their verdicts in the database."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal

import sqlalchemy as sa

from ids_core.errors import NightshiftError
from ids_core.storage.tables import incidents, verdicts

Status = Literal["open", "closed", "suppressed", "history", "reviewed"]
Finding = Literal["true-positive", "false-positive", "undecided"]

_VALUES_PER_QUERY = 500


@dataclass(frozen=True)
class Verdict:
    incident: str
    verdict: Finding
    label: str | None  # what the incident's rows are to be learnt as; None leaves them unlabelled
    analyst: str
    note: str
    at: datetime

    def __str__(self) -> str:
        remarks = "".join(f"; {remark}" for remark in (self.label, self.note) if remark)
        return f"{self.at:%Y-%m-%d %H:%M} {self.analyst}: {self.verdict}{remarks}"


@dataclass(frozen=True)
class Filter:
    night: date | None = None
    source: str | None = None
    status: Status | None = None
    decision: str | None = None
    search: str | None = None  # part of a label, or of a listed address or command

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        exact = {name: getattr(self, name) for name in ("night", "source", "status", "decision")}
        found = [incidents.c[name] == value for name, value in exact.items() if value is not None]
        if self.search:
            texts = incidents.c.label, incidents.c.parties
            found.append(sa.or_(*(text.icontains(self.search, autoescape=True) for text in texts)))
        return found


def _ranked(*conditions: sa.ColumnElement[bool]) -> sa.Select[Any]:
    order = incidents.c.severity.desc(), incidents.c.alerts.desc(), incidents.c.id
    return sa.select(incidents).where(*conditions).order_by(*order)


def _in_groups(values: Iterable[str]) -> list[list[str]]:
    """Both databases limit the parameters of one statement."""
    listed = sorted(set(values))
    return [listed[start : start + _VALUES_PER_QUERY] for start in range(0, len(listed), _VALUES_PER_QUERY)]


def add(connection: sa.Connection, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        connection.execute(incidents.insert().values(notified=False), rows)


def update(connection: sa.Connection, ids: Iterable[str], **values: object) -> None:
    for group in _in_groups(ids):
        connection.execute(incidents.update().where(incidents.c.id.in_(group)).values(**values))


def select(connection: sa.Connection, wanted: Filter, limit: int, offset: int = 0) -> Sequence[sa.Row[Any]]:
    """The most severe first."""
    return connection.execute(_ranked(*wanted.conditions()).limit(limit).offset(offset)).all()


def count(connection: sa.Connection, wanted: Filter) -> int:
    query = sa.select(sa.func.count()).select_from(incidents).where(*wanted.conditions())
    return connection.execute(query).scalar_one()


def of_night(connection: sa.Connection, night: date | None) -> Sequence[sa.Row[Any]]:
    """With None, the incidents that no digest has shown yet."""
    return connection.execute(_ranked(incidents.c.night == night)).all()


def left_open(connection: sa.Connection, night: date, limit: int) -> tuple[int, Sequence[sa.Row[Any]]]:
    """How many incidents of earlier nights wait for a verdict, and the most severe of them."""
    conditions = incidents.c.status == "open", incidents.c.night < night
    total = connection.execute(sa.select(sa.func.count()).where(*conditions)).scalar_one()
    return total, connection.execute(_ranked(*conditions).limit(limit)).all()


def added_late(connection: sa.Connection, night: date) -> Sequence[sa.Row[Any]]:
    """The open incidents that came into a night's digest after its first edition."""
    late = _ranked(incidents.c.night == night, incidents.c.edition > 1, incidents.c.status == "open")
    return connection.execute(late).all()


def find(connection: sa.Connection, start: str) -> sa.Row[Any]:
    """The incident whose id starts so."""
    query = sa.select(incidents).where(incidents.c.id.startswith(start.lower(), autoescape=True)).limit(2)
    rows = connection.execute(query).all() if start else []
    if not rows:
        raise NightshiftError(f"no incident has the id {start!r}; `ids incidents list` shows them")
    if len(rows) > 1:
        raise NightshiftError(f"several incidents have an id that starts with {start!r}; give more of it")
    return rows[0]


def known_fingerprints(connection: sa.Connection, fingerprints: Iterable[str]) -> set[str]:
    query = sa.select(incidents.c.fingerprint).distinct()
    return {
        known
        for group in _in_groups(fingerprints)
        for known in connection.scalars(query.where(incidents.c.fingerprint.in_(group)))
    }


def notified_since(connection: sa.Connection, fingerprints: Iterable[str], night: date) -> list[sa.Row[Any]]:
    query = sa.select(incidents).where(incidents.c.notified, incidents.c.night >= night)
    return [
        row
        for group in _in_groups(fingerprints)
        for row in connection.execute(query.where(incidents.c.fingerprint.in_(group)))
    ]


def add_verdict(connection: sa.Connection, verdict: Verdict) -> None:
    connection.execute(verdicts.insert().values(**vars(verdict)))
    update(connection, [verdict.incident], status="open" if verdict.verdict == "undecided" else "reviewed")


def verdicts_on(connection: sa.Connection, incident: str) -> list[Verdict]:
    """Oldest first."""
    columns = (column for column in verdicts.c if column.name != "id")
    query = sa.select(*columns).where(verdicts.c.incident == incident).order_by(verdicts.c.id)
    return [Verdict(**row) for row in connection.execute(query).mappings()]


def standing_labels(connection: sa.Connection, source: str) -> list[tuple[str, str, str]]:
    """Each reviewed incident's id, the key of its rows, and the label that its last verdict gives them."""
    last = sa.select(sa.func.max(verdicts.c.id)).group_by(verdicts.c.incident)
    query = (
        sa.select(incidents.c.id, incidents.c.record["rows_key"].as_string(), verdicts.c.label)
        .join_from(verdicts, incidents)
        .where(verdicts.c.id.in_(last), verdicts.c.label.is_not(None), incidents.c.source == source)
    )
    return [(incident, rows_key, label) for incident, rows_key, label in connection.execute(query)]
