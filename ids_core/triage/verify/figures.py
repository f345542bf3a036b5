"""Every figure in a sentence is bound to the one fact that it is offered as, and compared with it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ids_core.triage.evidence import Evidence, Signal
from ids_core.triage.verify.facts import Facts, Finding
from ids_core.triage.verify.lexicon import BENIGN_WORDS, COPULAS, COUNTED, GRAMMAR, TOPICS, words
from ids_core.triage.verify.numerals import Figure, in_base_unit, read_figures
from ids_core.triage.verify.reading import Sentence, Token

_SCOPES = dict.fromkeys(words("class classes label category"), "class") | dict.fromkeys(
    words("sample flow row alert instance record incident example individual connection"), "sample"
)
_ANY_ATTACK = words("any overall some malicious")
_THIS_ROW = words("here this observed its it")
_BENIGN_FIGURE = BENIGN_WORDS | words("median range limit bound ceiling floor percentile")
_BOUNDS = (
    dict.fromkeys(words("upper ceiling top"), "high")
    | dict.fromkeys(words("lower floor bottom"), "low")
    | {"median": "median"}
)


@dataclass(frozen=True)
class _Fact:
    name: str
    value: float
    dimension: str = ""
    exact: bool = False


def check_figures(sentence: Sentence, facts: Facts, stated: set[str]) -> Iterator[Finding]:
    """Adds to `stated` the name of each fact that the sentence gives correctly."""
    figures = read_figures(sentence)
    ranges = {
        low: high for low, high in zip(figures, figures[1:], strict=False) if _is_range(sentence, low, high)
    }
    for figure in figures:
        if figure in ranges.values():
            continue
        if (high := ranges.get(figure)) and (signals := _signals(sentence, figure, facts)):
            low = (
                figure if figure.dimension else replace(figure, dimension=high.dimension, scales=high.scales)
            )
            if not any(_is_benign_range(signal, low, high) for signal in signals):
                said = f"{figure.text} to {high.text}"
                yield Finding(
                    "value", f"{said} is not the benign range; {signals[0].feature} is {signals[0].reading}"
                )
            continue
        for each in filter(None, (figure, high)):
            candidates = _candidates(sentence, each, facts)
            if borne_out := [f.name for f in candidates if each.gives(f.value, f.dimension, f.exact)]:
                stated.update(borne_out)
            else:
                truth = "; ".join(
                    dict.fromkeys(f"{f.name} is {f.value:g} {f.dimension}".strip() for f in candidates[:3])
                )
                yield Finding(
                    "number", f'"{each.text}" is not in the evidence' + (f": {truth}" if truth else "")
                )


def _is_range(sentence: Sentence, low: Figure, high: Figure) -> bool:
    joint = [token.word for token in sentence.tokens[low.last.index + 1 : high.token.index]]
    joint = [word for word in joint if word not in ("about", "roughly", "up", "around")]
    return joint in (["to"], ["through"]) or (joint == ["and"] and low.token.clause == high.token.clause)


def _is_benign_range(signal: Signal, low: Figure, high: Figure) -> bool:
    if not signal.benign:
        return False
    ends = (low, signal.benign.low), (high, signal.benign.high)
    return all(any(f.gives(v.value, v.dimension) for v in _measured("", end, signal)) for f, end in ends)


def _governor(token: Token) -> tuple[Signal, ...] | str | None:
    return token.refers if token.kind == "feature" else TOPICS.get(token.word)


def _signals(sentence: Sentence, figure: Figure, facts: Facts) -> tuple[Signal, ...]:
    """The features that a figure could be about."""
    token = figure.token
    if named := sentence.attached(token, lambda t: t.refers if t.kind == "feature" else None):
        if "respectively" in sentence.words:
            return tuple(s for t in sentence.tokens if t.kind == "feature" for s in t.refers)
        return named
    if sentence.own:
        return sentence.about
    return (
        facts.paraphrased(sentence.clauses[token.clause])
        or facts.paraphrased(sentence.tokens)
        or sentence.about
    )


def _candidates(sentence: Sentence, figure: Figure, facts: Facts) -> list[_Fact]:
    evidence, token = facts.evidence, figure.token
    signals = _signals(sentence, figure, facts)
    of_features = [fact for signal in signals for fact in _feature_facts(sentence, figure, signal)]
    named = sentence.own or any(t.kind == "feature" for t in sentence.before(token))
    if not figure.dimension:
        if _follows_port(sentence, token):
            ports = [_Fact("a port", port, exact=True) for port in evidence.activity.ports]
            return ports + [fact for fact in of_features if any("port" in s.meaning for s in signals)]
        if counted := _counted(sentence, figure):
            counts = _counts(sentence, figure, counted, evidence)
            return of_features + counts * (counted == "features") if named and of_features else counts
    if figure.dimension not in ("", "share"):
        first, last = evidence.activity.first_time, evidence.activity.last_time
        if named or not (first and last):
            return of_features
        whole = (last.replace(microsecond=0) - first.replace(microsecond=0)).total_seconds()
        return of_features + [
            _Fact("the incident's span", s, "s") for s in ((last - first).total_seconds(), whole)
        ]

    topic = sentence.attached(token, _governor) or sentence.topic
    if "lime" in sentence.words and topic == "shap":
        topic = "lime"
    if sentence.own and topic == "confidence" and figure.dimension != "share":
        topic = "shap"
    if topic == "shap":
        return [_Fact(f"the SHAP of {s.feature}", v) for s in signals for v in _shap(figure, s)]
    if isinstance(topic, str) and not (sentence.own and topic == "confidence"):
        return _topic_facts(sentence, token, topic, evidence)
    return of_features or _topic_facts(sentence, token, "confidence", evidence)


def _shap(figure: Figure, signal: Signal) -> set[float]:
    """ "Lowers it by 0.3" gives the size alone; "a SHAP of 0.3" gives the sign too."""
    return {signal.shap, abs(signal.shap)} if figure.unsigned else {signal.shap}


def _follows_port(sentence: Sentence, token: Token) -> bool:
    if sentence.at(token, -1).word == ":" and sentence.at(token, -2).kind == "log text":
        return True
    if sentence.at(token, 1).word in COUNTED:
        return False
    listing = words(", and or number numbers ( : including was is")
    lead = next((t for t in sentence.before(token) if t.kind != "number" and t.word not in listing), None)
    return lead is not None and lead.word in ("port", "ports")


def _counted(sentence: Sentence, figure: Figure) -> str | None:
    if figure.value != int(figure.value):
        return None
    following = sentence.later(figure.last, 5)
    if sentence.at(figure.token, -1).word == "top":
        return "features"
    if following and following[0].word in ("of", "out"):
        ranked = any(COUNTED.get(t.word) == "features" or t.word == "top" for t in following)
        if ranked or "lime" in sentence.words:
            return "features"
        following = following[figure.vague :]
    nouns = []
    for token in following:
        if token.word in COUNTED:
            nouns.append(COUNTED[token.word])
        elif nouns or token.word in GRAMMAR or token.kind in ("number", "mark"):
            break
    # In "source addresses" the first noun says which; in "target ports" the last does.
    return next((noun for noun in reversed(nouns) if noun != "hosts"), nouns[0] if nouns else None)


def _counts(sentence: Sentence, figure: Figure, counted: str, evidence: Evidence) -> list[_Fact]:
    activity, token = evidence.activity, figure.token
    if counted == "features":
        if "lime" in sentence.words and evidence.lime:
            agreed, total = round(evidence.lime.agreement * evidence.lime.compared), evidence.lime.compared
            whole = any(t.word in ("of", "top", "/") for t in sentence.before(token, 3))
            differs = any(t.stem in ("disagre", "differ", "not") for t in sentence.clauses[token.clause])
            count = total if whole else total - agreed if differs else agreed
            return [_Fact("the number of features", count, exact=True)]
        return [_Fact("the number of features", min(figure.value, len(evidence.signals)), exact=True)]
    counts = {"alerts": activity.alerts, "actors": activity.actor_count, "targets": activity.target_count}
    counts["ports"] = activity.port_count
    sides = [counted]
    if counted == "hosts":
        lead = next(
            (t.word for t in sentence.before(token) if t.word in ("from", "by", "to", "against", "on")), ""
        )
        sides = {"": ["actors", "targets"], "from": ["actors"], "by": ["actors"]}.get(lead, ["targets"])
    others = any(t.word in ("other", "others", "more") for t in sentence.later(figure.last, 2))
    named = sum(t.kind == "log text" for t in sentence.before(token, 6)) if others else 0
    return [_Fact(f"the number of {side}", counts[side] - named, exact=True) for side in sides]


def _measured(name: str, value: float, signal: Signal) -> list[_Fact]:
    """With its unit, or bare as the log has it."""
    base, dimension = in_base_unit(value, signal.unit)
    exact = float(value).is_integer() and dimension in ("", "packets")
    return [_Fact(name, base, dimension, exact), _Fact(name, value, "", exact)]


def _feature_facts(sentence: Sentence, figure: Figure, signal: Signal) -> list[_Fact]:
    value, benign, token = signal.value, signal.benign, figure.token
    if isinstance(signal.expected, float) and any(t.word == "expected" for t in sentence.before(token, 3)):
        return _measured("the expected value", signal.expected, signal)
    if figure.dimension == "share" and signal.benign_share is not None:
        return [_Fact("its share of benign rows", signal.benign_share, "share")]
    if not figure.dimension and (figure.signed or (sentence.at(token, -1).word == "by")):
        of_shap = [_Fact(f"the SHAP of {signal.feature}", v) for v in _shap(figure, signal)]
        if not isinstance(value, float) or value >= 0:
            return of_shap
    else:
        of_shap = []
    if not isinstance(value, float):
        return []
    own = _measured(signal.feature, value, signal) + of_shap
    if not benign:
        return own
    bounds = benign.model_dump()
    if figure.dimension == "times":
        pairs = [sorted((value, bound)) for bound in bounds.values()]
        return [_Fact("the ratio", larger / smaller, "times") for smaller, larger in pairs if smaller > 0]

    earlier, later = sentence.earlier(token), sentence.later(figure.last, 3)
    lead = next((t for t in earlier if t.word in _BENIGN_FIGURE | _THIS_ROW or t.kind == "feature"), None)
    trails = any(t.word in _BENIGN_FIGURE for t in later) and later[0].word not in (
        "is",
        "as",
        "above",
        "below",
    )
    named = next((_BOUNDS[t.word] for t in [*earlier[:5], *later] if t.word in _BOUNDS), None)
    of_benign = [
        fact
        for name, bound in bounds.items()
        if named in (name, None)
        for fact in _measured(f"the benign {name}", bound, signal)
    ]
    if lead and sentence.at(lead, -1).word in COPULAS and sentence.at(lead, 1).word == "at":
        return own  # "is normal at 3 s"
    if lead and lead.kind == "feature" and sentence.at(lead, -1).word in BENIGN_WORDS:
        return of_benign
    if (lead and lead.word in _BENIGN_FIGURE) or (
        trails and later[0].word in _BENIGN_FIGURE | {"in", "for", "seen"}
    ):
        unclear = lead and not figure.comparison and sentence.at(token, -1).word in ("at", "is", "was")
        return of_benign + own if unclear and len(earlier) > 6 else of_benign
    if figure.comparison and math.copysign(1, value - benign.median) == figure.comparison:
        return own + of_benign if signal.level != "typical" else own
    return own


def _topic_facts(sentence: Sentence, token: Token, topic: str, evidence: Evidence) -> list[_Fact]:
    clause = sentence.clauses[token.clause]
    if topic == "confidence":
        of_label = _Fact("the label's probability", evidence.confidence, "share")
        of_attack = _Fact("the probability of any attack", evidence.attack_probability, "share")
        any_attack = any(t.word in _ANY_ATTACK for t in clause)
        if any_attack == any(t.kind == "label" for t in clause):
            return [of_label, of_attack]
        return [of_attack if any_attack else of_label]
    if topic == "stability":
        scope = sentence.attached(token, lambda t: "class" if t.kind == "label" else _SCOPES.get(t.word))
        attack = sentence.attached(token, lambda t: t.word.upper() if t.word in ("fgsm", "pgd") else None)
        if "respectively" in sentence.words:
            figures = [t for t in sentence.tokens if t.kind == "number"]
            attacks = [t.word.upper() for t in sentence.tokens if t.word in ("fgsm", "pgd")]
            attack = attacks[figures.index(token) % len(attacks)] if attacks and token in figures else None
        scores = [s for s in evidence.stability if scope in (s.scope, None) and attack in (s.attack, None)]
        both = {"fgsm", "pgd"} <= sentence.words and sentence.at(token, 2).word == "both"
        if both and len({round(s.score, 2) for s in evidence.stability if scope in (s.scope, None)}) > 1:
            return []
        return [_Fact(f"{s.scope} stability", s.score, "share") for s in scores]
    if topic == "lime" and evidence.lime:
        return [_Fact("LIME's agreement", evidence.lime.agreement, "share")]
    if topic == "severity":
        severity, said = evidence.severity, {t.word for t in clause}
        if said & {"threshold", "thresholds"}:
            return [
                _Fact("a threshold", v, "share") for v in (severity.high_threshold, severity.low_threshold)
            ]
        if said & {"criticality", "asset"}:
            return [_Fact("the asset's criticality", severity.criticality, "share")]
        return [_Fact("the severity", severity.technique if "technique" in said else severity.score, "share")]
    if topic == "margin" and evidence.margin:
        if any(t.word == "threshold" for t in sentence.before(token, 4)):
            return [_Fact("the threshold", evidence.margin.threshold)]
        return [_Fact("the reconstruction error", evidence.margin.error)]
    if topic == "similarity" and evidence.retrieval.similarity:
        return [_Fact("the similarity", evidence.retrieval.similarity, "share")]
    return []
