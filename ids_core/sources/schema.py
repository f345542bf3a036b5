"""The one shape that every format's rows take.

Rows are a Polars frame: the source's own columns, which its `Schema` describes, and the columns of
`ENVELOPE`, which say where a row came from and whom it concerns. Every frame has all of those, null where
the log does not say.
"""

from typing import Literal

import polars as pl
from pydantic import BaseModel, ConfigDict

BENIGN = "Benign"
ANOMALY = "unknown anomaly"  # what the anomaly detector calls all that it flags
SIMULATED = "SIMULATED"

ROW = "_row"  # position among the file's data rows, from 1, rejected ones included
LINE = "_line"
TIME = "_time"
LABEL = "_label"  # null where unlabelled
ACTOR = "_actor"  # the address that opened the flow, or the command of a process
TARGET = "_target"  # the address that was contacted, or the host of a process
ACTOR_PORT = "_actor_port"
TARGET_PORT = "_target_port"
REFERENCE = "_reference"  # the log's own name for the row: a Zeek uid, a flow id, a PID
SENSOR_ALERTS = "_sensor_alerts"  # signatures that the sensor itself raised on the flow

ENVELOPE = pl.Schema(
    {
        ROW: pl.Int64(),
        LINE: pl.Int64(),
        TIME: pl.Datetime("us", "UTC"),
        LABEL: pl.String(),
        ACTOR: pl.String(),
        TARGET: pl.String(),
        ACTOR_PORT: pl.Int32(),
        TARGET_PORT: pl.Int32(),
        REFERENCE: pl.String(),
        SENSOR_ALERTS: pl.List(pl.String()),
    }
)

BATCH = "_batch"  # on rows read back from the store: their batch's id
REJECTED = "_rejected"  # on rows read straight from a file: why the row is bad, or null

Unit = Literal["", "us", "ms", "s", "bytes", "bytes^2", "packets", "bytes/s", "packets/s", "1/s", "share"]


class Column(BaseModel):
    """One of a source's own columns.

    A number is a float that may be null or infinite; a category is a string that may be null. Only the
    roles `feature` and `context` (computed from earlier rows) are learnt from by default.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    kind: Literal["number", "category"] = "number"
    role: Literal["feature", "context", "identifier", "address", "port", "time", "label"] = "feature"
    unit: Unit = ""


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: str
    columns: tuple[Column, ...]

    @property
    def features(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.role in ("feature", "context"))
