from datetime import date

import pytest

from ids_core.errors import NightshiftError
from ids_core.storage.suppressions import Match, Rule
from ids_core.triage.grouping import RULE
from ids_core.triage.suppression import apply_rules, check_match
from tests.nights import START, alert, alerts_of

ALERTS = alerts_of(
    [
        alert(actor="10.0.0.1", port=22),
        alert(actor="10.0.1.1", label="DDoS"),
        alert(actor="2001:db8::1"),
        alert(actor="kworker/0:1", target=None, port=None),
        alert(actor=None),
    ]
)


def rule(id=1, **match):
    return Rule(**match, id=id, owner="soc", reason="known", expires=date(2026, 3, 9), created_at=START)


@pytest.mark.parametrize(
    ("match", "rows"),
    [
        ({"actor": "10.0.0.0/24"}, [0]),
        ({"actor": "10.0.0.0/8", "port": 80}, [1]),
        ({"actor": "192.168.0.0/16"}, []),
        ({"actor": "2001:0DB8:0::1"}, [2]),
        ({"actor": "kworker/0:1"}, [3]),
        ({"label": "ddos"}, [1]),
        ({"target": "x", "label": "Portscan"}, [0, 2, 4]),
        ({"label": "DDoS", "source": "another"}, []),
    ],
)
def test_an_alert_must_match_all_that_a_rule_names(match, rows):
    check_match(Match(**match))
    assert apply_rules(ALERTS, "edge", [rule(**match)])[RULE].is_not_null().arg_true().to_list() == rows


def test_the_first_matching_rule_takes_the_alert():
    rules = [rule(7, port=22), rule(8, actor="10.0.0.0/8")]
    assert apply_rules(ALERTS, "edge", rules)[RULE].to_list() == [7, 8, None, None, None]


def test_a_rule_lasts_through_its_last_day():
    assert [rule(port=22).state(date(2026, 3, day)) for day in (9, 10)] == ["active", "expired"]


@pytest.mark.parametrize("actor", [None, "10.0.0.256", "10.0.0.*", "10.0.0.0/33", "10.0.0.1-10.0.0.9", " "])
def test_a_rule_that_would_match_all_or_by_a_slip_nothing_is_refused(actor):
    with pytest.raises(NightshiftError):
        check_match(Match(source="edge", actor=actor))
