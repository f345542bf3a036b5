import pytest
from pydantic import ValidationError

from ids_core.settings.triage import TriageSettings
from ids_core.triage.knowledge import Knowledge
from ids_core.triage.outcome import decide
from ids_core.triage.severity import Assets, score_severity

ASSETS = Assets(
    {"10.0.0.0/8": 0.7, "10.1.0.0/16": 0.2, "10.1.2.3": 1, "2001:db8::/32": 0.8, "DB-7": 0.9}, 0.5
)


def test_the_score_is_the_weighted_sum_that_it_shows():
    severity = score_severity(TriageSettings(), Knowledge().techniques["T1498"], 0.9, 1.0)
    assert severity.arithmetic == "0.5 x 0.8 (technique) + 0.3 x 0.9 (confidence) + 0.2 x 1 (asset) = 0.87"
    assert severity.score == 0.87


@pytest.mark.parametrize(
    ("targets", "actors", "criticality"),
    [
        (["10.9.9.9"], [], 0.7),
        (["10.1.9.9"], ["198.51.100.7"], 0.2),
        (["10.1.9.9", "192.0.2.1"], [], 0.5),
        (["192.0.2.1"], ["10.1.2.3"], 1),
        (["::ffff:10.1.2.3"], [], 1),
        (["2001:DB8::5"], [], 0.8),
        (["db-7"], [], 0.9),
        ([], [], 0.5),
    ],
)
def test_a_host_takes_its_most_specific_entry_and_an_incident_its_gravest_host(targets, actors, criticality):
    assert ASSETS.criticality(targets, actors)[0] == criticality


@pytest.mark.parametrize(
    ("score", "verified", "decision"),
    [
        (0.76, False, "escalate"),
        (0.75, True, "queue"),
        (0.35, True, "queue"),
        (0.34, True, "auto-close"),
        (0.34, False, "queue"),
    ],
)
def test_the_decision_follows_the_thresholds(score, verified, decision):
    severity = score_severity(TriageSettings(), None, 1, 1).model_copy(update={"score": score})
    assert decide(severity, verified) == decision


def test_a_confident_detection_is_never_auto_closed_even_on_a_worthless_asset():
    for technique in (*Knowledge().techniques.values(), None):
        assert decide(score_severity(TriageSettings(), technique, 0.7, 0), verified=True) != "auto-close"


@pytest.mark.parametrize(
    "given",
    [
        {"asset_weight": 0.3},
        {"low_threshold": 0.8},
        {"assets": {"10.0.0.0/33": 1}},
        {"assets": {"10.0.0": 1}},
    ],
)
def test_settings_that_would_mislead_are_refused(given):
    with pytest.raises(ValidationError):
        TriageSettings(**given)
