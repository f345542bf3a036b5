"""What every site agrees to before a run. It is made from declarations, and depends on no site's rows."""

from collections.abc import Mapping
from functools import cache
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, PositiveInt

from ids_core.federated.accounting import Mechanism, largest_rho
from ids_core.federated.stages import CALIBRATION, EVALUATION, SURVEY, stages
from ids_core.settings.federation import FederationSettings, SiteName
from ids_core.sources.schema import Column, Schema

# No row is in both parts, so each may spend the whole budget.
Part = Literal["training", "held out"]
PARTS: tuple[Part, ...] = ("training", "held out")

# Of a training row's budget.
_SURVEY_SHARE, _CLASSIFIER_SHARE, _AUTOENCODER_SHARE, _CALIBRATION_SHARE = 0.1, 0.6, 0.25, 0.05
_HIGHEST_RATE = 0.2
_ROWS_IN_STEP, _WINDOWS_IN_STEP = 16_000, 4_000  # at most, over all sites


class Features(BaseModel):
    model_config = ConfigDict(frozen=True)

    source_schema: Schema
    columns: tuple[Column, ...]
    categories: dict[str, list[str]]
    excluded: dict[str, str]

    @property
    def sizes(self) -> list[int | None]:
        """Each column's count of categories, or None for a number."""
        return [len(self.categories[c.name]) if c.kind == "category" else None for c in self.columns]


class Budget(BaseModel):
    """The mechanism behind each release. The two models' are those of one round."""

    model_config = ConfigDict(frozen=True)

    survey: Mechanism
    classifier: Mechanism
    autoencoder: Mechanism
    calibration: Mechanism
    evaluation: Mechanism


class Plan(BaseModel):
    """`sites` has the declared sizes, and `kept` is the share of its rows that each site works on."""

    model_config = ConfigDict(frozen=True)

    features: Features
    classes: list[str]
    sites: dict[SiteName, PositiveInt]
    quorum: int
    rounds: int
    kept: float
    false_alarm_budget: float
    epsilon: float
    delta: float
    budget: Budget

    @classmethod
    def draw_up(
        cls,
        features: Features,
        classes: list[str],
        sites: Mapping[str, int],
        settings: FederationSettings,
        max_rows: int,
    ) -> Self:
        declared = sum(sites.values())
        rows = min(declared, max_rows)
        rates = (min(_HIGHEST_RATE, most / rows) for most in (_ROWS_IN_STEP, _WINDOWS_IN_STEP))
        return cls(
            features=features,
            classes=classes,
            sites=dict(sites),
            quorum=settings.quorum or len(sites) // 2 + 1,
            rounds=settings.rounds,
            kept=rows / declared,
            false_alarm_budget=settings.false_alarm_budget,
            epsilon=settings.epsilon,
            delta=settings.delta,
            budget=_share_out(
                settings.epsilon, settings.delta, settings.rounds, settings.local_steps, *rates
            ),
        )

    @property
    def stages(self) -> list[str]:
        return stages(self.rounds)

    def mechanisms(self, stage: str) -> list[Mechanism]:
        if stage in (SURVEY, CALIBRATION, EVALUATION):
            return [getattr(self.budget, stage)]
        return [self.budget.classifier, self.budget.autoencoder]


def part_of(stage: str) -> Part:
    return "held out" if stage == EVALUATION else "training"


@cache
def _share_out(
    target: float, delta: float, rounds: int, steps: int, row_rate: float, window_rate: float
) -> Budget:
    def training(rho: float) -> list[Mechanism]:
        return [
            Mechanism.costing(rho * _SURVEY_SHARE),
            Mechanism.costing(rho * _CALIBRATION_SHARE),
            *rounds
            * [
                Mechanism.costing(rho * _CLASSIFIER_SHARE / rounds, row_rate, steps),
                Mechanism.costing(rho * _AUTOENCODER_SHARE / rounds, window_rate, steps, windowed=True),
            ],
        ]

    survey, calibration, classifier, autoencoder, *_ = training(largest_rho(training, target, delta))
    return Budget(
        survey=survey,
        classifier=classifier,
        autoencoder=autoencoder,
        calibration=calibration,
        evaluation=Mechanism.costing(largest_rho(lambda rho: [Mechanism.costing(rho)], target, delta)),
    )
