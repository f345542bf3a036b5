"""A source's labelled rows, sampled. The sample is stored, so each night reads only what is new."""

import json
from collections.abc import Callable, Sequence

import polars as pl

from ids_core.features.sampling import sample_fairly
from ids_core.features.splits import VERDICT
from ids_core.jobs.intake.rows import iter_batch
from ids_core.jobs.workspace import Workspace
from ids_core.sources.schema import BATCH, LABEL, ROW
from ids_core.storage import keys
from ids_core.storage.batches import Manifest

_FORMAT = "1"
_VERDICT_SHARE = 0.25  # of the cap
_PLACE = [BATCH, ROW]


def labelled_history(
    ws: Workspace,
    source: str,
    batches: Sequence[Manifest],
    verdicts: pl.DataFrame,
    cap: int,
    progress: Callable[[str], None],
) -> pl.DataFrame:
    """At most `cap` rows with VERDICT, from `batches` and `verdicts`. A verdict replaces a row's label."""
    reviewed = _reviewed_rows(ws, source, batches, sample_fairly(verdicts, int(_VERDICT_SHARE * cap)))
    rows = _sample(ws, source, [batch for batch in batches if batch.labels], cap, progress)
    rows = sample_fairly(rows.join(verdicts, on=_PLACE, how="anti"), cap - len(reviewed))
    return _stacked(rows.with_columns(**{VERDICT: False}), reviewed.with_columns(**{VERDICT: True}))


def _sample(
    ws: Workspace, source: str, batches: Sequence[Manifest], cap: int, progress: Callable[[str], None]
) -> pl.DataFrame:
    key, wanted = keys.source(source, f"history-{cap}.parquet"), {batch.id for batch in batches}
    rows, sampled = _stored(ws, key)
    if not sampled <= wanted:
        rows, sampled = _no_rows(), set()
    if sampled == wanted:
        return rows
    chunks, held = [rows], len(rows)
    for batch in batches:
        if batch.id in sampled:
            continue
        progress(f"Reading {batch.file}")
        for chunk in iter_batch(ws, batch):
            chunks.append(chunk.drop_nulls(LABEL))
            held += len(chunks[-1])
            if held > 2 * cap:
                chunks, held = [sample_fairly(_stacked(*chunks), cap)], cap
    rows = sample_fairly(_stacked(*chunks), cap)
    _store(ws, key, rows, wanted)
    return rows


def _reviewed_rows(
    ws: Workspace, source: str, batches: Sequence[Manifest], verdicts: pl.DataFrame
) -> pl.DataFrame:
    if verdicts.is_empty():
        return _no_rows()
    key = keys.source(source, "reviewed-rows.parquet")
    rows = _stored(ws, key)[0].join(verdicts, on=_PLACE, how="semi")
    missing = verdicts.join(rows, on=_PLACE, how="anti")
    if unread := set(missing[BATCH].unique()):
        chunks = (chunk for batch in batches if batch.id in unread for chunk in iter_batch(ws, batch))
        rows = _stacked(rows, *(chunk.join(missing, on=_PLACE, how="semi") for chunk in chunks))
        _store(ws, key, rows, set())
    return rows.drop(LABEL).join(verdicts, on=_PLACE)


def _no_rows() -> pl.DataFrame:
    return pl.DataFrame(schema={BATCH: pl.String, ROW: pl.Int64, LABEL: pl.String})


def _stacked(*frames: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal_relaxed")


def _stored(ws: Workspace, key: str) -> tuple[pl.DataFrame, set[str]]:
    """A sample and its batches. It can be drawn again, so a missing or damaged one counts as empty."""
    try:
        with ws.store.reading(key) as path:
            notes = pl.read_parquet_metadata(path)
            if notes.get("version") == _FORMAT:
                return pl.read_parquet(path, glob=False), set(json.loads(notes["batches"]))
    except (FileNotFoundError, pl.exceptions.PolarsError):
        pass
    return _no_rows(), set()


def _store(ws: Workspace, key: str, rows: pl.DataFrame, batches: set[str]) -> None:
    with ws.store.writing(key) as path:
        rows.write_parquet(path, metadata={"version": _FORMAT, "batches": json.dumps(sorted(batches))})
