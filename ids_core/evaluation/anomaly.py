"""How an anomaly detector is measured and judged, with labelled attacks or without any."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from ids_core.evaluation.comparison import FEWEST_CLASS_ROWS, Figure, compare, share
from ids_core.evaluation.curves import Ranking
from ids_core.evaluation.predictions import Predictions
from ids_core.evaluation.verdict import Check
from ids_core.sources.schema import ANOMALY, BENIGN, LABEL

if TYPE_CHECKING:
    from ids_core.models.anomaly import AnomalyDetector

ALERT_RATE, PROBE_AUC, ATTACK_AUC = "alert rate on normal rows", "AUC on scrambled rows", "AUC on attacks"
_SCRAMBLED_SHARE = 0.25  # of a probe's columns
_RATE_TOLERANCE, _AUC_TOLERANCE = 0.02, 0.01
_BINS = 40


class Spread(BaseModel):
    """Some rows' errors. `histogram` has the share of them in each of the assessment's bins."""

    rows: int
    alerts: int
    auc: float | None  # against the normal rows
    histogram: list[float]


class AnomalyAssessment(BaseModel):
    """`attacks` is all labelled attacks together, and `classes` each label's own."""

    version: Literal[1] = 1
    threshold: float
    edges: list[float]
    normal: Spread
    probes: Spread
    attacks: Spread | None
    classes: dict[str, Spread]

    def flat(self) -> dict[str, float]:
        normal, attacks = self.normal, self.attacks
        figures: dict[str, float | None] = {
            "error_threshold": self.threshold,
            "normal_rows": normal.rows,
            "alert_rate": normal.alerts / normal.rows,
            "probe_auc": self.probes.auc,
        }
        if attacks:
            figures |= {"attacks": attacks.rows, "attack_auc": attacks.auc}
            figures["attack_recall"] = attacks.alerts / attacks.rows
        return {name: value for name, value in figures.items() if value is not None}


@dataclass(frozen=True, eq=False)
class AnomalyTrial:
    """Held-out normal rows, scrambled copies of them, and whatever attacks have labels."""

    normal: pl.DataFrame
    probes: pl.DataFrame
    attacks: pl.DataFrame

    @classmethod
    def of(cls, normal: pl.DataFrame, attacks: pl.DataFrame, features: Sequence[str]) -> Self:
        """A probe has some of its values swapped for others that the column takes, the rare as the common."""
        random, size = np.random.default_rng(0), len(normal)
        swapped = []
        for name in features:
            values = normal[name].unique(maintain_order=True)
            drawn = values.gather(random.integers(len(values), size=size))
            swapped.append(drawn.zip_with(pl.Series(random.random(size) < _SCRAMBLED_SHARE), normal[name]))
        return cls(normal, normal.with_columns(swapped), normal.clear() if attacks.is_empty() else attacks)

    def assess(self, detector: "AnomalyDetector") -> AnomalyAssessment:
        normal, probes, attacks = self._errors(detector)
        top = max(1.5 * detector.error_threshold, np.quantile(np.concatenate([probes, attacks]), 0.95))
        edges, labels = np.linspace(0, top, _BINS + 1), self.attacks[LABEL].to_numpy()

        def spread(errors: np.ndarray) -> Spread:
            return Spread(
                rows=len(errors),
                alerts=np.count_nonzero(errors >= detector.error_threshold),
                auc=None if errors is normal else _auc(normal, errors, np.ones(len(normal) + len(errors))),
                histogram=np.histogram(errors.clip(max=top), edges)[0] / len(errors),
            )

        return AnomalyAssessment(
            threshold=detector.error_threshold,
            edges=edges,
            normal=spread(normal),
            probes=spread(probes),
            attacks=spread(attacks) if len(attacks) else None,
            classes={label: spread(attacks[labels == label]) for label in np.unique(labels)},
        )

    def meet(
        self, challenger: "AnomalyDetector", rival: "AnomalyDetector", name: str, confidence: float
    ) -> list[Check]:
        """Rows that either learnt from count for nothing. They stay in place, as other rows' history."""
        unseen = ~(rival.has_seen(self.normal) | challenger.has_seen(self.normal))
        if unseen.sum() < FEWEST_CLASS_ROWS:
            return []
        ours, theirs = self._figures(challenger, unseen), self._figures(rival, unseen)
        rows = 2 * unseen.sum() + len(self.attacks)
        return compare(ours, theirs, name, np.ones(rows), np.arange(rows), confidence)

    def _errors(self, detector: "AnomalyDetector") -> list[np.ndarray]:
        return [detector.errors(rows) for rows in (self.normal, self.probes, self.attacks)]

    def _figures(self, detector: "AnomalyDetector", unseen: np.ndarray) -> dict[str, Figure]:
        """Ranking is compared apart from the threshold: a stale model catches much by flagging much."""
        normal, probes, attacks = self._errors(detector)
        errors = np.concatenate([normal[unseen], probes[unseen], attacks])
        kind = np.repeat(np.arange(3), [unseen.sum(), unseen.sum(), len(attacks)])

        def auc_of(odd: np.ndarray) -> Figure:
            return Figure(
                lambda weights: _auc(errors[kind == 0], errors[odd], weights[odd | (kind == 0)]),
                _AUC_TOLERANCE,
            )

        return {
            ALERT_RATE: share(errors >= detector.error_threshold, kind == 0, _RATE_TOLERANCE, False),
            PROBE_AUC: auc_of(kind == 1),
            **({ATTACK_AUC: auc_of(kind == 2)} if len(attacks) >= FEWEST_CLASS_ROWS else {}),
        }


def anomaly_predictions(labels: pl.Series, confidence: np.ndarray) -> Predictions:
    """The detector names no attack, so all of them are one class."""
    truth = pl.Series([BENIGN, ANOMALY]).gather((labels != BENIGN).cast(pl.UInt32))
    probabilities = np.column_stack([1 - confidence, confidence])
    return Predictions.of([BENIGN, ANOMALY], truth, probabilities, (confidence >= 0.5).astype(np.intp))


class Catches(BaseModel):
    """What a labelled file shows of an anomaly detector beyond the two-class metrics."""

    recall_at_1_percent: float | None  # of attacks, at the error that 1% of the file's benign rows exceed
    recall_by_label: dict[str, float]

    @classmethod
    def of(cls, labels: pl.Series, said: Predictions) -> Self:
        ranking = Ranking.of(said.attack, said.probabilities[:, 1], said.weights)
        alerts = pl.DataFrame({LABEL: labels, "alert": said.alert}).filter(said.attack)
        return cls(
            recall_at_1_percent=ranking
            and ranking.recall[ranking.false_positive_rate <= 0.01].max(initial=0),
            recall_by_label=dict(alerts.group_by(LABEL).mean().sort(LABEL).iter_rows()),
        )


def _auc(normal: np.ndarray, odd: np.ndarray, weights: np.ndarray) -> float:
    ranking = Ranking.of(np.arange(len(weights)) >= len(normal), np.concatenate([normal, odd]), weights)
    assert ranking
    return ranking.auc
