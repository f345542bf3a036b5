"""Text from a log, made safe for a CSV file that someone opens in a spreadsheet."""

import re

# A spreadsheet that is set to split at semicolons or tabs starts a cell there too.
_FORMULA = re.compile(r"(^|[;,\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def as_text(cell: str) -> str:
    """An apostrophe tells a spreadsheet that what follows is no formula."""
    return _FORMULA.sub(r"\1'", cell)
