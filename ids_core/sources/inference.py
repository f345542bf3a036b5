"""Works out a table's schema from its first file."""

import re
from dataclasses import dataclass

import polars as pl

from ids_core.errors import InputError
from ids_core.settings.ingest import SourceSettings
from ids_core.sources.format import plain
from ids_core.sources.formats import FORMATS, TABLE
from ids_core.sources.labels import BENIGN_WORDS, class_or_flag, name_class
from ids_core.sources.records import Records
from ids_core.sources.schema import BATCH, BENIGN, ENVELOPE, LINE, REJECTED, Column
from ids_core.sources.table import TableSchema
from ids_core.sources.times import has_numbered_dates, shown_day_first, to_times
from ids_core.sources.values import NO_VALUE, to_numbers, to_text
from ids_core.sources.zeek import ANOTHER_LOG, Zeek

_SAMPLE_CELLS = 2_000_000
_MOST_CLASSES = 200
_NEARLY_ALL = 0.9

_LABEL = re.compile(
    r"^(?!.*(mpls|ipv?6)).*label"  # those two protocols have a header field of the name
    r"|^(is)?(attack|malicious|anomaly|intrusion)(s|cat|category|subcategory|type|name|class)?$"
)
# Known only to whoever labelled the row. NSL-KDD's difficulty is how many learners got its label right.
_HINDSIGHT = re.compile(r"^attack(id|description|tool|step|stage|phase)|^difficulty")
_KDD_COLUMN, _KDD_DIFFICULTY = "dsthostsrvrerrorrate", ("level", "lastflag", "successpred")
_PERHAPS_LABEL = re.compile(r"^(type|class|(sub)?category|target|outcome|traffic(type|category))$")
_TIME = re.compile(
    r"^(ts|te|[sl]time|date|time|datetime|(start|end|last|frame|event)(time|date)|(first|last)seen(ms)?)$"
    r"|timestamp|^flow(start|end)|^datefirstseen$"
)
_PORT = re.compile(
    r"^(l4|tcp|udp)?(s|d|ds|src|dst|source|dest|destination|client|server)?port$|^([sd]p|id(orig|resp)p)$"
)
_ADDRESS = re.compile(
    r"^(ipv[46]|ip)?(s|d|src|dst|source|dest|destination|client|server)(ip|addr|address|host|mac)+$"
)
_IDENTIFIER = re.compile(
    r"^(p?id|u?uid|index|(row|flow|record|event|session)(id|number)|pkseqid|seq|no|dataset)$"
)
_ADDRESS_VALUE = r"(?i)^(\d{1,3}(\.\d{1,3}){3}|[0-9a-f]{0,4}(:[0-9a-f]{0,4}){3,7}|[0-9a-f]*::[0-9a-f:]*)$"
_NUMBER_LIKE = r"^[-+(]?[$€£]?\d[\d\s.,']*[%)]?$"


@dataclass(frozen=True)
class Inferred:
    schema: TableSchema
    never_negative: list[str]
    never_empty: list[str]


def infer_table(records: Records, settings: SourceSettings) -> Inferred:
    file = records.log.name
    sample = _sample(records, settings)
    labels, restated = _choose_labels(file, sample, settings)
    classes = _classes(sample.select(labels), settings.benign_label)
    columns, never_negative, never_empty = [], [], []
    day_first = settings.day_first
    restated += [name for name in sample.columns if _HINDSIGHT.search(plain(name))]
    if _KDD_COLUMN in map(plain, sample.columns):
        restated += [name for name in sample.columns if plain(name) in _KDD_DIFFICULTY]
    for cells in sample:
        if cells.name in (*labels, *restated) or _restates(cells, classes):
            columns.append(Column(name=cells.name, kind="category", role="label"))
            continue
        if _TIME.search(plain(cells.name)) and day_first is None and has_numbered_dates(cells):
            day_first = _day_first(file, cells)
        columns.append(column := _describe(cells, records.decimal_mark, day_first))
        if column.role == "feature" and column.kind == "number":
            numbers, _ = to_numbers(cells, records.decimal_mark)
            never_negative += [cells.name] * (not (numbers < 0).any())
            never_empty += [cells.name] * (not numbers.has_nulls())
    if not any(column.role == "feature" for column in columns):
        raise InputError(file, "has no column to learn from beside its labels, times and identifiers")
    schema = TableSchema(
        label_columns=tuple(labels),
        benign_label=settings.benign_label,
        day_first=day_first,
        columns=tuple(columns),
    )
    return Inferred(schema, never_negative, never_empty)


def _sample(records: Records, settings: SourceSettings) -> pl.DataFrame:
    """Rows from all through the file, since tables are often sorted by class.

    Among them are every label, and a value of each column however rarely it has one.
    """
    wanted: dict[int, str] = {}
    for position, name in enumerate(name.strip() for name in records.names):
        if re.fullmatch(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__", name):  # a row index that pandas saved
            continue
        # Polars reads the last two forms as patterns.
        if name in (*ENVELOPE, REJECTED, BATCH, "_key", "_weight") or re.fullmatch(r"\*|\^.*\$", name):
            raise InputError(
                records.log.name, f"has a column called {name}, which is a reserved name; rename it"
            )
        if _key(name) in map(_key, wanted.values()):
            raise InputError(records.log.name, f"has two columns called {name}; rename one")
        wanted[position] = name
    labels = [name for name in wanted.values() if _may_be_label(name, settings)]
    size, parts, seen = _SAMPLE_CELLS // len(wanted), [], []
    for chunk in records.chunks(wanted, ()):
        chunk = chunk.filter(pl.col(REJECTED).is_null()).drop(LINE, REJECTED)
        seen.append(chunk.unique(labels or None, keep="first", maintain_order=True).head(_MOST_CLASSES))
        parts.append(chunk.gather_every(chunk.height // size + 1))
        seen.append(chunk[sorted({row for cells in chunk for row in _first_value(cells)})])
        if sum(map(len, parts)) > 2 * size:
            parts = [part.gather_every(2) for part in parts]
    rows = pl.concat(pl.DataFrame(list(map(to_text, part))) for part in (*parts, *seen)) if parts else None
    if rows is None or (rows := rows.filter(pl.any_horizontal(pl.all().is_not_null()))).is_empty():
        raise InputError(records.log.name, "has a header but no rows that fit it")
    return rows


def _first_value(cells: pl.Series) -> list[int]:
    """The first row with one, if any has. Most columns show one at once, which spares reading the rest."""
    filled = (~to_text(some).str.to_lowercase().is_in(NO_VALUE) for some in (cells.head(20), cells))
    return next((rows.arg_true().head(1).to_list() for rows in filled if rows.any()), [])


def _key(name: str) -> str:
    return FORMATS[TABLE].key(name)


def _may_be_label(name: str, settings: SourceSettings) -> bool:
    named = settings.label_column is not None and _key(name) == _key(settings.label_column)
    return named or bool(_LABEL.search(plain(name)) or _PERHAPS_LABEL.search(plain(name)))


def _classes(labels: pl.DataFrame, benign_label: str | None) -> pl.Series:
    labels = labels.fill_null("")
    names = {row: class_or_flag(row, benign_label) for row in labels.unique().iter_rows()}
    return pl.Series([names[row] for row in labels.iter_rows()], dtype=pl.String)


def _choose_labels(file: str, sample: pl.DataFrame, settings: SourceSettings) -> tuple[list[str], list[str]]:
    """The columns that give a row's class, and the others that speak of it."""
    benign = settings.benign_label
    candidates = [name for name in sample.columns if _may_be_label(name, settings) and sample[name].count()]
    certain = [name for name in candidates if _LABEL.search(plain(name))]
    classes = {name: _classes(sample.select(name), benign) for name in candidates}
    if settings.label_column is not None:
        named = next((name for name in candidates if _key(name) == _key(settings.label_column)), "")
        if not named:
            raise InputError(file, f"has no label in a column called {settings.label_column}")
        # It may leave benign rows empty, beside a flag that says what they are.
        flags = (name for name in certain if _agrees(sample[named], classes[named], classes[name] == BENIGN))
        anchor = next((n for n in (named, *flags) if (classes[n] == BENIGN).any()), named)
    else:
        in_words = [name for name in candidates if sample[name].str.to_lowercase().is_in(BENIGN_WORDS).any()]
        with_benign = [name for name in certain if (classes[name] == BENIGN).any()]
        lone_class = [name for name in candidates if len(candidates) == 1 and plain(name) == "class"]
        if not (likely := [*with_benign, *in_words, *certain, *lone_class]):
            if Zeek().objection(sample.columns) == ANOTHER_LOG:
                raise InputError(file, ANOTHER_LOG)
            raise InputError(
                file,
                "is in no known format (cicflow, linux-process, zeek, suricata), and as a table its label "
                "column is unclear; name it with --label-column, or name the format with --format",
            )
        anchor = likely[0]
    is_benign = classes[anchor] == BENIGN
    if classes[anchor].n_unique() > _MOST_CLASSES:
        raise InputError(
            file, f"has over {_MOST_CLASSES} values in {anchor}; name the label with --label-column"
        )
    if not is_benign.any() and (benign or "").casefold() not in (*BENIGN_WORDS, "0"):
        values = ", ".join(classes[anchor].drop_nulls().unique().sort().head(8))
        raise InputError(file, f"has no benign value in {anchor}, only {values}; name it with --benign-label")
    agreeing = [name for name in candidates if _agrees(sample[name], classes[name], is_benign)]
    if settings.label_column is not None:
        return list(dict.fromkeys([named, anchor])), [*certain, *agreeing]
    if rival := next((n for n in certain if n not in agreeing and (classes[n] == BENIGN).any()), None):
        cause = f"has labels in both {anchor} and {rival}, which disagree; choose one with --label-column"
        raise InputError(file, cause)
    # The finest classes, but a category before its subcategory, and names before numbers.
    best = max(
        agreeing,
        key=lambda name: (
            "sub" not in plain(name),
            classes[name].filter(classes[name] != BENIGN).n_unique(),
            sample[name].drop_nulls().cast(pl.Float64, strict=False).has_nulls(),
        ),
    )
    return list(dict.fromkeys([best, anchor])), [*certain, *agreeing]


def _agrees(cells: pl.Series, classes: pl.Series, is_benign: pl.Series) -> bool:
    """Whether a column calls the same rows benign, in a word or by leaving them empty, bar a slip."""
    unnamed = [
        value for value in cells.drop_nulls().unique().head(_MOST_CLASSES) if name_class(value, None) is None
    ]
    also_benign = (classes == BENIGN).fill_null(False) | (
        (cells.is_null() | cells.is_in(unnamed)) & is_benign
    )
    by_side = pl.DataFrame({"side": is_benign, "same": also_benign == is_benign}).drop_nulls()
    shares = by_side.group_by("side").mean()["same"]
    return classes.n_unique() <= _MOST_CLASSES and bool((shares >= 0.99).all())


def _restates(cells: pl.Series, classes: pl.Series) -> bool:
    """Whether a column, whatever its name, has one value for each class or side, or says "benign" too."""
    rows = pl.DataFrame({"cell": cells, "class": classes, "side": classes == BENIGN}).drop_nulls("class")
    values = rows["cell"].n_unique()
    if values < 2 or rows.height < 10 * values:
        return False
    says_benign = rows["cell"].str.to_lowercase().is_in(BENIGN_WORDS).fill_null(False)
    if says_benign.any() and (says_benign == rows["side"]).all():
        return True
    return any(values == rows[of].n_unique() == rows.n_unique(["cell", of]) for of in ("class", "side"))


def _day_first(file: str, cells: pl.Series) -> bool | None:
    order = shown_day_first(cells)
    if order is None and to_times(cells.drop_nulls().head(1), "UTC", None).has_nulls():
        cause = (
            f"{cells.name} is {cells.drop_nulls()[0]!r}, in which the day and the month cannot be told apart"
        )
        raise InputError(file, f"{cause}; set day_first for this source in ids.toml")
    return order


def _describe(cells: pl.Series, decimal_mark: str | None, day_first: bool | None) -> Column:
    name, key = cells.name, plain(cells.name)
    filled = cells.filter(~cells.str.to_lowercase().is_in(NO_VALUE))

    def mostly(holds: pl.Series) -> bool:
        return len(filled) > 0 and holds.sum() >= _NEARLY_ALL * len(filled)

    if mostly(filled.str.contains(_ADDRESS_VALUE)) or _ADDRESS.search(key):
        return Column(name=name, kind="category", role="address")
    numbers, _ = to_numbers(filled, decimal_mark)
    # Text such as 1,234 or $12 is a number that cannot be read safely. As a category it would be misread.
    # A column with no value yet is a category, so that whatever it holds later, the row is scored.
    numeric = mostly(numbers.is_not_null() | filled.str.contains(_NUMBER_LIKE))
    some = filled.gather_every(len(filled) // 200 + 1)
    dated = not numeric and len(some) > 0 and some.str.contains(r"^\d{4}-\d\d-\d\d[T ]\d").all()
    if _TIME.search(key) or dated:
        times = to_times(some, "UTC", day_first)
        # A date alone, a time of day alone, or seconds since a capture began, is not a moment.
        moments = times.dt.year().gt(1980).sum() >= _NEARLY_ALL * len(some) > 0
        if moments and (numeric or some.str.contains(":").any()):
            return Column(name=name, role="time", unit="s")
        return Column(name=name, kind="category", role="time")
    if _PORT.search(key):
        return Column(name=name, kind="number" if numeric else "category", role="port")
    if _IDENTIFIER.search(key) or (not numeric and filled.n_unique() > max(100, len(filled) / 2)):
        return Column(name=name, kind="category", role="identifier")
    return Column(name=name, kind="number" if numeric else "category")
