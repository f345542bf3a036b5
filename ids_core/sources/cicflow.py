"""CICFlowMeter's flows. Every dialect takes the corrected CICIDS2017's names and units."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import polars as pl

from ids_core.settings.ingest import SourceSettings
from ids_core.sources.format import Format
from ids_core.sources.labels import name_class
from ids_core.sources.schema import (
    ACTOR,
    ACTOR_PORT,
    BENIGN,
    REFERENCE,
    TARGET,
    TARGET_PORT,
    TIME,
    Column,
    Unit,
)


def _each(pattern: str, words: str, unit: Unit = "") -> list[Column]:
    return [Column(name=pattern.format(word), unit=unit) for word in words.split()]


COLUMNS = (
    Column(name="id", role="identifier"),
    Column(name="Flow ID", kind="category", role="identifier"),
    Column(name="Src IP", kind="category", role="address"),
    Column(name="Src Port", role="port"),
    Column(name="Dst IP", kind="category", role="address"),
    Column(name="Dst Port", role="port"),
    Column(name="Protocol"),
    Column(name="Timestamp", role="time", unit="s"),
    Column(name="Flow Duration", unit="us"),
    Column(name="Total Fwd Packet", unit="packets"),
    Column(name="Total Bwd packets", unit="packets"),
    *_each("Total Length of {} Packet", "Fwd Bwd", "bytes"),
    *_each("Fwd Packet Length {}", "Max Min Mean Std", "bytes"),
    *_each("Bwd Packet Length {}", "Max Min Mean Std", "bytes"),
    Column(name="Flow Bytes/s", unit="bytes/s"),
    Column(name="Flow Packets/s", unit="packets/s"),
    *_each("Flow IAT {}", "Mean Std Max Min", "us"),
    *_each("Fwd IAT {}", "Total Mean Std Max Min", "us"),
    *_each("Bwd IAT {}", "Total Mean Std Max Min", "us"),
    *_each("{} PSH Flags", "Fwd Bwd"),
    *_each("{} URG Flags", "Fwd Bwd"),
    *_each("{} RST Flags", "Fwd Bwd"),
    *_each("{} Header Length", "Fwd Bwd", "bytes"),
    *_each("{} Packets/s", "Fwd Bwd", "packets/s"),
    *_each("Packet Length {}", "Min Max Mean Std", "bytes"),
    Column(name="Packet Length Variance", unit="bytes^2"),
    *_each("{} Flag Count", "FIN SYN RST PSH ACK URG CWR ECE"),
    Column(name="Down/Up Ratio"),
    Column(name="Average Packet Size", unit="bytes"),
    *_each("{} Segment Size Avg", "Fwd Bwd", "bytes"),
    Column(name="Fwd Bytes/Bulk Avg", unit="bytes"),
    Column(name="Fwd Packet/Bulk Avg", unit="packets"),
    Column(name="Fwd Bulk Rate Avg", unit="bytes/s"),
    Column(name="Bwd Bytes/Bulk Avg", unit="bytes"),
    Column(name="Bwd Packet/Bulk Avg", unit="packets"),
    Column(name="Bwd Bulk Rate Avg", unit="bytes/s"),
    Column(name="Subflow Fwd Packets", unit="packets"),
    Column(name="Subflow Fwd Bytes", unit="bytes"),
    Column(name="Subflow Bwd Packets", unit="packets"),
    Column(name="Subflow Bwd Bytes", unit="bytes"),
    *_each("{} Init Win Bytes", "FWD Bwd", "bytes"),
    Column(name="Fwd Act Data Pkts", unit="packets"),
    Column(name="Fwd Seg Size Min", unit="bytes"),
    *_each("Active {}", "Mean Std Max Min", "us"),
    *_each("Idle {}", "Mean Std Max Min", "us"),
    *_each("ICMP {}", "Code Type"),
    Column(name="Total TCP Flow Time", unit="us"),
)

# The dialects abbreviate and reorder the same words, so a name is known by its words, in any order.
_SAME_WORD = {
    variant: word
    for word, variants in {
        "fwd": "forward",
        "bwd": "backward",
        "src": "source",
        "dst": "destination dest",
        "packet": "packets pkt pkts",
        "bytes": "byts",
        "length": "len",
        "total": "tot",
        "total length": "totlen",
        "count": "cnt",
        "flag": "flags",
        "avg": "average",
        "segment": "seg",
        "bulk": "b blk",
        "variance": "var",
        "cwr": "cwe",  # a slip in the meter's header, mended in version 4
        "": "of",
    }.items()
    for variant in variants.split()
}

# Hyphens, Unicode's dashes, Windows-1252's en dash, and what each becomes when decoded wrongly.
_DASH = re.compile(r"(?i)^(web attack)\s*(?:[^\x00-\x7f]|[-?\"])+\s*")
_ATTEMPTED = re.compile(r"(?i)\s*-\s*attempted$")
_RELABEL = "attempted-relabel-as-benign"  # one label for all of them, in some copies of the corrected sets

_IN_SECONDS = (
    pl.col("Flow Duration")
    * pl.col("Flow Packets/s")
    / (pl.col("Total Fwd Packet") + pl.col("Total Bwd packets"))
).is_between(0.99, 1.01)
_TIMES_LED_BY = {"Flow Duration": ["Flow Duration"], "Flow IAT Max": ["IAT"], "Idle Max": ["Idle", "Active"]}


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    words = (_SAME_WORD.get(word, word) for word in re.findall(r"[a-z0-9]+", name.casefold()))
    return " ".join(sorted(" ".join(words).split()))


def meter_of(names: Sequence[str]) -> str | None:
    """Which meter wrote a file with this header, if either did.

    The Python one writes the rates straight after the duration, where the Java one writes packet counts.
    """
    if not CicFlow().recognises(names):
        return None
    rates_first = (_words("Flow Duration"), _words("Flow Bytes/s")) in pairwise(map(_words, names))
    return "Python" if rates_first else "Java"


class CicFlow(Format):
    name = "cicflow"
    columns = COLUMNS
    envelope = (
        (TIME, "Timestamp"),
        (ACTOR, "Src IP"),
        (TARGET, "Dst IP"),
        (ACTOR_PORT, "Src Port"),
        (TARGET_PORT, "Dst Port"),
        (REFERENCE, "Flow ID"),
    )
    day_first = True

    def key(self, name: str) -> str:
        return _words(name)

    def recognises(self, names: Sequence[str]) -> bool:
        return len(self.match(names)) > len(COLUMNS) // 2

    def name_class(self, values: Sequence[str], settings: SourceSettings) -> str | None:
        label, attempted = _ATTEMPTED.subn("", _DASH.sub(r"\1 - ", values[0].strip()))
        if (attempted or label.casefold() == _RELABEL) and settings.attempted != "attack":
            return BENIGN if settings.attempted == "benign" else None
        return name_class(label, settings.benign_label)

    def standardise(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Versions of the Python meter write seconds for some or all times, under the same header.

        The packet rate is per second in every version, so each row shows the unit of its own duration. No gap
        is longer than its flow, so the longest gap then shows the unit of the gaps.
        """
        if not {*_IN_SECONDS.meta.root_names(), *_TIMES_LED_BY} <= set(rows.columns):
            return rows
        in_seconds = rows.select(_IN_SECONDS).to_series()
        if not in_seconds.any():
            return rows
        return rows.with_columns(
            pl.col(name)
            * pl.when(in_seconds & (rows[longest] <= rows["Flow Duration"] * 1.01)).then(1e6).otherwise(1)
            for longest, words in _TIMES_LED_BY.items()
            for name in rows.columns
            if any(word in name for word in words)
        )
