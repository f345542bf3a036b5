"""Zeek's conn.log, and its labelled forms from IoT-23 and Stratosphere."""

import re
from collections.abc import Sequence

import polars as pl

from ids_core.settings.ingest import SourceSettings
from ids_core.sources.format import Format
from ids_core.sources.labels import name_class
from ids_core.sources.schema import ACTOR, ACTOR_PORT, BENIGN, REFERENCE, TARGET, TARGET_PORT, TIME, Column

COLUMNS = (
    Column(name="ts", role="time", unit="s"),
    Column(name="uid", kind="category", role="identifier"),
    Column(name="id.orig_h", kind="category", role="address"),
    Column(name="id.orig_p", role="port"),
    Column(name="id.resp_h", kind="category", role="address"),
    Column(name="id.resp_p", role="port"),
    Column(name="proto", kind="category"),
    Column(name="service", kind="category"),
    Column(name="duration", unit="s"),
    Column(name="orig_bytes", unit="bytes"),
    Column(name="resp_bytes", unit="bytes"),
    Column(name="conn_state", kind="category"),
    Column(name="local_orig", kind="category"),
    Column(name="local_resp", kind="category"),
    Column(name="missed_bytes", unit="bytes"),
    Column(name="history", kind="category"),
    Column(name="orig_pkts", unit="packets"),
    Column(name="orig_ip_bytes", unit="bytes"),
    Column(name="resp_pkts", unit="packets"),
    Column(name="resp_ip_bytes", unit="bytes"),
)

_OTHER_NAMES = {"detlabel": "detailedlabel", "tunnelparentslabeldetailedlabel": "label"}
_CONN_ONLY = {"conn_state", "history", "orig_pkts", "orig_bytes", "orig_ip_bytes"}
ANOTHER_LOG = "is one of Zeek's other logs, and only conn.log is read"


class Zeek(Format):
    name = "zeek"
    columns = COLUMNS
    label_columns = ("label", "detailed-label")
    envelope = (
        (TIME, "ts"),
        (ACTOR, "id.orig_h"),
        (TARGET, "id.resp_h"),
        (ACTOR_PORT, "id.orig_p"),
        (TARGET_PORT, "id.resp_p"),
        (REFERENCE, "uid"),
    )
    omitted_when_unset = (
        "service",
        "duration",
        "orig_bytes",
        "resp_bytes",
        "local_orig",
        "local_resp",
        "history",
    )
    event = ("_path", "conn")  # where all of a sensor's logs go into one stream
    no_rows = "has no conn records"
    # Never answered, refused, or given up by the originator before any answer.
    failed = pl.col("conn_state").is_in(["S0", "REJ", "RSTOS0", "SH"])

    def key(self, name: str) -> str:
        key = super().key(name)
        return _OTHER_NAMES.get(key, key)

    def recognises(self, names: Sequence[str]) -> bool:
        found = set(self.match(names).values())
        return {"id.orig_h", "id.resp_h"} <= found and bool(_CONN_ONLY & found)

    def objection(self, names: Sequence[str]) -> str | None:
        found = set(self.match(names).values())
        is_other = {"ts", "uid", "id.orig_h"} <= found and not _CONN_ONLY & found
        return ANOTHER_LOG if is_other else super().objection(names)

    def name_class(self, values: Sequence[str], settings: SourceSettings) -> str | None:
        # Exports of IoT-23 to CSV often leave both labels in one cell, or even in that of `tunnel_parents`.
        label, *joined = re.split(r"\s{2,}", values[0].strip())[-2:]
        verdict = name_class(label, settings.benign_label)
        if verdict in (None, BENIGN):
            return verdict
        if label.casefold() in ("background", "unknown"):
            return None
        detail = name_class([*joined, *values[1:], ""][0], None)
        return verdict if detail in (None, BENIGN) else detail

    def standardise(self, rows: pl.DataFrame) -> pl.DataFrame:
        """TSV writes T and F where JSON writes true and false; a CSV export keeps the unset marker."""
        unset = ("service", "history", "local_orig", "local_resp")
        rows = rows.with_columns(
            pl.when(~pl.col(name).is_in(["-", "(empty)"])).then(name) for name in unset if name in rows
        )
        truth = {"TRUE": "T", "FALSE": "F", "1": "T", "0": "F"}
        upper = (name for name in ("conn_state", "local_orig", "local_resp") if name in rows)
        return rows.with_columns(
            *(pl.col(name).str.to_uppercase().replace(truth) for name in upper),
            *(pl.col(name).str.to_lowercase() for name in ("proto", "service") if name in rows),
        )
