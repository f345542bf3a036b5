"""Words that point one way: a value is high or low, a feature raises or lowers the score, one is strongest."""

from collections.abc import Iterator

from ids_core.triage.evidence import Evidence, Signal
from ids_core.triage.verify.facts import QUANTITIES, Facts, Finding, measures
from ids_core.triage.verify.lexicon import BENIGN_WORDS, COPULAS, COUNTED, NEGATIONS, TOPICS, stems, words
from ids_core.triage.verify.reading import CONTRASTS, Sentence, Token

_LEVELS = {
    word: level
    for level, text in {
        "high": "high higher above over large larger long longer lengthy big bigger huge enormous massive vast "
        "great greater heavy heavier many more numerous multiple several elevated increased raised inflated "
        "excessive exceeds exceed exceeded exceeding surpasses surpassing prolonged extended oversized gigantic "
        "immense abundant dwarfs tops overshoots wider erratic irregular",
        "low": "low lower below under beneath small smaller short shorter brief briefer tiny few fewer less "
        "reduced decreased lowered scant sparse minuscule depressed diminished undersized undershoots uniform",
        "fast": "fast faster rapid rapidly quick quicker quickly frequent intense flood floods flooding flooded "
        "bursty torrent barrage surge deluge",
        "slow": "slow slower slowly sluggish infrequent trickle",
        "typical": "within inside normal ordinary typical usual common unremarkable expected unexceptional",
        "unusual": "outside beyond unusual abnormal anomalous atypical rare rarely seldom uncommon extreme outlier "
        "deviates departs unseen unexpected exceptional",
    }.items()
    for word in text.split()
}
_OPPOSITE = {"high": "low", "low": "high", "fast": "slow", "slow": "fast"}
_NEEDS_A_RANGE = words("over under within inside beyond")
_RANGE = BENIGN_WORDS | words("range band bounds limit median what")
_UP = stems(
    "raise increase support favour favor boost strengthen reinforce bolster lift add positive toward towards "
    "upward rise rose heighten corroborate elevate back drive driven drove rest rely"
)
_DOWN = stems(
    "lowers reduce decrease weaken negative away down downward diminish lessen undermine undercut oppose "
    "contradict detract dampen temper offset counter counteract subtract cut depress"
) | {"lower"}
_REASONS = {(word, "by") for word in ("suggested", "indicated", "evidenced")} | {
    ("because", "of"),
    ("due", "to"),
}
_SCORE = words(
    "score scores probability likelihood confidence verdict prediction label classification case hypothesis "
    "odds output decision suspicion call conclusion"
)
_RAISED = stems("alert alarm incident flag detection")
_STRONGEST = words(
    "strongest main chief primary principal dominant leading top foremost biggest largest greatest most decisive"
)
_WEAKEST = words("weakest least smallest")
_INFLUENCE = stems(
    "signal indicator contributor contribution driver factor feature evidence influence influential important "
    "attribution weight reason clue telling significant effect impact sign"
)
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


def check_directions(sentence: Sentence, facts: Facts) -> Iterator[Finding]:
    for token in sentence.tokens:
        if token.stem == "rais" and any(t.stem in _RAISED for t in sentence.clauses[token.clause]):
            token.read = not any(t.kind == "feature" for t in sentence.earlier(token)) and not sentence.own
    yield from _check_effects(sentence, facts)
    yield from _check_grades(sentence, facts.evidence)
    for token in sentence.tokens:
        if token.word in _STRONGEST | _WEAKEST:
            yield from _check_rank(sentence, token, facts)
        elif token.word in _LEVELS and not token.read:
            yield from _check_level(sentence, token, facts)


def _negated(sentence: Sentence, token: Token) -> bool:
    negations = [t for t in sentence.earlier(token, 4) if t.word in NEGATIONS | {"fails"} and not t.read]
    for negation in negations:
        negation.read = True
    return len(negations) % 2 == 1


def _is_score(token: Token) -> bool:
    return token.kind in ("label", "technique") or token.word in _SCORE


def _effect(sentence: Sentence, token: Token) -> int:
    """1 if the word says that something raises the score, -1 that it lowers it, else 0."""
    word, following = token.word, sentence.later(token, 4)
    scored = any(map(_is_score, following))
    if word == "against":
        ends = (
            not following
            or following[0].word in ("it", "that", ":", "this")
            or following[0].kind == "feature"
        )
        return -1 if (scored or ends) and not any(t.word in _RANGE for t in following[:2]) else 0
    if word in ("more", "less"):
        likely = following and following[0].word in (
            "likely",
            "probable",
            "plausible",
            "confident",
            "suspicious",
        )
        return (1 if word == "more" else -1) if likely else 0
    if word in ("higher", "lower", "up", "greater", "smaller"):
        near = any(map(_is_score, [*following[:3], *sentence.earlier(token, 2)]))
        pushed = word == "up" and sentence.at(token, -1).word == "it"
        compares = sentence.at(token, 1).word in ("than", "to")
        return (-1 if word in ("lower", "smaller") else 1) if (near or pushed) and not compares else 0
    if word in _LEVELS:  # "increased" describes a value unless it has an object
        acts = (
            any(map(_is_score, [*following[:3], *sentence.earlier(token, 2)]))
            or sentence.at(token, 1).word == "it"
        )
        if not acts:
            return 0
    if (
        word in ("toward", "towards")
        and not scored
        and not any(t.word in _RANGE | {"attack"} for t in following)
    ):
        return 0
    reason = (word, sentence.at(token, 1).word)
    if reason in _REASONS and any(t.kind == "feature" for t in following):
        return 1
    if token.stem in ("point", "consist", "indic", "suggest", "speak", "argu", "count") and scored:
        return 1 if sentence.own or any(t.kind == "feature" for t in sentence.earlier(token)) else 0
    if word.startswith("addition") or (word in ("driver", "drivers", "position", "supported") and not scored):
        return 0
    return -1 if token.stem in _DOWN else 1 if token.stem in _UP else 0


def _check_effects(sentence: Sentence, facts: Facts) -> Iterator[Finding]:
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
            token.read = True
        aims = [t for t in sentence.later(effects[-1][0], 4) if _is_score(t) or t.word in BENIGN_WORDS]
        if aims and aims[0].word in BENIGN_WORDS:
            aims[0].read, sign = True, -sign
        claims.append((first, -sign if _negated(sentence, first) else sign))

    for verb, sign in claims:
        groups = _affected(sentence, verb, [token for token, _ in claims], facts)
        for signals in groups:
            if not any(signal.sign == sign for signal in signals):
                effect = "raises" if signals[0].shap > 0 else "lowers"
                yield Finding(
                    "direction", f'"{sentence.quote(verb)}": {signals[0].feature} {effect} the score'
                )
        if not groups and sign < 0 and verb.stem not in facts.about_technique:
            vague = any(COUNTED.get(t.word) == "features" or t.word == "values" for t in sentence.tokens)
            if not (vague and any(signal.shap < 0 for signal in facts.evidence.signals)):
                yield Finding("direction", f'"{sentence.quote(verb)}" names nothing that lowers the score')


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
            facts.paraphrased(sentence.clauses[c]) for c in unnamed if not _is_aside(sentence.clauses[c])
        )
        return named + [signals for signals in guessed if signals]

    found = listed(sentence.before(verb)) or listed(sentence.after(verb))
    if found or (sentence.own and sentence.about):
        return found or [sentence.about]
    earlier = [t.refers for t in sentence.before(verb) if t.kind == "feature"][:1]
    pronoun = any(t.word in ("it", "this", "which", "that") for t in sentence.earlier(verb))
    return (earlier or [sentence.about] * bool(sentence.about)) if pronoun else []


def _is_aside(clause: list[Token]) -> bool:
    return any(t.word in _RANGE or t.kind == "number" for t in clause)


def _check_grades(sentence: Sentence, evidence: Evidence) -> Iterator[Finding]:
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
        topic, grade = _SELF_GRADED.get(anchor.word, (TOPICS.get(anchor.word, "severity"), 0))
        near = [
            t for t in [*sentence.earlier(anchor, 2), *sentence.later(anchor, 6 * (not graded))] if not t.read
        ]
        modifiers = [t for t in near if t.word in _GRADES and t.word != "very"]
        if modifiers:
            grade = (grade or 1) * _GRADES[modifiers[0].word]
        counted = topic == "lime" and any(t.kind == "number" or t.read for t in sentence.later(anchor))
        if not grade or counted or sentence.at(anchor, -1).word in ("most", "how") or anchor.read:
            continue
        for token in (anchor, *modifiers):
            token.read = True
        if _negated(sentence, modifiers[0] if modifiers else anchor):
            grade = -grade
        high_from, low_to = _GRADE_BOUNDS[topic]
        if not any(figure >= high_from if grade > 0 else figure < low_to for figure in figures[topic]):
            shown = ", ".join(f"{figure:.2f}" for figure in figures[topic]) or "not measured"
            yield Finding("direction", f'"{sentence.quote(anchor)}": the {topic} figure is {shown}')


def _check_rank(sentence: Sentence, token: Token, facts: Facts) -> Iterator[Finding]:
    noun = next((t for t in sentence.later(token, 3) if t.stem in _INFLUENCE), None)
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
    signed = any(t.stem in _UP | _DOWN or t.word == "against" for t in sentence.clauses[token.clause])
    first = [next((s for s in ranked if s.sign == sign), None) for sign in (1, -1)] if signed else ranked[:1]
    if not set(first) & set(nearest):
        yield Finding("rank", f'"{sentence.quote(token)}": that is {ranked[0].feature}')


def _check_level(sentence: Sentence, token: Token, facts: Facts) -> Iterator[Finding]:
    level, word = _LEVELS[token.word], token.word
    following, earlier = sentence.later(token, 4), sentence.earlier(token)
    nouns = [t.word for t in following]
    if word in _NEEDS_A_RANGE and not _RANGE & set(nouns):
        return
    if level == "typical" and word not in _NEEDS_A_RANGE and not _is_predicate(sentence, token, facts):
        return
    if nouns[:1] in (["bound"], ["limit"], ["end"]) or any(
        t.stem in _INFLUENCE - {"featur"} for t in following[:1]
    ):
        token.read = True
        return
    if counted := _counted(following, word):
        if not (sentence.own or facts.paraphrased(following)) or (counted != "alerts" and not sentence.own):
            yield from _check_count(sentence, token, counted, facts)
            return

    subjects, every = _subjects(sentence, token, facts)
    if subjects is None:
        # "Flood" is also the name of an attack; whether the evidence allows that is a matter of subjects.
        token.read = not word.startswith("flood") and _may_lack_a_subject(sentence, token, facts)
        if not token.read and not word.startswith("flood"):
            token.read = True
            yield Finding("direction", f'"{sentence.quote(token)}" describes nothing in the evidence')
        return
    token.read = True
    benign = next((t for t in earlier if t.word in BENIGN_WORDS or t.kind in ("feature", "number")), None)
    if benign and benign.word in BENIGN_WORDS and not benign.read and benign.word != word:
        if not word.endswith("er") and word not in ("more", "less"):
            return
        level = _OPPOSITE.get(level, level)  # "benign flows are longer"
    negated = _negated(sentence, token)
    median = "median" in sentence.words
    holds = [_holds(signal, level, median) != negated for signal in subjects]
    if not (all(holds) if every else any(holds)):
        truth = (
            f"{subjects[0].feature} is {subjects[0].reading}"
            if subjects
            else "no such feature is in the evidence"
        )
        yield Finding("direction", f'"{sentence.quote(token)}": {truth}')


def _is_predicate(sentence: Sentence, token: Token, facts: Facts) -> bool:
    """ "Is normal" and "an ordinary duration" judge the value; "normal flows" and "typical of a scan" do not."""
    following = sentence.later(token, 3)
    earlier = [t.word for t in sentence.earlier(token, 3)]
    if following and following[0].word == "of":
        return any(t.word in BENIGN_WORDS for t in following)
    if "than" in earlier or earlier[:1] == ["the"]:
        return False
    if not following or following[0].word in ("for", "in", "among"):
        return bool((COPULAS | {"as"}) & set(earlier)) and not any(t.kind == "label" for t in following)
    return following[0].kind == "feature" and not set(earlier) & set(_LEVELS)


def _counted(following: list[Token], word: str) -> str | None:
    if word in ("many", "multiple", "several", "numerous", "few"):
        return next((COUNTED[t.word] for t in following[:2] if t.word in COUNTED), None)
    if following and following[0].word in ("number", "volume", "count") and len(following) > 2:
        return next((COUNTED[t.word] for t in following[2:] if t.word in COUNTED), None)
    return None


def _check_count(sentence: Sentence, token: Token, counted: str, facts: Facts) -> Iterator[Finding]:
    activity, token.read = facts.evidence.activity, True
    count = {
        "alerts": activity.alerts,
        "actors": activity.actor_count,
        "targets": activity.target_count,
        "hosts": max(activity.actor_count, activity.target_count),
        "ports": activity.port_count,
        "features": len(facts.evidence.signals),
    }[counted]
    least = 2 if token.word in ("multiple", "several") else 5
    if not (count >= least if _LEVELS[token.word] == "high" else count < 20):
        yield Finding("number", f'"{sentence.quote(token)}": the number of {counted} is {count}')


def _subjects(sentence: Sentence, token: Token, facts: Facts) -> tuple[tuple[Signal, ...] | None, bool]:
    """The features that an adjective describes, and whether it is said of all of them or of any."""
    clause = sentence.clauses[token.clause]
    beside = [*sentence.later(token, 2), *sentence.earlier(token), *sentence.later(token)]
    if named := next((t.refers for t in beside if t.kind == "feature"), None):
        return named, False
    if sentence.own:
        return next((t.refers for t in sentence.before(token) if t.kind == "feature"), sentence.about), False
    unread = [t for t in clause if not t.read]
    if any(t.word in ("values", "value") or COUNTED.get(t.word) == "features" for t in unread):
        favouring = any(t.stem in _UP for t in clause)
        signals = tuple(s for s in facts.evidence.signals if s.shap > 0 or not favouring)
        if not any(t.kind == "feature" for t in sentence.tokens):
            return signals, bool({"all", "every", "each", "none", "no"} & {t.word for t in clause})
    if measures({t.stem for t in unread}) & QUANTITIES and not _is_aside(clause):
        return facts.paraphrased(unread), False
    if earlier := next((t.refers for t in sentence.before(token) if t.kind == "feature"), None):
        return earlier, False
    if _is_aside(clause):
        return facts.paraphrased(sentence.tokens) or sentence.about or None, False
    return facts.paraphrased(unread) or None, False


def _may_lack_a_subject(sentence: Sentence, token: Token, facts: Facts) -> bool:
    """ "Unusual traffic" says no more than the alert does, and a technique's description may be retold."""
    retold = sum(t.stem in facts.about_technique for t in sentence.tokens) >= 2
    vague = token.word in ("more", "less", "further", "above", "below", "many", "several")
    return _LEVELS[token.word] == "unusual" or retold or vague


def _holds(signal: Signal, level: str, against_median: bool) -> bool:
    if level in ("fast", "slow"):
        timed = signal.unit in ("us", "ms", "s")
        level = "high" if (level == "fast") != timed else "low"
    if level == "unusual":
        return signal.level in ("low", "high", "rare")
    if against_median and signal.benign and isinstance(signal.value, float) and level != "typical":
        return signal.value > signal.benign.median if level == "high" else signal.value < signal.benign.median
    return signal.level == level
