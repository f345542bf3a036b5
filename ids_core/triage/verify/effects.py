"""Words that say a feature raises or lowers the score, against the sign of its SHAP value."""

from collections.abc import Iterator

from ids_core.triage.evidence import Signal
from ids_core.triage.verify.facts import Facts, Finding
from ids_core.triage.verify.levels import LEVELS, RANGE, is_aside
from ids_core.triage.verify.lexicon import BENIGN_WORDS, COUNTED, stems, words
from ids_core.triage.verify.reading import CONTRASTS, Sentence, Token

UP = stems(
    "raise increase support favour favor boost strengthen reinforce bolster lift add positive toward towards "
    "upward rise rose heighten corroborate elevate gain help improve drive driven drove rest rely"
)
DOWN = stems(
    "lowers reduce decrease weaken negative away down downward diminish lessen undermine undercut oppose "
    "contradict detract dampen temper offset counter counteract "
    "erode subtract cut depress lose drop hurt disfavour disfavor"
) | {"lower"}
_REASONS = {(word, "by") for word in ("suggested", "indicated", "evidenced")} | {
    ("because", "of"),
    ("due", "to"),
}
_SCORE = words(
    "score scores probability likelihood confidence verdict prediction label classification case hypothesis "
    "odds output decision suspicion alert call conclusion"
)
_WEAK_SUPPORT = words(
    "for backs contributes contributed contributing matches fits typical characteristic explains"
)
_RAISED = stems("alert alarm incident flag detection")


def _is_score(token: Token) -> bool:
    return token.kind in ("label", "technique") or token.word in _SCORE


def _is_evidence(token: Token) -> bool:
    return token.kind == "feature" or _is_score(token)


def _effect(sentence: Sentence, token: Token) -> int:
    """1 if the word says that something raises the score, -1 that it lowers it, else 0."""
    word, following = token.word, sentence.later(token, 4)
    scored = any(map(_is_score, following))
    if word in ("inconsistent", "incompatible", "atypical", "uncharacteristic") and scored:
        return -1
    if word in ("fell", "falls", "sank", "sinks", "declines", "declined", "shrinks", "dips"):
        return -1 if any(map(_is_score, sentence.earlier(token, 2))) else 0
    if word in ("suspicious", "reassuring") and sentence.own and not following:
        return 1 if word == "suspicious" else -1
    if word == "against":
        ends = (
            not following
            or following[0].word in ("it", "that", ":", "this")
            or following[0].kind == "feature"
        )
        return -1 if (scored or ends) and not any(t.word in RANGE for t in following[:2]) else 0
    if word in ("more", "less"):
        likely = sentence.at(token, 1).word in words("likely probable plausible confident suspicious")
        return (1 if word == "more" else -1) if likely else 0
    if word in ("higher", "lower", "up", "greater", "smaller"):
        near = any(map(_is_score, [*following[:3], *sentence.earlier(token, 2)]))
        pushed = word == "up" and sentence.at(token, -1).word == "it"
        compares = sentence.at(token, 1).word in ("than", "to")
        return (-1 if word in ("lower", "smaller") else 1) if (near or pushed) and not compares else 0
    if word in LEVELS:  # "increased" describes a value unless it has an object
        acts = (
            any(map(_is_score, [*following[:3], *sentence.earlier(token, 2)]))
            or sentence.at(token, 1).word == "it"
        )
        if not acts:
            return 0
    if (
        word in ("toward", "towards")
        and not scored
        and not any(t.word in RANGE | {"attack"} for t in following)
    ):
        return 0
    reason = (word, sentence.at(token, 1).word)
    if reason in _REASONS and any(t.kind == "feature" for t in following):
        return 1
    if token.stem in ("point", "sign", "consist", "indic", "suggest", "speak", "argu", "count") and scored:
        return 1 if sentence.own or any(t.kind == "feature" for t in sentence.earlier(token)) else 0
    if word.startswith("addition") or (word in ("driver", "drivers", "position", "supported") and not scored):
        return 0
    return -1 if token.stem in DOWN else 1 if token.stem in UP else 0


def check_effects(sentence: Sentence, facts: Facts) -> Iterator[Finding]:
    for token in sentence.tokens:  # "raised 90 alerts"
        if token.stem == "rais" and any(t.stem in _RAISED for t in sentence.clauses[token.clause]):
            token.read = not any(t.kind == "feature" for t in sentence.earlier(token)) and not sentence.own
    # One claim a clause: "pushes the score down" and "contributes negatively" each have two words for it.
    claims: list[tuple[Token, int]] = []
    for clause in sentence.clauses:
        effects = [
            (t, sign) for t in clause if t.kind == "word" and not t.read and (sign := _effect(sentence, t))
        ]
        if not effects:
            continue
        first, sign = effects[0][0], min(sign for _, sign in effects)
        for token, _ in effects:
            token.read = (
                sentence.own or sign < 0 or bool(sentence.about) or any(map(_is_evidence, sentence.tokens))
            )
        aims = [t for t in sentence.later(effects[-1][0], 4) if _is_score(t) or t.word in BENIGN_WORDS]
        if aims and aims[0].word in BENIGN_WORDS:
            aims[0].read, sign = True, -sign
        claims.append((first, -sign if sentence.negates(first) else sign))

    judged: set[Signal] = set()
    for verb, sign in claims:
        groups = _affected(sentence, verb, [token for token, _ in claims], facts)
        judged.update(*groups)
        for signals in groups:
            if not any(signal.sign == sign for signal in signals):
                effect = "raises" if signals[0].shap > 0 else "lowers"
                yield Finding(
                    "direction", f'"{sentence.quote(verb)}": {signals[0].feature} {effect} the score'
                )
        if not groups and sign < 0 and verb.stem not in UP and verb.stem not in facts.about_technique:
            vague = any(COUNTED.get(t.word) == "features" or t.word == "values" for t in sentence.tokens)
            if not (vague and any(signal.shap < 0 for signal in facts.evidence.signals)):
                yield Finding("direction", f'"{sentence.quote(verb)}" names nothing that lowers the score')

    yield from _check_grounds(sentence, judged)
    if sentence.own and not claims:
        yield from _check_unstated(sentence)


def _check_unstated(sentence: Sentence) -> Iterator[Finding]:
    """An interpretation that turns to the score must say, in known words, which way it moves."""
    figured = {"shap", "attribution", "contributes", "contribution"} & sentence.words
    for clause in sentence.clauses:
        scored = next((t for t in clause if _is_score(t) and t.word != "case"), None)
        supports = sentence.about[0].shap > 0 and any(t.word in _WEAK_SUPPORT for t in clause)
        if scored and not (supports or (figured and any(t.kind == "number" for t in sentence.tokens))):
            yield Finding(
                "direction", f'"{sentence.quote(scored)}": say whether it raises or lowers the score'
            )


def _check_grounds(sentence: Sentence, judged: set[Signal]) -> Iterator[Finding]:
    """A feature that is named beside the label with no word of its effect is offered in support of it."""
    argues = any(t.kind in ("label", "technique") or t.word in ("for", "by") for t in sentence.tokens)
    if sentence.own or not argues or {"features", "factors", "despite"} & sentence.words:
        return
    for token in sentence.tokens:
        if token.word in CONTRASTS - {";"}:
            return
        if token.kind == "feature" and all(s.shap < 0 and s not in judged for s in token.refers):
            yield Finding("direction", f'"{token.text}" is offered in support, but it lowers the score')


def _affected(sentence: Sentence, verb: Token, verbs: list[Token], facts: Facts) -> list[tuple[Signal, ...]]:
    """The features that a verb is said of: the list before it, else the list after it, else "it"."""

    def listed(tokens: list[Token]) -> list[tuple[Signal, ...]]:
        end = next((i for i, t in enumerate(tokens) if t in verbs or t.word in CONTRASTS), len(tokens))
        if end < len(tokens) and tokens[end] in verbs:
            tokens = [t for t in tokens[:end] if t.clause != tokens[end].clause]
        named = [t.refers for t in tokens[:end] if t.kind == "feature"]
        if sentence.own:
            return named
        unnamed = {t.clause for t in tokens[:end]} - {
            t.clause for t in sentence.tokens if t.kind == "feature"
        }
        guessed = (
            facts.paraphrased(sentence.clauses[c]) for c in unnamed if not is_aside(sentence.clauses[c])
        )
        return named + [signals for signals in guessed if signals]

    found = listed(sentence.before(verb)) or listed(sentence.after(verb))
    if found or (sentence.own and sentence.about):
        return found or [sentence.about]
    earlier = [t.refers for t in sentence.before(verb) if t.kind == "feature"][:1]
    pronoun = any(t.word in ("it", "this", "which", "that", "and", "so") for t in sentence.earlier(verb))
    return (earlier or [sentence.about] * bool(sentence.about)) if pronoun else []
