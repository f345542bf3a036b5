"""The ledger of the nightly report: which batches were dealt with, and which digests were published."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any

import sqlalchemy as sa

from ids_core.storage.tables import editions, incidents, reported_batches, troubles

_batches = reported_batches.c


def batch_ids(connection: sa.Connection, source: str) -> set[str]:
    query = sa.select(_batches.batch).where(_batches.source == source, ~_batches.quarantined)
    return set(connection.scalars(query))


def quarantined_ids(connection: sa.Connection) -> set[tuple[str, str]]:
    rows = connection.execute(sa.select(_batches.source, _batches.batch).where(_batches.quarantined))
    return {(source, batch) for source, batch in rows}


def add_batches(connection: sa.Connection, summaries: Iterable[dict[str, Any]], quarantined: bool) -> None:
    if rows := [{"source": one["source"], "batch": one["id"], "summary": one} for one in summaries]:
        connection.execute(reported_batches.insert().values(quarantined=quarantined), rows)


def batches_of(connection: sa.Connection, night: date, quarantined: bool) -> Sequence[dict[str, Any]]:
    """The summaries of a night's batches, and of those that no digest has shown yet."""
    shown = sa.or_(_batches.night == night, _batches.night.is_(None))
    query = sa.select(_batches.summary).where(shown, _batches.quarantined == quarantined)
    return connection.scalars(query.order_by(_batches.source, _batches.batch)).all()


def last_nights(connection: sa.Connection) -> dict[str, date]:
    """For each source, the last night that had a batch of it."""
    query = sa.select(_batches.source, sa.func.max(_batches.night)).where(~_batches.quarantined)
    return {source: night for source, night in connection.execute(query.group_by(_batches.source)) if night}


def set_trouble(connection: sa.Connection, source: str, reason: str | None) -> None:
    connection.execute(troubles.delete().where(troubles.c.source == source))
    if reason:
        connection.execute(troubles.insert().values(source=source, reason=reason))


def trouble_by_source(connection: sa.Connection) -> dict[str, str]:
    return {row.source: row.reason for row in connection.execute(sa.select(troubles))}


def last_edition(connection: sa.Connection, night: date) -> sa.Row[Any] | None:
    query = sa.select(editions).where(editions.c.night == night).order_by(editions.c.number.desc())
    return connection.execute(query.limit(1)).first()


def newest_edition(connection: sa.Connection) -> sa.Row[Any] | None:
    return connection.execute(sa.select(editions).order_by(editions.c.published_at.desc()).limit(1)).first()


def night_before(connection: sa.Connection, night: date) -> date | None:
    return connection.scalar(sa.select(sa.func.max(editions.c.night)).where(editions.c.night < night))


def is_sealed(connection: sa.Connection, night: date, today: date) -> bool:
    """Whether a night's digest is final.

    Today's takes whatever arrives. Another night's is final once published, unless it is the latest
    and saw no batch, as when it was run before the first model existed.
    """
    if night == today or not last_edition(connection, night):
        return False
    had_batches = sa.exists().where(_batches.night == night, ~_batches.quarantined)
    return bool(connection.scalar(sa.select(had_batches | sa.exists().where(editions.c.night > night))))


def add_edition(connection: sa.Connection, night: date, number: int, basis: str, at: datetime) -> None:
    """Gives the night every batch and incident that no digest has shown yet."""
    connection.execute(editions.insert().values(night=night, number=number, basis=basis, published_at=at))
    connection.execute(reported_batches.update().where(_batches.night.is_(None)).values(night=night))
    connection.execute(
        incidents.update().where(incidents.c.night.is_(None)).values(night=night, edition=number)
    )
