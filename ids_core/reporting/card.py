"""The model card: one page, needing no other file, on what a model learnt from and how well it does."""

from typing import Literal

from markupsafe import Markup
from pydantic import BaseModel

from ids_core.evaluation.assessment import Assessment
from ids_core.evaluation.comparison import FEWEST_CLASS_ROWS
from ids_core.evaluation.verdict import GateVerdict
from ids_core.evaluation.yardstick import YARDSTICK
from ids_core.reporting.card_plots import card_plots
from ids_core.reporting.pages import render
from ids_core.robustness.records import Robustness
from ids_core.storage.batches import Manifest

_MODEL_NAMES = {"stack": "The stack", "dnn": "The DNN"}
_MEMBER_NAMES = {"forest": "random forest", "xgboost": "XGBoost", "dnn": "DNN"}
_LISTED_BATCHES = 12


class Lineage(BaseModel):
    """What the card of every model trained here says of its origin and its fate."""

    version: Literal[1] = 1
    source: str
    format: str
    model: str
    run_id: str
    recipe: str
    seed: int
    simulated: bool
    batches: list[Manifest]
    verdict_rows: int
    features: list[str]
    excluded_features: dict[str, str]
    fit_seconds: float
    verdict: GateVerdict


class Card(Lineage):
    """`labels` counts each class in all the history, and `rows` in each part of the sample."""

    labels: dict[str, int]
    rows: dict[str, dict[str, int]]
    assessment: Assessment
    robustness: Robustness | None


def shared_values(excluded_features: dict[str, str]) -> dict[str, object]:
    """What the parts of the page that every kind of card has need, beside the card."""
    by_reason: dict[str, list[str]] = {}
    for feature, reason in excluded_features.items():
        by_reason.setdefault(reason, []).append(feature)
    return {"excluded": by_reason, "listed_batches": _LISTED_BATCHES}


def render_card(card: Card, robustness_section: str = "") -> str:
    """`robustness_section` is HTML that is already escaped."""
    assessment = card.assessment
    members = {f"Member: {_MEMBER_NAMES.get(name, name)}": each for name, each in assessment.members.items()}
    return render(
        "card.html.j2",
        card=card,
        metrics=assessment.metrics,
        curves=assessment.curves,
        plots=card_plots(assessment.curves, assessment.threshold) if assessment.curves else {},
        contenders={
            _MODEL_NAMES.get(card.model, card.model): assessment.metrics,
            **members,
            f"Yardstick: {YARDSTICK}": assessment.yardstick,
        },
        **shared_values(card.excluded_features),
        few_rows=FEWEST_CLASS_ROWS,
        robustness_section=Markup(robustness_section),
    )
