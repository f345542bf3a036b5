"""Figures as people write them: digits or words, with a unit, rounded, or hedged."""

from dataclasses import dataclass
from decimal import Decimal

from ids_core.triage.verify.lexicon import COUNTED, words
from ids_core.triage.verify.reading import Sentence, Token
from ids_core.triage.wording import SECONDS

_UNITS = {
    name: (dimension, scales)
    for names, dimension, scales in (
        ("μs us microsecond microseconds usec", "s", (1e-6,)),
        ("ms millisecond milliseconds msec", "s", (1e-3,)),
        ("s sec secs second seconds", "s", (1.0,)),
        ("min mins minute minutes", "s", (60.0,)),
        ("h hr hrs hour hours", "s", (3600.0,)),
        ("day days", "s", (86400.0,)),
        ("b byte bytes", "bytes", (1.0,)),
        ("kb kib kilobyte kilobytes", "bytes", (1e3, 2.0**10)),
        ("mb mib megabyte megabytes", "bytes", (1e6, 2.0**20)),
        ("gb gib gigabyte gigabytes", "bytes", (1e9, 2.0**30)),
        ("tb terabyte terabytes", "bytes", (1e12, 2.0**40)),
        ("bit bits", "bytes", (0.125,)),
        ("kbps", "bytes/s", (125.0,)),
        ("mbps", "bytes/s", (125e3,)),
        ("gbps", "bytes/s", (125e6,)),
        ("packet packets pkts", "packets", (1.0,)),
        ("pps", "packets/s", (1.0,)),
        ("% percent", "share", (0.01,)),
        ("times x fold", "times", (1.0,)),
    )
    for name in names.split()
}
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELT = {word: n for n, word in enumerate(f"{_SMALL} sixteen seventeen eighteen nineteen".split())}
_SPELT |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)} | {"single": 1, "lone": 1}
_MULTIPLES = {"dozen": 12, "hundred": 100, "thousand": 1000, "k": 1000, "million": 10**6, "billion": 10**9}
_VAGUE = {"dozens": 12, "hundreds": 100, "thousands": 1000, "millions": 10**6, "billions": 10**9}
_RATIOS = {"twice": 2, "double": 2, "triple": 3, "tenfold": 10, "hundredfold": 100}
_ROUGHLY = words("about around roughly approximately nearly almost some near close circa")
_COMPARISONS = dict.fromkeys(words("over above exceeds exceeding exceed more greater higher least beyond"), 1)
_COMPARISONS |= dict.fromkeys(words("under below less fewer lower"), -1)
_FURTHEST_ROUNDING = 0.06
_FURTHEST_HEDGE = 0.15


@dataclass(frozen=True, eq=False)
class Figure:
    token: Token
    last: Token  # of its unit
    text: str
    value: float
    step: float  # the place of its last written digit
    round_step: float  # the place of its last digit that is not a trailing zero
    dimension: str
    scales: tuple[float, ...]
    hedged: bool
    comparison: int  # 1 for "over", -1 for "under"
    vague: bool  # "thousands"
    signed: bool
    unsigned: bool  # a size, whose sign the verb gives

    def gives(self, truth: float, dimension: str, exact: bool = False) -> bool:
        """A share may be written bare or in per cent; anything else needs its own unit."""
        if self.dimension != dimension and (self.dimension, dimension) != ("", "share"):
            return False
        return any(self._close(truth / scale, exact, dimension == "share") for scale in self.scales)

    def _close(self, truth: float, exact: bool, share: bool) -> bool:
        error = abs(truth - self.value)
        if self.vague:
            return 1.5 * self.value <= truth < 100 * self.value
        rounded = error <= 0.5001 * self.step and (share or error <= _FURTHEST_ROUNDING * abs(truth))
        if self.comparison:
            beyond = (truth - self.value) * self.comparison >= -1e-9
            # "Over 90%" may stand for 99.7%, but "over 89.9%" is another figure.
            reach = max(self.round_step, 5 * self.step * (round(self.value / self.step) % 5 == 0))
            near = error <= min(1.0001 * reach, max(0.25 * abs(self.value), self.step))
            return near and (beyond or (rounded and not share))
        if self.hedged or self.dimension == "times":
            return rounded or error <= min(0.5001 * self.round_step, _FURTHEST_HEDGE * abs(truth))
        return error == 0 if exact and self.step <= 1 else rounded


def in_base_unit(value: float, unit: str) -> tuple[float, str]:
    return (value * SECONDS[unit], "s") if unit in SECONDS else (value, unit)


def read_figures(sentence: Sentence) -> list[Figure]:
    """Marks as read every word that is part of a figure."""
    figures = []
    for token in sentence.tokens:
        if not token.read and (figure := _figure(sentence, token)):
            for part in sentence.tokens[token.index : figure.last.index + 1]:
                part.read = True
            figures.append(figure)
    return figures


def _spelt_out(sentence: Sentence, first: Token) -> tuple[int, Token]:
    """Such as "one hundred and forty-seven". A closing "hundred" is left, since it says how round it is."""
    total, group, room = 0, 0, 100
    found = _SPELT[first.word], first
    for token in sentence.tokens[first.index :]:
        if (value := _SPELT.get(token.word, room)) < room:
            group, room = group + value, 10 * (value >= 20)
            found = total + group, token
        elif token.word == "hundred":
            group, room = group * 100, 100
        elif token.word == "thousand":
            total, group, room = total + group * 1000, 0, 100
        elif token.word != "and" or room < 100:
            break
    return found


def _amount(sentence: Sentence, token: Token) -> tuple[Decimal, Token] | None:
    following = sentence.at(token, 1)
    if token.kind == "number":
        if following.word == "th" and token.text in ("5", "50", "95"):  # the benign range's percentiles
            token.read = following.read = True
            return None
        return Decimal(token.text.replace(",", "")[:40]), token
    if token.word in _SPELT:
        value, last = _spelt_out(sentence, token)
        if last is not token:
            return Decimal(value), last
        # "One" is mostly a pronoun, and "one connection after another" counts nothing.
        counts = any(t.word in COUNTED or t.word in _UNITS for t in sentence.later(token, 2))
        counts = counts and following.word not in ("of", "representative") and "another" not in sentence.words
        return (Decimal(value), token) if value != 1 or counts or following.word in _MULTIPLES else None
    for table in (_VAGUE, _RATIOS, _MULTIPLES):
        if token.word in table:
            return Decimal(table[token.word]), token
    return None


def _figure(sentence: Sentence, token: Token) -> Figure | None:
    if not (found := _amount(sentence, token)):
        return None
    amount, last = found
    step, round_step = (
        10.0 ** max(-100, min(int(a.as_tuple().exponent), 100)) for a in (amount, amount.normalize())
    )
    value = max(-1e100, min(float(amount), 1e100))
    while multiple := _MULTIPLES.get(sentence.at(last, 1).word):
        value, step, round_step = (max(-1e100, min(v * multiple, 1e100)) for v in (value, step, round_step))
        last = sentence.at(last, 1)
    dimension, scales, last = _unit(sentence, last)

    leads = [t for t in sentence.earlier(token, 2) if t.word not in ("than", "a", "to")][:1]
    lead = (
        leads[0].word if leads and sentence.at(token, -1).word in ("than", "a", "to", leads[0].word) else ""
    )
    if lead in _COMPARISONS:
        leads[0].read = True
    # "Over 5 minutes" is more often how long it took than a lower bound.
    during = lead == "over" and dimension == "s"
    return Figure(
        token=token,
        last=last,
        text=" ".join(t.text for t in sentence.tokens[token.index : last.index + 1]),
        value=value,
        step=step,
        round_step=round_step,
        dimension="times" if token.word in _RATIOS else dimension,
        scales=scales,
        hedged=lead in _ROUGHLY or during,
        comparison=0 if during else _COMPARISONS.get(lead, 0),
        vague=token.word in _VAGUE,
        signed=token.text[0] in "+-",
        unsigned=token.text[0] not in "+-"
        and any(t.word in ("by", "magnitude") for t in sentence.earlier(token, 3)),
    )


def _unit(sentence: Sentence, last: Token) -> tuple[str, tuple[float, ...], Token]:
    one, two, three = (sentence.at(last, offset) for offset in (1, 2, 3))
    if (one.word, two.word) in (("square", "bytes"), ("bytes", "squared")):
        return "bytes^2", (1.0,), two
    if (one.word, two.word) == ("per", "cent"):
        return "share", (0.01,), two
    if (one.word, two.word) == ("per", "second"):
        return "1/s", (1.0,), two
    if one.word not in _UNITS:
        return "", (1.0,), last
    dimension, scales = _UNITS[one.word]
    if two.word in ("/", "per", "a", "each", "every") and _UNITS.get(three.word, ("",))[0] == "s":
        return f"{dimension}/s", tuple(scale / _UNITS[three.word][1][0] for scale in scales), three
    return dimension, scales, one
