"""Every clause must be tied to the evidence. One about a party is held to more than one about the model."""

from ids_core.triage.verify import lexicon
from ids_core.triage.verify.facts import Facts
from ids_core.triage.verify.lexicon import BENIGN_WORDS, COPULAS, GRAMMAR, TOPICS, WORLD, is_past, words
from ids_core.triage.verify.particulars import ROLE_NOUNS
from ids_core.triage.verify.reading import Sentence, Token

_FACTS = words("feature label technique summary tactic catalogue record number date clock")
_ADVISING = words("should recommend recommended advisable advised consider worth warrants needs merits")
_OPENERS = words("the a an this that these its their and but so which while , ; ( one some")
_PREPOSITIONS = words("of by with to from like as using")
_LINKS = words("to for at from against toward towards as between under on")
_LONG_CLAUSE = 10


def is_advice(sentence: Sentence) -> bool:
    opening = next((t for t in sentence.tokens if t.word != "please"), sentence.tokens[0])
    verb = opening.stem in lexicon.ENQUIRIES | lexicon.RESPONSES
    return (verb and not opening.word.endswith(("ed", "ing", "s"))) or bool(_ADVISING & sentence.words)


def untied(
    sentence: Sentence, clause: list[Token], unknown: list[Token], facts: Facts, covered: set[Token]
) -> str | None:
    """Why the clause is unsupported. `unknown` holds its words that the verifier has never met."""
    said = {t.stem for t in clause}
    worldly = [t for t in clause if t.kind == "log text" or (not t.read and t.stem in WORLD)]
    parties = [t for t in worldly if t.stem not in lexicon.HAPPENINGS]
    first = next((t for t in clause if t.word not in _OPENERS | BENIGN_WORDS - {"benign", "normal"}), None)
    # "The server ..." makes a claim about the server, whatever measure it goes on to mention.
    of_the_world = first in worldly and sentence.at(first, 1).word not in TOPICS

    # Whatever an earlier check has read, it has compared with the evidence.
    checked = any(t.kind in _FACTS or t.word in TOPICS or (t.read and t.kind == "word") for t in clause)
    measuring = any(t.kind in ("feature", "number") or t.word in TOPICS for t in clause)
    if not of_the_world and not any(t.kind == "log text" for t in clause):
        measuring = measuring or bool(facts.paraphrased([t for t in clause if t.word != "data"]))
    placed = any(
        t.kind == "log text" and (t is not first or ROLE_NOUNS & {t.word for t in clause}) for t in clause
    )
    anchored = checked or measuring or placed or (not of_the_world and bool(said & lexicon.OF_THE_MODEL))
    retold = len({t.stem for t in sentence.tokens} & facts.about_technique) >= 2
    retold = retold and bool(said & facts.about_technique)

    spare = 1 + (len(clause) >= _LONG_CLAUSE) if anchored and (measuring or not parties) else int(retold)
    strange = [t for t in unknown if not _is_link(sentence, t)]
    for token in strange:
        bare_noun = token is clause[-1] and sentence.at(token, -1).word in _PREPOSITIONS
        bare_noun |= token.index == 0 and not token.word.endswith(("ly", "ing", "ed"))
        if len(strange) > spare or bare_noun or (parties and is_past(token.word)):
            return f'"{token.text}" cannot be tied to the evidence'
    if clause[-1] in covered or (is_advice(sentence) and (not of_the_world or "should" in said)):
        return None
    if worldly and (of_the_world or not measuring) and (deed := _deed(sentence, clause, worldly[0], facts)):
        return f'the evidence does not show "{deed.text}"'
    if anchored or retold or is_advice(sentence) or _may_stand_alone(sentence, clause, worldly, facts):
        return None
    return "it cannot be tied to the evidence"


def _may_stand_alone(sentence: Sentence, clause: list[Token], worldly: list[Token], facts: Facts) -> bool:
    """A hedged word from the technique, or a scrap of a longer sentence, such as "on the whole"."""
    hedged = any(t.stem in lexicon.HEDGES or t.kind == "technique" for t in sentence.tokens)
    if len(sentence.clauses) == 1:
        return hedged and any(t.stem in facts.about_technique for t in clause)
    content = [t for t in clause if t.kind == "word" and t.word not in GRAMMAR]
    scrap = len(content) <= 2 and not any(t.word in COPULAS for t in clause)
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


def _deed(sentence: Sentence, clause: list[Token], subject: Token, facts: Facts) -> Token | None:
    """The word by which a clause says what a party did, suffered, has or is."""
    for token in clause:
        following = sentence.at(token, 1)
        if sentence.at(token, -1) is subject and subject.stem not in lexicon.HAPPENINGS:
            described = token.word in COPULAS | {"has", "had"} and following.word in ("a", "an", "on", "in")
            rest = sentence.later(following, 4)
            if (
                described
                and rest
                and not any(t.word in ROLE_NOUNS | set(TOPICS) or t.kind in _FACTS for t in rest)
            ):
                return rest[0]
        of_a_flow = subject.word in ROLE_NOUNS or subject.stem in lexicon.HAPPENINGS or subject.kind != "word"
        if (token.read and of_a_flow) or token.stem not in lexicon.DEEDS:
            continue
        past = is_past(token.word)
        if token.index > subject.index or (following is subject and past):
            timed = any(t.kind in ("clock", "date", "number") for t in sentence.later(token, 3))
            linking = timed or (_is_link(sentence, token) and token.word not in ("down", "inside"))
            of_a_feature = token.stem in facts.about_features and sentence.at(token, -1) is not subject
            in_general = token.stem in facts.about_technique and not past and following.kind != "log text"
            if not (linking or of_a_feature or in_general):
                return token
    return None
