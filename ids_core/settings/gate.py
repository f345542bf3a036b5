"""Settings for the promotion gate."""

from pydantic import Field

from ids_core.settings.section import Section


class GateSettings(Section):
    """A tolerance is the loss that a challenger may show, over and above sampling noise."""

    approval: bool = False
    confidence: float = Field(default=0.95, ge=0.5, lt=1)

    macro_f1_tolerance: float = Field(default=0.01, ge=0, le=1)
    attack_recall_tolerance: float = Field(default=0.01, ge=0, le=1)
    class_recall_tolerance: float = Field(default=0.1, ge=0, le=1)
    false_alarm_tolerance: float = Field(default=0.002, ge=0, le=1)
    calibration_tolerance: float = Field(default=0.02, ge=0, le=1)
    robustness_tolerance: float = Field(default=0.1, ge=0, le=1)
    yardstick_tolerance: float = Field(default=0.05, ge=0, le=1)

    label_skill_share: float = Field(default=0.5, ge=0, le=1)
