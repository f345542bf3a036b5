"""Sorts one file's rows into the accepted and the rejected, and counts them."""

from collections import Counter
from datetime import datetime
from pathlib import Path

import polars as pl

from ids_core.sources.records import CUT_OFF, Records
from ids_core.sources.schema import LABEL, LINE, REFERENCE, REJECTED, SIMULATED, TIME
from ids_core.storage.batches import REJECTED_ROWS, Finding

_LINES_QUOTED = 1000


class Tally:
    """The rows wait in a scratch folder until the file's verdict is known."""

    def __init__(self, file: str, scratch: Path) -> None:
        self.file, self.scratch = file, scratch
        self.read = self.accepted = self.simulated = self.cut_off = 0
        self.parts: list[Path] = []
        self.labels: Counter[str] = Counter()
        self.times: list[datetime] = []
        self.findings: dict[str, Finding] = {}
        self._rejected: list[Path] = []

    def add(self, rows: pl.DataFrame) -> None:
        self.read += rows.height
        if rows[REJECTED].count():
            self._set_aside(rows.select(line=LINE, reason=REJECTED).drop_nulls())
            rows = rows.filter(pl.col(REJECTED).is_null())
        if rows.is_empty():
            return
        self.accepted += rows.height
        self.simulated += int(rows[REFERENCE].str.starts_with(SIMULATED).sum())
        self.labels.update(dict(rows[LABEL].drop_nulls().value_counts().iter_rows()))
        self.times += [time for time in (rows[TIME].min(), rows[TIME].max()) if isinstance(time, datetime)]
        self.parts.append(self.scratch / f"accepted-{len(self.parts)}")
        rows.drop(REJECTED).write_parquet(self.parts[-1], compression="lz4", statistics=False)

    def _set_aside(self, rejected: pl.DataFrame) -> None:
        self._rejected.append(self.scratch / f"rejected-{len(self._rejected)}")
        rejected.write_parquet(self._rejected[-1])
        self.cut_off += int((rejected["reason"] == CUT_OFF).sum())
        kind = pl.col("reason").str.replace(r"(?s) is .*; expected|^has \d+ ", " ").alias("kind")
        alike = rejected.group_by(kind, maintain_order=True).agg(pl.all().first(), pl.len())
        for name, line, reason, rows in alike.iter_rows():
            first = Finding(severity="rejected", file=self.file, line=line, reason=reason)
            first = self.findings.get(name, first)
            self.findings[name] = first.model_copy(update={"rows": first.rows + rows})

    def write_rejected(self, records: Records) -> Path | None:
        """JSON Lines with each rejected row's file, line and reason, and for the first of them its text."""
        if not self._rejected:
            return None
        rejected = pl.scan_parquet(self._rejected, glob=False, hive_partitioning=False)
        texts = records.lines(rejected.head(_LINES_QUOTED).collect()["line"].to_list())
        text = pl.col("line").replace_strict(texts, default=None, return_dtype=pl.String)
        path = self.scratch / REJECTED_ROWS
        rejected.select(pl.lit(self.file).alias("file"), "line", "reason", text=text).sink_ndjson(path)
        return path
