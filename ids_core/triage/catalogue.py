"""The closed list of actions and false-positive checks from which every report chooses."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from ids_core.errors import InputError
from ids_core.triage.datafiles import DATA, read_toml
from ids_core.triage.evidence import CatalogueEntry, Technique

RowKind = Literal["flow", "process", "row"]


class _Listed(CatalogueEntry):
    when: tuple[str, ...] = ()
    rows: tuple[RowKind, ...] = ("flow", "process", "row")


class Catalogue:
    def __init__(self, file: Path | None = None) -> None:
        file = file or DATA / "catalogue.toml"
        self.entries = [_entry(file, key, table) for key, table in read_toml(file).items()]
        for kind in ("action", "check"):
            covered = {rows for e in self.entries if e.kind == kind and not e.when for rows in e.rows}
            if missing := sorted({"flow", "process", "row"} - covered):
                raise InputError(
                    file, f'no {kind} suits every "{missing[0]}" incident; add one without "when"'
                )

    def suited(self, rows: RowKind, techniques: tuple[Technique, ...]) -> tuple[CatalogueEntry, ...]:
        """Those for the first technique, then for the next, and last those for any incident."""
        names = [{t.id, t.id.split(".")[0], *t.tactics} for t in techniques]
        usable = [entry for entry in self.entries if rows in entry.rows]
        particular = [entry for name in names for entry in usable if name.intersection(entry.when)]
        chosen = dict.fromkeys([*particular, *(entry for entry in usable if not entry.when)])
        return tuple(CatalogueEntry(key=e.key, kind=e.kind, text=e.text, logs=e.logs) for e in chosen)


def _entry(file: Path, key: str, table: object) -> _Listed:
    if not isinstance(table, dict):
        raise InputError(file, f"{key} stands outside any entry; put it under a [heading]")
    try:
        return _Listed.model_validate(table | {"key": key})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(file, f"[{key}] {problem['loc'][0]}: {problem['msg']}") from error
