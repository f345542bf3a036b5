"""The one Jinja environment. Everything is escaped, so text from a log or an LLM stays text."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

_ABSENT = "\N{EN DASH}"


def count(value: float | None) -> str:
    return _ABSENT if value is None else f"{value:,.0f}"


def figure(value: float | None, places: int = 3) -> str:
    """A score with a fixed number of places. Only a perfect one is shown as 1."""
    if value is None or value != value:
        return _ABSENT
    return f"{min(value, 1 - 10**-places) if value < 1 - 1e-9 else value:.{places}f}"


def percent(value: float | None, places: int = 1) -> str:
    """A share. Only all is shown as 100%, and only none as 0%."""
    if value is None or value != value:
        return _ABSENT
    step = 10 ** -(places + 2)
    if 0 < value < step / 2:
        return f"<{step:.{places}%}"
    return f"{min(value, 1 - step) if value < 1 - 1e-9 else value:.{places}%}"


@cache
def environment() -> Environment:
    pages = Environment(
        loader=PackageLoader("ids_core.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(count=count, figure=figure, percent=percent)
    return pages


def render(template: str, **values: object) -> str:
    """Fills a file of `reporting/templates`. A whole page extends `page.html.j2`."""
    return environment().get_template(template).render(**values)
