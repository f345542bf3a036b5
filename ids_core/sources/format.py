"""What a format must say about its logs for them to be read."""

import re
from collections.abc import Sequence

import polars as pl

from ids_core.settings.ingest import SourceSettings
from ids_core.sources.labels import class_or_flag
from ids_core.sources.schema import Column

# Computed by features/context.py for the formats that have a `failed` expression.
CONTEXT = (
    Column(name="host_connections_1m", role="context"),
    Column(name="host_connections_1h", role="context"),
    Column(name="host_ports_1m", role="context"),
    Column(name="host_ports_1h", role="context"),
    Column(name="host_peers_1m", role="context"),
    Column(name="host_peers_1h", role="context"),
    Column(name="host_failure_share_1m", role="context", unit="share"),
    Column(name="host_failure_share_1h", role="context", unit="share"),
    Column(name="channel_connections_1h", role="context"),
    Column(name="channel_interval_mean_1h", role="context", unit="s"),
    Column(name="channel_regularity_1h", role="context", unit="share"),
)


def plain(name: str) -> str:
    """A name without its letter case, padding and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


class Format:
    name: str
    columns: tuple[Column, ...]
    label_columns: tuple[str, ...] = ("label",)
    # Envelope column -> the format's own column that fills it.
    envelope: tuple[tuple[str, str], ...] = ()
    # Fields that the sensor leaves out of a JSON record when it has no value for them.
    omitted_when_unset: tuple[str, ...] = ()
    # In a JSON log of mixed events: the field that names the kind, and the kind that is a row.
    event: tuple[str, str] | None = None
    # Whether the sensor's own alerts are among those events.
    has_alerts = False
    no_rows = "has a header but no rows"
    # Two columns that give the time together, where no one column does.
    date_and_clock: tuple[str, ...] = ()
    day_first: bool | None = None
    # Whether a row is a connection attempt that failed.
    failed: pl.Expr | None = None

    def key(self, name: str) -> str:
        """The same text for every spelling of one column's name."""
        return plain(name)

    def match(self, names: Sequence[str]) -> dict[int, str]:
        """Which of a file's columns, by position, are the format's. Of two with one name, the first."""
        wanted = {self.key(name): name for name in (*(c.name for c in self.columns), *self.label_columns)}
        found = ((position, wanted.pop(self.key(name), None)) for position, name in enumerate(names))
        return {position: name for position, name in found if name is not None}

    def recognises(self, names: Sequence[str]) -> bool:
        raise NotImplementedError

    def name_class(self, values: Sequence[str], settings: SourceSettings) -> str | None:
        """The class that a row's `label_columns` give, or None. An absent value is an empty string."""
        return class_or_flag(values, settings.benign_label)

    def standardise(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Brings values into the format's units and spellings."""
        return rows

    def objection(self, names: Sequence[str]) -> str | None:
        """Why a file with this header is of another kind, though it has some of the columns."""
        if 2 * len(self.match(names)) < min(len(names), len(self.columns)):
            return f"begins with the columns {', '.join(name.strip() for name in names[:6])}"
        return None
