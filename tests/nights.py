"""Alerts and incidents for tests that need no model."""

from datetime import UTC, datetime, timedelta

import polars as pl

from ids_core.sources import schema
from ids_core.triage.grouping import ATTACK, CONFIDENCE, HISTORY, RULE

START = datetime(2026, 3, 1, 8, tzinfo=UTC)
_ADDED = {
    schema.BATCH: pl.String,
    ATTACK: pl.String,
    CONFIDENCE: pl.Float64,
    HISTORY: pl.Boolean,
    RULE: pl.Int64,
}


def alert(
    label="Portscan", actor="a", target="x", port=80, minute=0, confidence=0.9, history=False, signatures=None
):
    return {
        schema.TIME: None if minute is None else START + timedelta(minutes=minute),
        schema.ACTOR: actor,
        schema.TARGET: target,
        schema.TARGET_PORT: port,
        schema.SENSOR_ALERTS: signatures,
        ATTACK: label,
        CONFIDENCE: confidence,
        HISTORY: history,
    }


def alerts_of(alerts, batch="batch"):
    places = (
        {schema.BATCH: batch, schema.ROW: row, schema.LINE: row + 1, schema.REFERENCE: f"uid{row}"}
        for row in range(1, len(alerts) + 1)
    )
    rows = [one | place for one, place in zip(alerts, places, strict=True)]
    return pl.DataFrame(rows, schema={**schema.ENVELOPE, **_ADDED})
