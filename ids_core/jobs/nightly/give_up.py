"""Ending the wait of a batch that can never be scored, which would otherwise fail every report."""

from contextlib import suppress

from ids_core.errors import NightshiftError
from ids_core.jobs.audit import audited
from ids_core.jobs.intake.sources import list_sources
from ids_core.jobs.nightly.alerts import waiting_ids
from ids_core.jobs.nightly.report import LOCK
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.night import ScoredBatch
from ids_core.storage import audit, nights
from ids_core.storage.batches import find_batch
from ids_core.storage.database import exclusive


def give_up(ws: Workspace, batch_id: str, analyst: str) -> None:
    """The batch stays in the store. The next digest says that it was never scored."""
    with exclusive(ws.database, LOCK):
        sources = [source for source in list_sources(ws) if batch_id in waiting_ids(ws, source)]
        if not sources:
            raise NightshiftError(
                f"no batch with the id {batch_id!r} is waiting; the digest names those that are"
            )
        summaries = [_summary(ws, source, batch_id).model_dump(mode="json") for source in sources]
        with audited(ws) as connection:
            nights.add_batches(connection, summaries, quarantined=False)
            audit.append(connection, (audit.Event(analyst, "give-up", batch_id, one) for one in summaries))


def _summary(ws: Workspace, source: str, batch_id: str) -> ScoredBatch:
    known = {"id": batch_id, "source": source, "file": batch_id}
    with suppress(NightshiftError):  # its manifest may be what is damaged
        if manifest := find_batch(ws.store, source, batch_id):
            known = manifest.model_dump(include=set(ScoredBatch.model_fields))
    return ScoredBatch.model_validate(known | {"use": "given-up"})
