from datetime import date, timedelta

import pytest

from ids_core.reporting.concerns import find_concerns
from ids_core.reporting.digest import render_digest
from ids_core.reporting.digest_charts import timelines
from ids_core.reporting.night import Drift, RefusedFile, ScoredBatch, SourceState
from ids_core.settings.report import ReportSettings
from tests.nights import START, case_of, night_of

EDGE = SourceState(name="edge", model="edge-stack v1", model_days=2, last_night=date(2026, 2, 27))
BATCH = ScoredBatch(
    **{"id": "batch", "source": "edge", "file": "conn.log", "simulated": False, "use": "scored"},
    **{"first_time": START, "last_time": START, "labels": {}, "model": "edge-stack v1"},
    **{"rows": 900, "rows_rejected": 0, "rows_scored": 900, "alerts": 0},
    drift=Drift(features=10, drifted=1, most=()),
)


def published(*cases, source=None, batch=None, **parts):
    parts.setdefault("batches", (BATCH.model_copy(update=batch),))
    night = night_of(*cases, sources=(EDGE.model_copy(update=source),), **parts)
    return night.model_copy(update={"concerns": find_concerns(night, ReportSettings())})


def test_a_quiet_night_says_that_everything_was_examined():
    night = published()
    assert (night.headline, night.concerns) == ("Quiet night: nothing to act on", [])
    assert "All new traffic was examined" in render_digest(night, {})


@pytest.mark.parametrize(
    ("parts", "kind", "blind"),
    [
        ({"batches": ()}, "silent", True),
        ({"source": {"waiting": ("a.log",), "model": None}}, "no-model", True),
        ({"source": {"waiting": ("a.log",), "trouble": "It is damaged."}}, "failed", True),
        ({"source": {"waiting": ("a.log",)}}, "late", False),
        (
            {"quarantined": (RefusedFile(id="q", source="edge", file="b.log", reason="empty"),)},
            "quarantine",
            True,
        ),
        ({"batch": {"rows_rejected": 3}}, "rejected", False),
        ({"batch": {"drift": Drift(features=10, drifted=3, most=())}}, "drift", False),
        ({"source": {"model_days": 31}}, "old-model", False),
    ],
)
def test_what_limits_a_night_is_on_the_page(parts, kind, blind):
    night = published(**parts)
    assert [(concern.kind, concern.blind) for concern in night.concerns] == [(kind, blind)]
    assert night.headline.startswith("Quiet") != blind
    page = render_digest(night, {})
    assert night.concerns[0].text[:25] in page
    assert "All new traffic" not in page


def test_failed_drafts_are_counted_and_marked():
    case = case_of().model_copy(update={"fallback": "rate limited", "violations": ("summary: wrong port",)})
    night = published(case)
    assert [concern.kind for concern in night.concerns] == ["drafts", "drafts"]
    assert all(text in render_digest(night, {}) for text in ("rate limited", "wrong port", "not verified"))


def test_what_needs_action_comes_first_and_suppressed_incidents_stay_visible():
    cases = (
        case_of(0.95, "suppressed", "high", id="muted", suppressed_by=4),
        case_of(0.8, "escalate", "high", id="urgent", simulated=True),
        case_of(id="later"),
    )
    night = published(*cases, rules={4: "our own scanner"})
    page = render_digest(night, {})
    assert night.headline == "1 incident to act on, 1 to review"
    assert page.index('id="iurgent"') < page.index('id="ilater"') < page.index('id="imuted"')
    lines = [part.partition("</summary>")[0] for part in page.split('class="incident"')[1:]]
    assert [("SIMULATED" in line, "REAL" in line) for line in lines] == [(True, False), *[(False, True)] * 2]
    assert "our own scanner" in page


def test_log_text_stays_text():
    markup = '"><script>alert(1)</script>'
    case = case_of(label=markup, actors=(markup,))
    page = render_digest(published(case, batch={"file": markup}, source={"waiting": (f"`{markup}`",)}), {})
    assert "<script" not in page
    assert "&lt;script&gt;" in page


@pytest.mark.parametrize(
    "span", [timedelta(), timedelta(minutes=7), timedelta(days=4), timedelta(days=20_000)]
)
def test_the_timeline_holds_every_mark_under_a_few_ticks(span):
    (timeline,) = timelines([case_of(first_time=START - span, last_time=START), case_of(first_time=None)])
    (mark,) = timeline.lanes["Portscan"]
    assert 0 <= mark.left <= mark.left + mark.width <= 100
    assert 1 <= len(timeline.ticks) <= 11
