"""Keeps a refused file, with the reasons, until it is retried or mended."""

import shutil
from datetime import UTC, datetime

from ids_core.jobs.batching import Refusal
from ids_core.jobs.workspace import Workspace
from ids_core.sources.files import Log
from ids_core.storage import keys
from ids_core.storage.batches import NO_SOURCE, ORIGINAL, Quarantined


def quarantine(
    ws: Workspace, log: Log, source: str | None, refusal: Refusal, options: dict[str, str]
) -> Quarantined:
    record = Quarantined(
        id=keys.content_id(log.name),
        source=source or NO_SOURCE,
        file=log.name,
        ingested_at=datetime.now(UTC),
        rows_read=refusal.rows_read,
        rows_rejected=refusal.rows_read,
        findings=tuple(refusal.findings),
        data_docs=refusal.data_docs,
        options=options,
    )
    with ws.store.writing(keys.quarantine(record.source, record.id, ORIGINAL)) as copy:
        shutil.copyfile(log.path, copy)
    ws.store.write_record(keys.quarantine(record.source, record.id, keys.MANIFEST), record)
    return record


def release(ws: Workspace, log: Log) -> None:
    pass
