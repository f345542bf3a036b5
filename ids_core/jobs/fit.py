"""Fits a run's folds and its candidates. Each step stores its result, and does nothing if that is there."""

import time
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
import torch
from safetensors.numpy import load, save
from threadpoolctl import threadpool_limits

from ids_core.features.examples import Examples
from ids_core.features.mixing import mixed_rows
from ids_core.features.splits import EVERY_FOLD, KEY
from ids_core.jobs.runs import Fit, Run, is_fitted, read_part, save_candidate
from ids_core.jobs.training_set import TrainingSet
from ids_core.jobs.workspace import Workspace
from ids_core.models.calibration import calibrate
from ids_core.models.detector import Detector
from ids_core.models.network import Network
from ids_core.models.search import search_network
from ids_core.models.stack import MEMBERS, Members, Stack, fit_members, fit_meta
from ids_core.models.thresholds import budget_threshold, class_thresholds, youden_threshold
from ids_core.robustness.hardening import adversarial_rows, fit_hardened, judge_hardening, why_not_hardened
from ids_core.robustness.records import Hardening

_BACKGROUND_ROWS = 100
_REFERENCE_ROWS = 2000
_MOST_MIXED_ROWS = 3000
_SMALL_CLASS = 600  # rows


def fit_fold(ws: Workspace, run: Run, fold: int) -> None:
    """Stores the members' votes on the rows of one fold, which they did not learn from."""
    if "stack" not in run.models or ws.store.exists(_fold_key(run, fold)):
        return
    start = time.perf_counter()
    with threadpool_limits(ws.threads):
        votes = open_fitter(ws, run).fold_votes(fold)
    ws.store.write(
        _fold_key(run, fold), save({"votes": votes, "seconds": np.array(time.perf_counter() - start)})
    )


def fit_model(ws: Workspace, run: Run, model: str) -> None:
    """Stores the calibrated candidate. The stack fits any of its folds that is still missing."""
    if is_fitted(ws, run, model):
        return
    folds = [_fold(ws, run, fold) for fold in range(run.folds)] if model == "stack" else []
    start, fitter = time.perf_counter(), open_fitter(ws, run)
    with threadpool_limits(ws.threads):
        detector, hardening = fitter.stack([fold["votes"] for fold in folds]) if folds else fitter.dnn()
    seconds = time.perf_counter() - start + sum(fold["seconds"].item() for fold in folds)
    scores = detector.probabilities(detector.background).ravel().tolist()
    save_candidate(ws, run, detector, Fit(seconds=seconds, background_scores=scores, hardening=hardening))


def open_fitter(ws: Workspace, run: Run) -> "Fitter":
    torch.set_num_threads(ws.threads)
    return Fitter(
        TrainingSet(run, read_part(ws, run, "train")), read_part(ws, run, "calibration"), ws.threads
    )


def _fold(ws: Workspace, run: Run, fold: int) -> dict[str, np.ndarray]:
    fit_fold(ws, run, fold)
    return load(ws.store.read(_fold_key(run, fold)))


def _fold_key(run: Run, fold: int) -> str:
    return run.key(f"folds/{fold}.safetensors")


@dataclass(frozen=True, eq=False)
class Fitter:
    """Training in memory."""

    training: TrainingSet
    calibration_rows: pl.DataFrame
    threads: int

    @property
    def run(self) -> Run:
        return self.training.run

    @cached_property
    def calibration(self) -> Examples:
        return self.training.real(self.calibration_rows)

    def members(self, examples: Examples) -> Members:
        run, encoder = self.run, self.training.encoder
        enlarged = self.training.balanced(examples, run.seed)
        if count := int(min(run.plan.mixed_share * len(examples), _MOST_MIXED_ROWS + len(examples) / 4)):
            weight = run.plan.mixed_share * examples.weights.sum() / count
            enlarged = enlarged.plus(*mixed_rows(examples, encoder.names, count, run.seed), weight)
        if not self._why_not_hardened:
            enlarged = enlarged.plus(
                *adversarial_rows(
                    examples.matrix, examples.labels, encoder, run.source_schema, run.robustness, run.seed
                )
            )
        return fit_members(enlarged, encoder, run.plan, run.seed, self.threads)

    @property
    def _why_not_hardened(self) -> str | None:
        if self.run.plan.as_published:
            return "The paper's recipe has no hardening."
        return why_not_hardened("stack", self.training.encoder, self.run.source_schema, self.run.robustness)

    def fold_votes(self, fold: int) -> np.ndarray:
        examples, held = self.training.examples, self.training.folds == fold
        if not held.any():
            return np.zeros((0, len(MEMBERS), examples.n_classes), np.float32)
        learnt = examples[~held].thinned(self.run.plan.fold_share, _SMALL_CLASS, self.run.seed + fold)
        return self.members(learnt).votes(examples.matrix[held])

    def stack(self, fold_votes: list[np.ndarray]) -> tuple[Detector, Hardening]:
        run, training = self.run, self.training
        by_fold = np.argsort(training.folds, kind="stable")[np.count_nonzero(training.folds == EVERY_FOLD) :]
        votes, held = np.concatenate(fold_votes), training.examples[by_fold]
        meta = fit_meta(votes, held.labels, held.weights, run.plan, run.seed, self.threads)
        stack = Stack(self.members(training.examples), meta)

        if reason := self._why_not_hardened:
            hardening = Hardening(applied=False, reason=reason)
        else:
            off = run.model_copy(
                update={"robustness": run.robustness.model_copy(update={"hardening": "off"})}
            )
            plain = replace(self, training=replace(training, run=off))
            twin = Stack(plain.members(training.examples), meta)
            unseen = (self.calibration.matrix, self.calibration.labels)
            hardening = judge_hardening(
                twin, stack, unseen, training.encoder, run.source_schema, run.robustness, run.seed
            )
            if not hardening.applied:
                return plain.stack([plain.fold_votes(fold) for fold in range(run.folds)])[0], hardening
        copies = np.repeat(np.arange(len(held)), training.copies[by_fold])
        return self._detector(
            stack, training.examples, meta.logits(votes)[copies], held.labels[copies]
        ), hardening

    def dnn(self) -> tuple[Detector, Hardening | None]:
        run, encoder, examples = self.run, self.training.encoder, self.training.examples
        plan, hardening = run.plan, None
        if plan.as_published:
            # LEXIS stops, searches and sets its thresholds on a stratified fifth of the training rows.
            held = self.training.folds == 0
            examples, validation = examples[~held], examples[held]
            network = search_network(
                examples, validation, encoder, plan.dnn, plan.search_trials, run.seed
            ).network
        else:
            validation = self.calibration
            network, hardening = fit_hardened(
                examples.matrix,
                examples.labels,
                examples.n_classes,
                encoder,
                run.source_schema,
                plan.dnn,
                run.robustness,
                run.seed,
                held_out=(validation.matrix, validation.labels),
                weights=examples.weights,
            )
        extra = validation if plan.as_published else validation[:0]
        detector = self._detector(network, examples, network.logits(extra.matrix), extra.labels)
        if plan.class_thresholds:
            probabilities = detector.probabilities(validation.matrix)
            thresholds = class_thresholds(probabilities, validation.labels, validation.weights)
            detector = replace(detector, class_thresholds=thresholds)
        return detector, hardening

    def _detector(
        self, model: Stack | Network, learnt: Examples, held_logits: np.ndarray, held_labels: np.ndarray
    ) -> Detector:
        """Calibrates the model. Further held-out rows join the calibration rows in setting the threshold."""
        run, rows, unseen = self.run, self.training.rows, self.calibration
        real = self.training.real(rows)
        offsets = np.log(real.mix.clip(1e-12) / learnt.mix.clip(1e-12))
        logits = model.logits(unseen.matrix)
        calibration = calibrate(logits, unseen.labels, unseen.weights, offsets, run.plan.calibration)

        scores = 1 - calibration.apply(np.concatenate([logits, held_logits]))[:, 0]
        labels = np.concatenate([unseen.labels, held_labels])
        if run.plan.threshold == "youden":
            threshold = youden_threshold(scores, labels > 0, real.mix[labels] / np.bincount(labels)[labels])
        else:
            threshold = budget_threshold(scores[labels == 0], run.plan.false_alarm_budget, 1 - real.mix[0])

        random = np.random.default_rng(run.seed)
        return Detector(
            schema=run.source_schema,
            classes=run.classes,
            encoder=self.training.encoder,
            excluded=run.excluded,
            model=model,
            calibration=calibration,
            threshold=threshold,
            class_thresholds=None,
            background=_drawn(real, _BACKGROUND_ROWS, random),
            reference=_drawn(real, _REFERENCE_ROWS, random),
            benign=_drawn(real[real.labels == 0], _REFERENCE_ROWS, random),
            trained_keys=np.union1d(rows[KEY], self.calibration_rows[KEY]),
        )


def _drawn(examples: Examples, count: int, random: np.random.Generator) -> np.ndarray:
    """Rows at the real class mix."""
    chances = examples.weights / examples.weights.sum()
    return examples.matrix[random.choice(len(examples), min(count, len(examples)), replace=False, p=chances)]
