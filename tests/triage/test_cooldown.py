from datetime import date, timedelta

import pytest

from ids_core.settings.report import CooldownDays
from ids_core.triage.cooldown import due
from tests.nights import case_of

DAY = date(2026, 3, 9)
HIGH = {"severity": 0.8, "decision": "escalate", "level": "high"}


def is_sent(case, earlier, days_ago=1):
    sent = [(DAY - timedelta(days=days_ago), earlier)]
    return due([case], sent, DAY, CooldownDays(high=2, medium=3, low=7)) == [case]


@pytest.mark.parametrize(("facts", "days"), [(HIGH, 2), ({}, 3), ({"level": "low", "severity": 0.2}, 7)])
def test_the_same_attack_waits_out_the_cooldown_of_its_level(facts, days):
    case = case_of(**facts)
    assert not is_sent(case, case, days - 1)
    assert is_sent(case, case, days)


@pytest.mark.parametrize(
    "change",
    [
        {"fingerprint": "new"},
        {"severity": 0.86},
        {"alerts": 200},
        {"target_count": 2},
        {"actors": ("other",)},
    ],
)
def test_a_new_or_worsened_high_incident_is_never_held_back(change):
    assert is_sent(case_of(**HIGH | change), case_of(**HIGH))


def test_crossing_into_high_is_never_held_back():
    assert is_sent(case_of(**HIGH | {"severity": 0.751}), case_of(severity=0.749))


@pytest.mark.parametrize("decision", ["auto-close", "suppressed"])
def test_what_needs_no_one_is_not_sent(decision):
    assert due([case_of(decision=decision)], [], DAY, CooldownDays()) == []
