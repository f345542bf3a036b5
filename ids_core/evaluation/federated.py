"""A federated model's figures and its gate, from the noised counts that sites release on held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import hypot
from statistics import NormalDist

import numpy as np

from ids_core.evaluation.metrics import precision_recall_f1
from ids_core.evaluation.verdict import Check, GateVerdict
from ids_core.federated.state import State
from ids_core.settings.gate import GateSettings

_CLEAR = 3  # standard deviations of noise
_LEAST_SKILL = 0.2  # attack recall less the false-alarm rate


@dataclass(frozen=True)
class Rate:
    """`noise` is the standard deviation of `hits`."""

    hits: float
    rows: float
    noise: float

    @property
    def value(self) -> float:
        return float(np.clip(self.hits / max(self.rows, 1), 0, 1))

    @property
    def doubt(self) -> float:
        """Its standard error, from the privacy noise and from sampling."""
        rows = max(self.rows, 1)
        return hypot(self.noise / rows, (self.value * (1 - self.value) / rows) ** 0.5)


def rates(state: State, rival: bool = False) -> dict[str, Rate]:
    (quiet, false), (missed, caught) = (counts := state.table("rival_alerts" if rival else "alerts"))[0]
    noise, rows = counts[1], quiet + false + missed + caught
    right, right_noise = state.table("rival_right" if rival else "confusion")
    right = right if rival else right.diagonal()
    return {
        "accuracy": Rate(right.sum(), rows, hypot(right_noise * len(right) ** 0.5, 2 * noise)),
        "attack_recall": Rate(caught, caught + missed, noise),
        "false_positive_rate": Rate(false, false + quiet, noise),
        "attack_precision": Rate(caught, caught + false, noise),
    }


def class_figures(state: State) -> dict[str, dict[str, float]]:
    """Of the classes whose held-out rows stand clear of the noise."""
    confusion, noise = state.table("confusion")
    square = np.pad(confusion, ((0, 0), (0, 1)))
    # Negative counts stay in the sums: raising them to zero would add errors that were never made.
    precision, recall, f1 = (values.clip(0, 1) for values in precision_recall_f1(square))
    return {
        name: {"rows": round(rows), "precision": precision[code], "recall": recall[code], "f1": f1[code]}
        for code, name in enumerate(state.plan.classes)
        if (rows := confusion[code].sum()) > _CLEAR * noise * len(state.plan.classes) ** 0.5
    }


def noised_metrics(state: State) -> dict[str, float]:
    """Named as a classifier's metrics are. A name that ends in `_doubt` is a standard error."""
    found, classes = rates(state), class_figures(state)
    recall, precision = found["attack_recall"].value, found["attack_precision"].value
    metrics = {
        "rows": max(0, round(found["accuracy"].rows)),
        "attacks": max(0, round(found["attack_recall"].rows)),
        "benign_rows": max(0, round(found["false_positive_rate"].rows)),
        **{name: rate.value for name, rate in found.items()},
        "attack_f1": 2 * recall * precision / (recall + precision or 1),
        **{f"{name}_doubt": float(rate.doubt) for name, rate in found.items()},
    }
    return metrics | ({"macro_f1": float(np.mean([of["f1"] for of in classes.values()]))} if classes else {})


def judge(state: State, champion: int | None, settings: GateSettings) -> GateVerdict:
    """A first model need only be sound. A later one must also match the champion on the same rows."""
    own, faults, warnings = rates(state), [], []
    recall, false_alarms = own["attack_recall"], own["false_positive_rate"]
    if min(recall.rows, false_alarms.rows) < 2 * _CLEAR * recall.noise:
        faults.append("the sites hold out too few benign rows or attacks to judge it through the noise")
    elif recall.value - false_alarms.value < _LEAST_SKILL:
        faults.append(
            f"it alerts on {recall.value:.1%} of attacks and on {false_alarms.value:.1%} of benign rows"
        )
    elif false_alarms.value - 2 * false_alarms.doubt > state.plan.false_alarm_budget:
        warnings.append(f"it alerts on {false_alarms.value:.1%} of benign rows, which is over the budget")

    checks, notes = [], ["its figures are noised counts of rows that the sites held out"]
    if "rival_alerts" in state.arrays:
        checks = _compare(own, rates(state, rival=True), f"version {champion}", settings)
        faults += [str(check) for check in checks if not check.passed]
        notes.append(f"it was compared with version {champion} on those rows")
    elif champion is not None:
        warnings.append(
            f"it was not compared with version {champion}, whose run is gone or used other features"
        )
    return GateVerdict(champion=champion, faults=faults, warnings=warnings, notes=notes, checks=checks)


def _compare(
    own: Mapping[str, Rate], rival: Mapping[str, Rate], name: str, settings: GateSettings
) -> list[Check]:
    figures = (
        ("accuracy", "accuracy", 1, settings.macro_f1_tolerance),
        ("attack recall", "attack_recall", 1, settings.attack_recall_tolerance),
        ("false-alarm rate", "false_positive_rate", -1, settings.false_alarm_tolerance),
    )
    deviations = NormalDist().inv_cdf(1 - (1 - settings.confidence) / len(figures))
    return [
        Check(
            figure=figure,
            rival=name,
            rows=max(0, round(own["accuracy"].rows)),
            challenger_value=own[key].value,
            rival_value=rival[key].value,
            loss=direction * (rival[key].value - own[key].value),
            allowed=tolerance + deviations * hypot(own[key].doubt, rival[key].doubt),
        )
        for figure, key, direction, tolerance in figures
    ]
