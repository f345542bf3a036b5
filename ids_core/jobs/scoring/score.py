"""Scores a user's file or table with a registered model. Nothing is stored."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO
from uuid import uuid4

import numpy as np
import polars as pl

from ids_core.errors import InputError, NightshiftError
from ids_core.evaluation.anomaly import Catches, anomaly_predictions
from ids_core.evaluation.assessment import predictions_of
from ids_core.evaluation.metrics import Metrics, measure
from ids_core.jobs.intake.meters import file_warnings
from ids_core.jobs.intake.rows import frame_rows, iter_file
from ids_core.jobs.intake.sources import choose_source
from ids_core.jobs.release.champion import Champion, load_champion
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.spreadsheet import as_text
from ids_core.sources.schema import LABEL, LINE, REJECTED, ROW

if TYPE_CHECKING:
    import pandas as pd

    from ids_core.models.detector import Detector

Progress = Callable[[str], None]
_NAMED_REJECTS = 20


@dataclass
class Reading:
    """What was read, and by which model. `reasons` are those of the first rejected rows."""

    file: str
    source: str
    model: str
    version: int
    rows: int = 0
    rejected: int = 0
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def count(self, rows: pl.DataFrame) -> None:
        bad = rows.select(LINE, ROW, REJECTED).drop_nulls(REJECTED)
        self.rows, self.rejected = self.rows + len(rows), self.rejected + len(bad)
        for line, row, reason in bad.head(_NAMED_REJECTS - len(self.reasons)).iter_rows():
            place = f"row {row}" if line is None else f"line {line} (row {row})"
            self.reasons.append(f"{self.file} {place}: {reason}")


@dataclass(frozen=True)
class Scored:
    reading: Reading
    alerts: int


@dataclass(frozen=True)
class Evaluated:
    """`seen_rows` equal a row that the model was trained on, and `unseen` are the figures without them."""

    reading: Reading
    metrics: Metrics
    seen_rows: int
    unseen: Metrics | None
    catches: Catches | None = None


def score_rows(detector: "Detector", rows: pl.DataFrame) -> pl.DataFrame:
    """A line for each row. A rejected row has no label or probability, and does not alert."""
    good = _accepted(rows)
    scores = detector.score(good).drop("attack_label", "confidence", strict=False).with_columns(good[ROW])
    lines = rows.select(ROW, rejected=pl.col(REJECTED).is_not_null())
    first = ["row", "predicted_label", "attack_probability", "alert", "rejected"]
    return (
        lines.join(scores, on=ROW, how="left", maintain_order="left")
        .rename({ROW: "row"})
        .with_columns(pl.col("alert").fill_null(False))
        .select(*first, pl.exclude(first))
    )


def score_table(detector: "Detector", table: "pd.DataFrame") -> "pd.DataFrame":
    """Scores raw rows in pandas, and keeps their index."""
    # pandas reads a column with one stray word as a mix of numbers and text, which Arrow cannot hold.
    mixed = {name: "string" for name, kind in table.dtypes.items() if kind == np.dtype(object)}
    rows = frame_rows(pl.from_pandas(table.astype(mixed)), detector.schema)
    return score_rows(detector, rows).to_pandas().set_index(table.index)


def score_file(
    ws: Workspace,
    file: Path,
    out: Path,
    source: str | None = None,
    model: str | None = None,
    version: int | None = None,
    progress: Progress = lambda step: None,
    lines_of: Callable[["Detector", pl.DataFrame], pl.DataFrame] = score_rows,
) -> Scored:
    """Streams `file` to the CSV file `out`, which is replaced only once every row is written."""
    if out.exists() and file.exists() and out.samefile(file):
        raise NightshiftError(f"{out} is the file being scored; give --out another name")
    if out.is_dir() or not out.parent.is_dir():
        raise NightshiftError(f"{out}: --out must name a file in a folder that exists")
    champion, reading = open_model(ws, file, source, model, version)
    alerts = 0
    with _replacing(out) as sink:
        for number, rows in enumerate(_read(ws, champion, reading, progress)):
            lines = lines_of(champion.detector, rows)
            alerts += int(lines["alert"].sum()) if "alert" in lines else 0
            _for_spreadsheets(lines).write_csv(sink, include_header=number == 0)
    return Scored(reading, alerts)


def evaluate_file(
    ws: Workspace,
    file: Path,
    source: str | None = None,
    model: str | None = None,
    version: int | None = None,
    progress: Progress = lambda step: None,
) -> Evaluated:
    """Measures a model on the file's labelled rows."""
    champion, reading = open_model(ws, file, source, model, version)
    detector, labels, probabilities, seen = champion.detector, [], [], []
    for rows in _read(ws, champion, reading, progress):
        if len(labelled := _accepted(rows).drop_nulls(LABEL)):
            labels.append(labelled[LABEL])
            probabilities.append(_probabilities(detector, _accepted(rows)))
            seen.append(detector.has_seen(labelled))
    if not labels:
        raise InputError(file, "no row has a label, so there is nothing to measure; `ids score` needs none")
    truth, unseen, catches = pl.concat(labels), ~np.concatenate(seen), None
    if detector.kind == "anomaly":
        said = anomaly_predictions(truth, np.concatenate(probabilities))
        catches = Catches.of(truth, said)
    else:
        said = predictions_of(detector, truth, np.concatenate(probabilities))
    metrics = measure(said)
    without_seen = metrics if unseen.all() else measure(said.take(unseen)) if unseen.any() else None
    return Evaluated(reading, metrics, int((~unseen).sum()), without_seen, catches)


def _probabilities(detector: "Detector", rows: pl.DataFrame) -> np.ndarray:
    """Of the labelled rows. The anomaly detector reads the others too, as their hosts' earlier events."""
    if detector.kind == "anomaly":
        return detector.score(rows)["attack_probability"].filter(rows[LABEL].is_not_null()).to_numpy()
    return detector.probabilities(detector.encoder.matrix(rows.drop_nulls(LABEL)))


def open_model(
    ws: Workspace, file: Path, source: str | None, model: str | None, version: int | None
) -> tuple[Champion, Reading]:
    source = choose_source(ws, source, file)
    champion = load_champion(ws, source, model, version)
    warnings = file_warnings(ws, source, champion.batches, file)
    return champion, Reading(str(file), source, champion.detector.kind, champion.version, warnings=warnings)


def _read(ws: Workspace, champion: Champion, reading: Reading, progress: Progress) -> Iterator[pl.DataFrame]:
    columns = None
    for rows in iter_file(ws, reading.source, Path(reading.file)):
        try:
            if rows.columns != columns:
                champion.detector.encoder.matrix(rows.clear())
            columns = rows.columns
        except NightshiftError as error:
            raise InputError(reading.file, str(error)) from error
        reading.count(rows)
        yield rows
        progress(f"Scored {reading.rows:,} rows")
    if reading.rows == reading.rejected:
        why = f"every row was rejected, such as {reading.reasons[0]}" if reading.rows else "it holds no rows"
        raise InputError(reading.file, why)


def _for_spreadsheets(lines: pl.DataFrame) -> pl.DataFrame:
    """Labels and column names are text from a log."""
    labels = {label: as_text(label) for label in lines["predicted_label"].unique().drop_nulls()}
    if unsafe := {label: safe for label, safe in labels.items() if safe != label}:
        lines = lines.with_columns(pl.col("predicted_label").replace(unsafe))
    return lines.rename(as_text)


def _accepted(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(pl.col(REJECTED).is_null())


@contextmanager
def _replacing(out: Path) -> Iterator[BinaryIO]:
    if out.exists() and not out.is_file():  # a pipe or a device
        with out.open("wb") as sink:
            yield sink
        return
    target = out.resolve()
    partial = target.with_name(f".{uuid4().hex}.partial")
    try:
        with partial.open("wb") as sink:
            yield sink
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
