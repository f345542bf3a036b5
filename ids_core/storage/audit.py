"""The audit trail: an append-only table in which each entry holds the hash of the one before it."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ids_core.storage.tables import audit

_HASHED = ("number", "at", "actor", "action", "subject", "detail", "previous")
_PAGE = 2_000


@dataclass(frozen=True)
class Event:
    actor: str
    action: str
    subject: str
    detail: Mapping[str, Any]


class Head(BaseModel):
    """The last entry. A copy kept elsewhere shows when the end of the trail was cut off or rewritten."""

    version: Literal[1] = 1
    number: int = 0
    hash: str = "0" * 64


def _columns(event: Event) -> dict[str, str]:
    detail = json.dumps(to_jsonable_python(event.detail, inf_nan_mode="null"), sort_keys=True)
    return {"actor": event.actor, "action": event.action, "subject": event.subject, "detail": detail}


def _hash(entry: Mapping[Any, Any]) -> str:
    return hashlib.sha256(json.dumps([entry[name] for name in _HASHED], default=repr).encode()).hexdigest()


def head(connection: sa.Connection) -> Head:
    last = connection.execute(
        sa.select(audit.c.number, audit.c.hash).order_by(audit.c.number.desc()).limit(1)
    )
    return next((Head(**row) for row in last.mappings()), Head())


def append(connection: sa.Connection, events: Iterable[Event]) -> None:
    """Call inside `database.transaction`, which keeps two writers from forking the chain."""
    last = head(connection)
    previous, at, entries = last.hash, datetime.now(UTC).isoformat(timespec="seconds"), []
    for number, event in enumerate(events, last.number + 1):
        entry = {"number": number, "at": at, **_columns(event), "previous": previous}
        previous = entry["hash"] = _hash(entry)
        entries.append(entry)
    if entries:
        connection.execute(audit.insert(), entries)


def is_recorded(connection: sa.Connection, event: Event) -> bool:
    return connection.scalar(sa.select(audit.c.number).filter_by(**_columns(event)).limit(1)) is not None


def holds(connection: sa.Connection, copy: Head) -> bool:
    """Whether the entry that was once the last is still in the trail."""
    stored = connection.scalar(sa.select(audit.c.hash).where(audit.c.number == copy.number))
    return copy.number == 0 or stored == copy.hash


def entries(connection: sa.Connection, subject: str | None, limit: int) -> list[dict[str, Any]]:
    """The last entries, oldest first."""
    query = sa.select(audit).order_by(audit.c.number.desc()).limit(limit)
    if subject:
        query = query.where(audit.c.subject == subject)
    rows = connection.execute(query).mappings().all()
    return [{**row, "detail": json.loads(row["detail"])} for row in reversed(rows)]


def find_breaks(connection: sa.Connection, copy: Head | None) -> list[str]:
    """What is wrong with the trail, given the copy of its head."""
    breaks = []
    number, previous = 0, Head().hash
    # A page at a time, so that SQLite's writers are never kept waiting for long.
    query = sa.select(audit).order_by(audit.c.number).limit(_PAGE)
    page = connection.execute(query).mappings().all()
    while page:
        for entry in page:
            if entry["number"] > number + 1:
                breaks.append(f"{_span(number + 1, entry['number'] - 1)} removed")
            elif entry["previous"] != previous:
                breaks.append(f"entry {entry['number']} does not follow entry {number}: one was rewritten")
            if _hash(entry) != entry["hash"]:
                breaks.append(f"entry {entry['number']} was edited")
            number, previous = entry["number"], entry["hash"]
        page = connection.execute(query.where(audit.c.number > number)).mappings().all()

    if copy is None:
        if number:
            breaks.append("the copy of the head is missing from the store, so the end cannot be checked")
    elif copy.number > number:
        breaks.append(f"{_span(number + 1, copy.number)} cut off the end")
    elif not holds(connection, copy):
        breaks.append(f"entry {copy.number} is not the one copied to the store: the end was rewritten")
    return breaks


def _span(first: int, last: int) -> str:
    return f"entry {first} was" if first == last else f"entries {first} to {last} were"
