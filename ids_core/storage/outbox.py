"""Notices that wait to be sent. Each is stored with the digest that it announces, so none is lost."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa

from ids_core.storage.tables import outbox


def add(connection: sa.Connection, night: date, edition: int, channel: str, notice: dict[str, Any]) -> None:
    row = {"id": f"{night}/{edition}/{channel}", "channel": channel, "notice": notice}
    connection.execute(outbox.insert().values(**row, created_at=datetime.now(UTC), attempts=0))


def of_night(connection: sa.Connection, night: date) -> Sequence[dict[str, Any]]:
    return connection.scalars(sa.select(outbox.c.notice).where(outbox.c.id.startswith(f"{night}/"))).all()


def unsent(connection: sa.Connection, channels: Sequence[str]) -> Sequence[sa.Row[Any]]:
    """The least tried first, so that one that a server will never take does not hold up the rest."""
    query = sa.select(outbox).where(outbox.c.sent_at.is_(None), outbox.c.channel.in_(channels))
    return connection.execute(query.order_by(outbox.c.attempts, outbox.c.created_at, outbox.c.id)).all()


def note_attempt(connection: sa.Connection, message: str, sent: bool, error: str | None) -> None:
    values = {"attempts": outbox.c.attempts + 1, "last_error": error}
    sent_at = datetime.now(UTC) if sent else None
    connection.execute(outbox.update().where(outbox.c.id == message).values(**values, sent_at=sent_at))
