"""Training in memory: from a run's training and calibration rows to a detector."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from ids_core.features.examples import Examples
from ids_core.features.mixing import mixed_rows
from ids_core.features.splits import EVERY_FOLD, FOLD, KEY, VERDICT, WEIGHT
from ids_core.jobs.training.runs import Run
from ids_core.jobs.training.training_set import TrainingSet
from ids_core.models.calibration import calibrate
from ids_core.models.detector import Detector
from ids_core.models.network import Network
from ids_core.models.search import search_network
from ids_core.models.stack import MEMBERS, Members, Stack, fit_members, fit_meta
from ids_core.models.thresholds import budget_threshold, class_thresholds, youden_threshold
from ids_core.robustness.hardening import adversarial_rows, fit_hardened, judge_hardening, why_not_hardened
from ids_core.robustness.records import Hardening
from ids_core.sources.schema import LABEL

_BACKGROUND_ROWS = 100
_REFERENCE_ROWS = 2000
_MIXED_ROWS = 3000  # and one more for every three real rows
_SMALL_CLASS = 600  # rows; a fold thins no class below it

Scored = tuple[np.ndarray, np.ndarray]  # rows' logits, and their labels


@dataclass(frozen=True, eq=False)
class Fitter:
    training: TrainingSet
    calibration_rows: pl.DataFrame
    threads: int

    @property
    def run(self) -> Run:
        return self.training.run

    @cached_property
    def calibration(self) -> Examples:
        """Copies of a row are one piece of evidence, with the weight of them all."""
        rows = self.calibration_rows.with_columns(pl.len().over(KEY, LABEL).alias(WEIGHT))
        distinct = self.training.real(rows.unique([KEY, LABEL], keep="first", maintain_order=True))
        return replace(distinct, weights=distinct.weights * self.training.stands_for[distinct.labels])

    def enlarged(self, examples: Examples) -> Examples:
        """Every added row derives from these examples alone, so none carries anything of a held-out fold."""
        run, encoder = self.run, self.training.encoder
        enlarged = self.training.balanced(examples, run.seed)
        if count := int(min(run.plan.mixed_share * len(examples), _MIXED_ROWS + len(examples) / 3)):
            weight = run.plan.mixed_share * examples.weights.sum() / count
            enlarged = enlarged.plus(*mixed_rows(examples, encoder.names, count, run.seed), weight)
        if not self._why_not_hardened:
            matrix, labels = examples.matrix, examples.labels
            enlarged = enlarged.plus(
                *adversarial_rows(matrix, labels, encoder, run.source_schema, run.robustness, run.seed)
            )
        return enlarged

    def members(self, examples: Examples) -> Members:
        run = self.run
        return fit_members(self.enlarged(examples), self.training.encoder, run.plan, run.seed, self.threads)

    def outside(self, fold: int) -> Examples:
        examples = self.training.examples[self.training.folds != fold]
        return examples.thinned(self.run.plan.fold_share, _SMALL_CLASS, self.run.seed + fold)

    def fold_votes(self, fold: int) -> np.ndarray:
        if fold not in self.training.filled_folds:
            return np.zeros((0, len(MEMBERS), len(self.run.classes)), np.float32)
        return self.members(self.outside(fold)).votes(self.training.held_out(fold).matrix)

    def stack(self, fold_votes: list[np.ndarray]) -> tuple[Detector, Hardening]:
        run, training = self.run, self.training
        votes, held = np.concatenate(fold_votes), training.examples[training.by_fold]
        meta = fit_meta(votes, held.labels, held.weights, run.plan, run.seed, self.threads)
        stack = Stack(self.members(training.examples), meta)

        if reason := self._why_not_hardened:
            hardening = Hardening(applied=False, reason=reason)
        else:
            plain, unseen = self._unhardened(), (self.calibration.matrix, self.calibration.labels)
            twin = Stack(plain.members(training.examples), meta)
            hardening = judge_hardening(
                twin, stack, unseen, training.encoder, run.source_schema, run.robustness, run.seed
            )
            if not hardening.applied:
                return plain.stack([plain.fold_votes(fold) for fold in range(run.folds)])[0], hardening
        copies = np.repeat(np.arange(len(held)), training.copies[training.by_fold])
        out_of_fold = meta.logits(votes)[copies], held.labels[copies]
        return self._detector(stack, [out_of_fold, self._scored(stack, self._never_held_out)]), hardening

    def dnn(self) -> tuple[Detector, Hardening | None]:
        run, encoder, examples = self.run, self.training.encoder, self.training.examples
        plan, hardening = run.plan, None
        if plan.as_published:
            learnt, validation = self.training.with_validation()
            network = search_network(
                learnt, validation, encoder, plan.dnn, plan.search_trials, run.seed
            ).network
            scored = network.logits(validation.matrix), validation.labels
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
            scored = self._scored(
                network, self._never_held_out.gather_every(round(1 / plan.calibration_share))
            )
        detector = self._detector(network, [scored])
        if plan.class_thresholds:
            probabilities = detector.probabilities(validation.matrix)
            thresholds = class_thresholds(probabilities, validation.labels, validation.weights)
            detector = replace(detector, class_thresholds=thresholds)
        return detector, hardening

    @property
    def _why_not_hardened(self) -> str | None:
        if self.run.plan.as_published:
            return "The paper's recipe has no hardening."
        return why_not_hardened("stack", self.training.encoder, self.run.source_schema, self.run.robustness)

    def _unhardened(self) -> "Fitter":
        off = self.run.robustness.model_copy(update={"hardening": "off"})
        return replace(
            self, training=TrainingSet(self.run.model_copy(update={"robustness": off}), self.training.rows)
        )

    @property
    def _never_held_out(self) -> pl.DataFrame:
        """Mostly very common rows. They come back unchanged, so their own scores count against the budget.

        Reviewed rows do not: they were picked for alerting, and would lift the threshold over real attacks.
        """
        return self.training.rows.filter(pl.col(FOLD) == EVERY_FOLD, ~pl.col(VERDICT).any().over(KEY))

    def _scored(self, model: Stack | Network, rows: pl.DataFrame) -> Scored:
        examples = self.training.real(rows)
        return model.logits(examples.matrix), examples.labels

    def _detector(self, model: Stack | Network, further: list[Scored]) -> Detector:
        """Calibrates the model. `further` rows join the calibration rows in setting the alert threshold."""
        run, rows, unseen = self.run, self.training.rows, self.calibration
        real, stands_for = self.training.real(rows), self.training.stands_for
        calibration = calibrate(
            model.logits(unseen.matrix),
            unseen.labels,
            unseen.weights,
            np.log(stands_for),
            run.plan.calibration,
        )
        logits, labels = map(
            np.concatenate, zip(self._scored(model, self.calibration_rows), *further, strict=True)
        )
        scores = 1 - calibration.apply(logits)[:, 0]
        if run.plan.threshold == "youden":
            threshold = youden_threshold(scores, labels > 0, stands_for[labels])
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
