"""The labelled rows on which a model is attacked: a bounded sample that keeps every class."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from ids_core.evaluation.predictions import class_codes
from ids_core.features.splits import WEIGHT
from ids_core.models.detector import Detector
from ids_core.sources.schema import LABEL, REJECTED


@dataclass(frozen=True, eq=False)
class Sample:
    """`truth` indexes `classes`: the model's, then any others. `weights` restore the class mix."""

    classes: list[str]
    matrix: np.ndarray
    truth: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.truth)

    def places(self, budget: int) -> np.ndarray:
        """The first rows of each class in turn, up to the budget. Rows are in random order."""
        by_class = np.argsort(self.truth, kind="stable")
        turn = np.empty(len(self), int)
        turn[by_class] = np.arange(len(self)) - np.searchsorted(self.truth[by_class], self.truth[by_class])
        return np.sort(np.argsort(turn, kind="stable")[: max(budget, len(self.classes))])

    def take(self, places: np.ndarray) -> Self:
        truth, weights = self.truth[places], self.weights[places]
        before, after = np.bincount(self.truth, self.weights), np.bincount(truth, weights)
        return type(self)(self.classes, self.matrix[places], truth, weights * before[truth] / after[truth])


def draw_sample(detector: Detector, chunks: Iterable[pl.DataFrame], budget: int, seed: int) -> Sample:
    """Of the valid labelled rows, in memory that does not grow with their number."""
    random, classes = np.random.default_rng(seed), list(detector.classes)
    kept = Sample(
        classes, np.empty((0, len(detector.encoder.names)), np.float32), np.empty(0, int), np.empty(0)
    )
    lots, totals = np.empty(0), np.empty(0)
    for chunk in chunks:
        rows = (chunk.filter(pl.col(REJECTED).is_null()) if REJECTED in chunk else chunk).drop_nulls(LABEL)
        classes += [label for label in rows[LABEL].unique(maintain_order=True) if label not in classes]
        truth = class_codes(rows[LABEL], classes)
        weights = rows[WEIGHT].to_numpy() if WEIGHT in rows.columns else np.ones(len(rows))
        totals = np.pad(totals, (0, len(classes) - len(totals))) + np.bincount(truth, weights, len(classes))
        lots = np.append(lots, random.random(len(rows)))
        order = np.argsort(lots)
        pairs = (kept.matrix, detector.encoder.matrix(rows)), (kept.truth, truth), (kept.weights, weights)
        pool = Sample(classes, *(np.concatenate(pair)[order] for pair in pairs))
        places = pool.places(budget)
        kept = Sample(classes, pool.matrix[places], pool.truth[places], pool.weights[places])
        lots = lots[order][places]
    scale = totals[kept.truth] / np.bincount(kept.truth, kept.weights)[kept.truth]
    return Sample(classes, kept.matrix, kept.truth, kept.weights * scale)
