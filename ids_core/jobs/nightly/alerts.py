"""Scoring the batches that no report has dealt with, and keeping their alerts.

A labelled batch that the champion learnt from is history. Beside new traffic its labelled rows are passed
over: they are known, and the model would only repeat their labels. When a source has nothing else to
report they are replayed, and their alerts are marked.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Literal

import polars as pl
from pydantic import BaseModel

from ids_core.errors import NightshiftError
from ids_core.evaluation.drift import drift
from ids_core.jobs.intake.meters import meter_warning
from ids_core.jobs.intake.rows import iter_batch
from ids_core.jobs.nightly.anomaly_watch import ErrorSample, Watch, open_watch
from ids_core.jobs.release.champion import Champion, find_champion, load_champion
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.night import Drift, ScoredBatch
from ids_core.sources.schema import BATCH, BENIGN, ENVELOPE, LABEL
from ids_core.storage import keys, nights
from ids_core.storage.batches import Manifest, find_batch
from ids_core.triage.grouping import ATTACK, CONFIDENCE, HISTORY

Use = Literal["scored", "replayed", "learnt"]

_ALERT = pl.Schema(
    {**ENVELOPE, BATCH: pl.String(), ATTACK: pl.String(), CONFIDENCE: pl.Float64(), HISTORY: pl.Boolean()}
)
_DRIFT_SAMPLE = 5_000
_FEWEST_FOR_DRIFT = 100
_DRIFTED_SHOWN = 5


class _Scores(BaseModel):
    version: Literal[1] = 1
    alerts_key: str
    batch: ScoredBatch
    sample: ErrorSample = ErrorSample()


@dataclass(frozen=True)
class Scoring:
    champion: Champion | None
    manifests: list[Manifest]  # of the batches that were scored
    scores: list[_Scores]
    problems: list[str]  # why the others were not
    watch: Watch | None = None

    @property
    def batches(self) -> list[ScoredBatch]:
        return [scores.batch for scores in self.scores]

    def move_threshold(self, ws: Workspace, day: date) -> None:
        if self.watch:
            self.watch.move_on(ws, day, [scores.sample for scores in self.scores])

    def read_alerts(self, ws: Workspace) -> pl.DataFrame:
        raised = [scores.alerts_key for scores in self.scores if scores.batch.alerts]
        return pl.concat([_ALERT.to_frame(), *(pl.read_parquet(ws.store.read(key)) for key in raised)])


def waiting_ids(ws: Workspace, source: str) -> list[str]:
    """The complete batches that no report has dealt with. Only their manifests are touched."""
    with ws.database.connect() as connection:
        done = nights.batch_ids(connection, source)
    unknown = (batch for batch in ws.store.folders(keys.batch(source)) if batch not in done)
    return [batch for batch in unknown if ws.store.exists(keys.batch(source, batch, keys.MANIFEST))]


def score_waiting(ws: Workspace, source: str, progress: Callable[[str], None]) -> Scoring:
    """Scores that this champion has already made are used again. With no champion, the batches wait."""
    waiting = waiting_ids(ws, source)
    if not waiting or not find_champion(ws, source):
        return Scoring(None, [], [], [])
    champion = load_champion(ws, source)
    try:
        watch, unwatched = open_watch(ws, source, champion), None
    except NightshiftError as error:
        watch, unwatched = None, f"not looked for, as {error}"
    if watch and watch.champion.name == champion.name:
        champion = watch.champion
    scoring, learnt = Scoring(champion, [], [], [], watch), set(champion.batches)

    def score(batch_id: str, use: Use) -> None:
        try:
            if manifest := find_batch(ws.store, source, batch_id):
                progress(f"Scoring {manifest.file}")
                scores = _stored_scores(ws, champion, watch, manifest, use if manifest.labels else "scored")
                if unwatched:
                    scores.batch = scores.batch.model_copy(update={"watched": unwatched})
                scoring.scores.append(scores)
                scoring.manifests.append(manifest)
        except NightshiftError as error:
            scoring.problems.append(
                f"Batch {batch_id}: {error}. If it cannot be mended: `ids report --give-up {batch_id}`."
            )

    for batch_id in (batch for batch in waiting if batch not in learnt):
        score(batch_id, "scored")
    history: Use = "learnt" if scoring.scores else "replayed"
    for batch_id in (batch for batch in waiting if batch in learnt):
        score(batch_id, history)
    return scoring


def _stored_scores(
    ws: Workspace, champion: Champion, watch: Watch | None, manifest: Manifest, use: Use
) -> _Scores:
    basis = keys.content_id(
        champion.name, champion.version, champion.run_id, use, watch and (watch.key, str(watch))
    )
    alerts_key = keys.scores(manifest.source, manifest.id, f"{basis}/alerts.parquet")
    record_key = keys.scores(manifest.source, manifest.id, f"{basis}/{keys.MANIFEST}")
    if ws.store.exists(record_key):
        return ws.store.read_record(record_key, _Scores)
    alerts, batch, sample = _score(ws, champion, watch, manifest, use)
    if batch.alerts:
        with ws.store.writing(alerts_key) as path:
            alerts.write_parquet(path)
    scores = _Scores(alerts_key=alerts_key, batch=batch, sample=sample)
    ws.store.write_record(record_key, scores)
    return scores


def _rows_to_score(ws: Workspace, manifest: Manifest, use: Use) -> Iterator[pl.DataFrame]:
    if use != "learnt":
        yield from iter_batch(ws, manifest)
    elif sum(manifest.labels.values()) < manifest.rows_accepted:
        yield from (rows.filter(pl.col(LABEL).is_null()) for rows in iter_batch(ws, manifest))


def _score(
    ws: Workspace, champion: Champion, watch: Watch | None, manifest: Manifest, use: Use
) -> tuple[pl.DataFrame, ScoredBatch, ErrorSample]:
    sample, watched = ErrorSample(), watch and f"looked for by {watch}"
    parts, ordinary, scored = [_ALERT.to_frame()], [], 0
    is_history = pl.col(LABEL).is_not_null() & (use == "replayed")
    every = max(1, manifest.rows_accepted // _DRIFT_SAMPLE)
    for rows in filter(len, _rows_to_score(ws, manifest, use)):
        scores = champion.detector.score(rows)
        marked = rows.select(*ENVELOPE, BATCH, **{HISTORY: is_history})
        parts.append(_alerts(marked, scores, scores["alert"]))
        if watch:
            try:
                odd = scores if watch.champion is champion else watch.detector.score(rows)
            except NightshiftError as error:
                watch, watched = None, f"not looked for in {manifest.file}, as {error}"
            else:
                parts.append(_alerts(marked, odd, odd["alert"] & ~scores["alert"] & ~marked[HISTORY]))
                sample.add(rows, odd["anomaly_score"], manifest.rows_accepted)
        ordinary.append(rows[(~scores["alert"]).arg_true().gather_every(every)])
        scored += len(rows)
    alerts, trained_on = pl.concat(parts), manifest.id in champion.batches
    batch = ScoredBatch(
        **manifest.model_dump(include=set(ScoredBatch.model_fields)),
        rows=manifest.rows_accepted,
        rows_scored=scored,
        alerts=len(alerts),
        missed=_missed(manifest, alerts) if use == "scored" else {},
        use=use,
        model=f"{champion.name} v{champion.version}",
        drift=None if trained_on else _drift(champion, ordinary),
        trained_on=trained_on,
        watched=watched,
        meter_warning=meter_warning(ws, manifest.source, champion.batches, manifest.meter),
    )
    return alerts, batch, sample


def _alerts(marked: pl.DataFrame, scores: pl.DataFrame, alert: pl.Series) -> pl.DataFrame:
    return marked.hstack(scores.select(ATTACK, CONFIDENCE)).filter(alert).select(*_ALERT).cast(_ALERT)


def _missed(manifest: Manifest, alerts: pl.DataFrame) -> dict[str, int]:
    missed = Counter(manifest.labels) - Counter(dict(alerts[LABEL].value_counts().iter_rows()))
    return {label: rows for label, rows in missed.most_common() if label != BENIGN}


def _drift(champion: Champion, ordinary: list[pl.DataFrame]) -> Drift | None:
    """Rows that raised no alert, against benign training rows: an attack is news, not drift."""
    if sum(map(len, ordinary)) < _FEWEST_FOR_DRIFT:
        return None
    detector = champion.detector
    features = drift(detector, detector.encoder.matrix(pl.concat(ordinary)), detector.benign)
    drifted = [feature for feature in features if feature.drifted]
    return Drift(features=len(features), drifted=len(drifted), most=tuple(drifted[:_DRIFTED_SHOWN]))
