"""The model card's section on attacks and explanations: figures 3 to 7 and table 4 of LEXIS."""

from dataclasses import dataclass

import numpy as np

from ids_core.explain.explanation import top_features
from ids_core.reporting import robustness_plots as plots
from ids_core.reporting.pages import render
from ids_core.reporting.robustness_plots import NAMES
from ids_core.robustness.assessment import Explained
from ids_core.robustness.records import Robustness

_GLOBAL_FEATURES = 15
_CLASS_FEATURES = 8


@dataclass(frozen=True)
class Chart:
    """Some features and, for each, one value per condition or class. A full bar or cell is `scale`."""

    lines: list[tuple[str, list[float]]]
    scale: float


def robustness_section(robustness: Robustness, explained: Explained) -> str:
    """Escaped HTML, for a page that has the base style."""
    output = "logit" if robustness.model == "dnn" else "probability"
    classes = explained.classes
    # Mean |SHAP| as [conditions, classes, features]. Each class counts equally, however rare.
    importance = np.array(
        [[np.abs(explained.explanations[n].values[rows]).mean(0) for rows in classes.values()] for n in NAMES]
    )
    overall = importance.mean(axis=1)
    shifts = importance[1:] - importance[0]

    def chart(values: np.ndarray, by: np.ndarray, count: int, scale: float | None = None) -> Chart:
        features = top_features(by, count)
        lines = [(explained.features[feature], values[:, feature].tolist()) for feature in features]
        return Chart(lines, scale or float(np.abs(values[:, features]).max()) or 1)

    row = _telling_row(explained)
    curves = {"macro_f1": "macro-F1", "false_positive_rate": "false-alarm rate"}
    return render(
        "robustness.html.j2",
        robustness=robustness,
        names=NAMES,
        colours=list(plots.COLOURS.values()),
        output=output,
        explained_rows=len(explained.sample),
        curves={
            label: plots.epsilon_curve(robustness, figure, label)
            for figure, label in curves.items()
            if getattr(robustness.conditions["clean"], figure) is not None
        },
        overall=chart(overall, overall.max(axis=0), _GLOBAL_FEATURES),
        beeswarm=plots.beeswarm(explained, top_features(overall[0], _GLOBAL_FEATURES), output),
        heatmaps={
            name: chart(importance[place], overall[place], _GLOBAL_FEATURES, float(importance.max()))
            for place, name in enumerate(NAMES)
        },
        by_class={
            label: chart(importance[:, place], importance[:, place].max(axis=0), _CLASS_FEATURES)
            for place, label in enumerate(classes)
        },
        shifts={
            label: chart(shifts[:, place], np.abs(shifts[:, place]).max(axis=0), _CLASS_FEATURES)
            for place, label in enumerate(classes)
        },
        decisions=plots.decision_plots(explained, row, output),
        truth=explained.sample.classes[explained.sample.truth[row]],
        said={name: explained.sample.classes[explained.predicted[name][row]] for name in NAMES},
    )


def _telling_row(explained: Explained) -> int:
    """An attack that the model names rightly, and whose output PGD moves by a middling amount."""
    truth, explanations = explained.sample.truth, explained.explanations
    right = np.flatnonzero((truth > 0) & (explained.predicted["clean"] == truth))
    rows = right if len(right) else np.arange(len(truth))
    moved = np.abs(explanations["pgd"].output - explanations["clean"].output)[rows]
    return int(rows[np.argsort(moved)[len(rows) // 2]])
