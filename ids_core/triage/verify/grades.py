"""Judgements without a figure: "highly confident", "unstable", "the strongest signal"."""

from collections.abc import Iterator

from ids_core.triage.evidence import Evidence
from ids_core.triage.verify.effects import DOWN, UP
from ids_core.triage.verify.facts import Facts, Finding
from ids_core.triage.verify.levels import INFLUENCE
from ids_core.triage.verify.lexicon import TOPICS, words
from ids_core.triage.verify.reading import Sentence, Token

_STRONGEST = words(
    "strongest main chief primary principal dominant leading "
    "top foremost biggest largest greatest most decisive"
)
_UNASSERTED = words("cannot may might could mean means")
_WEAKEST = words("weakest least smallest")
_GRADES = dict.fromkeys(words("high higher highly strong strongly good very solid severe critical urgent"), 1)
_GRADES |= dict.fromkeys(
    words("low lower weak weakly poor poorly little minor negligible minimal barely"), -1
)
_SELF_GRADED = {
    word: (topic, grade)
    for topic, grade, text in (
        ("confidence", 1, "confident confidently sure"),
        ("confidence", -1, "unsure doubtful unlikely improbable"),
        ("stability", 1, "stable robust steady resilient"),
        ("stability", -1, "unstable fragile brittle unreliable volatile"),
        ("lime", 1, "agrees agree agreed concurs corroborates"),
        ("lime", -1, "disagrees disagree disagreed contradicts disagreement"),
        ("severity", 1, "severe critical urgent"),
    )
    for word in text.split()
}
# A figure may be called high from the first of these, and low up to the second.
_GRADE_BOUNDS = {
    "confidence": (0.7, 0.7),
    "stability": (0.7, 0.8),
    "lime": (0.5, 0.5),
    "severity": (0.6, 0.5),
}


def check_grades(sentence: Sentence, evidence: Evidence) -> Iterator[Finding]:
    figures = {
        "confidence": [evidence.confidence, evidence.attack_probability],
        "stability": [score.score for score in evidence.stability],
        "lime": [evidence.lime.agreement] if evidence.lime else [],
        "severity": [evidence.severity.score],
    }
    for clause in sentence.clauses:
        graded = next((t for t in clause if t.word in _SELF_GRADED), None)
        noun = next(
            (t for t in clause if TOPICS.get(t.word) in figures or t.word in ("risk", "priority")), None
        )
        if not (anchor := graded or noun) or (sentence.own and not graded):
            continue
        # "One cannot be sure", "higher means more stable" and "stable to 0.6" grade nothing.
        unasserted = any(t.word in _UNASSERTED for t in sentence.earlier(anchor))
        if unasserted or (
            anchor.word == "stable" and any(t.kind == "number" for t in sentence.later(anchor))
        ):
            continue
        if (
            _SELF_GRADED.get(anchor.word, ("",))[0] == "lime"
            and not {"lime", "opinion", "methods"} & sentence.words
        ):
            continue
        topic, grade = _SELF_GRADED.get(anchor.word, (TOPICS.get(anchor.word, "severity"), 0))
        near = [
            t for t in [*sentence.earlier(anchor, 2), *sentence.later(anchor, 6 * (not graded))] if not t.read
        ]
        modifiers = [t for t in near if t.word in _GRADES and t.word != "very"]
        if modifiers:
            grade = (grade or 1) * _GRADES[modifiers[0].word]
        if sentence.at(anchor, -1).word == "least":
            yield Finding(
                "direction", f'"{sentence.quote(anchor)}": the evidence is of the most confident alert'
            )
        counted = topic == "lime" and any(t.kind == "number" or t.read for t in sentence.later(anchor))
        if not grade or counted or sentence.at(anchor, -1).word in ("most", "how") or anchor.read:
            continue
        for token in (anchor, *modifiers):
            token.read = True
        if sentence.negates(modifiers[0] if modifiers else anchor):
            grade = -grade
        high_from, low_to = _GRADE_BOUNDS[topic]
        if not any(figure >= high_from if grade > 0 else figure < low_to for figure in figures[topic]):
            shown = ", ".join(f"{figure:.2f}" for figure in figures[topic]) or "not measured"
            yield Finding("direction", f'"{sentence.quote(anchor)}": the {topic} figure is {shown}')


def check_ranks(sentence: Sentence, facts: Facts) -> Iterator[Finding]:
    for token in sentence.tokens:
        if token.word in _STRONGEST | _WEAKEST:
            yield from _check_rank(sentence, token, facts)


def _check_rank(sentence: Sentence, token: Token, facts: Facts) -> Iterator[Finding]:
    noun = next((t for t in sentence.later(token, 3) if t.stem in INFLUENCE), None)
    named = [t.refers for t in sentence.tokens if t.kind == "feature"] or [sentence.about] * sentence.own
    lead = [t.word for t in sentence.earlier(token, 3)]
    if not (noun and named) or {"of", "among", "second", "third", "next", "another"} & set(lead):
        return
    ranked = facts.evidence.signals[:: -1 if token.word in _WEAKEST else 1]
    if (
        "a" in lead[:1]
        or noun.word.endswith("s")
        or any(t.kind == "number" for t in sentence.later(token, 2))
    ):
        return
    nearest = sentence.attached(token, lambda t: t.refers if t.kind == "feature" else None) or named[0]
    signed = any(
        t.stem in UP | DOWN or t.word in ("against", "for", "reason", "behind")
        for t in sentence.clauses[token.clause]
    )
    first = [next((s for s in ranked if s.sign == sign), None) for sign in (1, -1)] if signed else ranked[:1]
    if not set(first) & set(nearest):
        yield Finding("rank", f'"{sentence.quote(token)}": that is {ranked[0].feature}')
