"""The drawn figures of the card's robustness section, each as an inline image."""

from typing import TYPE_CHECKING

import numpy as np

from ids_core.explain.explanation import top_features
from ids_core.reporting.plots import BLUE, INK, MUTED, ORANGE, RED, inline_image, new_plot
from ids_core.robustness.assessment import Explained
from ids_core.robustness.records import Robustness

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = {"clean": BLUE, "fgsm": ORANGE, "pgd": RED}
NAMES = {"clean": "Clean", "fgsm": "FGSM", "pgd": "PGD"}
_DECISION_FEATURES = 20
_SWARM_ROWS = 400
_NAME_LENGTH = 28


def epsilon_curve(robustness: Robustness, figure: str, label: str) -> str:
    """One figure of `Outcome` as the box grows."""
    axes, clean = new_plot("epsilon", label, (4.8, 2.8)), getattr(robustness.conditions["clean"], figure)
    epsilons = [0, *robustness.sweep]
    for attack, line in (("fgsm", "o--"), ("pgd", ".-")):
        values = [clean, *(getattr(outcomes[attack], figure) for outcomes in robustness.sweep.values())]
        axes.plot(values, line, color=COLOURS[attack], label=NAMES[attack])
    axes.axvline(epsilons.index(robustness.epsilon), color=MUTED, linewidth=0.8, linestyle=":")
    axes.set_xticks(range(len(epsilons)), [f"{epsilon:g}" for epsilon in epsilons])
    axes.set_ylim(-0.03, 1.03)
    axes.legend(frameon=False, fontsize=8)
    return inline_image(axes)


def beeswarm(explained: Explained, features: np.ndarray, output: str) -> str:
    rows = explained.sample.places(_SWARM_ROWS)
    values = explained.explanations["clean"].values[rows][:, features].T
    raw = explained.sample.matrix[rows][:, features].T
    # Colour is the value's rank: flow features span many orders of magnitude.
    ranks = [np.searchsorted(np.sort(v), v, "left") + np.searchsorted(np.sort(v), v, "right") for v in raw]
    bins = np.round(100 * values / (np.ptp(values) or 1))
    heights = [line + _swarm(row) for line, row in enumerate(bins)]
    axes = _feature_axes([explained.features[f] for f in features], f"SHAP value ({output})", (9.6, 4.2), 0.9)
    axes.axvline(0, color=MUTED, linewidth=0.8)
    dots = axes.scatter(values, heights, 9, np.ravel(ranks), cmap="coolwarm", linewidths=0, rasterized=True)
    dots.set_clim(0, 2 * len(rows))
    figure = axes.figure
    key = figure.colorbar(dots, cax=figure.add_axes((0.925, 0.3, 0.012, 0.5)), ticks=[0, 2 * len(rows)])
    key.ax.set_yticklabels(["low", "high"], color=MUTED, fontsize=8)
    key.ax.set_ylabel("feature value", color=MUTED, fontsize=8, labelpad=-14)
    figure.set(dpi=160)
    return inline_image(axes)


def decision_plots(explained: Explained, row: int, output: str) -> dict[str, str]:
    """One row's way from the base value to the output under each condition, on the same scale."""
    paths = {}
    for name in NAMES:
        explanation = explained.explanations[name]
        strongest = top_features(explanation.values[row], _DECISION_FEATURES)
        # The path is read upwards. It starts from the base value plus the features that are not shown.
        paths[name] = (
            strongest,
            explanation.output[row] - np.append(0, explanation.values[row, strongest].cumsum()),
        )
    base = explained.explanations["clean"].base[row]
    reached = np.concatenate([[base], *(path for _, path in paths.values())])
    margin, images = 0.06 * (np.ptp(reached) or 1), {}
    for name, (strongest, path) in paths.items():
        axes = _feature_axes([explained.features[f] for f in strongest], output, (4.2, 4.4), 0.96)
        axes.axvline(base, color=MUTED, linewidth=0.8)
        axes.plot(path, np.arange(len(path)) - 0.5, color=COLOURS[name], linewidth=2)
        axes.set_xlim(reached.min() - margin, reached.max() + margin)
        images[name] = inline_image(axes)
    return images


def _swarm(bins: np.ndarray) -> np.ndarray:
    """Heights that stack the dots of one bin on either side of their line."""
    order = np.argsort(bins, kind="stable")
    place = np.empty(len(bins))
    place[order] = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    return np.ceil(place / 2) * (-1) ** place * 0.4 / max(place.max() / 2, 4)


def _feature_axes(names: list[str], x_label: str, size: tuple[float, float], right: float) -> "Axes":
    """Axes with a line for each feature, the first on top."""
    axes = new_plot(x_label, size=size)
    axes.figure.subplots_adjust(left=1.85 / size[0], right=right)
    short = [
        n if len(n) <= _NAME_LENGTH else n[: _NAME_LENGTH - 1] + "\N{HORIZONTAL ELLIPSIS}" for n in names
    ]
    axes.set_yticks(range(len(names)), short, color=INK, parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=5)
    return axes
