"""Every figure in a sentence is bound to the one fact that it is offered as, and compared with it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ids_core.triage.evidence import Signal
from ids_core.triage.verify.facts import Facts, Finding
from ids_core.triage.verify.lexicon import COPULAS, COUNTED, GRAMMAR, PARTIES, TOPICS, stems, words
from ids_core.triage.verify.numerals import Figure, read_figures
from ids_core.triage.verify.reading import Sentence, Token
from ids_core.triage.verify.true_figures import (
    Fact,
    count_facts,
    feature_facts,
    measured,
    shap_sizes,
    topic_facts,
)

_SCALE = words("would means scale perfect")  # "where 1 means no change"


def check_figures(sentence: Sentence, facts: Facts, stated: set[str]) -> Iterator[Finding]:
    """Adds to `stated` the name of each fact that the sentence gives correctly."""
    figures = read_figures(sentence)
    ranges = {low: high for low, high in pairwise(figures) if _is_range(sentence, low, high)}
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
            if each.text in ("0", "1") and _SCALE & {t.word for t in sentence.clauses[each.token.clause]}:
                continue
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
    return joint in (["to"], ["through"]) or (
        joint in (["and"], [","]) and low.token.clause == high.token.clause
    )


def _is_benign_range(signal: Signal, low: Figure, high: Figure) -> bool:
    if not signal.benign:
        return False
    ends = (low, signal.benign.low), (high, signal.benign.high)
    return all(any(f.gives(v.value, v.dimension) for v in measured("", end, signal)) for f, end in ends)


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
    if sentence.at(token, -1).word == ":" and any(t.word in COPULAS for t in sentence.earlier(token)):
        return facts.paraphrased(sentence.earlier(token))  # "What stands out is the reply size: 5 kB"
    return (
        facts.paraphrased(sentence.clauses[token.clause])
        or facts.paraphrased(sentence.tokens)
        or sentence.about
    )


def _candidates(sentence: Sentence, figure: Figure, facts: Facts) -> list[Fact]:
    evidence, token = facts.evidence, figure.token
    signals = _signals(sentence, figure, facts)
    of_features = [fact for signal in signals for fact in feature_facts(sentence, figure, signal)]
    named = sentence.own or any(t.kind == "feature" for t in sentence.before(token))
    if not figure.dimension:
        if _follows_port(sentence, token):
            ports = [Fact("a port", port, exact=True) for port in evidence.activity.ports]
            return ports + [fact for fact in of_features if any("port" in s.meaning for s in signals)]
        if counted := _counted(sentence, figure):
            counts = count_facts(sentence, figure, counted, evidence)
            its_own = sentence.own or any(t.kind == "feature" for t in sentence.before(token, 3))
            if its_own and of_features:
                return of_features + counts * (counted == "features")
            return counts + of_features * named
    if figure.dimension in ("", "times") and figure.step == 1 and not (named or sentence.topic):
        clause = sentence.clauses[token.clause]
        if not any(t.word in TOPICS or t.kind == "feature" for t in clause) and _may_count(sentence, figure):
            alerts = Fact("the number of alerts", evidence.activity.alerts, figure.dimension, exact=True)
            return [alerts, *of_features]
    if figure.dimension not in ("", "share"):
        first, last = evidence.activity.first_time, evidence.activity.last_time
        if named or not (first and last):
            return of_features
        whole = (last.replace(microsecond=0) - first.replace(microsecond=0)).total_seconds()
        return of_features + [
            Fact("the incident's span", s, "s") for s in ((last - first).total_seconds(), whole)
        ]

    topic = sentence.attached(token, _governor) or sentence.topic
    lead = [t.word for t in sentence.earlier(token, 3)]
    if of_features and {"value", "reading"} & set(lead) and not TOPICS.keys() & lead:
        return of_features
    if topic == "shap" and ("lime" in sentence.words or not signals):
        others = (TOPICS.get(t.word) for t in [*sentence.before(token), *sentence.after(token)])
        topic = next((other for other in others if other not in (None, "shap")), None)
    if sentence.own and topic == "confidence" and figure.dimension != "share":
        return of_features
    if topic == "shap":
        return [Fact(f"the SHAP of {s.feature}", v) for s in signals for v in shap_sizes(figure, s)]
    if topic == "lime" and figure.step == 1 and not figure.dimension:
        if any(t.word in ("methods", "explanations") for t in sentence.later(token, 2)):
            return [Fact("the number of methods", 2)]
        return count_facts(sentence, figure, "features", evidence)
    if not topic and not named and any(t.kind == "label" for t in sentence.clauses[token.clause]):
        topic = "confidence"
    if isinstance(topic, str) and not (sentence.own and topic == "confidence"):
        return topic_facts(sentence, token, topic, evidence)
    return of_features or topic_facts(sentence, token, "confidence", evidence)


def _may_count(sentence: Sentence, figure: Figure) -> bool:
    """As "90 hits" may stand for the alerts, and "90 requests" or "90 users" may not."""
    noun = sentence.at(figure.last, 1)
    return noun.word not in COUNTED and noun.stem not in PARTIES | stems("request")


def _follows_port(sentence: Sentence, token: Token) -> bool:
    if sentence.at(token, -1).word == ":" and sentence.at(token, -2).kind == "log text":
        return True
    if sentence.at(token, 1).word in COUNTED:
        return False
    if sentence.at(token, 1).word in ("is", "among") and {"port", "ports"} & {
        t.word for t in sentence.later(token)
    }:
        return True
    listing = COPULAS | words(", and or number numbers ( : such as of being among them")
    listing |= words("include includes included including involved seen observed targeted used")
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
        following = [t for t in following if t.word not in ("of", "the", "these")]
    introduced = sentence.at(figure.token, -1).word in COPULAS | words(": of at totals totalled")
    heading = sentence.earlier(figure.token, 5) * introduced
    if not (following or any(t.word in TOPICS or t.kind == "feature" for t in heading)):
        return next((COUNTED[t.word] for t in heading if t.word in COUNTED), None)  # "Alert count: 90"
    nouns = []
    for token in following:
        if token.word in COUNTED:
            nouns.append(COUNTED[token.word])
        elif nouns or token.word in GRAMMAR or token.kind in ("number", "mark"):
            break
    # In "source addresses" the first noun says which; in "target ports" the last does.
    return next((noun for noun in reversed(nouns) if noun != "hosts"), nouns[0] if nouns else None)
