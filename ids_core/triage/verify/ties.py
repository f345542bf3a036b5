"""Every clause must be tied to the evidence. One about a party is held to more than one about the model."""

from collections.abc import Iterator

from ids_core.triage.verify import lexicon
from ids_core.triage.verify.facts import Facts
from ids_core.triage.verify.lexicon import (
    BENIGN_WORDS,
    COPULAS,
    COUNTED,
    GRAMMAR,
    TOPICS,
    WORLD,
    is_past,
    stems,
    words,
)
from ids_core.triage.verify.particulars import ROLE_NOUNS
from ids_core.triage.verify.reading import Sentence, Token

_FACTS = words("feature label technique summary tactic catalogue record number date clock")
_ADVISING = words(
    "should recommend recommended advisable advised consider worth warrants warranted needs needed merits "
    "require required requires deserves"
)
_OPENERS = words("the a an this that these its their and but so which while , ; ( one some")
_PREPOSITIONS = words("of by with to from like as using")
_LINKS = words("to for at from against toward towards as between under on")
_NAMES = words("label technique")
_READERS = words("analyst analysts reviewer someone")
_VAGUE = words("several many more less")
_MODEL = stems("model classifier detector alert")
_EXPLAINS = stems("may might could can compute derive mean measure refer reflect")
_LONG_CLAUSE = 10


def is_advice(sentence: Sentence) -> bool:
    return _is_an_order(sentence.tokens) or bool(_ADVISING & sentence.words)


def _is_an_order(tokens: list[Token]) -> bool:
    opening = next((t for t in tokens if t.word not in words("please so but and , ;")), tokens[0])
    verb = opening.stem in lexicon.ENQUIRIES | lexicon.RESPONSES
    return verb and not opening.word.endswith(("ed", "ing", "s", "ment", "ion"))


def _is_checked(sentence: Sentence, token: Token) -> bool:
    """Whatever an earlier check has read, it has compared with the evidence, but for a loose "several"."""
    loose = token.word in _VAGUE and not any(t.word in COUNTED for t in sentence.later(token, 2))
    return token.kind in _FACTS or token.word in TOPICS or (token.read and not loose)


def _has_a_role(sentence: Sentence, token: Token) -> bool:
    return any(t.word in ROLE_NOUNS | {"targeted", "among"} for t in sentence.later(token))


def _claims_nothing(sentence: Sentence, clause: list[Token], parties: list[Token]) -> bool:
    """A caution, such as "the ranking is tentative", or a signpost, such as "a summary follows"."""
    said = {t.stem for t in clause}
    done = {t.stem for t in clause if is_past(t.word)} - lexicon.CAUTIONS
    if done & (lexicon.DEEDS | lexicon.ENQUIRIES | {"follow"}) or any(
        t.word not in _READERS for t in parties
    ):
        return False
    if said & lexicon.SIGNPOSTS and not said & lexicon.DEEDS - stems("know cover find"):
        return True
    explains = said & _EXPLAINS and said & lexicon.OF_THE_MODEL
    return bool(explains or said & lexicon.CAUTIONS) or sentence.supposes(clause[-1])


def untied(
    sentence: Sentence, clause: list[Token], unknown: list[Token], facts: Facts, covered: set[Token]
) -> str | None:
    """Why the clause is unsupported. `unknown` holds its words that the verifier has never met."""
    said = {t.stem for t in clause}
    worldly = [t for t in clause if t.kind == "log text" or (not t.read and t.stem in WORLD)]
    parties = [t for t in worldly if t.stem not in lexicon.HAPPENINGS]
    first = next((t for t in clause if t.word not in _OPENERS | BENIGN_WORDS - {"benign", "normal"}), None)
    if first and first.kind in _NAMES and not any(t.kind in _FACTS for t in sentence.later(first)):
        worldly.insert(0, first)  # "DDoS has spread" is of the attack, not of the label
    # "The server ..." makes a claim about the server, whatever measure it goes on to mention.
    of_the_world = first in worldly and sentence.at(first, 1).word not in TOPICS

    checked = any(_is_checked(sentence, t) for t in clause)
    measuring = any(t.kind in ("feature", "number") or t.word in TOPICS for t in clause)
    grounded = any(_is_checked(sentence, t) for t in sentence.tokens)
    if grounded and not of_the_world and not any(t.kind == "log text" for t in clause):
        measuring = measuring or bool(facts.paraphrased([t for t in clause if t.word != "data"]))
    placed = any(t.kind == "log text" and (t is not first or _has_a_role(sentence, t)) for t in clause)
    # Talk of the model must accompany a fact, or ask for caution: "the model is perfect" does neither.
    commentary = not of_the_world and bool(said & lexicon.OF_THE_MODEL) and grounded
    anchored = checked or measuring or placed or commentary or _claims_nothing(sentence, clause, parties)
    retold = len({t.stem for t in sentence.tokens} & facts.about_technique) >= 2
    retold = retold and bool(said & facts.about_technique)

    # A clause that says how the model classed something may put it in any words.
    classes = any(t.kind in _NAMES for t in clause) and (measuring or bool(said & lexicon.OF_THE_MODEL))
    free = anchored and (measuring or classes or not parties)
    spare = 1 + (len(clause) >= _LONG_CLAUSE) if free else int(retold)
    strange = [t for t in unknown if not _is_link(sentence, t)]
    for token in strange:
        bare_noun = token is clause[-1] and sentence.at(token, -1).word in _PREPOSITIONS
        # "The payload was obfuscated" and "this is a duplicate" say nothing but the unknown word.
        lead = sentence.at(token, -2 if sentence.at(token, -1).word in ("a", "an") else -1)
        bare_noun |= token is clause[-1] and lead.word in COPULAS and not any(t.read for t in clause)
        if token.index == 0:  # an adverb or a participle, unless it is the subject
            leads_in = sentence.at(token, 1).word in GRAMMAR - COPULAS | {","}
            bare_noun |= not (token.word.endswith(("ly", "ing")) or (token.word.endswith("ed") and leads_in))
        if len(strange) > spare or bare_noun or (parties and is_past(token.word) and not classes):
            return f'"{token.text}" cannot be tied to the evidence'
    advises = (is_advice(sentence) or _is_an_order(clause)) and "chang" not in said
    if clause[-1] in covered or (advises and (not of_the_world or any(t.word in _ADVISING for t in clause))):
        return None
    if worldly and (of_the_world or not measuring):
        for deed in _deeds(sentence, clause, worldly[0], facts):
            if not classes or is_past(deed.word) or deed.word in ("down", "off"):
                return f'the evidence does not show "{deed.text}"'
    if anchored or retold or advises or _may_stand_alone(sentence, clause, worldly, facts):
        return None
    return "it cannot be tied to the evidence"


def _may_stand_alone(sentence: Sentence, clause: list[Token], worldly: list[Token], facts: Facts) -> bool:
    """A hedged word from the technique, or a scrap of a longer sentence, such as "on the whole"."""
    hedged = any(t.stem in lexicon.HEDGES or t.kind == "technique" for t in sentence.tokens)
    if len(sentence.clauses) == 1:
        return hedged and any(t.stem in facts.about_technique for t in clause)
    content = [t for t in clause if t.kind == "word" and t.word not in GRAMMAR]
    tacked_on = clause is sentence.clauses[-1] and clause[0].word != ")"
    if tacked_on and any(t.stem in lexicon.DEEDS - facts.about_technique for t in content):
        return False  # ", and records were changed"
    scrap = len(content) <= 2 + (clause[0].word.endswith(("ed", "ing"))) and not any(
        t.word in COPULAS for t in clause
    )
    strangers = any(t.stem not in lexicon.HAPPENINGS | facts.about_technique for t in worldly)
    return not worldly or scrap or (hedged and not strangers)


def _is_link(sentence: Sentence, token: Token) -> bool:
    """A verb that only leads to a checked fact, as in "headed for 10.0.0.5" or "racked up 90 flows"."""
    following = [t for t in sentence.later(token, 4) if t.word not in ("the", "a", "an", "up", "out")]
    if not following or token.text[0].isupper():
        return False
    if following[0].word in _LINKS:
        return any(t.kind in _FACTS | {"log text"} for t in following[1:2])
    return following[0].kind in _FACTS


def _deeds(sentence: Sentence, clause: list[Token], subject: Token, facts: Facts) -> Iterator[Token]:
    """The words by which a clause says what a party did, suffered, has or is."""
    for token in clause:
        following = sentence.at(token, 1)
        if (
            sentence.at(token, -1) is subject
            and subject.stem not in lexicon.HAPPENINGS
            and subject.kind not in _NAMES
        ):
            described = token.word in COPULAS | {"has", "had"} and following.word in ("a", "an", "on", "in")
            rest = sentence.later(following, 4)
            if (
                described
                and rest
                and not any(t.word in ROLE_NOUNS | set(TOPICS) or t.kind in _FACTS for t in rest)
            ):
                yield rest[0]
        of_a_flow = subject.word in ROLE_NOUNS or subject.stem in lexicon.HAPPENINGS or subject.kind != "word"
        if (token.read and of_a_flow) or token.stem not in lexicon.DEEDS:
            continue
        past = is_past(token.word)
        if token.index > subject.index or (following is subject and past):
            timed = any(t.kind in ("clock", "date", "number") for t in sentence.later(token, 3))
            linking = timed or (_is_link(sentence, token) and token.word not in ("down", "inside"))
            of_a_feature = token.stem in facts.about_features and sentence.at(token, -1) is not subject
            in_general = token.stem in facts.about_technique and not past and following.kind != "log text"
            passing = (
                token.word.endswith("ing") or token.stem == "reach"
            ) and following.kind == "log text"  # "traffic reaching X"
            of_the_model = any(t.stem in _MODEL for t in sentence.later(token, 2))
            if not (linking or of_a_feature or in_general or of_the_model or (passing and of_a_flow)):
                yield token
