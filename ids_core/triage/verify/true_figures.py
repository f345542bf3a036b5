"""The evidence's own figures for a feature, a count or a score, narrowed by the words around a figure."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ids_core.triage.evidence import Evidence, Signal
from ids_core.triage.verify.lexicon import BENIGN_WORDS, COPULAS, stems, words
from ids_core.triage.verify.numerals import Figure, in_base_unit
from ids_core.triage.verify.reading import Sentence, Token

_DIFFERS = stems("disagree differ not conflict diverge contradict clash dispute")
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
class Fact:
    name: str
    value: float
    dimension: str = ""
    exact: bool = False


def shap_sizes(figure: Figure, signal: Signal) -> set[float]:
    """ "Lowers it by 0.3" gives the size alone; "a SHAP of 0.3" gives the sign too."""
    return {signal.shap, abs(signal.shap)} if figure.unsigned else {signal.shap}


def count_facts(sentence: Sentence, figure: Figure, counted: str, evidence: Evidence) -> list[Fact]:
    activity, token = evidence.activity, figure.token
    if counted == "features":
        if "lime" in sentence.words and evidence.lime:
            agreed, total = round(evidence.lime.agreement * evidence.lime.compared), evidence.lime.compared
            whole = any(t.word in ("of", "top", "/") for t in sentence.before(token, 3))
            whole = whole and not any(t.word in ("of", "out", "/") for t in sentence.later(token, 2))
            differs = any(t.stem in _DIFFERS for t in sentence.clauses[token.clause])
            count = total if whole else total - agreed if differs else agreed
            return [Fact("the number of features", count, exact=True)]
        return [Fact("the number of features", min(figure.value, len(evidence.signals)), exact=True)]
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
    return [Fact(f"the number of {side}", counts[side] - named, exact=True) for side in sides]


def measured(name: str, value: float, signal: Signal) -> list[Fact]:
    """With its unit, or bare as the log has it."""
    base, dimension = in_base_unit(value, signal.unit)
    exact = float(value).is_integer() and dimension in ("", "packets")
    return [Fact(name, base, dimension, exact), Fact(name, value, "", exact)]


def feature_facts(sentence: Sentence, figure: Figure, signal: Signal) -> list[Fact]:
    value, benign, token = signal.value, signal.benign, figure.token
    if isinstance(signal.expected, float) and any(t.word == "expected" for t in sentence.before(token, 3)):
        return measured("the expected value", signal.expected, signal)
    if figure.dimension == "share" and signal.benign_share is not None:
        return [Fact("its share of benign rows", signal.benign_share, "share")]
    if not figure.dimension and (figure.signed or (sentence.at(token, -1).word == "by")):
        of_shap = [Fact(f"the SHAP of {signal.feature}", v) for v in shap_sizes(figure, signal)]
        if not isinstance(value, float) or value >= 0:
            return of_shap
    else:
        of_shap = []
    if not isinstance(value, float):
        return []
    own = measured(signal.feature, value, signal) + of_shap
    if not benign:
        return own
    bounds = benign.model_dump()
    if figure.dimension == "times":
        pairs = [sorted((value, bound)) for bound in bounds.values()]
        return [Fact("the ratio", larger / smaller, "times") for smaller, larger in pairs if smaller > 0]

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
        for fact in measured(f"the benign {name}", bound, signal)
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


def _scope(token: Token) -> str | None:
    return "class" if token.kind == "label" else _SCOPES.get(token.word)


def _attack(token: Token) -> str | None:
    return token.word.upper() if token.word in ("fgsm", "pgd") else None


def _which(sentence: Sentence, token: Token, meaning: Callable[[Token], str | None]) -> str | None:
    """The scope or the attack that a stability is given for, unless the sentence leaves that open."""
    for name in filter(meaning, sentence.tokens):
        other = next((t for t in sentence.after(name, 4)[1:] if t.word not in ("the", "this", "for")), name)
        if sentence.at(name, 1).word in ("and", "/") and meaning(other) not in (None, meaning(name)):
            for side, partner in ((1, name), (-1, other)):  # "0.7 and 0.6 under FGSM and PGD"
                if (
                    sentence.at(token, side).word in ("and", "/")
                    and sentence.at(token, 2 * side).kind == "number"
                ):
                    return meaning(partner)
    bracketed = sentence.after(token, 4) * (sentence.at(token, 1).word == "(")
    if any(map(meaning, sentence.clauses[token.clause])):
        return sentence.attached(token, meaning)
    named = set(filter(None, map(meaning, bracketed))) or set(
        filter(None, map(meaning, sentence.before(token)))
    )
    return named.pop() if len(named) == 1 else None


def topic_facts(sentence: Sentence, token: Token, topic: str, evidence: Evidence) -> list[Fact]:
    clause = sentence.clauses[token.clause]
    if topic == "confidence":
        of_label = Fact("the label's probability", evidence.confidence, "share")
        of_attack = Fact("the probability of any attack", evidence.attack_probability, "share")
        any_attack = any(t.word in _ANY_ATTACK for t in clause)
        if any_attack == any(t.kind == "label" for t in clause):
            return [of_label, of_attack]
        return [of_attack if any_attack else of_label]
    if topic == "stability":
        scope, attack = _which(sentence, token, _scope), _which(sentence, token, _attack)
        scores = [s for s in evidence.stability if scope in (s.scope, None) and attack in (s.attack, None)]
        both = {"fgsm", "pgd"} <= sentence.words and sentence.at(token, 2).word == "both"
        if both and len({round(s.score, 2) for s in evidence.stability if scope in (s.scope, None)}) > 1:
            return []
        return [Fact(f"{s.scope} stability", s.score, "share") for s in scores]
    if topic == "lime" and evidence.lime:
        return [Fact("LIME's agreement", evidence.lime.agreement, "share")]
    if topic == "severity":
        severity, said = evidence.severity, {t.word for t in clause}
        if said & {"threshold", "thresholds"}:
            return [
                Fact("a threshold", v, "share") for v in (severity.high_threshold, severity.low_threshold)
            ]
        if said & {"criticality", "asset"}:
            return [Fact("the asset's criticality", severity.criticality, "share")]
        return [Fact("the severity", severity.technique if "technique" in said else severity.score, "share")]
    if topic == "margin" and evidence.margin:
        if any(t.word == "threshold" for t in sentence.before(token, 4)):
            return [Fact("the threshold", evidence.margin.threshold)]
        return [Fact("the reconstruction error", evidence.margin.error)]
    if topic == "similarity" and evidence.retrieval.similarity:
        return [Fact("the similarity", evidence.retrieval.similarity, "share")]
    return []
