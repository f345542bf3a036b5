import re
from pathlib import Path

import pytest

from ids_core.jobs.release.versions import describe
from ids_core.reporting.card import Card, render_card
from ids_core.reporting.pages import figure, percent
from tests.registered import SOURCE, with_champion


@pytest.fixture
def page(home, monkeypatch):
    return Path(describe(with_champion(home, monkeypatch), SOURCE, "stack", 1).card)


def test_the_card_stands_alone_and_shows_its_figures(page):
    html, card = page.read_text(), Card.model_validate_json(page.with_suffix(".json").read_bytes())
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)"', html))
    assert "<script" not in html
    metrics = card.assessment.metrics
    shown = (figure(metrics.macro_f1), figure(metrics.ece, 4), card.batches[0].id, "SIMULATED", "Src IP")
    sections = ("Member: random forest", "plain XGBoost", "Youden", "Cumulative lift", "PGD")
    assert [text for text in (*shown, *sections) if text not in html] == []


def test_markup_in_a_label_or_a_file_name_stays_text(page):
    text = page.with_suffix(".json").read_text()
    card = Card.model_validate_json(
        text.replace("DDoS", "<script>x</script>").replace("night-0", "<img src=x>")
    )
    card.assessment.curves = None
    html = render_card(card)
    assert ("<script>" in html, "<img src=x>" in html) == (False, False)
    assert "&lt;script&gt;x" in html


def test_rounding_never_shows_perfection_or_nothing_falsely():
    assert [figure(value) for value in (0.99996, 1.0, 0.5)] == ["0.999", "1.000", "0.500"]
    assert [percent(value) for value in (0.99996, 1.0, 0.00001, 0)] == ["99.9%", "100.0%", "<0.1%", "0.0%"]
