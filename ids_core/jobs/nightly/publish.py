"""Publishing a night: its digest and exports, from what the ledger and the stores say."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime

from sqlalchemy import Connection

from ids_core.errors import NightshiftError, StorageError
from ids_core.jobs.audit import SYSTEM, audited
from ids_core.jobs.intake.sources import list_sources
from ids_core.jobs.nightly.alerts import waiting_ids
from ids_core.jobs.nightly.incidents import read_report
from ids_core.jobs.nightly.notify import announce, channels
from ids_core.jobs.release.champion import find_champion
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.concerns import find_concerns
from ids_core.reporting.digest import render_digest
from ids_core.reporting.exports import EXPORTS
from ids_core.reporting.night import DIGEST, RECORD, Backlog, Night, RefusedFile, ScoredBatch, SourceState
from ids_core.storage import audit, incidents, keys, nights, outbox, suppressions
from ids_core.storage.batches import damaged_batches, find_batch, list_quarantined
from ids_core.triage.case import Case

_BACKLOG_LISTED = 10


def publish_night(ws: Workspace, day: date, sealed: bool) -> Night:
    """Publishes a new edition if anything has come since the last. Call with the report's lock held.

    An edition is stored, then committed, and only then shown. So no page shows what a later digest will
    show again, and the pages that a killed run owed are written by the next run, whatever its night.
    """
    with ws.database.connect() as connection:
        last, newest = nights.last_edition(connection, day), nights.newest_edition(connection)
        added = [Case.model_validate(row.record) for row in incidents.of_night(connection, None)]
        shown = nights.quarantined_ids(connection)
    if newest and newest.night != day:
        with suppress(NightshiftError):
            _published(ws, newest.night, newest.number)
    if last and sealed:
        return _published(ws, day, last.number)

    refused = _refused(ws)
    newly_refused = [file for file in refused if (file.source, file.id) not in shown]
    night = _gather(ws, day, last.number + 1 if last else 1, added, refused, newly_refused)
    basis = keys.content_id(
        [(batch.source, batch.id) for batch in night.batches],
        sorted((file.source, file.id) for file in night.quarantined),
        [(source.name, source.waiting, source.trouble) for source in night.sources if source.waiting],
    )
    if last and last.basis == basis:
        return _published(ws, day, last.number)

    pages = _pages(ws, night)
    ws.store.write(_edition_key(day, night.edition), pages[RECORD])
    with audited(ws) as connection:
        nights.add_batches(connection, (file.model_dump() for file in newly_refused), quarantined=True)
        nights.add_edition(connection, day, night.edition, basis, night.published_at)
        announce(ws, connection, night, added)
        detail = {"edition": night.edition, "incidents": len(night.cases), "concerns": night.concerns}
        audit.append(connection, [audit.Event(SYSTEM, "publish", day.isoformat(), detail)])
    _show(ws, day, pages)
    return night


def _edition_key(day: date, number: int) -> str:
    return keys.night(day, f"editions/{number}.json")


def _published(ws: Workspace, day: date, number: int) -> Night:
    """A committed edition. Its pages are written if they are missing or belong to an earlier one."""
    key, shown = _edition_key(day, number), keys.night(day, RECORD)
    try:
        night = ws.store.read_record(key, Night)
    except FileNotFoundError:
        raise NightshiftError(
            f"the night of {day} was published, but {ws.store.url(key)} is gone; "
            f"`ids incidents list --date {day}` still lists its incidents"
        ) from None
    is_whole = ws.store.exists(shown) and ws.store.exists(keys.night(day, DIGEST))
    if not is_whole or ws.store.read(shown) != ws.store.read(key):
        _show(ws, day, _pages(ws, night))
    return night


def _pages(ws: Workspace, night: Night) -> dict[str, str]:
    """By file name. The record is last, so that it vouches for the others."""
    details = {}
    for case in night.in_reading_order()[: ws.settings.report.detailed_incidents]:
        # A report that is lost or damaged costs the page that incident's detail, not the whole digest.
        with suppress(FileNotFoundError, NightshiftError):
            details[case.incident.id] = read_report(ws, case)
    exports = {export.file: export.write(night) for export in EXPORTS}
    return {**exports, DIGEST: render_digest(night, details), RECORD: night.model_dump_json(indent=2)}


def _show(ws: Workspace, day: date, pages: dict[str, str]) -> None:
    for file, text in pages.items():
        ws.store.write(keys.night(day, file), text)


def _refused(ws: Workspace) -> list[RefusedFile]:
    return [
        RefusedFile(
            id=file.id,
            source=file.source,
            file=file.file,
            reason=" ".join(str(one) for one in file.findings if one.severity == "error"),
        )
        for file in list_quarantined(ws.store)
    ]


def _gather(
    ws: Workspace,
    day: date,
    edition: int,
    added: Sequence[Case],
    refused: Sequence[RefusedFile],
    newly_refused: Sequence[RefusedFile],
) -> Night:
    with ws.database.connect() as connection:
        cases = [*added, *(Case.model_validate(row.record) for row in incidents.of_night(connection, day))]
        batches = map(ScoredBatch.model_validate, nights.batches_of(connection, day, quarantined=False))
        tonight = {
            (file["source"], file["id"]) for file in nights.batches_of(connection, day, quarantined=True)
        }
        tonight |= {(file.source, file.id) for file in newly_refused}
        last_nights, troubles = nights.last_nights(connection), nights.trouble_by_source(connection)
        named = {case.incident.suppressed_by for case in cases}
        rules = [rule for rule in suppressions.rules(connection) if rule.id in named]
        send_errors = [row.last_error for row in outbox.unsent(connection, channels(ws)) if row.last_error]
        backlog = _backlog(connection, day)
    cases.sort(
        key=lambda case: (case.incident.history, -case.severity, -case.incident.alerts, case.incident.id)
    )
    night = Night(
        date=day,
        edition=edition,
        published_at=datetime.now(UTC),
        cases=tuple(cases),
        sources=tuple(
            _state(ws, name, day, last_nights.get(name), troubles.get(name)) for name in list_sources(ws)
        ),
        batches=tuple(batches),
        quarantined=tuple(file for file in refused if (file.source, file.id) in tonight),
        backlog=backlog,
        rules={rule.id: f"{rule.reason} ({rule.owner}, until {rule.expires})" for rule in rules},
    )
    return night.model_copy(update={"concerns": tuple(find_concerns(night, ws.settings.report, send_errors))})


def _backlog(connection: Connection, day: date) -> Backlog:
    """What came into the last digest after its first edition is all listed: its reader may have missed it."""
    total, gravest = incidents.left_open(connection, day, _BACKLOG_LISTED)
    before = nights.night_before(connection, day)
    rows = {row.id: row for row in (*(incidents.added_late(connection, before) if before else ()), *gravest)}
    return Backlog(
        total=total, listed=tuple((row.night, Case.model_validate(row.record)) for row in rows.values())
    )


def _state(
    ws: Workspace, source: str, day: date, last_night: date | None, trouble: str | None
) -> SourceState:
    waiting = tuple(_file_name(ws, source, batch) for batch in waiting_ids(ws, source))
    try:
        champion = find_champion(ws, source)
    except (NightshiftError, StorageError) as error:
        return SourceState(name=source, last_night=last_night, waiting=waiting, trouble=trouble or str(error))
    return SourceState(
        name=source,
        model=champion and f"{champion.name} v{champion.number}",
        model_days=champion and max(0, (day - champion.created_at.date()).days),
        last_night=last_night,
        waiting=waiting,
        trouble=trouble if waiting else None,
        damaged=tuple(damaged_batches(ws.store, source)),
    )


def _file_name(ws: Workspace, source: str, batch: str) -> str:
    with suppress(NightshiftError):
        if manifest := find_batch(ws.store, source, batch):
            return manifest.file
    return batch
