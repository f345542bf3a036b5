"""Flow events in Suricata's eve.json."""

from collections.abc import Sequence

import polars as pl

from ids_core.sources.format import Format
from ids_core.sources.schema import ACTOR, ACTOR_PORT, REFERENCE, TARGET, TARGET_PORT, TIME, Column

# `flow.alerted` is left out: a model that learnt from it would only repeat Suricata's rules.
COLUMNS = (
    Column(name="flow.start", role="time", unit="s"),
    Column(name="flow_id", kind="category", role="identifier"),
    Column(name="src_ip", kind="category", role="address"),
    Column(name="src_port", role="port"),
    Column(name="dest_ip", kind="category", role="address"),
    Column(name="dest_port", role="port"),
    Column(name="proto", kind="category"),
    Column(name="app_proto", kind="category"),
    Column(name="flow.pkts_toserver", unit="packets"),
    Column(name="flow.pkts_toclient", unit="packets"),
    Column(name="flow.bytes_toserver", unit="bytes"),
    Column(name="flow.bytes_toclient", unit="bytes"),
    Column(name="flow.age", unit="s"),
    Column(name="flow.state", kind="category"),
    Column(name="flow.reason", kind="category"),
    Column(name="tcp.tcp_flags_ts", kind="category"),
    Column(name="tcp.tcp_flags_tc", kind="category"),
    Column(name="tcp.state", kind="category"),
)


class Suricata(Format):
    name = "suricata"
    columns = COLUMNS
    envelope = (
        (TIME, "flow.start"),  # `timestamp` is when the event was logged, long after the flow began
        (ACTOR, "src_ip"),
        (TARGET, "dest_ip"),
        (ACTOR_PORT, "src_port"),
        (TARGET_PORT, "dest_port"),
        (REFERENCE, "flow_id"),
    )
    # The first records may all be of other kinds, so none of them need show a flow's fields.
    omitted_when_unset = tuple(column.name for column in COLUMNS)
    event = ("event_type", "flow")
    has_alerts = True
    no_rows = "has no flow events; add `flow` to the types of eve-log"
    # Never answered, or answered with nothing but a reset (RST, or RST and ACK).
    failed = (pl.col("flow.pkts_toclient") == 0) | pl.col("tcp.tcp_flags_tc").is_in(["04", "14"])

    def recognises(self, names: Sequence[str]) -> bool:
        found = set(map(self.key, names))
        return {"eventtype", "timestamp"} <= found and bool({"flowid", "statsuptime"} & found)

    def objection(self, names: Sequence[str]) -> str | None:
        return None if "eventtype" in map(self.key, names) else super().objection(names)
