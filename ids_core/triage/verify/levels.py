"""Adjectives of size and speed, against where the value stands among benign rows."""

from collections.abc import Iterator

from ids_core.triage.evidence import Signal
from ids_core.triage.verify.facts import QUANTITIES, Facts, Finding, measures
from ids_core.triage.verify.lexicon import BENIGN_WORDS, COPULAS, COUNTED, TOPICS, stems, words
from ids_core.triage.verify.reading import Sentence, Token

LEVELS = {
    word: level
    for level, text in {
        "high": "high higher above over large larger long longer "
        "lengthy big bigger huge enormous massive vast "
        "great greater heavy heavier many more numerous multiple several elevated increased raised inflated "
        "excessive exceeds exceed exceeded exceeding surpasses "
        "surpassing prolonged extended oversized gigantic "
        "immense abundant dwarfs tops overshoots wider erratic irregular",
        "low": "low lower below under beneath small smaller short shorter brief briefer tiny few fewer less "
        "reduced decreased lowered scant sparse "
        "minuscule depressed diminished undersized undershoots uniform",
        "fast": "fast faster rapid rapidly quick quicker quickly "
        "frequent intense flood floods flooding flooded "
        "bursty torrent barrage surge deluge",
        "slow": "slow slower slowly sluggish infrequent trickle",
        "typical": "within inside normal ordinary typical usual common unremarkable expected unexceptional",
        "unusual": "outside beyond unusual abnormal anomalous atypical "
        "rare rarely seldom uncommon extreme outlier "
        "deviates departs unseen unexpected exceptional",
    }.items()
    for word in text.split()
}
_OPPOSITE = {"high": "low", "low": "high", "fast": "slow", "slow": "fast"}
_NEEDS_A_RANGE = words("over under within inside beyond")
RANGE = BENIGN_WORDS | words("range band bounds limit median what")
_ABSTRACT = stems(
    "perturbation change shift tweak alteration modification "
    "disturbance noise input adversarial degree extent "
    "part caution care attention scrutiny investigation context detail support picture look review analysis "
    "reliable trustworthy important likely probable plausible certain specifically importantly precisely so"
)
INFLUENCE = stems(
    "signal indicator contributor contribution driver factor "
    "feature evidence influence influential important "
    "attribution weight reason clue telling significant effect impact sign"
)


def is_aside(clause: list[Token]) -> bool:
    return any(t.word in RANGE or t.kind == "number" for t in clause)


def check_levels(sentence: Sentence, facts: Facts) -> Iterator[Finding]:
    for token in sentence.tokens:
        if token.word in LEVELS and not token.read:
            yield from _check_level(sentence, token, facts)


def _check_level(sentence: Sentence, token: Token, facts: Facts) -> Iterator[Finding]:
    level, word = LEVELS[token.word], token.word
    following, earlier = sentence.later(token, 4), sentence.earlier(token)
    nouns = [t.word for t in following]
    if word in _NEEDS_A_RANGE and not RANGE & {
        t.word for t in sentence.later(token, 8 if sentence.own else 4)
    }:
        return
    if level == "typical" and word not in _NEEDS_A_RANGE and not _is_predicate(sentence, token, facts):
        return
    if nouns[:1] in (["bound"], ["limit"], ["end"]) or any(
        t.stem in INFLUENCE - {"featur"} for t in following[:1]
    ):
        token.read = True
        return
    counted = _counted(following, word)
    if counted and not sentence.own and (counted != "alerts" or not facts.paraphrased(following)):
        yield from _check_count(sentence, token, counted, facts)
        return

    if _describes_something_else(following):
        token.read = not word.startswith("flood")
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
    if benign and benign.word in BENIGN_WORDS and not benign.read and sentence.at(token, -1).word != ":":
        if not word.endswith("er") and word not in ("more", "less"):
            return
        level = _OPPOSITE.get(level, level)  # "benign flows are longer"
    negated = sentence.negates(token)
    median = "median" in sentence.words
    holds = [_holds(signal, level, median) != negated for signal in subjects]
    if not (all(holds) if every else any(holds)):
        truth = (
            f"{subjects[0].feature} is {subjects[0].reading}"
            if subjects
            else "no such feature is in the evidence"
        )
        yield Finding("direction", f'"{sentence.quote(token)}": {truth}')


def _describes_something_else(following: list[Token]) -> bool:
    """ "Small perturbations" and "a closer look" say nothing of a feature."""
    return any(t.stem in _ABSTRACT for t in [t for t in following if t.word not in TOPICS][:1])


def _is_predicate(sentence: Sentence, token: Token, facts: Facts) -> bool:
    """As "is normal" judges the value, and "normal flows" or "typical of a scan" does not."""
    following = sentence.later(token, 3)
    earlier = [t.word for t in sentence.earlier(token, 3)]
    if sentence.at(token, -1).word in RANGE - BENIGN_WORDS:  # "the range expected of benign rows"
        return False
    if following and following[0].word == "of":
        return any(t.word in BENIGN_WORDS for t in following)
    if "than" in earlier or sentence.at(token, -1).word in {"the", *LEVELS}:
        return False
    if not following or following[0].word in ("for", "in", "among"):
        said_of_it = earlier == [","] or bool((COPULAS | {"as"}) & set(earlier))
        return said_of_it and not any(t.kind == "label" for t in following)
    return following[0].kind == "feature" and not set(earlier) & set(LEVELS)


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
    if not (count >= least if LEVELS[token.word] == "high" else count < 20):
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
        favouring = any(t.stem in stems("favour favor support raise") for t in clause)
        signals = tuple(s for s in facts.evidence.signals if s.shap > 0 or not favouring)
        if not any(t.kind == "feature" for t in sentence.tokens):
            return signals, bool({"all", "every", "each", "none", "no"} & {t.word for t in clause})
    if measures({t.stem for t in unread}) & QUANTITIES and not is_aside(clause):
        return facts.paraphrased(unread), False
    if earlier := next((t.refers for t in sentence.before(token) if t.kind == "feature"), None):
        return earlier, False
    if is_aside(clause):
        return facts.paraphrased(sentence.tokens) or sentence.about or None, False
    return facts.paraphrased(unread) or None, False


def _may_lack_a_subject(sentence: Sentence, token: Token, facts: Facts) -> bool:
    """ "Unusual traffic" says no more than the alert does, and a technique's description may be retold."""
    retold = sum(t.stem in facts.about_technique for t in sentence.tokens) >= 2
    vague = token.word in ("more", "less", "further", "above", "below", "many", "several")
    told = {LEVELS.get(word) for t in facts.evidence.techniques for word in t.summary.split()}
    level = LEVELS[token.word]
    if retold and level not in told and _OPPOSITE.get(level, "") in told:
        return False
    return (level == "unusual" and token.word != "outside") or retold or vague


def _holds(signal: Signal, level: str, against_median: bool) -> bool:
    if level in ("fast", "slow"):
        timed = signal.unit in ("us", "ms", "s")
        level = "high" if (level == "fast") != timed else "low"
    if level == "unusual":
        return signal.level in ("low", "high", "rare")
    if against_median and signal.benign and isinstance(signal.value, float) and level != "typical":
        return signal.value > signal.benign.median if level == "high" else signal.value < signal.benign.median
    return signal.level == level
