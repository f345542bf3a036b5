"""Words that make a claim of their own: a name, a subject, an outcome, a response, a dismissal."""

import re
from collections.abc import Iterator
from itertools import takewhile

from ids_core.triage.verify import lexicon
from ids_core.triage.verify.denials import check_denials, disclaimed
from ids_core.triage.verify.facts import Facts, Finding, contradicts, measures
from ids_core.triage.verify.lexicon import BENIGN_WORDS, COPULAS, is_past, words
from ids_core.triage.verify.reading import CONTRASTS, Sentence, Token
from ids_core.triage.verify.ties import is_advice, untied

_MARKS = words(", ; : ( ) — / [ ]")
_MODALS = words("should could may might would can must if whether unless recommend recommended rule")
_HARMLESS = BENIGN_WORDS - words("usually typically normally ordinarily regular baseline norm")
_DISMISSALS = words("false safe safely innocent innocuous harmless mistaken wrong incorrect misclassified")
_HOSTILE = words("malicious attack hostile suspicious anomalous abnormal")
_YARDSTICKS = words("range band baseline rows median norm")
_PLAIN = lexicon.ORDINARY | lexicon.PARTIES
_KNOWN = _PLAIN | lexicon.SUBJECTS | lexicon.OUTCOMES | lexicon.RESPONSES | lexicon.DEEDS


def check_claims(sentence: Sentence, facts: Facts) -> Iterator[Finding]:
    covered = disclaimed(sentence)
    yield from check_denials(sentence, facts, covered)
    for clause in sentence.clauses:
        unknown = []
        for token in [token for token in clause if not token.read]:
            if token.kind == "quote" or (token.kind == "mark" and token.word not in _MARKS):
                yield Finding("unsupported", f"{token.text} is not in the evidence")
            elif token.kind != "word":
                continue
            elif problem := _objection(sentence, token, facts, token in covered):
                yield Finding("unsupported", f'"{sentence.quote(token)}": {problem}')
            elif not any(token.stem in known for known in (_KNOWN, facts.brought_up)):
                unknown.append(token)
        if problem := untied(sentence, clause, unknown, facts, covered):
            yield Finding("unsupported", f'"{sentence.quote(clause[0])}": {problem}')
    if sentence.own and not any(t.kind == "feature" for t in sentence.tokens):
        signal = sentence.about[0]
        said = {t.stem for t in sentence.clauses[0] if not t.read}
        if contradicts(measures(said), measures(facts.described[signal.feature])):
            yield Finding("feature", f"{signal.feature} is the {signal.meaning}")


def _objection(sentence: Sentence, token: Token, facts: Facts, covered: bool) -> str | None:
    stem, past, plain = token.stem, is_past(token.word), token.stem in _PLAIN
    of_features = stem in (
        facts.described[sentence.about[0].feature] if sentence.own else facts.about_features
    )
    given = of_features or stem in facts.about_technique or stem in facts.about_activity
    advised = (stem in facts.advice or stem in lexicon.ENQUIRIES) and is_advice(sentence)

    if not (given or advised or plain) and _looks_like_a_name(token):
        return f'"{token.text}" is not named in the evidence'
    if covered:
        return None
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
        if past and not (advised and lead == "be") and not (plain and lead not in COPULAS):
            return "nothing has been carried out"
        if not (advised or plain or given):
            return f'"{token.text}" is not among the recommended actions'
    if stem in lexicon.OUTCOMES and not (plain or of_features or advised):
        hedged = any(t.stem in lexicon.HEDGES for t in sentence.before(token))
        tried = given and not past and (hedged or sentence.at(token, -1).word == "to")
        if not (tried or (token.word == "certainty" and "%" in sentence.words)):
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
        t.word in _MODALS for t in takewhile(lambda t: t.word not in CONTRASTS, sentence.before(token))
    )
    following, earlier = sentence.at(token, 1), sentence.earlier(token)
    if token.word in _DISMISSALS:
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
