"""A part of a run as arrays, and the examples that learners get from it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from ids_core.features.encoding import Encoder
from ids_core.features.examples import Examples
from ids_core.features.smote import synthetic_rows
from ids_core.features.splits import EVERY_FOLD, FOLD, KEY, VERDICT, WEIGHT
from ids_core.jobs.training.runs import Run
from ids_core.sources.schema import LABEL

_COPIES = "_copies"
_MOST_REPEATS = 30
_REPEATED_SHARE = 0.05  # of the rows: what repeating verdicts may add


@dataclass(frozen=True, eq=False)
class TrainingSet:
    run: Run
    rows: pl.DataFrame

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder.fit(self.rows, self.run.features)

    def real(self, rows: pl.DataFrame) -> Examples:
        """Rows of any part, one for one, weighted to the real class mix."""
        classes = self.run.classes
        labels = rows[LABEL].replace_strict(classes, range(len(classes)), return_dtype=pl.Int64).to_numpy()
        return Examples(self.encoder.matrix(rows), labels, rows[WEIGHT].to_numpy(), len(classes))

    @cached_property
    def _learnt(self) -> pl.DataFrame:
        """Identical rows become one, which counts for the square root of their number.

        A few reviewed rows would be lost among the rest, so they are repeated.
        """
        if self.run.plan.as_published:
            return self.rows.with_columns(**{WEIGHT: 1.0, _COPIES: 1})
        distinct = self.rows.with_columns(
            pl.len().over(KEY, LABEL).alias(_COPIES), pl.col(VERDICT).any().over(KEY, LABEL)
        ).unique([KEY, LABEL], keep="first", maintain_order=True)
        distinct = distinct.with_columns((pl.col(_COPIES) / pl.sum(_COPIES).over(KEY).sqrt()).alias(WEIGHT))
        reviewed = distinct.filter(VERDICT)
        repeats = min(_MOST_REPEATS, int(_REPEATED_SHARE * len(distinct) / max(len(reviewed), 1)))
        return pl.concat([distinct, *[reviewed] * repeats])

    @cached_property
    def examples(self) -> Examples:
        return self.real(self._learnt)

    @property
    def folds(self) -> np.ndarray:
        return self._learnt[FOLD].to_numpy()

    @property
    def by_fold(self) -> np.ndarray:
        """The positions of the examples that some fold holds out, fold after fold."""
        return np.argsort(self.folds, kind="stable")[np.count_nonzero(self.folds == EVERY_FOLD) :]

    @cached_property
    def stands_for(self) -> np.ndarray:
        """For each class, how many rows of the history a sampled row stands for."""
        run = self.run
        sampled = [sum(part.get(label, 0) for part in run.rows.values()) for label in run.classes]
        return np.array([run.labels[label] for label in run.classes]) / sampled

    @property
    def copies(self) -> np.ndarray:
        """How many rows each example stands for."""
        return self._learnt[_COPIES].to_numpy()

    @property
    def filled_folds(self) -> list[int]:
        return np.unique(self.folds[self.folds != EVERY_FOLD]).tolist()

    def held_out(self, fold: int) -> Examples:
        """A fold's examples, weighted as the rows of the history that they stand for."""
        weights = self.copies * self.stands_for[self.examples.labels]
        return replace(self.examples, weights=weights)[self.folds == fold]

    def with_validation(self) -> tuple[Examples, Examples]:
        """The examples outside the last fold, and that fold: of five, LEXIS's validation fifth."""
        last = self.run.folds - 1
        return self.examples[self.folds != last], self.held_out(last)

    def balanced(self, examples: Examples, seed: int) -> Examples:
        """With SMOTE's rows, drawn from these examples alone."""
        plan = self.run.plan
        target = int(plan.smote_share * np.bincount(examples.labels).max())
        target = min(target, plan.smote_rows or target)
        return examples.plus(
            *synthetic_rows(examples, self.encoder.categorical, target, plan.smote_space, seed)
        )
