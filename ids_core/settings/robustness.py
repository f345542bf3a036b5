"""Settings for attacks and hardening."""

from typing import Annotated, Literal

from pydantic import Field

from ids_core.settings.section import Section

Epsilon = Annotated[float, Field(gt=0, le=1)]  # a share of each feature's training range


class AttackerLimits(Section):
    """What the realistic attacker may add to their own side of a flow."""

    delay_factor: float = Field(default=2.0, ge=0, le=1000)  # times the flow's duration
    delay_seconds: float = Field(default=1.0, ge=0, le=86_400)  # on top of that
    padding: int = Field(default=1024, ge=0, le=65_535)  # bytes a packet
    packets: int = Field(default=20, ge=0, le=100_000)
    mtu: int = Field(default=1500, ge=68, le=65_535)


class RobustnessSettings(Section):
    epsilon: Epsilon = 0.01
    steps: int = Field(default=10, ge=1)
    sweep: tuple[Epsilon, ...] = (0.0025, 0.005, 0.02, 0.05, 0.1)
    restarts: int = Field(default=3, ge=1)
    queries: int = Field(default=60, ge=1)
    attacker: AttackerLimits = AttackerLimits()

    rows: int = Field(default=2000, ge=10)
    file_rows: int = Field(default=20_000, ge=10)
    explained_rows: int = Field(default=900, ge=10)
    stack_explained_rows: int = Field(default=108, ge=10)
    top_k: int = Field(default=10, ge=1)
    resamples: int = Field(default=10_000, ge=100)
    permutations: int = Field(default=200, ge=20)

    hardening: Literal["auto", "on", "off"] = "auto"
    max_hardening_cost: float = Field(default=0.005, ge=0, le=1)
