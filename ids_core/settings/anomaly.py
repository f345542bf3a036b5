"""Settings for the anomaly detector."""

from pydantic import Field

from ids_core.settings.section import Section


class AnomalySettings(Section):
    enabled: bool = True
    members: int = Field(default=3, ge=1, le=16)
    steps: int = Field(default=500, ge=1)
    max_rows: int = Field(default=60_000, ge=1000)
    history_rows: int = Field(default=5_000_000, ge=1000)
    false_alarm_budget: float = Field(default=0.01, gt=0, le=0.2)
    trim: float = Field(default=0.02, ge=0, le=0.4)
    learn_from_alerts: bool = False

    window_nights: int = Field(default=5, ge=1, le=90)
    nightly_step: float = Field(default=0.05, ge=0, le=1)
    furthest: float = Field(default=0.25, ge=0, le=1)
