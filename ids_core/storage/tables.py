"""The database's tables. A change here needs a migration in `migrations/versions`."""

from datetime import UTC, datetime

import sqlalchemy as sa


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no zone, so none is stored anywhere."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class LogText(sa.TypeDecorator[str]):
    """Text from outside. PostgreSQL refuses NUL."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


metadata = sa.MetaData()

# One row for each time that a night's digest was published.
editions = sa.Table(
    "editions",
    metadata,
    sa.Column("night", sa.Date, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("basis", sa.Text, nullable=False),
    sa.Column("published_at", Moment, nullable=False),
)

# A batch is here once it is dealt with. Here and in `incidents`, `night` is null until a digest shows it.
reported_batches = sa.Table(
    "reported_batches",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("batch", sa.Text, primary_key=True),
    sa.Column("quarantined", sa.Boolean, primary_key=True),
    sa.Column("night", sa.Date, index=True),
    sa.Column("summary", sa.JSON, nullable=False),
)

# Why a source's batches were left waiting by the last attempt to report them.
troubles = sa.Table(
    "troubles",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("reason", LogText, nullable=False),
)

incidents = sa.Table(
    "incidents",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("night", sa.Date),
    sa.Column("edition", sa.Integer),
    sa.Column("label", LogText, nullable=False),
    sa.Column("parties", LogText, nullable=False),
    sa.Column("alerts", sa.BigInteger, nullable=False),
    sa.Column("severity", sa.Double, nullable=False),
    sa.Column("decision", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("notified", sa.Boolean, nullable=False),
    sa.Column("record", sa.JSON, nullable=False),
    sa.Index("ix_incidents_night", "night", "severity"),
    sa.Index("ix_incidents_status", "status", "severity", "night"),
    sa.Index("ix_incidents_severity", "severity"),
    sa.Index("ix_incidents_fingerprint", "fingerprint", "night"),
)

# Every verdict is kept; an incident's last one stands.
verdicts = sa.Table(
    "verdicts",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("incident", sa.Text, sa.ForeignKey("incidents.id"), nullable=False, index=True),
    sa.Column("verdict", sa.Text, nullable=False),
    sa.Column("label", LogText),
    sa.Column("analyst", LogText, nullable=False),
    sa.Column("note", LogText, nullable=False),
    sa.Column("at", Moment, nullable=False),
)

suppressions = sa.Table(
    "suppressions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("source", sa.Text),
    sa.Column("label", LogText),
    sa.Column("actor", LogText),
    sa.Column("target", LogText),
    sa.Column("port", sa.Integer),
    sa.Column("owner", LogText, nullable=False),
    sa.Column("reason", LogText, nullable=False),
    sa.Column("expires", sa.Date, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("removed_at", Moment),
    sa.Column("hits", sa.BigInteger, nullable=False),
)

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("notice", sa.JSON, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("sent_at", Moment, index=True),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("last_error", LogText),
)

# Everything but the number is text, so that what is hashed is exactly what is stored.
audit = sa.Table(
    "audit",
    metadata,
    sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False, index=True),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("previous", sa.Text, nullable=False),
    sa.Column("hash", sa.Text, nullable=False),
)
