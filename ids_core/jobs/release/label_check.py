"""The gate's first question: can the labels that are new tonight be believed?"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ids_core.evaluation.label_audit import (
    FAINT_SKILL,
    Skill,
    audit_sample,
    confusion_skill,
    learnable_skill,
    neighbour_skill,
    skill,
)
from ids_core.evaluation.metrics import Metrics
from ids_core.evaluation.predictions import class_codes
from ids_core.features.splits import KEY, PARTS, VERDICT
from ids_core.jobs.release.champion import ModelRecord
from ids_core.jobs.training.runs import Run, read_part
from ids_core.jobs.workspace import Workspace
from ids_core.models.detector import Detector
from ids_core.sources.schema import BATCH, LABEL, ROW, TIME
from ids_core.storage.batches import find_batch

_DISPUTED_RECALL = 0.8


@dataclass
class LabelCheck:
    """`disputed` batches are those whose labels the champion often contradicts: news, or poison."""

    faults: list[str] = field(default_factory=list)
    noisy: list[str] = field(default_factory=list)
    disputed: list[str] = field(default_factory=list)


def measured_skill(metrics: Metrics) -> Skill | None:
    return confusion_skill(np.array([list(row.values()) for row in metrics.confusion.values()]))


def is_skilful(metrics: Metrics) -> bool:
    shown = measured_skill(metrics)
    return shown is not None and shown.value - 2 * shown.error > FAINT_SKILL


def is_guessing(metrics: Metrics) -> bool:
    shown = measured_skill(metrics)
    return shown is not None and shown.below(FAINT_SKILL)


def check_new_labels(
    ws: Workspace, run: Run, challenger: Detector, champion: Detector, record: ModelRecord, usual: Skill
) -> LabelCheck:
    """Labels are noise where neither the champion nor a learner fitted to them comes near the usual skill.

    Drift and new attacks pass, because a fresh learner can learn them.
    """
    floor, found = usual.value * ws.settings.gate.label_skill_share, LabelCheck()
    rows = _labelled_rows(ws, run).filter(~pl.col(BATCH).is_in(record.batches))
    classes = list(dict.fromkeys([*champion.classes, *run.classes]))
    before = Metrics.model_validate(record.metrics)
    for batches, night in _batches_then_all(rows, found):
        night = night[audit_sample(class_codes(night[LABEL], classes))]
        labels = class_codes(night[LABEL], classes)
        predicted = champion.predict(champion.encoder.matrix(night))
        if len(batches) == 1 and _disputes(before, classes, labels, predicted):
            found.disputed += batches
        by_champion = skill(labels, predicted)
        if by_champion is None or not by_champion.below(floor):
            continue
        by_learner = learnable_skill(
            challenger.encoder.matrix(night), labels, night[KEY].to_numpy(), ws.threads
        )
        if by_learner and by_learner.below(floor):
            found.noisy += batches
            found.faults.append(
                f"the labels of {name_batches(ws, run.source, batches)} look shuffled or wrong: the champion "
                f"predicts them with a skill of {by_champion.value:z.2f} and a learner fitted to them with "
                f"{by_learner.value:z.2f}, where 0 is guessing and the champion had {usual.value:z.2f} before"
            )
    return found


def check_all_labels(ws: Workspace, run: Run, challenger: Detector, metrics: Metrics) -> LabelCheck:
    """With no skilful champion to ask, labels are noise only if they follow nothing at all."""
    if is_skilful(metrics):
        return LabelCheck()
    rows = _labelled_rows(ws, run).sort(TIME, BATCH, ROW)
    if rows.is_empty():
        return LabelCheck()
    labels = class_codes(rows[LABEL], run.classes)
    keys, sample = rows[KEY].to_numpy(), audit_sample(labels)
    skills = (
        learnable_skill(challenger.encoder.matrix(rows[sample]), labels[sample], keys[sample], ws.threads),
        neighbour_skill(labels),
        neighbour_skill(labels[np.argsort(keys, kind="stable")]),
    )
    if not all(found and found.below(FAINT_SKILL) for found in skills):
        return LabelCheck()
    fault = (
        "the labels look shuffled: they follow neither the features, nor the labels of the rows around them, "
        "nor those of identical rows"
    )
    return LabelCheck([fault], noisy=rows[BATCH].unique().sort().to_list())


def name_batches(ws: Workspace, source: str, batches: list[str]) -> str:
    if len(batches) > 3:
        return f"{len(batches):,} new batches"
    return ", ".join(
        found.file if (found := find_batch(ws.store, source, each)) else each for each in batches
    )


def _disputes(before: Metrics, classes: list[str], labels: np.ndarray, predicted: np.ndarray) -> bool:
    """Whether the champion finds some class that it knows a good deal less often than it used to."""
    return any(
        np.mean(predicted[labels == code] == code) < _DISPUTED_RECALL * before.classes[classes[code]].recall
        for code in np.unique(labels)
        if classes[code] in before.classes
    )


def _labelled_rows(ws: Workspace, run: Run) -> pl.DataFrame:
    """An analyst's verdicts are left out: they are given just where the champion may be wrong."""
    return pl.concat(read_part(ws, run, part) for part in PARTS).filter(~pl.col(VERDICT))


def _batches_then_all(rows: pl.DataFrame, found: LabelCheck) -> Iterator[tuple[list[str], pl.DataFrame]]:
    """Each batch, and then those not yet found noisy together, since one may be too small to judge alone."""
    batches = {str(batch): part for (batch,), part in rows.partition_by(BATCH, as_dict=True).items()}
    for batch, part in batches.items():
        yield [batch], part
    if len(rest := [batch for batch in batches if batch not in found.noisy]) > 1:
        yield rest, rows.filter(pl.col(BATCH).is_in(rest))
