"""Keeps a refused file, with the reasons, until it is accepted or dropped."""

import hashlib
import os
import shutil
from datetime import UTC, datetime

from ids_core.errors import NightshiftError
from ids_core.jobs.intake.batching import Refusal, move_into
from ids_core.jobs.workspace import Workspace
from ids_core.sources.files import Log
from ids_core.storage import keys
from ids_core.storage.batches import NO_SOURCE, ORIGINAL, REJECTED_ROWS, Quarantined, list_quarantined


def _can_copy(log: Log) -> bool:
    return os.access(log.path, os.R_OK) and log.path.stat().st_size <= log.limits.max_file_bytes


def quarantine_id(log: Log) -> str:
    """From the name and the bytes, so that tomorrow's bad file of the same name does not replace today's."""
    if not _can_copy(log):
        return keys.content_id(log.name)
    with log.path.open("rb") as file:
        return keys.content_id(log.name, hashlib.file_digest(file, "sha256").hexdigest())


def quarantine(
    ws: Workspace, log: Log, source: str | None, refusal: Refusal, options: dict[str, str]
) -> Quarantined:
    record = Quarantined(
        id=quarantine_id(log),
        source=source or NO_SOURCE,
        file=log.name,
        member=log.member,
        ingested_at=datetime.now(UTC),
        rows_read=refusal.rows_read,
        rows_rejected=refusal.rows_read,
        findings=tuple(refusal.findings),
        data_docs=refusal.data_docs,
        options=options,
    )
    if _can_copy(log):
        with ws.store.writing(keys.quarantine(record.source, record.id, ORIGINAL)) as copy:
            shutil.copyfile(log.path, copy)
    if refusal.rejected_rows:
        move_into(ws, refusal.rejected_rows, keys.quarantine(record.source, record.id, REJECTED_ROWS))
    ws.store.write_record(keys.quarantine(record.source, record.id, keys.MANIFEST), record)
    return record


def choose_quarantined(ws: Workspace, ids: list[str]) -> list[Quarantined]:
    """Those with the given ids, or all of them."""
    held = list_quarantined(ws.store)
    if unknown := set(ids) - {record.id for record in held}:
        raise NightshiftError(f"nothing in quarantine has the id {min(unknown)}; see `ids quarantine list`")
    return [record for record in held if record.id in ids or not ids]


def drop(ws: Workspace, record: Quarantined) -> None:
    ws.store.delete_folder(keys.quarantine(record.source, record.id))
