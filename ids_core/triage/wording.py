"""Values and log text as a report writes them."""

import ipaddress
import math
from collections.abc import Sequence

SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0}
_UNIT_WORDS = {"bytes^2": "square bytes", "1/s": "per second"}
_LONGEST_TEXT = 80


def number(value: float, digits: int = 3) -> str:
    """Never drops a digit before the point."""
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(value)))
    if not -7 < magnitude < 15:
        return f"{value:.{digits - 1}e}"
    text = f"{value:,.{max(0, digits - 1 - magnitude)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def quantity(value: float, unit: str, digits: int = 3) -> str:
    if unit in SECONDS:
        seconds = value * SECONDS[unit]
        name, size = next(
            (pair for pair in (("s", 1.0), ("ms", 1e-3)) if abs(seconds) >= pair[1] or not seconds),
            ("µs", 1e-6),
        )
        return f"{number(seconds / size, digits)} {name}"
    if unit == "share":
        return f"{number(100 * value, digits)}%"
    text, word = number(value, digits), _UNIT_WORDS.get(unit, unit)
    return (
        f"{text} {word.removesuffix('s') if text == '1' and unit in ('bytes', 'packets') else word}".strip()
    )


def percent(share: float) -> str:
    """A probability is never rounded to a certainty."""
    if share > 0.999:
        return "over 99.9%"
    return "under 0.1%" if share < 0.001 else f"{100 * share:.1f}%".replace(".0%", "%")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def log_text(text: str) -> str:
    """One short, printable line, without the marks that `quoted` puts round it."""
    text = " ".join("".join(c if c.isprintable() and c not in '"“”' else " " for c in text).split())
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"


def is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return "%" not in text  # an IPv6 zone may hold any text


def quoted(text: str) -> str:
    """Whatever a log says, it reads as a name and not as part of the sentence."""
    return text if is_address(text) else f"“{text}”"
