"""Cells as numbers and categories, however the file typed or spelt them."""

import polars as pl

NO_VALUE = ["", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "(empty)"]
_WORDS = {"true": "1", "false": "0", "∞": "inf", "-∞": "-inf"}
_SCALES = {"%": 0.01, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}  # as atop and nfdump abbreviate
_SHOWN_CHARACTERS = 60


def to_numbers(
    cells: pl.Series, decimal_mark: str | None, scaled: bool = True
) -> tuple[pl.Series, pl.Series | None]:
    """Floats, with null for NaN; and which cells held something else, if any did.

    Where `scaled`, 12% and 4K are numbers too.
    """
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        numbers, bad = cells.cast(pl.Float64), None
    else:
        text = to_text(cells)
        numbers = text.cast(pl.Float64, strict=False)
        if decimal_mark == "," or numbers.null_count() > text.null_count():
            spell = _scaled if scaled else _spelt
            numbers = text.to_frame("cell").select(spell(pl.col("cell"), decimal_mark)).to_series()
        bad = numbers.is_null() & ~text.str.to_lowercase().is_in(NO_VALUE).fill_null(True)
    # A sum is NaN if any term is, and costs far less than looking.
    total = numbers.sum()
    numbers = numbers if total == total else numbers.fill_nan(None)
    return numbers.alias(cells.name), bad if bad is not None and bad.any() else None


def _scaled(text: pl.Expr, decimal_mark: str | None) -> pl.Expr:
    suffix = rf"(\d)\s?([{''.join(_SCALES)}])$"
    scale = text.str.extract(suffix, 2).replace_strict(_SCALES, default=1.0, return_dtype=pl.Float64)
    return _spelt(text.str.replace(suffix, "${1}"), decimal_mark) * scale


def _spelt(text: pl.Expr, decimal_mark: str | None) -> pl.Expr:
    """A point or a comma groups thousands only once the file has shown the other as its decimal mark."""
    text = text.str.to_lowercase().replace(_WORDS).str.replace("\u2212", "-", literal=True)
    hexadecimal = text.str.extract(r"^0x([0-9a-f]+)$").str.to_integer(base=16, strict=False)
    group = r"[\s'\u2019" + {".": ",", ",": ".", None: ""}[decimal_mark] + "]"
    grouped = text.str.contains(rf"^-?[1-9]\d{{0,2}}({group}\d{{3}})+([{decimal_mark or '.'}]\d+)?$")
    text = pl.when(grouped).then(text.str.replace_all(group, "")).otherwise(text)
    text = text.str.replace(decimal_mark or ".", ".", literal=True)
    return pl.coalesce(text.cast(pl.Float64, strict=False), hexadecimal)


def to_text(cells: pl.Series) -> pl.Series:
    """Trimmed strings, with null for an empty one. A whole number is spelt without ".0"."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    elif cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        cells = pl.Series(cells.name, [None if v is None else str(v) for v in cells.to_list()], pl.String)
    text = cells.cast(pl.String).str.strip_chars()
    empty = text == ""
    return text.set(empty.fill_null(False), None) if empty.any() else text


def complaint(cells: pl.Series, bad: pl.Series, expected: str) -> pl.Series:
    """For each bad cell, a reason such as: duration is "abc"; expected seconds. Null for the others."""
    where = bad.arg_true()
    shown = to_text(cells.gather(where)).str.head(_SHOWN_CHARACTERS)
    shown = (shown if cells.dtype.is_numeric() else '"' + shown + '"').fill_null("empty")
    reasons = f"{cells.name} is " + shown + f"; expected {expected}"
    return pl.repeat(None, len(cells), dtype=pl.String, eager=True).scatter(where, reasons)
