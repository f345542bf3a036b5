"""The model card's curves."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ids_core.evaluation.curves import Curves
from ids_core.reporting.plots import BLUE, INK, MUTED, ORANGE, inline_image, new_plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIZE = (3.7, 2.9)
_GUIDE: dict[str, Any] = {"color": MUTED, "linewidth": 0.9, "linestyle": "--"}


def card_plots(curves: Curves, threshold: float) -> dict[str, str]:
    plots = {
        "roc": _roc(curves),
        "precision_recall": _precision_recall(curves),
        "reliability": _reliability(curves),
        "threshold": _threshold(curves, threshold),
        "gain": _gain(curves),
        "lift": _lift(curves),
    }
    return {name: inline_image(axes) for name, axes in plots.items()}


def _unit_plot(x_label: str, y_label: str) -> "Axes":
    axes = new_plot(x_label, y_label, _SIZE)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.03))
    return axes


def _legend(axes: "Axes", place: Any) -> None:
    axes.legend(loc=place, fontsize=8, labelcolor=INK, edgecolor="none")


def _roc(curves: Curves) -> "Axes":
    # Logarithms on a linear axis: Matplotlib's own log axis spends most of a second on its tick labels.
    axes, rates = new_plot("False-positive rate", "Recall", _SIZE), np.log10(curves.roc.x)
    axes.plot(rates, curves.roc.y, color=BLUE, label="Mean of classes")
    axes.plot(rates, curves.roc.x, label="Guessing", **_GUIDE)
    axes.set_xticks(range(-4, 1), ["0.01%", "0.1%", "1%", "10%", "100%"])
    axes.set(xlim=(-4.5, 0), ylim=(-0.02, 1.03))
    _legend(axes, "best")
    return axes


def _precision_recall(curves: Curves) -> "Axes":
    axes = _unit_plot("Recall", "Precision")
    axes.plot(curves.precision_recall.x, curves.precision_recall.y, color=BLUE)
    return axes


def _reliability(curves: Curves) -> "Axes":
    axes = _unit_plot("Attack probability given", "Share that were attacks")
    axes.plot([0, 1], [0, 1], **_GUIDE)
    sizes = 10 + 220 * np.sqrt(curves.reliability_share)
    axes.scatter(curves.reliability.x, curves.reliability.y, sizes, BLUE, alpha=0.75, clip_on=False)
    return axes


def _threshold(curves: Curves, threshold: float) -> "Axes":
    axes = _unit_plot("Threshold on the attack probability", "")
    axes.plot(curves.sensitivity.x, curves.sensitivity.y, color=BLUE, label="Sensitivity")
    axes.plot(curves.specificity.x, curves.specificity.y, color=ORANGE, label="Specificity")
    axes.axvline(threshold, color=INK, linewidth=0.9, label="In use")
    axes.axvline(curves.youden.threshold, label="Youden's", **_GUIDE)
    _legend(axes, "lower center")
    return axes


def _gain(curves: Curves) -> "Axes":
    axes = _unit_plot("Share of rows reviewed, likeliest first", "Share of attacks found")
    axes.plot([0, curves.attack_share, 1], [0, 1, 1], color=ORANGE, linewidth=3.5, alpha=0.4, label="Perfect")
    axes.plot(curves.gain.x, curves.gain.y, color=BLUE, label="This model")
    axes.plot([0, 1], [0, 1], label="At random", **_GUIDE)
    _legend(axes, "lower right")
    return axes


def _lift(curves: Curves) -> "Axes":
    axes = new_plot("Share of rows reviewed, likeliest first", "Lift", _SIZE)
    shares, found = np.array(curves.gain.x[1:]), np.array(curves.gain.y[1:])
    axes.plot(shares, 1 / np.maximum(shares, curves.attack_share), color=ORANGE, linewidth=3.5, alpha=0.4)
    axes.plot(shares, found / shares, color=BLUE)
    axes.axhline(1, **_GUIDE)
    axes.set(xlim=(-0.02, 1.02), ylim=(0, 1.08 / curves.attack_share))
    return axes
