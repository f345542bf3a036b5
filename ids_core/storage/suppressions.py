"""Suppression rules in the database. A removed or expired rule is kept, since incidents name it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

import sqlalchemy as sa

from ids_core.storage.tables import suppressions


@dataclass(frozen=True)
class Match:
    """What an alert must be to be suppressed. None stands for anything."""

    source: str | None = None
    label: str | None = None
    actor: str | None = None  # an address, a range, or a command
    target: str | None = None  # an address, a range, or a host
    port: int | None = None

    @property
    def terms(self) -> str:
        given = {name: getattr(self, name) for name in Match.__dataclass_fields__}
        return ", ".join(f"{name} {value}" for name, value in given.items() if value is not None)


@dataclass(frozen=True, kw_only=True)
class Rule(Match):
    id: int
    owner: str
    reason: str
    expires: date  # the last day on which it applies
    created_at: datetime
    removed_at: datetime | None = None
    hits: int = 0  # the alerts that it has suppressed

    def state(self, day: date) -> Literal["active", "expired", "removed"]:
        return "removed" if self.removed_at else "active" if day <= self.expires else "expired"


def rules(connection: sa.Connection) -> list[Rule]:
    rows = connection.execute(sa.select(suppressions).order_by(suppressions.c.id))
    return [Rule(**row) for row in rows.mappings()]


def add(connection: sa.Connection, **values: object) -> Rule:
    added = connection.execute(suppressions.insert().values(hits=0, **values).returning(suppressions))
    return Rule(**added.mappings().one())


def remove(connection: sa.Connection, rule: int, at: datetime) -> None:
    connection.execute(suppressions.update().where(suppressions.c.id == rule).values(removed_at=at))


def count_hits(connection: sa.Connection, hits: Mapping[int, int]) -> None:
    for rule, alerts in hits.items():
        counted = suppressions.c.hits + alerts
        connection.execute(suppressions.update().where(suppressions.c.id == rule).values(hits=counted))
