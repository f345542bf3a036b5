"""Words that say a feature raises or lowers the score, against the sign of its SHAP value."""

from collections.abc import Iterator

from ids_core.triage.evidence import Signal
from ids_core.triage.verify.facts import Facts, Finding
from ids_core.triage.verify.levels import LEVELS, RANGE, is_aside
from ids_core.triage.verify.lexicon import BENIGN_WORDS, COUNTED, ORDINARY, stems, words
from ids_core.triage.verify.reading import CONTRASTS, Sentence, Token

UP = stems(
    "raise increase support favour favor boost strengthen reinforce bolster lift add positive toward towards "
    "upward rise rose heighten corroborate elevate gain help improve drive driven drove rest rely "
    "amplify augment enhance inflate magnify intensify climb bump feed fuel hinge endorse encourage promote "
    "incriminate implicate underpin substantiate buttress solidify cement compound deepen benefit aid "
    "strength pro"
)
DOWN = stems(
    "lowers reduce decrease weaken negative away down downward diminish lessen undermine undercut oppose "
    "contradict detract dampen temper offset counter counteract "
    "erode subtract cut depress lose drop hurt disfavour disfavor "
    "hinder suppress deflate dent dilute soften mitigate trim curb restrain inhibit impede hamper discourage "
    "attenuate dissent exonerate penalise penalize detriment opposition blunt sap deduct ease adverse con "
    "counterweight counterbalance counterpoint hesitate"
) | {"lower"}
_REASONS = {("because", "of"), ("due", "to"), ("based", "on"), ("built", "on")}
_REASONS |= {(word, "by") for word in ("suggested", "indicated", "evidenced", "backed")}
# These count against the label only where a feature is named beside them.
_RESERVATIONS = words("caveat doubt doubts elsewhere contrary exception conflicts conflicting minus despite")
_COMPARED = words(
    "likely probable plausible confident suspicious convinced certain sure inclined credible convincing like"
)
_ARGUES = stems("point sign consistent indicate suggest speak argue count vote weigh back")
_SCORE = words(
    "score scores probability likelihood confidence verdict prediction label classification case hypothesis "
    "odds output decision suspicion alert call conclusion belief rating estimate class"
)
# Beside the score, these say that a feature does not raise it.
_NO_SUPPORT = stems(
    "drag discount dispute refute reject limit restrict constrain challenge irrelevant unrelated unchanged "
    "unaffected neutral negligible barely hardly little moderate outweigh overrule preclude resist exclude "
    "reverse shrink narrow slip question calm reassure clear suffer off out from no affect change matter"
)
_SINKS = stems("fall fell sink sank decline shrink dip")
_HOLDS = stems("hold held pull push set")
_RAISED = stems("alert alarm incident flag detection")


def _is_score(token: Token) -> bool:
    return token.kind in ("label", "technique") or token.word in _SCORE


def _is_evidence(token: Token) -> bool:
    return token.kind == "feature" or _is_score(token)


def _is_reason(sentence: Sentence, token: Token) -> bool:
    leads = (token.word, sentence.at(token, 1).word) in _REASONS
    return leads and any(t.kind == "feature" for t in sentence.later(token, 4))


def _effect(sentence: Sentence, token: Token) -> int:
    """1 if the word says that something raises the score, -1 that it lowers it, else 0."""
    word, following = token.word, sentence.later(token, 4)
    scored = any(map(_is_score, following))
    if word in ("inconsistent", "incompatible", "atypical", "uncharacteristic") and scored:
        return -1
    if token.stem in _SINKS or word in ("ups", "grows"):
        moves = any(map(_is_score, sentence.earlier(token, 2))) or (scored and token.stem != "fall")
        return (-1 if token.stem in _SINKS else 1) if moves and not _COMPARED & sentence.words else 0
    if word in _RESERVATIONS:
        named = any(t.kind == "feature" for t in sentence.clauses[token.clause])
        return -1 if (word != "despite" and scored if sentence.own else named) else 0
    if word == "back" and any(t.stem in _HOLDS for t in sentence.earlier(token, 5)):
        return -1
    if token.stem == "weigh" and sentence.at(token, 1).word == "on":
        return -1
    if word in ("suspicious", "reassuring") and sentence.own and not following:
        return 1 if word == "suspicious" else -1
    if word == "against":
        ends = (
            not following
            or following[0].word in ("it", "that", ":", "this")
            or following[0].kind == "feature"
        )
        compares = any(t.word in RANGE or t.kind == "number" for t in following[: 2 if scored else 4])
        compares = compares or (not sentence.own and any(t.kind == "number" for t in sentence.later(token)))
        return -1 if (scored or ends or sentence.own) and not compares else 0
    if word in ("more", "less"):
        likely = sentence.at(token, 1).word in _COMPARED
        return (1 if word == "more" else -1) if likely else 0
    if word == "likelier" or (
        word == "for" and sentence.at(token, -1).kind == "feature" and sentence.at(token, 1).word == "it"
    ):
        return 1
    if word in ("higher", "lower", "up", "greater", "smaller"):
        near = any(map(_is_score, [*following[: 4 if word == "up" else 3], *sentence.earlier(token, 3)]))
        pushed = word == "up" and sentence.at(token, -1).word == "it"
        compares = (
            sentence.at(token, 1).word in ("than", "to") and not {"would", "otherwise"} & sentence.words
        )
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
    if _is_reason(sentence, token):
        return 1
    if token.stem in _ARGUES and (scored or [t.word for t in following[:2]] == ["for", "it"]):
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
        if "would" in sentence.words and (without := sentence.tokens[0]).word == "without":
            without.read, sign = True, -sign
        claims.append((first, -sign if sentence.negates(first) else sign))
    # In "because of X, the score falls", the reason takes the direction of what it explains.
    if len(claims) == 2 and not CONTRASTS & sentence.words:
        for (reason, _), (verb, sign) in (claims, claims[::-1]):
            if _is_reason(sentence, reason) and (
                sentence.own or not _affected(sentence, verb, [reason], facts)
            ):
                claims = [(reason, sign)]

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
    """An interpretation that turns to the score with no word of direction offers the feature in support."""
    figured = {"shap", "attribution", "contributes", "contribution"} & sentence.words
    for clause in sentence.clauses:
        scored = next((t for t in clause if _is_score(t) and t.word not in ("case", "class")), None)
        said = {t.stem for t in clause if t.kind == "word" and not t.read}
        negations = [t for t in clause if scored and t.word == "not" and not t.read]
        supports = (sentence.about[0].shap > 0) != bool(negations) and said <= ORDINARY - _NO_SUPPORT
        for negation in negations:
            negation.read = True
        if scored and not (supports or (figured and any(t.kind == "number" for t in sentence.tokens))):
            yield Finding(
                "direction", f'"{sentence.quote(scored)}": say whether it raises or lowers the score'
            )


def _check_grounds(sentence: Sentence, judged: set[Signal]) -> Iterator[Finding]:
    """A feature that is named beside the label with no word of its effect is offered in support of it."""
    argues = any(t.kind in ("label", "technique") or t.word in ("for", "by") for t in sentence.tokens)
    if sentence.own or not argues or {"features", "factors", "despite"} & sentence.words:
        return
    named = [token.refers for token in sentence.tokens if token.kind == "feature"]
    for token in sentence.tokens:
        if token.word in CONTRASTS - {";"}:
            return
        once = named.count(token.refers) == 1
        if token.kind == "feature" and all(s.shap < 0 and not (once and s in judged) for s in token.refers):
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

    passive = sentence.at(verb, 1).word == "by" and not sentence.own and listed(sentence.after(verb))
    if passive or _is_reason(sentence, verb) or verb.word == "despite":
        return listed(sentence.after(verb))
    # "Although X is odd, Y supports it" says nothing of X.
    in_clause = any(t.kind == "feature" for t in sentence.earlier(verb))
    conceded = in_clause and sentence.tokens[0].word in CONTRASTS
    found = listed(sentence.earlier(verb) if conceded else sentence.before(verb)) or listed(
        sentence.after(verb)
    )
    if found or (sentence.own and sentence.about):
        return found or [sentence.about]
    earlier = [t.refers for t in sentence.before(verb) if t.kind == "feature"][:1]
    pronoun = any(t.word in ("it", "this", "which", "that", "and", "so") for t in sentence.earlier(verb))
    return (earlier or [sentence.about] * bool(sentence.about)) if pronoun else []
