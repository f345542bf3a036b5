"""What every command shares: its common options, and how it speaks to people and to programs."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Source = Annotated[str | None, typer.Option(help="The source; not needed where only one fits.")]


def _printable(value: object) -> str:
    """Log text must not reach a terminal as control codes."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(value))


def say(text: object = "") -> None:
    typer.echo(_printable(text))


def warn(text: object) -> None:
    typer.echo(_printable(text), err=True)


def print_json(value: object) -> None:
    """Takes Pydantic models and dataclasses too. JSON has no NaN or infinity: they become null."""
    from pydantic_core import to_jsonable_python

    typer.echo(json.dumps(to_jsonable_python(value, inf_nan_mode="null"), indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*map(_printable, row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000
    console.print(table)


@contextmanager
def progress(first_step: str) -> Iterator[Callable[[str], None]]:
    """Shows the current step of long work on a terminal. Yields the function that names the next step."""
    console = Console(stderr=True)
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display:
        task = display.add_task(_printable(first_step))
        yield lambda step: display.update(task, description=_printable(step))
