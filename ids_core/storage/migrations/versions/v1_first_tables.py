"""The first tables, and the triggers that keep the audit trail append-only."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

_REFUSAL = "'the audit trail is append-only'"
_APPEND_ONLY = {
    "sqlite": [
        f"CREATE TRIGGER audit_no_{change} BEFORE {change} ON audit "
        f"BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
        for change in ("update", "delete")
    ],
    "postgresql": [
        "CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN RAISE EXCEPTION {_REFUSAL}; END $$",
        "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit "
        "EXECUTE FUNCTION refuse_audit_change()",
    ],
}


def _required(kind: type[sa.types.TypeEngine], *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "editions",
        sa.Column("night", sa.Date, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        *_required(sa.Text, "basis"),
        *_required(sa.DateTime, "published_at"),
    )
    op.create_table(
        "reported_batches",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("batch", sa.Text, primary_key=True),
        sa.Column("quarantined", sa.Boolean, primary_key=True),
        sa.Column("night", sa.Date, index=True),
        *_required(sa.JSON, "summary"),
    )
    op.create_table("troubles", sa.Column("source", sa.Text, primary_key=True), *_required(sa.Text, "reason"))
    op.create_table(
        "incidents",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("night", sa.Date),
        sa.Column("edition", sa.Integer),
        *_required(sa.Text, "fingerprint", "source", "label", "parties", "decision", "status"),
        *_required(sa.BigInteger, "alerts"),
        *_required(sa.Double, "severity"),
        *_required(sa.Boolean, "notified"),
        *_required(sa.JSON, "record"),
        sa.Index("ix_incidents_night", "night", "severity"),
        sa.Index("ix_incidents_status", "status", "severity", "night"),
        sa.Index("ix_incidents_severity", "severity"),
        sa.Index("ix_incidents_fingerprint", "fingerprint", "night"),
    )
    op.create_table(
        "verdicts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("incident", sa.Text, sa.ForeignKey("incidents.id"), nullable=False, index=True),
        sa.Column("label", sa.Text),
        *_required(sa.Text, "verdict", "analyst", "note"),
        *_required(sa.DateTime, "at"),
    )
    op.create_table(
        "suppressions",
        sa.Column("id", sa.Integer, primary_key=True),
        *[sa.Column(name, sa.Text) for name in ("source", "label", "actor", "target")],
        sa.Column("port", sa.Integer),
        *_required(sa.Text, "owner", "reason"),
        *_required(sa.Date, "expires"),
        *_required(sa.DateTime, "created_at"),
        sa.Column("removed_at", sa.DateTime),
        *_required(sa.BigInteger, "hits"),
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(sa.Text, "channel"),
        *_required(sa.JSON, "notice"),
        *_required(sa.DateTime, "created_at"),
        sa.Column("sent_at", sa.DateTime, index=True),
        *_required(sa.Integer, "attempts"),
        sa.Column("last_error", sa.Text),
    )
    op.create_table(
        "audit",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        *_required(sa.Text, "at", "actor", "action", "subject", "detail", "previous", "hash"),
        sa.Index("ix_audit_subject", "subject"),
    )
    for statement in _APPEND_ONLY[op.get_bind().dialect.name]:
        op.execute(statement)
