"""The TOML files that hold triage's knowledge: shipped in `data/`, or a user's own copy."""

import tomllib
from pathlib import Path
from typing import Any

from ids_core.errors import InputError

DATA = Path(__file__).parent / "data"


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(file, str(error)) from error
    except FileNotFoundError as error:
        raise InputError(file, "no such file") from error
