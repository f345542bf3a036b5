"""What the gate found, as it is stored with a model version."""

from typing import Literal

from pydantic import BaseModel


class Check(BaseModel):
    """One figure of the challenger beside a rival's. `allowed` is the tolerance plus the sampling noise."""

    figure: str
    rival: str
    rival_version: int | None = None
    rows: int
    challenger_value: float
    rival_value: float
    loss: float
    allowed: float
    binding: bool = True

    @property
    def passed(self) -> bool:
        return self.loss <= self.allowed

    def __str__(self) -> str:
        return (
            f"{self.figure} is {self.challenger_value:.4f} against {self.rival_value:.4f} for {self.rival}, "
            f"on {self.rows:,} rows that neither trained on; at most {self.allowed:.4f} may be lost"
        )


class GateVerdict(BaseModel):
    """`faults` are the reasons to refuse; `warnings` are not, and `notes` say how the model was judged.

    `record_holders` names, for each figure, an earlier champion that this model did not match. The next
    challenger must come close to that version too, so small losses cannot add up.
    """

    version: Literal[1] = 1
    champion: int | None = None
    faults: list[str] = []
    warnings: list[str] = []
    notes: list[str] = []
    checks: list[Check] = []
    record_holders: dict[str, int] = {}
    noisy_batches: list[str] = []

    @property
    def passed(self) -> bool:
        return not self.faults


def record_holders(before: dict[str, int], checks: list[Check]) -> dict[str, int]:
    """For each figure, the version furthest ahead of the challenger. An untried one keeps its holder."""
    tried = {check.figure for check in checks}
    holders = {figure: version for figure, version in before.items() if figure not in tried}
    for check in sorted(checks, key=lambda check: check.loss):
        if check.loss > 0 and check.rival_version:
            holders[check.figure] = check.rival_version
    return holders
