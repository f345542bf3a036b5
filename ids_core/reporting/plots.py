"""Matplotlib figures in the pages' colours, as images that a page carries inside itself."""

import base64
import io
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

INK, MUTED, RULE = "#1c2430", "#5d6878", "#dde2e9"
BLUE, ORANGE, GREEN, RED = "#2458b3", "#c96a10", "#1d7a4c", "#b3261e"


def new_plot(x_label: str = "", y_label: str = "", size: tuple[float, float] = (4.4, 3.2)) -> "Axes":
    """One pair of axes, `size` inches large. Margins are fixed: a layout engine doubles the drawing time."""
    from matplotlib.figure import Figure

    width, height = size
    figure = Figure(figsize=size)
    figure.subplots_adjust(
        left=0.68 / width, right=1 - 0.2 / width, bottom=0.5 / height, top=1 - 0.1 / height
    )
    axes = figure.add_subplot()
    axes.set_xlabel(x_label, color=MUTED, fontsize=9)
    axes.set_ylabel(y_label, color=MUTED, fontsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(RULE)
    axes.tick_params(colors=MUTED, labelsize=8, length=0)
    axes.grid(color=RULE, linewidth=0.6)
    axes.set_axisbelow(True)
    return axes


def inline_image(plot: "Axes | Figure") -> str:
    """A `data:` address for an `<img>`. A browser runs no script in an SVG shown that way."""
    import matplotlib

    figure = plot.get_figure(root=True)
    assert figure is not None
    drawn = io.BytesIO()
    # With no date and fixed ids, the same figure gives the same bytes.
    with matplotlib.rc_context({"svg.hashsalt": "nightshift"}):
        figure.savefig(drawn, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawn.getvalue()).decode()
