"""What is left once figures, names and directions are checked: each clause must be tied to the evidence."""

import re
from collections.abc import Iterator

from ids_core.triage.verify import lexicon
from ids_core.triage.verify.facts import Facts, Finding, contradicts, measures
from ids_core.triage.verify.lexicon import BENIGN_WORDS, COPULAS, GRAMMAR, NEGATIONS, TOPICS, stems, words
from ids_core.triage.verify.reading import CONTRASTS, Sentence, Token

_MARKS = words(", ; : ( ) — / [ ]")
_ANCHORS = words("feature label technique summary tactic log catalogue record number date clock") | {
    "log text"
}
_KNOWING = stems(
    "show shown prove proof confirm establish say tell indicate indication evidence know known reveal determine "
    "sign imply mean demonstrate clear guarantee conclusive certain settle verify state"
)
_UNKNOWN = words("unknown unclear unconfirmed unproven undetermined whether")
_ABSENT = words("unavailable missing absent unmeasured unrecorded")
_MODALS = words("should could may might would can must if whether unless recommend recommended advisable")
_HARMLESS = BENIGN_WORDS - words("usually typically normally ordinarily expected regular baseline norm")
_DISMISSALS = words("false safe safely innocent innocuous harmless mistaken wrong incorrect misclassified")
_IRREGULAR_PAST = words("broke broken got stole stolen lost proven shut paid took taken found went left")
_IDIOMS = {("took", "place"), ("falls", "under"), ("belongs", "to"), ("went", "to"), ("went", "from")}
_WORLD = lexicon.PARTIES | lexicon.SUBJECTS | lexicon.HAPPENINGS
_OF_THE_MODEL = stems(
    "model classifier detector explanation evidence feature value score label class prediction verdict rank "
    "hypothesis technique sample benign range signal indicator order caution"
)


def check_claims(sentence: Sentence, facts: Facts) -> Iterator[Finding]:
    disclaimed = _disclaimed(sentence)
    yield from _check_absences(sentence, facts, disclaimed)
    for clause in sentence.clauses:
        unknown = []
        for token in clause:
            if token.kind == "quote" or (
                token.kind == "mark" and not token.read and token.word not in _MARKS
            ):
                yield Finding("unsupported", f"{token.text} is not in the evidence")
            elif token.kind == "word" and not token.read:
                if problem := _objection(sentence, token, facts, token in disclaimed):
                    yield Finding("unsupported", f'"{sentence.quote(token)}": {problem}')
                elif not _is_known(token, facts):
                    unknown.append(token)
        if problem := _untied(sentence, clause, unknown, facts, clause[-1] in disclaimed):
            yield Finding("unsupported", f'"{sentence.quote(clause[0])}": {problem}')
    if sentence.own and not any(t.kind == "feature" for t in sentence.tokens):
        signal = sentence.about[0]
        said = {t.stem for t in sentence.clauses[0] if not t.read}
        if contradicts(measures(said), measures(facts.described[signal.feature])):
            yield Finding("feature", f"{signal.feature} is the {signal.meaning}")


def _disclaimed(sentence: Sentence) -> set[Token]:
    """The tokens under "the evidence does not show ...", which assert nothing."""
    covered: set[Token] = set()
    for clause in sentence.clauses:
        negation = next((t for t in clause if t.word in NEGATIONS and not t.read), None)
        knowing = negation and any(t.stem in _KNOWING for t in sentence.later(negation, 5))
        if knowing or any(t.word in _UNKNOWN for t in clause):
            start = clause[0]
            if negation and knowing:
                # "The host was breached without any sign" asserts its first half.
                start = negation if negation.word == "without" else start
                negation.read = not any(
                    t.kind in ("label", "technique") for t in sentence.later(negation, 4)
                ) or any(t.stem in lexicon.OUTCOMES or t.word == "whether" for t in clause)
            covered.update(clause[clause.index(start) :])
            for later in sentence.clauses[clause[0].clause + 1 :]:
                if later[0].word in CONTRASTS or not {"or", "nor"} & {t.word for t in later}:
                    break
                covered.update(later)
    return covered


def _check_absences(sentence: Sentence, facts: Facts, disclaimed: set[Token]) -> Iterator[Finding]:
    """A denial stands only where the evidence does lack the thing."""
    evidence = facts.evidence
    measured = {score.scope for score in evidence.stability}
    for token in sentence.tokens:
        if token.read or token.word not in NEGATIONS | _ABSENT:
            continue
        token.read = True
        clause = sentence.clauses[token.clause]
        said, said_stems = {t.word for t in clause}, {t.stem for t in clause}
        signals = next((t.refers for t in clause if t.kind == "feature"), None)
        signals = signals or (sentence.about if sentence.own else facts.paraphrased(clause))
        scopes = {scope for scope in ("class", "sample") if scope in said} or {"class", "sample"}
        lacking = {
            "technique": "technique" in evidence.gaps,
            "address": "addresses" in evidence.gaps,
            "host": "addresses" in evidence.gaps,
            "time": "times" in evidence.gaps,
            "timestamp": "times" in evidence.gaps,
            "port": not evidence.activity.ports,
            "lime": not evidence.lime,
            "stability": not scopes & measured,
        }
        about = [absent for name, absent in lacking.items() if stems(name) <= said_stems]
        if said & {"doubt", "question"}:
            holds = False
        elif BENIGN_WORDS & said and signals:
            holds = any(signal.benign_share == 0 for signal in signals)
        elif about and not sentence.own:
            holds = all(about)
        elif signals:
            holds = any(not signal.value for signal in signals)
        else:
            retold = sum(t.stem in facts.about_technique for t in clause) >= 2
            holds = retold and bool(stems("cannot never") & facts.about_technique) and token.word != "not"
            holds = (
                holds
                or sentence.at(token, 1).word in ("only", "just")
                or (token in disclaimed and token.word == "nor")
            )
        if not holds:
            yield Finding("negation", f'"{sentence.quote(token)}" denies what the evidence does not')


def _is_known(token: Token, facts: Facts) -> bool:
    lists = lexicon.ORDINARY, lexicon.PARTIES, lexicon.SUBJECTS, lexicon.OUTCOMES, lexicon.RESPONSES
    return any(
        token.stem in known for known in (*lists, facts.about_technique, facts.about_features, facts.advice)
    )


def _is_advice(sentence: Sentence, token: Token) -> bool:
    opening = next((t for t in sentence.tokens if t.kind == "word" and t.word != "please"), token)
    imperative = opening.index < 2 and opening.stem in lexicon.ENQUIRIES | lexicon.RESPONSES
    imperative = imperative and not opening.word.endswith(("ed", "ing", "s"))
    advised = words("should recommend recommended advisable advised consider worth warrants needs merits")
    return imperative or bool(advised & sentence.words)


def _objection(sentence: Sentence, token: Token, facts: Facts, disclaimed: bool) -> str | None:
    word, stem = token.word, token.stem
    features = facts.described[sentence.about[0].feature] if sentence.own else facts.about_features
    given = stem in facts.about_technique or stem in features or stem in facts.about_activity
    advised = stem in facts.advice and _is_advice(sentence, token)
    past = word.endswith("ed") or word in _IRREGULAR_PAST
    plain = stem in lexicon.ORDINARY | lexicon.PARTIES

    if not (given or advised or plain) and _looks_like_a_name(token):
        return f'"{token.text}" is not named in the evidence'
    if word in _HARMLESS | _DISMISSALS and not disclaimed:
        if _dismisses(sentence, token):
            return "the evidence does not show that the activity is harmless"
        token.read = True
        return None
    if disclaimed:
        return None
    if stem in lexicon.RESPONSES and not (plain and not past) and not (given and not past):
        passive = sentence.at(token, -1).word == "be"
        if past and not (advised and passive):
            return None if plain and not _of_a_party(sentence, token) else "nothing has been carried out"
        return None if advised else f'"{token.text}" is not among the recommended actions'
    if stem in lexicon.OUTCOMES and not (plain or stem in features or advised):
        tried = (
            any(t.stem in lexicon.HEDGES for t in sentence.before(token))
            or sentence.at(token, -1).word == "to"
        )
        if not (given and tried and not past) and not (word == "certainty" and "%" in sentence.words):
            return f'the evidence does not show "{token.text}"'
    if stem in lexicon.SUBJECTS and not (given or advised or plain):
        return f'nothing in the evidence concerns "{token.text}"'
    return None


def _of_a_party(sentence: Sentence, token: Token) -> bool:
    before = sentence.earlier(token, 4)
    return sentence.at(token, -1).word in COPULAS and any(t.kind != "feature" for t in before)


def _looks_like_a_name(token: Token) -> bool:
    capital = token.text[0].isupper() and token.index > 0
    return capital or not re.fullmatch(r"[A-Za-z][a-z]*", token.text)


def _dismisses(sentence: Sentence, token: Token) -> bool:
    """ "The traffic is benign", as against "benign flows are longer" or "it could be a false positive"."""
    supposed = any(t.word in _MODALS or t.word == "rule" for t in sentence.before(token))
    if token.word in _DISMISSALS:
        compared = token.word == "harmless" and sentence.at(token, 1).word in ("flows", "traffic", "rows")
        checked = token.word == "false" and _is_advice(sentence, token)
        return token.stem == "safe" or not (supposed or compared or checked)
    earlier = sentence.earlier(token)
    lead = next(
        (t for t in earlier if not t.word.endswith("ly") and t.word not in ("a", "an", "most", "just")), None
    )
    of_a_value = sentence.own and not any(t.stem in lexicon.PARTIES | lexicon.HAPPENINGS for t in earlier)
    compared = sentence.at(token, 1).word in ("range", "of", "in", "for") or of_a_value
    return lead is not None and lead.word in COPULAS | {"as"} and not (compared or supposed)


def _untied(
    sentence: Sentence, clause: list[Token], unknown: list[Token], facts: Facts, disclaimed: bool
) -> str | None:
    """A clause about a measurement may hold one unknown word. A clause about the world may hold none."""
    free = [t for t in clause if t.kind == "word" and not t.read]
    said = {t.stem for t in clause}
    measuring = any(t.kind in ("feature", "number") or t.word in TOPICS for t in clause)
    measuring = measuring or bool(facts.paraphrased([t for t in clause if t.word != "data"]))
    anchored = measuring or any(t.kind in _ANCHORS for t in clause) or bool(said & _OF_THE_MODEL)
    anchored = anchored or any(t.read and t.kind == "word" for t in clause)
    retold = len({t.stem for t in sentence.tokens} & facts.about_technique) >= 2
    retold = retold and bool(said & facts.about_technique)
    worldly = [t for t in clause if t.kind == "log text" or (t in free and t.stem in _WORLD)]

    if unknown:
        first = unknown[0]
        named = first is clause[-1] and sentence.at(first, -1).word in GRAMMAR - COPULAS
        done = first.word.endswith("ed") and any(t.stem not in lexicon.HAPPENINGS for t in worldly)
        spare = measuring or retold or (not worldly and (anchored or sentence.own))
        if len(unknown) > 1 or named or done or not spare or (first.text[0].isupper() and not anchored):
            return f'"{first.text}" cannot be tied to the evidence'
    if disclaimed or _is_advice(sentence, clause[0]):
        return None
    if worldly and not measuring and (deed := _deed(sentence, free, worldly[0], facts)):
        return f'the evidence does not show "{deed.text}"'
    if anchored or retold:
        return None
    hedged = any(t.stem in lexicon.HEDGES or t.kind == "technique" for t in sentence.tokens)
    if len(sentence.clauses) == 1:
        tied = hedged and bool(said & facts.about_technique)
    else:
        fragment = sum(t.word not in GRAMMAR for t in free) <= 2 and not any(t.word in COPULAS for t in free)
        of_parties = any(t.stem not in lexicon.HAPPENINGS | facts.about_technique for t in worldly)
        tied = not worldly or fragment or (hedged and not of_parties)
    return None if tied else "it cannot be tied to the evidence"


def _deed(sentence: Sentence, free: list[Token], subject: Token, facts: Facts) -> Token | None:
    for token in free:
        if token.stem in lexicon.DEEDS and token.index > subject.index:
            following = sentence.at(token, 1)
            past = token.word.endswith("ed") or token.word in _IRREGULAR_PAST
            idiom = (token.word, following.word) in _IDIOMS or following.kind in (
                "log text",
                "label",
                "technique",
            )
            idiom = idiom and token.word not in ("over", "down", "inside", "own", "owns")
            timed = any(t.kind in ("clock", "date") for t in sentence.later(token, 3))
            if not (idiom or timed or (token.stem in facts.about_technique and not past)):
                return token
    return None
