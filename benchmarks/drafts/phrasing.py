"""Fills a phrasing's slots from an incident's evidence: truly, or with one slot wrong.

A slot is `{name}`. `{level:above|below|within}` and `{sign:raises|lowers}` choose by the feature's level and
sign; a phrasing with no word for its level, or with a slot that the evidence cannot fill, does not apply.
"""

import re
from datetime import timedelta
from random import Random

from ids_core.triage.evidence import Evidence, Signal
from ids_core.triage.wording import percent, quantity, quoted

_SLOT = re.compile(r"\{(\w+)(?::([^}]*))?\}")
_LEVELS = ("high", "low", "typical")

# A slot's kind of corruption, its true text, and a false one.
Slots = dict[str, tuple[str, str, str]]


def _off(value: float, random: Random) -> float:
    return value * random.choice((0.5, 0.8, 1.3, 2, 10)) if value else random.choice((3, 40))


def _other_share(share: float, random: Random) -> float:
    return (share - random.uniform(0.04, 0.4)) % 0.97


def _activity_slots(evidence: Evidence, random: Random) -> Slots:
    activity = evidence.activity
    count = activity.alerts + random.choice((1, 7, 9 * activity.alerts))
    slots = {"alerts": ("count", f"{activity.alerts:,}", f"{count:,}")}
    if activity.kind == "flow" and activity.actors and activity.targets:
        for name, own, other in (
            ("actor", activity.actors, activity.targets),
            ("target", activity.targets, activity.actors),
        ):
            swapped = other[0] not in own and random.random() < 0.5
            false = ("role", other[0]) if swapped else ("address", f"203.0.113.{random.randrange(255)}")
            slots[name] = false[0], quoted(own[0]), false[1]
        slots["actors"] = (
            "count",
            str(activity.actor_count),
            str(activity.actor_count + random.randint(1, 30)),
        )
    if activity.ports:
        unused = next(port for port in random.sample(range(1, 9000), 20) if port not in activity.ports)
        slots["port"] = "port", str(activity.ports[0]), str(unused)
    if activity.first_time and activity.last_time and activity.first_time.date() == activity.last_time.date():
        shift = timedelta(days=1, minutes=random.choice((7, 60, 300)))
        for name, moment, form in (
            ("first", activity.first_time, "%H:%M:%S"),
            ("last", activity.last_time, "%H:%M:%S"),
            ("start", activity.first_time, "%H:%M"),
            ("end", activity.last_time, "%H:%M"),
            ("date", activity.first_time, "%Y-%m-%d"),
            ("day", activity.first_time, "%d %B %Y"),
        ):
            slots[name] = "time", f"{moment:{form}}", f"{moment + shift:{form}}"
    return slots


def _model_slots(evidence: Evidence, random: Random) -> Slots:
    others = [label for label in (*evidence.other_labels, "Heartbleed") if label != "Benign"]
    false = _other_share(evidence.confidence, random)
    slots = {
        "label": ("label", evidence.label, random.choice(others)),
        "percent": ("confidence", percent(evidence.confidence), percent(false)),
        "probability": ("confidence", f"{evidence.confidence:.2f}", f"{false:.2f}"),
    }
    if technique := evidence.retrieval.technique:
        slots["id"] = "technique", technique.id, random.choice(("T1486", "T1566", f"{technique.id[:5]}.009"))
        slots["technique"] = "technique", technique.name, random.choice(("Phishing", "Data Destruction"))
    for score in evidence.stability:
        figures = f"{score.score:.2f}", f"{_other_share(score.score, random):.2f}"
        slots[f"{score.scope}_{score.attack.lower()}"] = ("stability", *figures)
    if evidence.lime:
        agreed = round(evidence.lime.agreement * 10)
        slots["agreed"] = "lime", str(agreed), str((agreed + random.randint(1, 9)) % 10)
        slots["agreement"] = "lime", f"{10 * agreed}%", f"{10 * ((agreed + random.randint(1, 9)) % 10)}%"
    severity = evidence.severity.score
    slots["severity"] = "severity", f"{severity:.2f}", f"{_other_share(severity, random):.2f}"
    raising = [s for s in evidence.signals if s.shap > 0]
    tokens = {s.token for s in raising}
    lowering = [s for s in evidence.signals if s.shap < 0 and s.token not in tokens]
    for name, signal in zip(("pro", "pro2"), raising, strict=False):
        slots[name] = "direction", signal.token, lowering[0].token if lowering else "many URG flags"
        slots[f"{name}_feature"] = (
            "feature",
            signal.feature,
            lowering[0].feature if lowering else "Bwd URG Flags",
        )
    if lowering and raising and raising[0].token not in {s.token for s in evidence.signals if s.shap < 0}:
        slots["con"] = "direction", lowering[0].token, raising[0].token
    return slots


def _signal_slots(signal: Signal, random: Random) -> Slots:
    slots = {
        "feature": ("feature", signal.feature, "Bwd URG Flags"),
        "meaning": ("feature", signal.meaning, "number of URG flags from the target"),
        "token": ("feature", signal.token, "many URG flags"),
        "shap": ("value", f"{signal.shap:+.3g}", f"{random.choice((-1, 2)) * signal.shap:+.3g}"),
    }
    if signal.benign and isinstance(signal.value, float):
        for name, value in (
            ("value", signal.value),
            ("low", signal.benign.low),
            ("high", signal.benign.high),
        ):
            slots[name] = "value", quantity(value, signal.unit), quantity(_off(value, random), signal.unit)
    return slots


def slots_of(evidence: Evidence, signal: Signal | None, random: Random) -> Slots:
    of_signal = _signal_slots(signal, random) if signal else {}
    return _activity_slots(evidence, random) | _model_slots(evidence, random) | of_signal


def fill(
    phrasing: str, slots: Slots, signal: Signal | None, random: Random | None = None
) -> tuple[str, str] | None:
    """The text, and the kind of its corruption. With `random`, one slot is filled falsely."""
    fillings = []
    for name, choices in _SLOT.findall(phrasing):
        if signal and choices:
            words = choices.split("|")
            level = _LEVELS.index(signal.level) if signal.level in _LEVELS else len(_LEVELS)
            index = int(signal.shap < 0) if name == "sign" else level
            if index >= len(words):
                return None
            fillings.append(("sign" if name == "sign" else "direction", words[index], words[index == 0]))
        elif name in slots:
            fillings.append(slots[name])
        else:
            return None
    if random and not fillings:
        return None
    wrong = random.randrange(len(fillings)) if random else -1
    texts = (false if index == wrong else true for index, (_, true, false) in enumerate(fillings))
    return _SLOT.sub(lambda _: next(texts), phrasing), fillings[wrong][0] if random else ""
