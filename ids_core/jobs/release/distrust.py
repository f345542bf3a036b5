"""Batches whose labels the gate found to be noise. Left in the history, they would block later models."""

from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel

from ids_core.jobs.workspace import Workspace
from ids_core.storage import keys
from ids_core.storage.batches import list_batches


class Distrust(BaseModel):
    """Each batch, with how many labelled batches the source held when the gate first refused it."""

    version: Literal[1] = 1
    batches: dict[str, int] = {}


def distrusted_batches(ws: Workspace, source: str) -> set[str]:
    """The batches that a snapshot leaves out.

    A batch joins them once newer labels have arrived, so that training again on unchanged data gives
    the same refusal.
    """
    batches = _read(ws, source).batches
    held = _labelled_batches(ws, source) if batches else 0
    return {batch for batch, held_then in batches.items() if held > held_then}


def distrust(ws: Workspace, source: str, batches: Collection[str]) -> None:
    if batches:
        added = dict.fromkeys(batches, _labelled_batches(ws, source))
        ws.store.write_record(_key(source), Distrust(batches=added | _read(ws, source).batches))


def trust(ws: Workspace, source: str, batches: Collection[str]) -> None:
    before = _read(ws, source).batches
    after = {batch: held for batch, held in before.items() if batch not in batches}
    if after != before:
        ws.store.write_record(_key(source), Distrust(batches=after))


def _labelled_batches(ws: Workspace, source: str) -> int:
    return sum(bool(manifest.labels) for manifest in list_batches(ws.store, source))


def _read(ws: Workspace, source: str) -> Distrust:
    return ws.store.read_record(_key(source), Distrust) if ws.store.exists(_key(source)) else Distrust()


def _key(source: str) -> str:
    return keys.source(source, "distrusted.json")
