"""Recording what was done, and checking that the record is whole."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from ids_core.jobs.workspace import Workspace
from ids_core.storage import audit, keys
from ids_core.storage.database import exclusive, transaction

SYSTEM = "nightshift"  # the actor of whatever no person did


@dataclass(frozen=True)
class AuditCheck:
    entries: int
    problems: list[str]


def record(
    ws: Workspace, actor: str, action: str, subject: str, detail: Mapping[str, Any], once: bool = False
) -> None:
    """Adds an entry. A step that may be retried passes `once`, and an equal entry is not added again."""
    event = audit.Event(actor, action, subject, detail)
    with audited(ws) as connection:
        if not (once and audit.is_recorded(connection, event)):
            audit.append(connection, [event])


@contextmanager
def audited(ws: Workspace) -> Iterator[Connection]:
    """A transaction for a change and its audit entries. The new head is copied once it has committed."""
    with transaction(ws.database) as connection:
        yield connection
    copy_head(ws)


def copy_head(ws: Workspace) -> None:
    """A copy that no longer fits the trail is left in place: it is the proof of a cut."""
    with exclusive(ws.database, "audit head"), ws.database.connect() as connection:
        copy, head = _stored_head(ws) or audit.Head(), audit.head(connection)
        if head != copy and audit.holds(connection, copy):
            ws.store.write_record(keys.AUDIT_HEAD, head)


def verify_audit(ws: Workspace) -> AuditCheck:
    copy = _stored_head(ws)
    with ws.database.connect() as connection:
        return AuditCheck(audit.head(connection).number, audit.find_breaks(connection, copy))


def list_entries(ws: Workspace, subject: str | None = None, limit: int = 50) -> list[dict[str, Any]]:
    with ws.database.connect() as connection:
        return audit.entries(connection, subject, limit)


def _stored_head(ws: Workspace) -> audit.Head | None:
    try:
        return ws.store.read_record(keys.AUDIT_HEAD, audit.Head)
    except FileNotFoundError:
        return None
