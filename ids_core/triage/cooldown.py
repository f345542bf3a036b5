"""Which incidents are worth a message, given those that were sent lately."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date

from ids_core.settings.report import CooldownDays
from ids_core.triage.case import Case

_LEVELS = ("low", "medium", "high")
_SEVERITY_RISE = 0.05
_GROWTH = 2


def due(
    cases: Iterable[Case], sent: Iterable[tuple[date, Case]], day: date, days: CooldownDays
) -> list[Case]:
    """An incident is held back only if the same attack, no milder, was sent within its level's cooldown."""
    by_attack = defaultdict(list)
    for night, case in sent:
        by_attack[case.incident.fingerprint].append((night, case))

    def is_due(case: Case) -> bool:
        cooldown = getattr(days, case.level)
        same = by_attack[case.incident.fingerprint]
        lately = [earlier for night, earlier in same if 0 <= (day - night).days < cooldown]
        return not lately or _worsened(case, lately)

    return [case for case in cases if case.needs_analyst and is_due(case)]


def _worsened(case: Case, earlier: Sequence[Case]) -> bool:
    incident, before = case.incident, [sent.incident for sent in earlier]
    named = {party for sent in before for party in (*sent.actors, *sent.targets)}
    return (
        _LEVELS.index(case.level) > max(_LEVELS.index(sent.level) for sent in earlier)
        or case.severity >= max(sent.severity for sent in earlier) + _SEVERITY_RISE
        or incident.alerts >= _GROWTH * max(sent.alerts for sent in before)
        or incident.target_count > max(sent.target_count for sent in before)
        or (case.level == "high" and not named.issuperset((*incident.actors, *incident.targets)))
    )
