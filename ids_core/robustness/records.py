"""What is known of a model's robustness. These are stored with each run, and need no numeric library."""

from typing import Literal

from pydantic import BaseModel

from ids_core.settings.robustness import AttackerLimits

Interval = tuple[float, float]  # 95%


class ClassStability(BaseModel):
    """Means over the explained rows of one true class."""

    tau: float
    sign: float
    jaccard: float
    stability: float
    rows: int
    intervals: dict[str, Interval]
    chance: dict[str, float]  # the same figures with the features shuffled
    p_values: dict[str, float]  # against that shuffle


class PairedTest(BaseModel):
    """Stability under FGSM less that under PGD, row by row. Cohen's d is None where that never varies."""

    difference: float
    wilcoxon_p: float
    cohens_d: float | None


class Outcome(BaseModel):
    """How a model does on rows as they are, or after one attack. A rate with no rows to count is None.

    The evasion rate is the share of the attacks that alerted when clean and no longer do.
    """

    macro_f1: float
    false_positive_rate: float | None
    attack_recall: float | None
    evasion_rate: float | None = None
    classes: dict[str, ClassStability] | None = None


class Variant(BaseModel):
    """A model with or without hardening, on rows that it did not learn from."""

    macro_f1: float
    pgd_macro_f1: float
    false_positive_rate: float | None
    evasion_rate: float | None  # of the realistic attacker


class Hardening(BaseModel):
    applied: bool
    reason: str
    plain: Variant | None = None
    hardened: Variant | None = None


class Robustness(BaseModel):
    """`conditions` has `clean`, `fgsm`, `pgd`, `restarts`, `query` and, where it applies, `realistic`."""

    version: Literal[1] = 1
    model: str
    rows: int
    epsilon: float
    top_k: int
    attacker: AttackerLimits
    conditions: dict[str, Outcome]
    fgsm_against_pgd: dict[str, PairedTest]
    sweep: dict[float, dict[str, Outcome]]
    hardening: Hardening | None = None
    notes: list[str] = []

    def class_stability(self, label: str, attack: str = "pgd") -> ClassStability | None:
        outcome = self.conditions.get(attack)
        return (outcome.classes or {}).get(label) if outcome else None

    def metrics(self) -> dict[str, float]:
        """Flat, as `realistic_evasion_rate` or `pgd_stability`, which is the least stable class's."""
        flat: dict[str, float] = {}
        for name, outcome in self.conditions.items():
            flat |= {f"{name}_{figure}": value for figure, value in outcome if isinstance(value, float)}
            if outcome.classes:
                flat[f"{name}_stability"] = min(each.stability for each in outcome.classes.values())
        if clean := self.conditions["clean"].macro_f1:
            flat["pgd_macro_f1_kept"] = self.conditions["pgd"].macro_f1 / clean
        return flat
