"""The gate: whether a candidate may replace its champion. It judges, and changes nothing."""

from dataclasses import dataclass, replace

import numpy as np

from ids_core.errors import NightshiftError
from ids_core.evaluation.assessment import Assessment, threshold_warnings
from ids_core.evaluation.comparison import MACRO_F1, figures
from ids_core.evaluation.label_audit import FAINT_SKILL
from ids_core.evaluation.metrics import Metrics
from ids_core.evaluation.verdict import GateVerdict, record_holders
from ids_core.evaluation.yardstick import YARDSTICK
from ids_core.features.splits import KEY
from ids_core.jobs.release.assess import yardstick_predictions
from ids_core.jobs.release.champion import ModelRecord, load_detector, load_record
from ids_core.jobs.release.label_check import (
    LabelCheck,
    check_all_labels,
    check_new_labels,
    is_guessing,
    is_skilful,
    measured_skill,
    name_batches,
)
from ids_core.jobs.release.trial import Trial
from ids_core.jobs.training.runs import Run, load_fit, load_run, read_part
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
    current = next((version for version in versions if version.champion), None)
    verdict = GateVerdict(champion=current.number if current else None)
    hearing = _Hearing(
        ws, run, Trial(ws.settings, challenger, read_part(ws, run, "test")), assessment, verdict
    )
    hearing.check_soundness()
    if not verdict.passed:
        return verdict
    champion = hearing.open_rival(current) if current else None
    labels = hearing.check_labels(champion)
    if verdict.passed:
        if champion:
            hearing.meet_champions(champion, versions)
            hearing.check_retention(champion, labels.disputed)
        hearing.meet_yardstick()
        verdict.warnings += threshold_warnings(hearing.trial.said)
    hearing.conclude(champion)
    return verdict


@dataclass(frozen=True)
class _Hearing:
    """Each check writes what it finds into the verdict."""

    ws: Workspace
    run: Run
    trial: Trial
    assessment: Assessment
    verdict: GateVerdict

    def check_soundness(self) -> None:
        challenger, probabilities = self.trial.challenger, self.trial.said.probabilities
        fitted = load_fit(self.ws, self.run, challenger.kind).background_scores
        if not np.allclose(probabilities.sum(axis=1), 1, atol=1e-3) or probabilities.min() < 0:
            self.verdict.faults.append("its scores are not probabilities; training may have diverged")
        elif not np.allclose(challenger.probabilities(challenger.background).ravel(), fitted, atol=1e-3):
            self.verdict.faults.append("once saved, it does not give the scores that it gave when fitted")

    def open_rival(self, version: Version) -> Rival | None:
        """A damaged champion, or one that needs columns that the logs have lost, must not block its heir."""
        try:
            rival = Rival(version, load_detector(self.ws, version), load_record(self.ws, version))
            rival.detector.encoder.matrix(self.trial.rows.clear())
        except NightshiftError as error:
            self.verdict.warnings.append(f"version {version.number} could not be compared: {error}")
            return None
        return rival

    def check_labels(self, champion: Rival | None) -> LabelCheck:
        ws, run, challenger = self.ws, self.run, self.trial.challenger
        usual = measured_skill(Metrics.model_validate(champion.record.metrics)) if champion else None
        if champion and usual and usual.value > FAINT_SKILL:
            found = check_new_labels(ws, run, challenger, champion.detector, champion.record, usual)
        else:
            found = check_all_labels(ws, run, challenger, self.assessment.metrics)
        self.verdict.faults += found.faults
        self.verdict.noisy_batches = [
            batch for batch in found.noisy if not champion or batch not in champion.record.batches
        ]
        return found

    def meet_champions(self, champion: Rival, versions: list[Version]) -> None:
        """The champion on every figure, and each earlier champion on the figures whose record it holds."""
        verdict, holders = self.verdict, champion.record.verdict.record_holders
        earlier = (self.open_rival(each) for each in versions if each.number in holders.values())
        rivals = [champion, *filter(None, earlier)]
        seen = np.any([rival.detector.has_seen(self.trial.rows) for rival in rivals], axis=0)
        trial = replace(self.trial, rows=self.trial.rows.filter(~seen))
        if (distinct := trial.rows[KEY].n_unique()) < FEWEST_ROWS:
            verdict.faults.append(
                f"only {distinct} distinct test rows are new to the champion, and a comparison needs "
                f"{FEWEST_ROWS}; ingest more labelled rows"
            )
            return
        for rival in rivals:
            number = rival.version.number
            if rival is champion:
                checks = trial.meet(rival.detector, f"the champion (version {number})")
            else:
                held = [figure for figure, holder in holders.items() if holder == number]
                checks = trial.meet(rival.detector, f"the best earlier champion (version {number})", held)
            verdict.checks += [check.model_copy(update={"rival_version": number}) for check in checks]
        verdict.faults += [str(check) for check in verdict.checks if not check.passed]
        verdict.record_holders = record_holders(holders, verdict.checks)

    def check_retention(self, champion: Rival, disputed: list[str]) -> None:
        """Labels that are wrong in a learnable way pass on their own test rows, but spoil what was known.

        The challenger may have learnt the champion's test rows, which can only flatter it. So they can count
        against it, and never for it.
        """
        if not disputed:
            return
        try:
            rows = read_part(self.ws, load_run(self.ws, self.run.source, champion.record.run_id), "test")
            checks = replace(self.trial, rows=rows).meet(champion.detector, "the champion", _RETAINED)
        except (NightshiftError, FileNotFoundError) as error:
            self.verdict.notes.append(f"the champion's own test rows could not be tried: {error}")
            return
        if lost := next((check for check in checks if not check.passed), None):
            self.verdict.noisy_batches = disputed
            self.verdict.faults.insert(
                0,
                f"the labels of {name_batches(self.ws, self.run.source, disputed)} contradict earlier ones: "
                f"on the champion's own test rows, {lost.figure} went from {lost.rival_value:.4f} to "
                f"{lost.challenger_value:.4f}",
            )

    def meet_yardstick(self) -> None:
        """Trailing it refuses a model that learnt nothing, or one whose refusal keeps a better champion."""
        trial, verdict, gate = self.trial, self.verdict, self.ws.settings.gate
        gate = gate.model_copy(update={"macro_f1_tolerance": gate.yardstick_tolerance})
        plain = yardstick_predictions(self.ws, self.run, trial.challenger, trial.rows)
        ours, theirs = (figures(said, trial.rows[KEY].to_numpy(), gate) for said in (trial.said, plain))
        behind_champion = any(
            check.figure == MACRO_F1 and check.rival_version == verdict.champion and check.loss > 0
            for check in verdict.checks
        )
        guessing, learnable = is_guessing(self.assessment.metrics), is_skilful(self.assessment.yardstick)
        for check in trial.compare(ours, theirs, YARDSTICK):
            check.binding = check.figure == MACRO_F1 and (behind_champion or (guessing and learnable))
            verdict.checks.append(check)
            if check.figure == MACRO_F1 and not check.passed:
                found = verdict.faults if check.binding else verdict.warnings
                found.append(f"it trails the yardstick: {check}")
        if guessing and not learnable:
            verdict.warnings.append(
                f"its labels are hardly better than guesses, and so are those of {YARDSTICK}: these features "
                "do not show the attacks"
            )

    def conclude(self, champion: Rival | None) -> None:
        verdict = self.verdict
        if not verdict.passed:
            # Whoever promotes it by hand accepts its losses, so its heirs are not held to the old records.
            verdict.record_holders = {}
        elif champion:
            verdict.notes.append(
                f"it held its own against version {champion.version.number} on {verdict.checks[0].rows:,} "
                "rows that neither trained on"
            )
        else:
            verdict.notes.append("with no champion to meet, it needed only to be sound")
        if verdict.noisy_batches:
            verdict.notes.append(
                "training leaves the doubted labels out once newer ones arrive, unless this version is "
                "promoted by hand"
            )
