"""Times in UTC, from the ways in which logs write them."""

import polars as pl

from ids_core.sources.values import to_text

_UTC = pl.Datetime("us", "UTC")
_NUMBERED_DATE = r"^(\d{1,2})[/.-](\d{1,2})[/.-](?:\d{4}|\d{2})\b"
_CLOCKS = ("%H:%M:%S%.f", "%I:%M:%S%.f %p", "%H:%M", "%I:%M %p")
_LATEST_SECOND = 2**33  # in the year 2242


def to_times(cells: pl.Series, zone: str, day_first: bool | None, first_hour: int | None = None) -> pl.Series:
    """Null where a cell is no time. Without `day_first`, 01/02/2024 is none."""
    if cells.dtype.is_numeric():
        return _from_epoch(cells)
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        return cells.dt.convert_time_zone("UTC").cast(_UTC)
    if cells.dtype in (pl.Datetime, pl.Date):
        return _in_zone(cells.cast(pl.Datetime("us")), zone)
    text = to_text(cells)
    times = pl.repeat(None, len(text), dtype=_UTC, eager=True).alias(cells.name)
    left = text.is_not_null().arg_true()
    # A file keeps to one spelling, so each is tried on all the cells only if it reads the first one left.
    spellings = _spellings(day_first)
    for choosy in (True, False):
        for spelling in spellings:
            if left.is_empty():
                return times
            if choosy and _parse(text.gather(left[:1]), spelling, zone, first_hour).has_nulls():
                continue
            parsed = _parse(text.gather(left), spelling, zone, first_hour)
            times, left = times.scatter(left, parsed), left.filter(parsed.is_null())
    return times


def _spellings(day_first: bool | None) -> list[str]:
    dates = ["%Y-%m-%d", "%Y/%m/%d", "%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y", "%d.%m.%Y"]
    if day_first is not None:
        order = "%d{0}%m{0}{1}" if day_first else "%m{0}%d{0}{1}"
        dates[1:1] = [order.format(mark, year) for mark in "/-" for year in ("%Y", "%y")]
    iso = [f"%Y-%m-%d{gap}%H:%M:%S%.f{offset}" for offset in ("", "%#z") for gap in " T"]
    return [*iso, "%s", *(f"{date} {clock}" for date in dates for clock in _CLOCKS), *dates]


def _parse(text: pl.Series, spelling: str, zone: str, first_hour: int | None) -> pl.Series:
    if spelling == "%s":
        return _from_epoch(text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False))
    times = text.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    # %Y also reads the 17 of 6/7/17, as a year of the first century.
    times = times.set((times.dt.year() < 1900).fill_null(False), None)
    if "z" in spelling:
        return times
    if first_hour and "%H" in spelling and not spelling.startswith("%Y"):
        times += (times.dt.hour() < first_hour).cast(pl.Int64) * pl.Series([12 * 3600 * 10**6]).cast(
            pl.Duration("us")
        )
    return _in_zone(times, zone)


def _from_epoch(numbers: pl.Series) -> pl.Series:
    """Seconds, or their thousandths, millionths or billionths: the size tells which."""
    count = pl.first().cast(pl.Float64)
    microseconds = pl.coalesce(
        pl.when(count.is_between(0, _LATEST_SECOND * per_second)).then(count * (1e6 / per_second))
        for per_second in (1, 1e3, 1e6, 1e9)
    )
    return numbers.to_frame().select(microseconds.round().cast(pl.Int64).cast(_UTC)).to_series()


def _in_zone(local: pl.Series, zone: str) -> pl.Series:
    """An hour that a change of clocks repeats is its first; one that it skips is by the old clock."""
    times = local.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    if times.null_count() > local.null_count():
        later = local.dt.offset_by("1h").dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        times = times.fill_null(later)
    return times.dt.convert_time_zone("UTC")


def hours_without_am_pm(cells: pl.Series) -> set[int]:
    """The Java meter's older versions write 3:00 for both three in the morning and in the afternoon."""
    return set(cells.str.extract(r" (\d{1,2})(?::\d\d){1,2}$").cast(pl.Int8).drop_nulls())


def shown_day_first(text: pl.Series) -> bool | None:
    """What dates such as 17/12/2023 show of their order. None where they could be read either way."""
    day, month = (text.str.extract(_NUMBERED_DATE, group).cast(pl.Int32) > 12 for group in (1, 2))
    return day.any() if day.any() != month.any() else None


def has_numbered_dates(text: pl.Series) -> bool:
    return text.str.contains(_NUMBERED_DATE).any()
