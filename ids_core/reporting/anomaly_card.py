"""The anomaly detector's model card."""

from ids_core.evaluation.anomaly import AnomalyAssessment
from ids_core.reporting.card import Lineage, shared_values
from ids_core.reporting.pages import render
from ids_core.reporting.plots import BLUE, INK, MUTED, RED, inline_image, new_plot
from ids_core.settings.anomaly import AnomalySettings


class AnomalyCard(Lineage):
    """`rows` counts each part of the sample. `suspect_rows` were left out because the champion flags them."""

    labelled: bool
    rows: dict[str, int]
    suspect_rows: int
    settings: AnomalySettings
    assessment: AnomalyAssessment


def render_anomaly_card(card: AnomalyCard) -> str:
    return render(
        "anomaly_card.html.j2",
        **shared_values(card.excluded_features),
        card=card,
        errors_plot=_errors_plot(card.assessment),
    )


def _errors_plot(assessment: AnomalyAssessment) -> str:
    axes = new_plot("Error", "Share of the rows", size=(9, 2.8))
    for name, spread, colour in (
        ("normal", assessment.normal, BLUE),
        ("scrambled", assessment.probes, MUTED),
        ("labelled attacks", assessment.attacks, RED),
    ):
        if spread:
            axes.stairs(spread.histogram, assessment.edges, color=colour, fill=True, alpha=0.4, label=name)
    axes.axvline(assessment.threshold, color=INK, linestyle="--", linewidth=1, label="threshold")
    axes.set_xlim(0, assessment.edges[-1])
    axes.legend(frameon=False, fontsize=8)
    return inline_image(axes)
