"""The gate: whether a candidate may replace its champion. It judges, and changes nothing."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ids_core.errors import NightshiftError
from ids_core.evaluation.assessment import Assessment
from ids_core.evaluation.comparison import MACRO_F1, figures
from ids_core.evaluation.label_audit import FAINT_SKILL
from ids_core.evaluation.metrics import Metrics
from ids_core.evaluation.verdict import GateVerdict, record_holders
from ids_core.evaluation.yardstick import YARDSTICK
from ids_core.features.splits import KEY
from ids_core.jobs.assess import yardstick_predictions
from ids_core.jobs.champion import ModelRecord, load_detector, load_record
from ids_core.jobs.label_check import (
    LabelCheck,
    check_all_labels,
    check_new_labels,
    measured_skill,
    name_batches,
)
from ids_core.jobs.runs import Run, load_fit, load_run, read_part
from ids_core.jobs.trial import Trial
from ids_core.jobs.workspace import Workspace
from ids_core.models.detector import Detector
from ids_core.storage.registry import Version

FEWEST_ROWS = 20
_RETAINED = (MACRO_F1, "attack recall", "false-alarm rate")


@dataclass(frozen=True)
class Rival:
    version: Version
    detector: Detector
    record: ModelRecord


def judge(
    ws: Workspace, run: Run, challenger: Detector, assessment: Assessment, versions: list[Version]
) -> GateVerdict:
    """`challenger` is the model as loaded from the files to be registered; `versions` are its forerunners."""
    trial = Trial(ws.settings, challenger, read_part(ws, run, "test"))
    verdict = GateVerdict(faults=_unsound(ws, run, trial))
    champion = None
    if current := next((version for version in versions if version.champion), None):
        verdict.champion = current.number
        champion = _open_rival(ws, current, trial.rows, verdict)
    if verdict.faults:
        return verdict

    labels = _check_labels(ws, run, challenger, assessment.metrics, champion)
    if labels.faults:
        return verdict.model_copy(update={"faults": labels.faults, "noisy_batches": labels.noisy})
    if champion:
        _meet_champions(ws, trial, champion, versions, verdict)
        _check_retention(ws, run, challenger, champion, labels, verdict)
    elif not current:
        verdict.notes.append("there is no champion yet, so this model needed only to be sound")
    _meet_yardstick(ws, run, trial, assessment, verdict)
    if not verdict.passed:
        verdict.record_holders = {}
    elif champion:
        verdict.notes.append(
            f"it held its own against version {champion.version.number} on {verdict.checks[0].rows:,} rows "
            "that neither trained on"
        )
    return verdict


def _unsound(ws: Workspace, run: Run, trial: Trial) -> list[str]:
    challenger, probabilities = trial.challenger, trial.said.probabilities
    if not np.allclose(probabilities.sum(axis=1), 1, atol=1e-3) or probabilities.min() < 0:
        return ["its scores are not probabilities; training may have diverged"]
    fitted = load_fit(ws, run, challenger.kind).background_scores
    if not np.allclose(challenger.probabilities(challenger.background).ravel(), fitted, atol=1e-3):
        return ["once saved and loaded, it does not give the scores that it gave when fitted"]
    return []


def _open_rival(ws: Workspace, version: Version, rows: pl.DataFrame, verdict: GateVerdict) -> Rival | None:
    """A damaged champion, or one that needs columns that the logs no longer have, must not block its heir."""
    try:
        rival = Rival(version, load_detector(ws, version), load_record(ws, version))
        rival.detector.encoder.matrix(rows.head(1))
    except NightshiftError as error:
        verdict.notes.append(f"version {version.number} could not be compared: {error}")
        return None
    return rival


def _check_labels(
    ws: Workspace, run: Run, challenger: Detector, metrics: Metrics, champion: Rival | None
) -> LabelCheck:
    usual = measured_skill(Metrics.model_validate(champion.record.metrics)) if champion else None
    if champion and usual and usual.value > FAINT_SKILL:
        return check_new_labels(ws, run, challenger, champion.detector, champion.record, usual)
    found = check_all_labels(ws, run, challenger, metrics)
    found.noisy = [batch for batch in found.noisy if not champion or batch not in champion.record.batches]
    return found


def _meet_champions(
    ws: Workspace, trial: Trial, champion: Rival, versions: list[Version], verdict: GateVerdict
) -> None:
    """The champion on every figure, and each earlier champion on the figures whose record it holds."""
    holders = champion.record.verdict.record_holders
    earlier = (
        _open_rival(ws, each, trial.rows, verdict) for each in versions if each.number in holders.values()
    )
    rivals = [champion, *filter(None, earlier)]
    seen = np.any([rival.detector.has_seen(trial.rows) for rival in rivals], axis=0)
    trial = replace(trial, rows=trial.rows.filter(~seen))
    if (distinct := trial.rows[KEY].n_unique()) < FEWEST_ROWS:
        verdict.faults.append(
            f"only {distinct} distinct test rows are new to the champion, and a comparison needs "
            f"{FEWEST_ROWS}; ingest more labelled rows"
        )
        return
    for rival in rivals:
        number = rival.version.number
        held = None if rival is champion else [figure for figure in holders if holders[figure] == number]
        name = (
            f"the champion (version {number})" if rival is champion else f"version {number}, the best so far"
        )
        checks = trial.meet(rival.detector, name, held)
        verdict.checks += [check.model_copy(update={"rival_version": number}) for check in checks]
    verdict.faults += [str(check) for check in verdict.checks if not check.passed]
    verdict.record_holders = record_holders(holders, verdict.checks)


def _check_retention(
    ws: Workspace, run: Run, challenger: Detector, champion: Rival, labels: LabelCheck, verdict: GateVerdict
) -> None:
    """New labels that are wrong in a learnable way pass on their own test rows, but spoil what was known.

    The challenger may have learnt the champion's test rows, which can only flatter it. So they can count
    against it, and never for it.
    """
    if not labels.disputed:
        return
    try:
        rows = read_part(ws, load_run(ws, run.source, champion.record.run_id), "test")
        checks = Trial(ws.settings, challenger, rows).meet(champion.detector, "the champion", _RETAINED)
    except (NightshiftError, FileNotFoundError) as error:
        verdict.notes.append(f"the champion's own test rows could not be tried: {error}")
        return
    if lost := [check for check in checks if not check.passed]:
        verdict.noisy_batches = labels.disputed
        verdict.faults.append(
            f"the labels of {name_batches(ws, run.source, labels.disputed)} contradict earlier ones: on the "
            f"champion's own test rows, {lost[0].figure} went from {lost[0].rival_value:.4f} to "
            f"{lost[0].challenger_value:.4f}"
        )


def _meet_yardstick(
    ws: Workspace, run: Run, trial: Trial, assessment: Assessment, verdict: GateVerdict
) -> None:
    """Trailing the yardstick refuses a model that learnt nothing, or one whose refusal keeps a better one."""
    gate, keys = ws.settings.gate, trial.rows[KEY].to_numpy()
    gate = gate.model_copy(update={"macro_f1_tolerance": gate.yardstick_tolerance})
    plain = yardstick_predictions(ws, run, trial.challenger, trial.rows)
    checks = trial.compare(figures(trial.said, keys, gate), figures(plain, keys, gate), YARDSTICK)
    behind = any(
        check.figure == MACRO_F1 and check.rival_version == verdict.champion and check.loss > 0
        for check in verdict.checks
    )
    ours, theirs = measured_skill(assessment.metrics), measured_skill(assessment.yardstick)
    guessing = ours is not None and ours.below(FAINT_SKILL / 2)
    learnable = theirs is not None and theirs.value - 2 * theirs.error > FAINT_SKILL
    for check in checks:
        check.binding = check.figure == MACRO_F1 and (behind or (guessing and learnable))
        if not check.passed and check.binding:
            verdict.faults.append(str(check))
        elif not check.passed and check.figure == MACRO_F1:
            verdict.warnings.append(f"it trails the yardstick: {check}")
    verdict.checks += checks
    if guessing and not learnable:
        verdict.warnings.append(
            f"its labels are hardly better than guesses, and so are those of {YARDSTICK}: these features "
            "do not show the attacks"
        )
