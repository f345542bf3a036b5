"""The rows that a source's anomaly detector learns from, and the attacks that it is tried on."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version

import polars as pl

from ids_core.errors import NightshiftError
from ids_core.features.sampling import sample_fairly
from ids_core.features.selection import excluded_by_role
from ids_core.features.splits import VERDICT
from ids_core.jobs.intake.rows import iter_batch
from ids_core.jobs.intake.sources import open_source
from ids_core.jobs.nightly.verdicts import verdict_labels
from ids_core.jobs.release.distrust import distrusted_batches
from ids_core.jobs.workspace import Workspace
from ids_core.models.anomaly_sample import sample_runs
from ids_core.sources.formats import schema_of
from ids_core.sources.schema import BATCH, BENIGN, LABEL, ROW, Column, Schema
from ids_core.storage import keys
from ids_core.storage.batches import Manifest, list_batches

_FEWEST_ROWS = 200  # so that the test and the calibration each get a run
_ENOUGH_BENIGN = 500  # labelled rows; with so many, unlabelled ones are not worth their risk
_TRIED_ATTACKS = 4000
_NOT_TRAINING = {"enabled", "window_nights", "nightly_step", "furthest"}


@dataclass(frozen=True)
class AnomalyOrder:
    """All that decides a run. `labelled` says that it learns from benign rows alone."""

    id: str
    source: str
    seed: int
    labelled: bool
    batches: list[Manifest]
    verdicts: pl.DataFrame


def order_anomaly(ws: Workspace, source: str, seed: int | None = None) -> AnomalyOrder:
    """Reads no batch's rows. The same batches, verdicts and settings give the same id."""
    settings, seed = ws.settings.anomaly, ws.settings.training.seed if seed is None else seed
    distrusted, verdicts = distrusted_batches(ws, source), verdict_labels(ws, source)
    verdicts = verdicts.unique([BATCH, ROW], keep="last", maintain_order=True)
    stored = [batch for batch in list_batches(ws.store, source) if batch.id not in distrusted]
    labelled = sum(batch.labels.get(BENIGN, 0) for batch in stored) >= _ENOUGH_BENIGN
    reviewed = set(verdicts[BATCH].unique())
    batches, rows = list[Manifest](), 0
    for batch in reversed(stored):
        recent = rows < settings.history_rows and (batch.labels or not labelled)
        if batch.rows_accepted and (recent or batch.id in reviewed):
            batches.insert(0, batch)
            rows += batch.labels.get(BENIGN, 0) + (0 if labelled else _unlabelled(batch))
    _require_rows(source, rows)
    run_id = keys.content_id(
        version("nightshift-ids"),
        source,
        "anomaly",
        seed,
        settings.model_dump(exclude=_NOT_TRAINING),
        ws.settings.training.model_dump(include={"keep", "leave_out"}),
        _schema(ws, source, batches).model_dump(),
        sorted(batch.id for batch in batches),
        hashlib.sha256(verdicts.write_csv().encode()).hexdigest(),
    )
    return AnomalyOrder(run_id, source, seed, labelled, batches, verdicts)


def _require_rows(source: str, rows: int, advice: str = "ingest more") -> None:
    if rows < _FEWEST_ROWS:
        raise NightshiftError(
            f"source {source} has {rows} benign or unlabelled rows to learn from, and the anomaly detector "
            f"needs {_FEWEST_ROWS}; {advice}"
        )


def read_history(
    ws: Workspace, order: AnomalyOrder, progress: Callable[[str], None]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A sample of normal rows with PART, and one of attacks. A verdict replaces a row's label."""
    attacks, given = pl.DataFrame(), pl.col("given")
    verdicts = order.verdicts.rename({LABEL: "given"})

    def normal_chunks() -> Iterator[pl.DataFrame]:
        nonlocal attacks
        for batch in order.batches:
            progress(f"reading {batch.file}")
            for chunk in iter_batch(ws, batch):
                rows = chunk.join(verdicts, on=[BATCH, ROW], how="left", maintain_order="left")
                rows = rows.with_columns(
                    **{VERDICT: given.is_not_null(), LABEL: given.fill_null(pl.col(LABEL))}
                )
                if len(found := rows.filter(pl.col(LABEL) != BENIGN)):
                    attacks = sample_fairly(
                        pl.concat([found, attacks], how="diagonal_relaxed"), _TRIED_ATTACKS
                    )
                yield rows.filter((pl.col(LABEL) == BENIGN).fill_null(not order.labelled))

    normal = sample_runs(normal_chunks(), ws.settings.anomaly.max_rows)
    unreviewed = int((~normal[VERDICT]).sum()) if len(normal) else 0
    _require_rows(order.source, unreviewed, "ingest more, from a time without floods or scans")
    return normal, attacks


def anomaly_features(
    ws: Workspace, order: AnomalyOrder, rows: pl.DataFrame
) -> tuple[Schema, list[Column], dict[str, str]]:
    """The schema, the columns to learn from, and the reason for each other one."""
    schema = _schema(ws, order.source, order.batches)
    absent = {c.name: b.file for c in schema.columns for b in order.batches if not _has(b, c)}
    excluded = excluded_by_role(schema.columns, absent, ws.settings.training)
    for column in schema.columns:
        if column.name not in excluded and rows[column.name].null_count() == len(rows):
            excluded[column.name] = "empty in every row that the anomaly detector learnt from"
    features = [column for column in schema.columns if column.name not in excluded]
    if not features:
        raise NightshiftError(f"source {order.source} has no column to learn from; name one in training.keep")
    shared = tuple(column for column in schema.columns if column.name not in absent)
    return Schema(format=schema.format, columns=shared), features, excluded


def _schema(ws: Workspace, source: str, batches: list[Manifest]) -> Schema:
    whole = schema_of(open_source(ws, source).format)
    columns = tuple(column for column in whole.columns if any(_has(batch, column) for batch in batches))
    return Schema(format=whole.format, columns=columns)


def _has(batch: Manifest, column: Column) -> bool:
    return column.role == "context" or column.name in batch.columns


def _unlabelled(batch: Manifest) -> int:
    return batch.rows_accepted - sum(batch.labels.values())
