"""Negation. A report may say what the evidence lacks or does not show, and may deny nothing else."""

from collections.abc import Iterator

from ids_core.triage.verify.facts import Facts, Finding
from ids_core.triage.verify.lexicon import (
    BENIGN_WORDS,
    COPULAS,
    NEGATIONS,
    OF_THE_MODEL,
    OUTCOMES,
    PARTIES,
    RESPONSES,
    TOPICS,
    WORLD,
    stems,
    words,
)
from ids_core.triage.verify.reading import CONTRASTS, Sentence, Token

_KNOWING = stems(
    "show shown prove proof confirm establish say tell indicate indication evidence know known reveal "
    "determine sign imply mean demonstrate clear guarantee conclusive certain settle verify claim infer "
    "exclude rule conclude conclusion speak information sure judge assess prove proven "
    "read deduce identify verified test"
)
_FINDINGS = stems("outcome result finding observation")
_ATTACK = words("attack threat")
_UNKNOWN = words(
    "unknown unclear unconfirmed unproven undetermined unverified uncertain unresolved undecided"
)
_ABSENT = words("unavailable missing absent unmeasured unrecorded omits missed overlooked cleared")
_DENIABLE = words("label technique feature number date clock summary") | {"log text"}
_NEVER_DENIED = stems(
    "doubt question wrong err error mistake other cannot need action review worry concern match "
    "require warrant necessary follow effect else possible alternative fail"
)


def disclaimed(sentence: Sentence) -> set[Token]:
    """The tokens under "the evidence does not show ...", which assert nothing."""
    covered: set[Token] = set()
    for clause in sentence.clauses:
        if start := _disclaimer(sentence, clause):
            covered.update(clause[clause.index(start) :])
            for later in sentence.clauses[start.clause + 1 :]:
                if later[0].word in CONTRASTS or not {"or", "nor"} & {t.word for t in later}:
                    break
                covered.update(later)
    return covered


def _disclaimer(sentence: Sentence, clause: list[Token]) -> Token | None:
    """Where one starts. "The host was breached with no sign of it" still asserts its first half."""
    for token in clause:
        following = sentence.later(token)
        if token.word in NEGATIONS and not token.read and _denies_knowing(sentence, token):
            # "Does not indicate a scan" denies the label; "does not show that the scan worked" does not.
            denies = any(t.kind in ("label", "technique", "feature") for t in following[:4])
            denies |= token.word == "no" and clause[-1].word in _ATTACK and "proof" not in sentence.words
            token.read = not denies or any(t.stem in OUTCOMES or t.word == "whether" for t in clause)
            return clause[0] if _is_passive(sentence, token) else token
        if token.word in _UNKNOWN and any(t.word in COPULAS for t in sentence.earlier(token, 2)):
            if not following or following[0].word in ("whether", "if", "from", "at", "what", "how"):
                return clause[0]
        elif token.word == "whether":
            for later in following:  # "whether it worked is not known"
                later.read |= later.word in NEGATIONS and _denies_knowing(sentence, later)
            return token
    return None


def _is_passive(sentence: Sentence, negation: Token) -> bool:
    beside = {sentence.at(negation, 1).word, sentence.at(negation, -1).word}
    return bool(beside & COPULAS) or negation.word == "neither"


def _denies_knowing(sentence: Sentence, negation: Token) -> bool:
    """As "the attacker could not be identified" does, and "the users could not read it" does not."""
    following, subject = sentence.later(negation, 7), sentence.at(negation, -2)
    knowing = any(t.stem in _KNOWING or t.word == "whether" for t in following)
    if _is_passive(sentence, negation):
        return knowing
    if subject.kind == "log text" or subject.stem in PARTIES - stems("analyst reviewer"):
        return False
    return (
        knowing or sentence.at(negation, -1).stem == "say" or any(t.stem in _FINDINGS for t in following[:4])
    )


def check_denials(sentence: Sentence, facts: Facts, covered: set[Token]) -> Iterator[Finding]:
    for token in sentence.tokens:
        if not token.read and token.word in NEGATIONS | _ABSENT:
            token.read = True
            excused = sentence.at(token, 1).word in ("only", "just") or (
                token.word == "nor" and token in covered
            )
            if not (excused or _stands(sentence, token, facts)):
                yield Finding("negation", f'"{sentence.quote(token)}" denies what the evidence does not')


def _stands(sentence: Sentence, negation: Token, facts: Facts) -> bool:
    evidence, clause = facts.evidence, sentence.clauses[negation.clause]
    said, stemmed = {t.word for t in clause}, {t.stem for t in clause}
    scopes = {"class", "sample"} & said or {"class", "sample"}
    lacking = {
        "technique": "technique" in evidence.gaps,
        "address host": "addresses" in evidence.gaps,
        "time timestamp": "times" in evidence.gaps,
        "port": not evidence.activity.ports,
        "lime": not evidence.lime,
        "stability": not scopes & {score.scope for score in evidence.stability},
    }
    about = [absent for names, absent in lacking.items() if stems(names) & stemmed]
    if about and not sentence.own:
        return all(about)

    if stems("model flag") <= stemmed:
        return False
    signals = next((t.refers for t in clause if t.kind == "feature"), None)
    if sentence.own and (facts.paraphrased(clause) or said & (BENIGN_WORDS | {"none", "value", "recorded"})):
        signals = signals or sentence.about
    if signals := signals or facts.paraphrased(clause):
        return any(s.benign_share == 0 if said & BENIGN_WORDS else not s.value for s in signals)
    if len(stemmed & facts.about_technique) >= 2:
        return bool(stems("cannot never") & facts.about_technique) and not said & {
            "was",
            "were",
            "did",
            "could",
        }
    # What is left is talk of the explanation itself, such as "the ranking should not be over-read".
    concrete = any(t.kind in _DENIABLE and t.text not in ("0", "1") for t in clause) or stemmed & (
        WORLD | RESPONSES | _NEVER_DENIED
    )
    concrete = concrete or ({"model", "label"} & said and stemmed & stems("reliable trust"))
    subject = sentence.tokens if said & {"it", "they", "which", "where"} or len(clause) <= 4 else clause
    return not concrete and any(t.stem in OF_THE_MODEL or t.word in TOPICS for t in subject)
