"""Settings for training and for studies."""

from typing import Literal

from pydantic import Field

from ids_core.settings.section import Section

Loss = Literal["plain", "inverse-frequency", "focal"]
CalibrationChoice = Literal["auto", "none", "temperature", "sigmoid", "isotonic"]
ThresholdRule = Literal["budget", "youden"]


class TrainingSettings(Section):
    """A setting left at None takes the recipe's own value."""

    seed: int = Field(default=0, ge=0, lt=2**31)
    folds: int = Field(default=5, ge=2, le=20)
    max_rows: int = Field(default=400_000, ge=100)
    test_share: float | None = Field(default=None, gt=0, le=0.4)
    calibration_share: float | None = Field(default=None, gt=0, le=0.4)

    leave_out: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()

    calibration: CalibrationChoice | None = None
    threshold: ThresholdRule | None = None
    false_alarm_budget: float = Field(default=0.002, ge=0, lt=1)

    forest_trees: int | None = Field(default=None, ge=1)
    boosting_rounds: int | None = Field(default=None, ge=1)
    meta_rounds: int | None = Field(default=None, ge=1)
    epochs: int | None = Field(default=None, ge=1)
    loss: Loss | None = None
    class_thresholds: bool | None = None

    search_trials: int = Field(default=30, ge=1)
    study_rows: int = Field(default=20_000, ge=100)
