"""What the benchmarks share: the real logs, a clock, a scratch home and the way results are printed."""

import os
import platform
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from ids_core.jobs.workspace import Workspace
from ids_core.settings import Settings

Result = TypeVar("Result")


def dataset(name: str) -> Path:
    if not os.environ.get("IDS_DATASETS"):
        sys.exit("Set IDS_DATASETS to the folder of real logs; docs/benchmarks.md lists them.")
    return Path(os.environ["IDS_DATASETS"], name)


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The shortest wall time in seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


@contextmanager
def scratch_workspace(**settings: Any) -> Iterator[Workspace]:
    """A workspace in a temporary home. It takes no `IDS_*` variable, so it cannot reach a real store."""
    for name in [name for name in os.environ if name.startswith("IDS_") and name != "IDS_DATASETS"]:
        del os.environ[name]
    with TemporaryDirectory() as home:
        yield Workspace(Settings(home=Path(home), **settings))


def print_results(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table under the hardware that gave it."""
    print(
        f"\n## {title}\n\n{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n"
    )
    for row in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
