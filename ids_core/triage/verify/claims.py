"""Words that make a claim of their own: a name, a subject, an outcome, a response, a dismissal."""

import re
from collections.abc import Iterator
from itertools import groupby, takewhile

from ids_core.triage.verify import lexicon
from ids_core.triage.verify.certainty import is_qualified, overstatement
from ids_core.triage.verify.denials import check_denials, disclaimed
from ids_core.triage.verify.facts import QUANTITIES, Facts, Finding, contradicts, measures
from ids_core.triage.verify.lexicon import (
    BENIGN_WORDS,
    COPULAS,
    GRAMMAR,
    MODALS,
    OF_THE_MODEL,
    PARTIES,
    TOPICS,
    is_past,
    stems,
    words,
)
from ids_core.triage.verify.reading import CONTRASTS, Sentence, Token
from ids_core.triage.verify.ties import is_advice, untied

_MARKS = words(", ; : ( ) — / [ ]")
_HARMLESS = BENIGN_WORDS - words("usually typically normally ordinarily regular baseline norm")
_DISMISSALS = words("false safe safely innocent innocuous harmless mistaken wrong incorrect misclassified")
_HOSTILE = words("malicious attack hostile suspicious anomalous abnormal")
_YARDSTICKS = words("range band baseline rows median norm value")
_GENERIC = stems("value reading figure feature measurement observation result signal number count quantity")
_PLAIN = lexicon.ORDINARY | lexicon.PARTIES
_KNOWN = _PLAIN | lexicon.SUBJECTS | lexicon.OUTCOMES | lexicon.RESPONSES | lexicon.DEEDS


def check_claims(sentence: Sentence, facts: Facts) -> Iterator[Finding]:
    covered = disclaimed(sentence)
    yield from check_denials(sentence, facts, covered)
    yield from _check_titles(sentence, facts)
    for clause in sentence.clauses:
        unknown = []
        for token in [token for token in clause if not token.read]:
            if token.kind == "quote" or (token.kind == "mark" and token.word not in _MARKS):
                yield Finding("unsupported", f"{token.text} is not in the evidence")
            elif token.kind != "word":
                continue
            elif problem := _objection(sentence, token, facts, token in covered):
                yield Finding("unsupported", f'"{sentence.quote(token)}": {problem}')
            elif not (token.read or token.stem in _KNOWN or token.stem in facts.brought_up):
                unknown.append(token)
        if problem := untied(sentence, clause, unknown, facts, covered):
            yield Finding("unsupported", f'"{sentence.quote(clause[0])}": {problem}')
    if sentence.own and not _measures(sentence) and _names_another_measure(sentence, facts):
        yield Finding("feature", f"{sentence.about[0].feature} is the {sentence.about[0].meaning}")


def _names_another_measure(sentence: Sentence, facts: Facts) -> bool:
    """Whether an interpretation that opens "The ... is 5" gives the value to some other feature."""
    described, clause = facts.described[sentence.about[0].feature], sentence.clauses[0]
    if contradicts(measures({t.stem for t in clause if not t.read}), measures(described)):
        return True
    subject = list(takewhile(lambda t: t.word not in COPULAS, clause))
    value = sentence.at(clause[0], len(subject) + 1)
    if clause[0].word != "the" or not (value.kind in ("number", "log text") or value.word == "not"):
        return False
    if any(t.read or t.word in BENIGN_WORDS or t.word in TOPICS or t.stem in OF_THE_MODEL for t in subject):
        return False
    said = {t.stem for t in subject if t.word not in GRAMMAR and not is_past(t.word)} - _GENERIC - PARTIES
    quantities = measures(said) & QUANTITIES
    shared = quantities & measures(described) if quantities else said & described
    return bool(said - described - _KNOWN) or bool(said and not shared)


def _check_titles(sentence: Sentence, facts: Facts) -> Iterator[Finding]:
    """Plain words make a name when they are capitalised: "Active Scanning", "Web Attack", "Benign"."""
    for titled, group in groupby(sentence.tokens[1:], lambda t: t.word == "of" or _is_capitalised(t)):
        title = [token for token in group if token.word != "of"]
        if not (titled and title) or sentence.at(title[-1], 1).word == ":":
            continue
        a_class = title[0].word == "benign" and sentence.at(title[0], -1).word in ("as", "the", "gives")
        a_class = a_class and sentence.at(title[0], 1).word not in _YARDSTICKS | {"class"}
        a_name = len(title) > 1 or (title[0].stem not in _PLAIN and sentence.at(title[0], 1).word == "score")
        if a_class or (a_name and not {t.stem for t in title} <= facts.titles | facts.about_features):
            yield Finding("label", f'"{" ".join(t.text for t in title)}" is not named in the evidence')


def _is_capitalised(token: Token) -> bool:
    return token.kind == "word" and token.text.istitle() and not token.read


def _objection(sentence: Sentence, token: Token, facts: Facts, covered: bool) -> str | None:
    stem, past, plain = token.stem, is_past(token.word), token.stem in _PLAIN
    of_features = stem in (
        facts.described[sentence.about[0].feature] if sentence.own else facts.about_features
    )
    given = of_features or stem in facts.about_technique or stem in facts.about_activity
    advised = (stem in facts.advice or stem in lexicon.ENQUIRIES) and is_advice(sentence)

    if not (given or advised or plain) and _looks_like_a_name(token) and stem not in _KNOWN:
        return f'"{token.text}" is not named in the evidence'
    if covered:
        return None
    if problem := overstatement(sentence, token):
        return problem
    if (
        token.word in _HOSTILE
        and sentence.at(token, 1).word in _YARDSTICKS
        and (sentence.own or _measures(sentence))
    ):
        return "values are compared with benign rows only"
    if token.word in _HARMLESS | _DISMISSALS:
        token.read = not _dismisses(sentence, token)
        return None if token.read else "the evidence does not show that the activity is harmless"
    if stem in lexicon.RESPONSES:
        lead = sentence.at(token, -1).word
        timed = sentence.at(token, 2).kind == "clock" and lead not in COPULAS
        if timed and not any(t.stem in PARTIES for t in sentence.before(token)):  # "alerts stopped at 14:10"
            return None
        if past and not (advised and lead == "be") and not (plain and lead not in COPULAS):
            return "nothing has been carried out"
        if not (advised or plain or given):
            return f'"{token.text}" is not among the recommended actions'
    if stem in lexicon.OUTCOMES and not (plain or of_features or advised):
        hedged = any(t.stem in lexicon.HEDGES for t in sentence.before(token))
        tried = given and not past and (hedged or sentence.at(token, -1).word == "to")
        if not (tried or is_qualified(sentence, token)):
            return f'the evidence does not show "{token.text}"'
    if stem in lexicon.SUBJECTS and not (given or advised or plain):
        return f'nothing in the evidence concerns "{token.text}"'
    return None


def _measures(sentence: Sentence) -> bool:
    return any(token.kind == "feature" for token in sentence.tokens)


def _looks_like_a_name(token: Token) -> bool:
    return (token.text[0].isupper() and token.index > 0) or not re.fullmatch(r"[A-Za-z][a-z]*", token.text)


def _dismisses(sentence: Sentence, token: Token) -> bool:
    """As "the traffic is benign" does, and "benign flows are longer" or "it could be benign" does not."""
    supposed = any(
        t.word in MODALS for t in takewhile(lambda t: t.word not in CONTRASTS, sentence.before(token))
    )
    following, earlier = sentence.at(token, 1), sentence.earlier(token)
    if token.word in _DISMISSALS:
        if sentence.tokens[0].word == "if" and any(t.kind == "technique" for t in sentence.after(token)):
            return True  # "if the label is wrong, this is T1499"
        compared = token.word == "harmless" and following.word in ("flows", "traffic", "rows")
        return token.stem == "safe" or not (
            supposed or compared or (token.word == "false" and is_advice(sentence))
        )
    fillers = words("a an most just")
    lead = next((t.word for t in earlier if not t.word.endswith("ly") and t.word not in fillers), "")
    of_a_value = sentence.own and token.word not in ("benign", "legitimate")
    of_a_value = of_a_value and not any(t.stem in lexicon.WORLD for t in [*earlier, following])
    of_the_label = following.word in ("of", "in", "for") and not any(
        t.stem in lexicon.PARTIES or t.kind == "log text" for t in sentence.later(token, 3)
    )
    return lead in COPULAS | {"as"} and not (
        supposed or of_a_value or of_the_label or following.word == "range"
    )
