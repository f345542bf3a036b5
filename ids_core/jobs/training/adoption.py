"""The settings that a source's nightly run has adopted from a study."""

from typing import Any, Literal

from pydantic import BaseModel

from ids_core.jobs.workspace import Workspace
from ids_core.storage import keys


class Adopted(BaseModel):
    """`changes` replace fields of the default recipe."""

    version: Literal[1] = 1
    study: str | None = None
    changes: dict[str, Any] = {}


def adopted(ws: Workspace, source: str) -> Adopted:
    return ws.store.read_record(_key(source), Adopted) if ws.store.exists(_key(source)) else Adopted()


def adopt(ws: Workspace, source: str, choice: Adopted, actor: str) -> None:
    """An empty choice goes back to the default recipe."""
    from ids_core.jobs.audit import record

    if choice != adopted(ws, source):
        record(ws, actor, "settings adopted", source, choice.model_dump(mode="json"))
        ws.store.write_record(_key(source), choice)


def _key(source: str) -> str:
    return keys.source(source, "adopted.json")
