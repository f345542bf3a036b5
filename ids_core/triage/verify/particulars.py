"""Who and when: addresses and names in their right roles, dates, times, labels and technique ids."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from ids_core.triage.verify.facts import Facts, Finding
from ids_core.triage.verify.lexicon import COPULAS, stems, words
from ids_core.triage.verify.reading import MONTHS, Sentence, Token

_ACTOR_NOUNS = words("source sources attacker attackers client origin originator sender actor initiator")
_TARGET_NOUNS = words("target targets destination destinations victim victims server recipient")
ROLE_NOUNS = _ACTOR_NOUNS | _TARGET_NOUNS - {"server"}
_ACTS = words(
    "sent sends sending opened opens made makes attacked attacks attacking scanned scans scanning contacted "
    "contacts contacting initiated initiates launched launches "
    "generated generates produced targeted targeting "
    "probed probes probing hit hits hitting connected connects connecting directed aimed reached affecting "
    "attempting trying conducting performing using running leaving reaching"
)
_UNDERGOES = words(
    "received receives receiving seeing facing experiencing getting saw sees experienced faced"
)
_BEFORE = dict.fromkeys(_ACTOR_NOUNS | words("from by originating originated"), "source")
_BEFORE |= dict.fromkeys(
    _TARGET_NOUNS | _ACTS | words("arrived arriving to for against toward towards on onto"), "target"
) | {"leaving": "source"}
_BETWEEN = words(
    ", and or ( : the a host hosts address addresses ip ips machine including include includes included "
    "at is was are were such as among them being namely seen observed listed in"
)
_FILLERS = words(
    "the a an has had have may might could to be been also suspected likely apparent probable possible main "
    "only intended one of its host hosts address addresses that listed recorded identified named appears "
    "seems being acted acts acting served serves appearing"
)
_INTRODUCES = COPULAS | words("as among on (")
_TRACES = stems("trace attribute ascribe")
_EDGES = dict.fromkeys(words("from between began begins beginning started starts starting first since"), 0)
_EDGES |= dict.fromkeys(words("to and until till through ended ends ending last latest finished"), 1)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def check_particulars(sentence: Sentence, facts: Facts) -> Iterator[Finding]:
    evidence = facts.evidence
    for token in sentence.tokens:
        if token.kind == "address":
            yield Finding("address", f"{token.text} is not an address in the evidence")
        elif token.kind == "log text":
            yield from _check_role(sentence, token, facts)
        elif token.kind in ("date", "clock") or _is_weekday(sentence, token):
            token.read = True
            yield from _check_time(sentence, token, facts)
        elif token.kind == "other feature":
            yield Finding("feature", f'"{token.text}" is not among the features in the evidence')
        elif token.kind == "other label":
            yield Finding("label", f'the label is "{evidence.label}", not "{token.text}"')
        elif re.fullmatch(r"ta?\d{4}(\.\d+)?", token.word):
            token.read = True
            yield Finding("technique", f"{token.text} is not a technique in the evidence")
        elif token.kind == "technique" and token.refers:
            beside = sentence.at(token, 2)
            if (
                sentence.at(token, 1).word == "("
                and beside.kind == "technique"
                and beside.refers not in (token.refers, None)
            ):
                yield Finding("technique", f"{token.text} is not {beside.text}")


def _is_weekday(sentence: Sentence, token: Token) -> bool:
    dated = any(t.kind == "date" for t in sentence.after(token, 2))
    return token.word in _WEEKDAYS or (dated and token.word in [day[:3] for day in _WEEKDAYS])


def _role(sentence: Sentence, token: Token) -> str | None:
    after = sentence.after(token, 10)
    if [t.word for t in after[:2]] == ["(", "port"]:
        after = after[4:]
    following = [t.word for t in after if t.word not in _FILLERS and not t.word.endswith("ly")]
    verb, complement = (*following, "", "")[:2]
    if verb in _INTRODUCES and complement in _INTRODUCES:
        complement = (*following, "")[2]
    if verb in _ACTOR_NOUNS | _TARGET_NOUNS and any(t.word in COPULAS for t in after[:3]):
        verb, complement = "is", verb
    if verb in _INTRODUCES:
        if complement in _TARGET_NOUNS | _UNDERGOES or (complement in _ACTS and complement.endswith("ed")):
            return "target"
        if complement in _ACTOR_NOUNS or (complement.endswith("ing") and verb != "("):
            return "source"
    before = [t for t in sentence.before(token) if t.kind != "log text" and t.word not in _BETWEEN]
    lead = before[0].word if before else ""
    if lead in _BEFORE and not any(t.stem in ("repli", "respons", "back") for t in before[:3]):
        # After a list of sources, "and X received them" starts a new clause.
        if verb in _UNDERGOES and sentence.at(token, -1).word in ("and", ","):
            return "target"
        traced = lead == "to" and any(t.stem in _TRACES for t in before[1:2])
        return "source" if traced else _BEFORE[lead]
    return "source" if verb in _ACTS else "target" if verb in _UNDERGOES else None


def _check_role(sentence: Sentence, token: Token, facts: Facts) -> Iterator[Finding]:
    activity, text = facts.evidence.activity, token.refers
    signals = next((t.refers for t in sentence.earlier(token) if t.kind == "feature"), ())
    signals = signals or (sentence.about if sentence.own else ())
    if any(signal.value == text for signal in signals):
        return
    if any(isinstance(signal.value, str) for signal in signals) and sentence.at(token, -1).word in COPULAS:
        yield Finding("value", f"{signals[0].feature} is {signals[0].reading}, not {token.text}")
        return
    if activity.kind == "process" or text not in (*activity.actors, *activity.targets):
        return
    others = [t.refers for t in sentence.tokens if t.kind == "log text" and t is not token]
    if others == [text] and not (text in activity.actors and text in activity.targets):
        yield Finding("address", f"{token.text} is given as both ends")
    role = _role(sentence, token)
    if role and text not in (activity.actors if role == "source" else activity.targets):
        yield Finding("address", f"{token.text} is not a {role} in the evidence")


def _check_time(sentence: Sentence, token: Token, facts: Facts) -> Iterator[Finding]:
    activity = facts.evidence.activity
    moments = [moment for moment in (activity.first_time, activity.last_time) if moment]
    passed = words("at on about around approximately roughly the utc seen was")
    lead = next(
        (t.word for t in sentence.before(token) if t.kind not in ("date", "clock") and t.word not in passed),
        "",
    )
    if lead in _EDGES and len(moments) == 2:
        moments = [moments[_EDGES[lead]]]
    if not any(_tells(token, moment) for moment in moments):
        known = " to ".join(f"{m:%Y-%m-%d %H:%M:%S}" for m in (activity.first_time, activity.last_time) if m)
        yield Finding(
            "time",
            f'"{token.text}" does not fit the evidence: ' + (f"{known} UTC" if known else "it has no times"),
        )


def _tells(token: Token, moment: datetime) -> bool:
    text = token.text.lower()
    parts = [int(part) for part in re.findall(r"\d+", re.sub(r"(?<=:\d\d)\.\d+|\+00:00", "", text))]
    if token.kind == "word":
        return _WEEKDAYS[moment.weekday()].startswith(text)
    if token.kind == "date":
        if len(parts) == 3:
            year, month, day = moment.year, moment.month, moment.day
            return parts in ([year, month, day], [day, month, year], [month, day, year])
        named = re.search(rf"\b{MONTHS.split()[moment.month - 1]}", text)
        return bool(named) and parts == [moment.day, moment.year][: len(parts)]
    if half := re.search(r"([ap])\.?m", text):
        parts[0] = parts[0] % 12 + 12 * (half[1] == "p")
    # A time without seconds may have been cut short or rounded.
    readings = (moment, moment + timedelta(seconds=30 if len(parts) == 2 else 0.5))
    return any(parts == [m.hour, m.minute, m.second][: len(parts)] for m in readings)
