"""The evidence is one model's view of what has been: it vouches for nothing, and foretells nothing."""

from ids_core.triage.verify.lexicon import COPULAS, GRAMMAR, MODALS, NEGATIONS, TOPICS, stems, words
from ids_core.triage.verify.reading import Sentence, Token
from ids_core.triage.verify.ties import is_advice

_UNASSERTED = MODALS | NEGATIONS | words("until before once")
_ENDORSEMENTS = words("correct right accurate true final real genuine valid exact definitive")
_CHECKED = words("validated reviewed checked examined inspected investigated corroborated upheld audited")
_OTHERS = words("another other second independent separate external manual later subsequent")
_WITNESSES = stems("model detector classifier sensor system engine inspection review analysis evidence")
_CONFIRMS = stems("confirm verified")
_AWAITS = words("be to needs requires pending awaiting for")


def overstatement(sentence: Sentence, token: Token) -> str | None:
    """Why a plain word claims too much here, as in "the label is correct" or "another sensor saw it"."""
    if token.word not in _ENDORSEMENTS | _CHECKED | _OTHERS | {"will"}:
        return None
    earlier, following = {t.word for t in sentence.earlier(token)}, sentence.at(token, 1)
    if sentence.supposes(token) or earlier & _UNASSERTED or is_advice(sentence):
        return None
    if token.word in _ENDORSEMENTS:
        predicate = earlier & COPULAS - {"being"} and following.word in GRAMMAR | {"", "about", "here", ","}
        return "the evidence does not vouch for the model" if predicate else None
    if token.word == "will":
        return "the evidence does not foretell"
    of_the_explanation = any(t.word in TOPICS or t.kind == "feature" for t in sentence.tokens)
    if of_the_explanation or sentence.at(token, -1).word in _AWAITS:
        return None
    if token.word in _CHECKED or following.stem in _WITNESSES:
        return "the evidence comes from one model alone"
    return None


def is_qualified(sentence: Sentence, token: Token) -> bool:
    """A word of certainty that claims none: "80% certainty", "less certain", "needs to be confirmed"."""
    lead = sentence.at(token, -1).word
    if token.word in ("certain", "certainty"):
        return "%" in sentence.words or lead in ("less", "more")
    if token.word == "perfect":
        return any(t.text in ("1", "1.0") for t in sentence.clauses[token.clause])
    awaited = lead in _AWAITS or any(t.word in ("would", "requires", "needs") for t in sentence.later(token))
    return sentence.supposes(token) or (token.stem in _CONFIRMS and (awaited or "lime" in sentence.words))
