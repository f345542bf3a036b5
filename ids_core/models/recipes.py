"""The two recipes. Both are settings of the same training code."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from ids_core.errors import NightshiftError
from ids_core.features.mixing import can_mix
from ids_core.models.network_recipes import DEFAULT_DNN, LEXIS, STACK_MEMBER, STACKING_PAPER, NetworkRecipe
from ids_core.settings.training import CalibrationChoice, ThresholdRule, TrainingSettings


class Pool(BaseModel):
    """How the votes of the forest, XGBoost and the network are multiplied; the meta-learner corrects it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    power: tuple[float, float, float]
    naming: tuple[float, float, float]  # the share of that power that counts on which attack it is


# Far from their training rows, the forest and the network still tell an attack from a benign flow, but only
# XGBoost learns from mixed flows to name it.
_FLOW_POOL = Pool(power=(0.75, 1.5, 0.75), naming=(0.3, 1, 0.1))


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # As the papers do: a random split, copies of a row kept, clocks and ids as features, no hardening.
    as_published: bool
    test_share: float
    calibration_share: float

    smote_share: float  # smaller classes are brought up to this share of the largest
    smote_rows: int | None  # but to no more rows than this
    smote_space: Literal["standard", "log"]
    mixed_share: float  # the weight of the rows with borrowed values, as a share of the real rows'
    fold_share: float  # of a large attack class, that a fold's members learn from
    forest: dict[str, Any]  # each library's own options
    boosting: dict[str, Any]
    boosting_columns: int | None  # that each of its trees may read
    member: NetworkRecipe
    meta: dict[str, Any]
    pool: Pool | None  # None leaves the whole decision to the meta-learner
    screened_catboost: dict[str, Any]  # CatBoost alone, in a study

    dnn: NetworkRecipe
    search_trials: int  # of the search for the DNN's layers and learning rate
    class_thresholds: bool  # for the DNN

    calibration: CalibrationChoice
    threshold: ThresholdRule
    false_alarm_budget: float = 0.0

    def for_features(self, names: Sequence[str]) -> Self:
        """A wide table gives each boosted tree a sample of its columns; a narrow one gets more trees."""
        if self.boosting_columns is None:
            return self
        share = self.boosting_columns / len(names)
        rounds = round(self.boosting["n_estimators"] * min(max(share, 1), 3))
        boosting = self.boosting | {"colsample_bytree": min(share, 1), "n_estimators": rounds}
        # The forest draws a share of the total weight, which mixed flows more than double.
        flows = {"pool": _FLOW_POOL, "forest": self.forest | {"max_samples": 0.22}}
        by_kind = flows if can_mix(names) else {"mixed_share": 0.0}
        return self.model_copy(update={"boosting": boosting, **by_kind})


DEFAULT = Recipe(
    as_published=False,
    test_share=0.1,
    calibration_share=0.1,
    smote_share=0.2,
    smote_rows=1000,
    smote_space="log",
    mixed_share=1.6,
    fold_share=0.25,
    forest={"n_estimators": 24, "max_depth": 24, "max_samples": 0.35},
    boosting={"n_estimators": 30},
    boosting_columns=25,
    member=STACK_MEMBER.model_copy(
        update={"hidden": (128, 64), "epochs": 8, "benign_weight": 3.0, "max_steps": 1200}
    ),
    meta={"iterations": 30, "depth": 3, "learning_rate": 0.1, "border_count": 16},
    pool=Pool(power=(1.25, 1.25, 0.5), naming=(1, 1, 0.3)),
    screened_catboost={"iterations": 100, "depth": 5, "learning_rate": 0.3, "rsm": 0.3, "border_count": 64},
    dnn=DEFAULT_DNN,
    search_trials=0,
    class_thresholds=False,
    calibration="auto",
    threshold="budget",
)
PAPER = Recipe(
    as_published=True,
    test_share=0.3,
    calibration_share=0.0,
    smote_share=1.0,
    smote_rows=None,
    smote_space="standard",
    mixed_share=0.0,
    fold_share=1.0,
    forest={},
    boosting={},
    boosting_columns=None,
    member=STACKING_PAPER,
    meta={},
    pool=None,
    screened_catboost={},
    dnn=LEXIS.model_copy(update={"loss": "focal"}),
    search_trials=30,
    class_thresholds=True,
    calibration="none",
    threshold="youden",
)
RECIPES = {"default": DEFAULT, "paper": PAPER}


def choose_recipe(name: str, settings: TrainingSettings, adopted: dict[str, Any] | None = None) -> Recipe:
    """The named recipe, changed by what was adopted from a study, and then by the user's settings."""
    if name not in RECIPES:
        raise NightshiftError(f"no recipe is named {name!r}; choose {' or '.join(RECIPES)}")
    recipe = Recipe.model_validate(RECIPES[name].model_dump() | (adopted or {}))
    length = {"epochs": settings.epochs, "min_steps": 0} if settings.epochs else {}
    return recipe.model_copy(
        update=_given(
            test_share=settings.test_share,
            calibration_share=settings.calibration_share,
            forest=recipe.forest | _given(n_estimators=settings.forest_trees),
            boosting=recipe.boosting | _given(n_estimators=settings.boosting_rounds),
            member=recipe.member.model_copy(update=length),
            meta=recipe.meta | _given(iterations=settings.meta_rounds),
            screened_catboost=recipe.screened_catboost | _given(iterations=settings.boosting_rounds),
            dnn=recipe.dnn.model_copy(update=length | _given(loss=settings.loss)),
            search_trials=settings.search_trials if recipe.search_trials else 0,
            class_thresholds=settings.class_thresholds,
            calibration=settings.calibration,
            threshold=settings.threshold,
            false_alarm_budget=settings.false_alarm_budget,
        )
    )


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
