"""Training the anomaly detector. It takes seconds, so all from sample to registry is one step."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
import polars as pl

from ids_core.errors import NightshiftError
from ids_core.evaluation.anomaly import AnomalyAssessment, AnomalyTrial
from ids_core.evaluation.verdict import GateVerdict
from ids_core.features.splits import PART, VERDICT
from ids_core.jobs.intake.sources import choose_source, list_sources
from ids_core.jobs.release.champion import CARD_FILE, ModelRecord, find_champion, load_detector
from ids_core.jobs.release.versions import TrainResult, enter, entered
from ids_core.jobs.training.anomaly_history import (
    AnomalyOrder,
    anomaly_features,
    order_anomaly,
    read_history,
)
from ids_core.jobs.workspace import Workspace
from ids_core.models.anomaly_sample import still_suspect
from ids_core.reporting.anomaly_card import AnomalyCard, render_anomaly_card
from ids_core.storage.registry import Version

if TYPE_CHECKING:
    from ids_core.models.anomaly import AnomalyDetector

MODEL = "anomaly"
_BLIND_AUC = 0.6


def sources_to_learn(
    ws: Workspace, source: str | None = None, force: bool = False, seed: int | None = None
) -> list[str]:
    """The sources whose rows, verdicts or settings would give a detector that is not yet registered."""
    due = []
    for name in [choose_source(ws, source)] if source else list_sources(ws):
        if (order := possible_order(ws, name, seed)) and (force or not entered(ws, name, MODEL, order.id)):
            due.append(name)
    return due


def possible_order(ws: Workspace, source: str, seed: int | None = None) -> AnomalyOrder | None:
    """None where the detector is switched off, or the source has too few rows."""
    try:
        return order_anomaly(ws, source, seed) if ws.settings.anomaly.enabled else None
    except NightshiftError:
        return None


def train_anomaly(
    ws: Workspace, source: str, seed: int | None = None, progress: Callable[[str], None] = lambda step: None
) -> TrainResult:
    """A run that is registered already gets its version back."""
    start, order = time.perf_counter(), order_anomaly(ws, source, seed)
    result = entered(ws, source, MODEL, order.id) or _train(
        ws, order, lambda step: progress(f"{MODEL}: {step}")
    )
    result.seconds.total = max(time.perf_counter() - start, result.seconds.fit)
    return result


def _train(ws: Workspace, order: AnomalyOrder, progress: Callable[[str], None]) -> TrainResult:
    from ids_core.jobs.release.packaging import package_model
    from ids_core.models.anomaly import AnomalyDetector
    from ids_core.models.anomaly_training import fit_detector

    settings = ws.settings.anomaly
    sample, attacks = read_history(ws, order, progress)
    schema, features, excluded = anomaly_features(ws, order, sample)
    suspect = _suspect(ws, order, sample)
    rows, test = sample.filter(~suspect), sample.filter(pl.col(PART) == "test")
    if not {"train", "calibration"} <= set(rows[PART].unique()):
        raise NightshiftError(
            f"the anomaly champion of source {order.source} flags nearly all of its recent rows; if they are "
            "normal, train once with anomaly.learn_from_alerts on"
        )

    start = time.perf_counter()
    fitted = fit_detector(rows, schema, features, excluded, settings, order.seed, suspect.mean(), progress)
    seconds, trial = time.perf_counter() - start, AnomalyTrial.of(test, attacks, fitted.encoder.names)
    counts = {part: int((rows[PART] == part).sum()) for part in ("train", "calibration")} | {
        "test": len(test)
    }

    def prepare(folder: Path, earlier: list[Version]) -> ModelRecord:
        packaged = AnomalyDetector.load(package_model(folder, MODEL, fitted.save))
        assessment = trial.assess(packaged)
        record = ModelRecord(
            source=order.source,
            model=MODEL,
            run_id=order.id,
            batches=[batch.id for batch in order.batches],
            simulated=any(batch.simulated for batch in order.batches),
            features=packaged.encoder.names,
            excluded_features=excluded,
            parameters={
                "seed": order.seed,
                "labelled": order.labelled,
                "batches": len(order.batches),
                **{f"{part}_rows": count for part, count in counts.items()},
                **settings.model_dump(include={"members", "steps", "false_alarm_budget", "trim"}),
            },
            fit_seconds=seconds,
            metrics=assessment.flat(),
            verdict=_judge(ws, fitted, packaged, trial, assessment, earlier),
        )
        card = AnomalyCard(
            **record.model_dump(include=set(AnomalyCard.model_fields) - {"batches"}),
            batches=order.batches,
            format=schema.format,
            seed=order.seed,
            labelled=order.labelled,
            rows=counts,
            verdict_rows=rows[VERDICT].sum(),
            suspect_rows=suspect.sum(),
            settings=settings,
            assessment=assessment,
        )
        (folder / "card.json").write_text(card.model_dump_json(), encoding="utf-8")
        (folder / CARD_FILE).write_text(render_anomaly_card(card), encoding="utf-8")
        return record

    progress("judging and registering")
    return enter(ws, order.source, MODEL, order.id, prepare)


def _load(ws: Workspace, version: Version) -> "AnomalyDetector":
    return cast("AnomalyDetector", load_detector(ws, version))


def _suspect(ws: Workspace, order: AnomalyOrder, rows: pl.DataFrame) -> np.ndarray:
    """What the champion flags is not learnt, or an attack that lasted a day would be normal the next."""
    guarded = not (order.labelled or ws.settings.anomaly.learn_from_alerts)
    if guarded and (champion := find_champion(ws, order.source, MODEL)):
        try:
            return still_suspect(_load(ws, champion), rows)
        except NightshiftError:
            pass  # the gate's notes say why the champion cannot be used
    return np.zeros(len(rows), bool)


def _judge(
    ws: Workspace,
    fitted: "AnomalyDetector",
    packaged: "AnomalyDetector",
    trial: AnomalyTrial,
    assessment: AnomalyAssessment,
    earlier: list[Version],
) -> GateVerdict:
    champion = next((version for version in earlier if version.champion), None)
    verdict = GateVerdict(champion=champion and champion.number)
    if not np.allclose(packaged.errors(trial.normal), fitted.errors(trial.normal), atol=1e-4):
        verdict.faults.append("once saved and loaded, it does not give the errors that it gave when fitted")
    if (auc := assessment.probes.auc or 0) < _BLIND_AUC:
        verdict.warnings.append(
            f"it hardly tells scrambled rows from real ones (AUC {auc:.2f}), so it can notice little but "
            "values far outside their usual range"
        )
    if not champion:
        verdict.notes.append("there is no champion yet, so this model needed only to be sound")
        return verdict
    name = f"the champion (version {champion.number})"
    try:
        verdict.checks = trial.meet(packaged, _load(ws, champion), name, ws.settings.gate.confidence)
    except NightshiftError as error:
        verdict.notes.append(f"{champion} could not be compared: {error}")
        return verdict
    verdict.faults += [str(check) for check in verdict.checks if not check.passed]
    if not verdict.checks:
        verdict.warnings.append(f"too few test rows are new to both it and {name} to compare the two")
    elif verdict.passed:
        verdict.notes.append(f"it held its own against {name} on rows that neither trained on")
    return verdict
