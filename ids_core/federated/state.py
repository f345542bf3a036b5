"""All that a run has merged so far, and the models that follow from it. None of it is private any more."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ids_core.federated import classifier, sequences
from ids_core.federated.classifier import Classifier
from ids_core.federated.descent import Pace
from ids_core.federated.detector import FederatedDetector
from ids_core.federated.plan import Plan
from ids_core.federated.survey import Grid, Survey
from ids_core.federated.thresholds import alert_odds, error_marks, even_odds
from ids_core.models.anomaly import AnomalyDetector
from ids_core.models.calibration import Calibration

Arrays = dict[str, np.ndarray]
MODELS = ("classifier", "autoencoder")
_BACKGROUND_ROWS = 100


def noise_of(table: str) -> str:
    """The name under which a merged table's noise is kept: the standard deviation of each count."""
    return f"{table}.noise"


@dataclass(frozen=True, eq=False)
class State:
    plan: Plan
    arrays: Arrays

    def table(self, name: str) -> tuple[np.ndarray, float]:
        return self.arrays[name].astype(float), self.arrays[noise_of(name)].item()

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.plan.features)

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.grid, *self.table("knots"))

    @cached_property
    def sizes(self) -> dict[str, float]:
        """The surveyed sites' training rows of each kind, and their windows. None is below its noise."""
        counts, noise = self.table("sizes")
        return dict(
            zip(("benign", "attack", "unlabelled", "windows"), counts.clip(max(noise, 1)), strict=True)
        )

    @cached_property
    def classifier(self) -> Classifier:
        rows = self.sizes["benign"] + self.sizes["attack"] + self.sizes["unlabelled"]
        return Classifier(self.survey, len(self.plan.classes), rows)

    def pace(self, model: str, stage: str, site: str) -> Pace:
        """Strides shorten from round to round, so that the last rounds' noise averages out."""
        left = 1 - (self.plan.stages.index(stage) - 1) / self.plan.rounds
        share = self.plan.sites[site] / self.arrays["surveyed"].item()
        mechanism = getattr(self.plan.budget, model)
        if model == "classifier":
            expected = mechanism.rate * share * (self.sizes["benign"] + self.sizes["attack"])
            return Pace(mechanism, classifier.CLIP, classifier.STRIDE * left, expected)
        expected = mechanism.rate * share * self.sizes["windows"]
        return Pace(mechanism, sequences.CLIP, sequences.STRIDE * left, expected, adaptive=True)

    @cached_property
    def detector(self) -> FederatedDetector:
        """Before the calibration stage, its thresholds are provisional."""
        features, survey = self.plan.features, self.survey
        odds, usual, limit = even_odds(self.sizes["benign"], self.sizes["attack"]), 1.0, 1.0
        if "scores" in self.arrays:
            odds = alert_odds(odds, *self.table("scores"), self.plan.false_alarm_budget)
            usual, limit = error_marks(*self.table("errors"))
        no_rows = np.zeros((0, len(features.columns)), np.float32)
        described: dict[str, Any] = {
            "schema": features.source_schema,
            "encoder": survey.encoder,
            "excluded": features.excluded,
            "benign": no_rows,
            "trained_keys": np.zeros(0, np.uint64),
        }
        anomaly = AnomalyDetector(
            **described,
            members=(sequences.finished(survey, self.arrays["autoencoder"]),),
            error_threshold=limit,
            usual_error=usual,
            background=survey.invent(_BACKGROUND_ROWS, survey.believed[0]),
        )
        return FederatedDetector(
            **described,
            classes=self.plan.classes,
            model=self.classifier.network(self.arrays["classifier"]),
            calibration=Calibration(offsets=[0.0] * len(self.plan.classes)),
            threshold=odds / (1 + odds),
            class_thresholds=[1 / odds] + [1.0] * (len(self.plan.classes) - 1),
            background=survey.invent(_BACKGROUND_ROWS, survey.believed.sum(axis=0)),
            reference=no_rows,
            anomaly=anomaly,
        )
