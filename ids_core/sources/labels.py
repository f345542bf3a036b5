"""Which class a label names."""

import re
from collections.abc import Sequence
from unicodedata import normalize

from ids_core.sources.schema import BENIGN

BENIGN_WORDS = frozenset({"benign", "normal", "normal."})  # KDD Cup 99 ends its labels with a full stop
_UNLABELLED = frozenset(
    {"", "-", "---", "?", "(empty)", "nan", "null", "n/a"}
    | {"unlabelled", "unlabeled", "needmanuallabel", "no label"}
)


def tidy(label: str) -> str:
    """Without padding, and without the ".0" that a spreadsheet or pandas adds to a numbered class."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(normalize("NFKC", label).split()))


def name_class(label: str, benign_label: str | None) -> str | None:
    """Where the user names the benign value, 0 is no longer one: some tables mark attacks with it."""
    label = tidy(label)
    if label.casefold() in {
        *BENIGN_WORDS,
        *([tidy(benign_label).casefold()] if benign_label else ["0", "false"]),
    }:
        return BENIGN
    return None if label.casefold() in _UNLABELLED else label


def class_or_flag(labels: Sequence[str], benign_label: str | None) -> str | None:
    """The first that names a class. UNSW-NB15 leaves the class of normal rows empty beside a flag of 0."""
    return next(filter(None, (name_class(label, benign_label) for label in labels)), None)
