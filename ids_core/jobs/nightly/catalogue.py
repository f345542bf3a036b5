"""The registered versions, as a person looks through them."""

from dataclasses import dataclass
from datetime import datetime

from ids_core.jobs.intake.sources import choose_source, list_sources
from ids_core.jobs.release.champion import KINDS, ModelRecord, find_version, load_record, model_name
from ids_core.jobs.release.versions import TrainResult, describe
from ids_core.jobs.workspace import Workspace


@dataclass(frozen=True)
class Listed:
    name: str
    source: str
    model: str
    version: int
    champion: bool
    status: str
    recipe: str
    macro_f1: float | None
    simulated: bool
    created_at: datetime


def list_models(ws: Workspace, source: str | None = None, model: str | None = None) -> list[Listed]:
    """From the versions' tags alone, so that a year of them needs no download."""
    return [
        Listed(
            name=version.name,
            source=name,
            model=kind,
            version=version.number,
            champion=version.champion,
            status=version.tags["status"],
            recipe=version.tags["recipe"],
            macro_f1=float(version.tags["macro_f1"]) if "macro_f1" in version.tags else None,
            simulated=version.tags["data"] == "SIMULATED",
            created_at=version.created_at,
        )
        for name in ([choose_source(ws, source)] if source else list_sources(ws))
        for kind in ([model] if model else KINDS)
        for version in ws.registry.versions(model_name(name, kind))
    ]


def show_model(
    ws: Workspace, source: str, model: str | None, number: int | None
) -> tuple[TrainResult, ModelRecord]:
    return describe(ws, source, model, number), load_record(ws, find_version(ws, source, model, number))
