"""Prose as the verifier sees it: sentences of clauses of tokens, with the evidence's own names picked out."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeVar

from ids_core.triage.evidence import Signal
from ids_core.triage.verify.lexicon import IDIOMS, NEGATIONS, stem, words

Found = TypeVar("Found")

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b"
_NUMERIC_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:T(?=\d))?|\d\d?[-/.]\d\d?[-/.]\d{4}\b"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|\+00:00)?(?:\ ?[apAP]\.?[mM]\b)?"
_ATOM = re.compile(
    rf"""(?P<quote>“[^“”]{{0,200}}”|"[^"]{{0,200}}"|`[^`]{{0,200}}`|(?<!\w)'[^']{{1,200}}'(?!\w))
    |(?P<date>{_NUMERIC_DATE}|{_DAY}[-\ ](?:of\ )?{_MONTH}(?:\.?,?[-\ ]\d{{4}})?
        |{_MONTH}\.?\ {_DAY}(?:,?\ \d{{4}})?)
    |(?P<address>\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?:/\d+)?(?!\d)
        |(?=[\da-fA-F:]*::|(?:[\da-fA-F]{{1,4}}:){{7}})[\da-fA-F:]*[\da-fA-F](?:(?:\.\d{{1,3}}){{3}})?)
    |(?P<clock>{_CLOCK}|\d{{1,2}}\ ?[apAP]\.?[mM]\b)
    |(?P<number>(?:(?<![\w%)])(?<!\d\ )[-+])?(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+|(?<!\w)(?=\.\d))(?:\.\d+)?
        (?:[eE][-+]?\d{{1,3}}(?!\d))?)
    |(?P<word>(?:e\.g|i\.e|vs|approx)\.|[^\W\d]\w*(?:[.@&]\w+)*(?:'[a-z]+)?)
    |(?P<mark>\S)""",
    re.VERBOSE,
)
_SIGNS = str.maketrans({"\u2019": "'", "\u2018": "'", "\u2212": "-", "\u2011": "-", "\u2010": "-"})
_SPELT = {"~": "about", "≈": "about", "→": "to", "&": "and", "=": "is", "\u00d7": "times", "approx.": "about"}
_SPELT |= {">": "over", "≥": "over", "<": "under", "≤": "under", "e.g.": "eg", "i.e.": "ie", "vs.": "versus"}
_RESPELT = (
    (re.compile(r"(?<=\d)[\u00a0\u2009\u202f](?=\d{3}\b)"), ","),
    (re.compile(r"(?<=[a-z])\(e?s\)"), ""),
    (re.compile(r"-+>"), "→"),
    (re.compile(r", (?:however|though|by contrast|in contrast|meanwhile),"), ""),
)
_IDIOM = re.compile(rf"\b(?:{'|'.join(sorted(IDIOMS, key=len, reverse=True))})(?!\w)", re.IGNORECASE)
CONTRASTS = words("; but while whilst whereas although though yet however despite")
_JOINTS = CONTRASTS | words(", ( ) — and which because so since")
_CONDITIONS = words("if whether unless provided assuming supposing granting")
_VALUES = words("number clock date")


@dataclass(eq=False)
class Token:
    """`kind` is one of the pattern's groups, or what the evidence knows the text as; `refers` says which."""

    kind: str
    text: str
    refers: Any = None
    index: int = 0
    clause: int = 0
    read: bool = False  # a check has accounted for it

    def __post_init__(self) -> None:
        self.word = self.text.lower() if self.kind in ("word", "mark") else ""
        self.stem = stem(self.word) if self.kind == "word" else ""


_NOTHING = Token("edge", "")


@dataclass
class Sentence:
    tokens: list[Token]
    # What "it" means: the feature of an evidence item, or the subject of the sentence before.
    about: tuple[Signal, ...] = ()
    topic: str | None = None
    own: bool = False  # it is the interpretation of `about`
    clauses: list[list[Token]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.clauses = [[]]
        for index, token in enumerate(self.tokens):
            token.index = index
        for token in self.tokens:
            if token.word in _JOINTS and self.clauses[-1] and not self._joins_a_range(token):
                self.clauses.append([])
            token.clause = len(self.clauses) - 1
            self.clauses[-1].append(token)
        self.words = {token.word for token in self.tokens}

    def _joins_a_range(self, token: Token) -> bool:
        opened = any(t.word == "between" for t in self.before(token, 6))
        opened = opened if token.word == "and" else any(t.word == "[" for t in self.before(token, 5))
        return token.word in ("and", ",") and opened and self.at(token, 1).kind in _VALUES

    def at(self, token: Token, offset: int) -> Token:
        index = token.index + offset
        return self.tokens[index] if 0 <= index < len(self.tokens) else _NOTHING

    def before(self, token: Token, count: int = 10_000) -> list[Token]:
        """Nearest first."""
        return self.tokens[max(0, token.index - count) : token.index][::-1]

    def after(self, token: Token, count: int = 10_000) -> list[Token]:
        return self.tokens[token.index + 1 : token.index + 1 + count]

    def earlier(self, token: Token, count: int = 10_000) -> list[Token]:
        """Like `before`, within the clause."""
        return [t for t in self.before(token, count) if t.clause == token.clause]

    def later(self, token: Token, count: int = 10_000) -> list[Token]:
        return [t for t in self.after(token, count) if t.clause == token.clause]

    def attached(self, token: Token, meaning: Callable[[Token], Found | None]) -> Found | None:
        """The meaning of the word that governs a token: in its clause, else before it, else after it."""
        bracket = self.at(token, len(self.later(token)) + 1)
        aside = self.later(bracket) if bracket.word == "(" else []
        earlier, later = _up_to_a_figure(self.earlier(token)), _up_to_a_figure([*self.later(token), *aside])
        # In "0.7 FGSM / 0.6 PGD", the words between two figures belong to the first.
        crowded = len(earlier) < len(self.earlier(token)) and not self.own
        own = [*later, *earlier] if crowded else [*earlier, *later]
        # An interpretation has a subject from the start, so a later clause does not give it one.
        further = [*self.before(token), *([] if self.own else self.after(token))]
        return next(filter(None, map(meaning, [*own, *further])), None)

    def negates(self, token: Token) -> bool:
        """Whether a "not" just before a word reverses it. Marks that "not" as read."""
        negations = [t for t in self.earlier(token, 4) if t.word in NEGATIONS | {"fails"} and not t.read]
        for negation in negations:
            negation.read = True
        return len(negations) % 2 == 1

    def supposes(self, token: Token) -> bool:
        """Whether a word stands in a condition, such as "if the label is right", which asserts nothing."""
        earlier = [t.word for t in self.earlier(token)]
        return bool(_CONDITIONS.intersection(earlier)) or earlier[-1:] in (["should"], ["taking"], ["were"])

    def quote(self, token: Token) -> str:
        return " ".join(t.text for t in self.clauses[token.clause] if t.word not in (",", ";", "(", ")", "."))


def _up_to_a_figure(tokens: list[Token]) -> list[Token]:
    """A figure that is only the other half of "0.7/0.6" does not end the search."""
    if len(tokens) > 1 and tokens[0].word == "/" and tokens[1].kind == "number":
        tokens = tokens[2:]
    return tokens[: next((i for i, t in enumerate(tokens) if t.kind == "number"), len(tokens))]


def _normal(text: str) -> str:
    for pattern, spelling in _RESPELT:
        text = pattern.sub(spelling, text)
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_SIGNS).split())
    return _IDIOM.sub(lambda match: IDIOMS.get(match.group().lower(), match.group()), text)


@lru_cache(maxsize=4096)
def atoms(text: str) -> tuple[tuple[str, str], ...]:
    """Kind and text. Hyphens only join words, so they are dropped unless they join two figures."""
    found = [(match.lastgroup or "", match.group()) for match in _ATOM.finditer(_normal(text))]
    kept: list[tuple[str, str]] = []
    for index, (kind, atom) in enumerate(found):
        if atom in ("-", "\u2013"):
            follows = found[index + 1][0] if index + 1 < len(found) else ""
            if follows in _VALUES and any(k in _VALUES for k, _ in kept[-2:]):
                kept.append(("word", "to"))
        elif atom in _SPELT:
            kept.append(("word", _SPELT[atom]))
        elif kind == "word" and atom.endswith("n't"):
            kept += [("word", {"ca": "can", "wo": "will"}.get(atom[:-3], atom[:-3])), ("word", "not")]
        elif kind == "word":
            kept.append((kind, atom.split("'")[0]))
        elif atom not in ("*", "'"):
            kept.append((kind, atom))
    return tuple(kept)


class Names:
    """The phrases that the evidence gives a meaning, found longest first."""

    def __init__(self, fallback: "Names | None" = None) -> None:
        self._fallback = fallback._phrases if fallback else {}
        self._phrases: dict[str, dict[tuple[str, ...], tuple[str, Any]]] = {}
        self._quoted: dict[str, tuple[str, Any]] = {}

    def add(self, text: str, kind: str, refers: Any = None, only_quoted: bool = False) -> None:
        """The first meaning of a phrase stands."""
        self._quoted.setdefault(_normal(text), (kind, refers))
        phrase = tuple(atom.lower() for _, atom in atoms(text))
        if phrase and not only_quoted:
            self._phrases.setdefault(phrase[0], {}).setdefault(phrase, (kind, refers))

    def _tokens(self, text: str) -> Iterator[Token]:
        found = atoms(text)
        lowered = tuple(atom.lower() for _, atom in found)
        index = 0
        while index < len(found):
            kind, atom = found[index]
            starting = self._fallback.get(lowered[index], {}) | self._phrases.get(lowered[index], {})
            phrase = max((p for p in starting if lowered[index : index + len(p)] == p), key=len, default=())
            if phrase:
                kind, refers = starting[phrase]
                yield Token(kind, " ".join(a for _, a in found[index : index + len(phrase)]), refers)
            elif kind != "quote":
                yield Token(kind, atom)
            elif known := self._quoted.get(_normal(atom[1:-1])):
                yield Token(known[0], atom, known[1])
            else:
                inner = list(self._tokens(atom[1:-1]))
                lone_word = len(inner) == 1 and inner[0].kind in ("word", "mark", "number")
                yield from [Token("quote", atom)] if lone_word else inner
            index += len(phrase) or 1

    def read(self, text: str) -> list[Sentence]:
        sentences: list[list[Token]] = [[]]
        for token in self._tokens(text):
            if token.word in (".", "!", "?"):
                sentences.append([])
            else:
                sentences[-1].append(token)
        return [Sentence(tokens) for tokens in sentences if tokens]
