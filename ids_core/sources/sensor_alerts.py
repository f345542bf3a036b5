"""Suricata's own alerts. They are separate events, often logged minutes before their flow's."""

import polars as pl

from ids_core.sources.json_lines import JsonLines
from ids_core.sources.records import Records
from ids_core.sources.schema import REFERENCE, SENSOR_ALERTS
from ids_core.sources.values import to_text

_SIGNATURE = "alert.signature"
NO_ALERTS = pl.DataFrame(schema={REFERENCE: pl.String, SENSOR_ALERTS: pl.String})


def read_sensor_alerts(records: Records) -> pl.DataFrame:
    """Each flow id with each signature that it raised."""
    fields = {"flow_id": REFERENCE, _SIGNATURE: SENSOR_ALERTS}
    if isinstance(records, JsonLines):
        for name in fields:
            records.expect(name)
    if not set(fields) <= set(records.names):
        return NO_ALERTS
    wanted = {records.names.index(name): column for name, column in fields.items()}
    found = (chunk.select(fields.values()).drop_nulls().unique() for chunk in records.chunks(wanted, ()))
    return pl.concat([NO_ALERTS, *(pl.DataFrame(list(map(to_text, alerts))) for alerts in found)]).unique()


def attach_sensor_alerts(rows: pl.DataFrame, alerts: pl.DataFrame) -> pl.DataFrame:
    by_flow = alerts.group_by(REFERENCE).agg(pl.col(SENSOR_ALERTS).unique().sort())
    joined = rows.select(REFERENCE).join(by_flow, on=REFERENCE, how="left", maintain_order="left")
    return rows.with_columns(joined[SENSOR_ALERTS])
