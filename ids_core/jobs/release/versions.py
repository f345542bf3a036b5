"""A model version's life in the registry: entered once, then promoted, held, rejected or rolled back.

Every change is audited. Each step can be repeated after a crash, and then finishes what it began.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from ids_core.errors import NightshiftError
from ids_core.jobs import audit
from ids_core.jobs.release.champion import (
    CARD_FILE,
    RECORD_FILE,
    ModelRecord,
    find_version,
    load_detector,
    load_record,
    model_name,
)
from ids_core.jobs.release.distrust import distrust, trust
from ids_core.jobs.workspace import Workspace
from ids_core.storage import keys
from ids_core.storage.batches import find_batch
from ids_core.storage.database import exclusive
from ids_core.storage.registry import TrainingData, Version

_LISTED_BATCHES = 50  # among an MLflow run's inputs; the record names them all


class Status(StrEnum):
    ENTERED = "entered"  # registered, and the gate's verdict not yet acted on
    REFUSED = "refused"
    HELD = "held"
    WAITING = "waiting"
    PROMOTED = "promoted"
    REJECTED = "rejected"
    SUPERSEDED = "superseded"
    ROLLED_BACK = "rolled back"


_WHY_NOT_PROMOTED = {
    Status.HELD: "a model of the paper's recipe is promoted only by hand, with `ids models promote`",
    Status.WAITING: "it passed the gate, and waits for approval in Airflow or with `ids models promote`",
    Status.REJECTED: "it passed the gate, but approval was refused",
    Status.SUPERSEDED: "the champion changed after the gate had judged it",
    Status.ROLLED_BACK: "it was promoted, and then rolled back",
    Status.PROMOTED: "it was promoted, and has since been replaced",
}


class Seconds(BaseModel):
    fit: float
    total: float


class TrainResult(BaseModel):
    """`promoted` says that the version is the champion now; `existing`, that it was registered before."""

    source: str
    model: str
    version: int
    promoted: bool
    status: Status
    existing: bool
    reasons: list[str]
    metrics: dict[str, int | float]
    features: list[str]
    excluded_features: dict[str, str]
    seconds: Seconds
    simulated: bool
    card: str
    mlflow_run: str


def entered(ws: Workspace, source: str, model: str, run_id: str) -> TrainResult | None:
    """The run's version, if it is registered and the gate's verdict has been acted on."""
    version = _of_run(ws.registry.versions(model_name(source, model)), run_id)
    if version is None or version.tags["status"] == Status.ENTERED:
        return None
    return describe(ws, source, model, version.number)


def enter(
    ws: Workspace, source: str, model: str, run_id: str, prepare: Callable[[Path, list[Version]], ModelRecord]
) -> TrainResult:
    """Registers a run's model unless it is there already, and acts on the gate's verdict.

    `prepare` is given the earlier versions and an empty folder. It fills that with the packaged model and
    its card, and returns the record, verdict included.
    """
    name = model_name(source, model)
    with _alone(ws):
        versions = ws.registry.versions(name)
        existing = version = _of_run(versions, run_id)
        if version is None:
            with TemporaryDirectory() as folder:
                version = _add(ws, name, Path(folder), prepare(Path(folder), versions))
        if version.tags["status"] == Status.ENTERED:
            _settle(ws, version)
    return describe(ws, source, model, version.number).model_copy(update={"existing": existing is not None})


def describe(ws: Workspace, source: str, model: str | None, number: int | None) -> TrainResult:
    version = find_version(ws, source, model, number)
    record, status = load_record(ws, version), Status(version.tags["status"])
    verdict = record.verdict
    if version.champion:
        by_hand = [f"promoted by hand, although {fault}" for fault in verdict.faults]
        reasons = by_hand or verdict.notes
    else:
        reasons = [*([_WHY_NOT_PROMOTED[status]] if status in _WHY_NOT_PROMOTED else []), *verdict.faults]
        reasons += verdict.notes
    return TrainResult(
        source=source,
        model=record.model,
        version=version.number,
        promoted=version.champion,
        status=status,
        existing=True,
        reasons=[*reasons, *verdict.warnings],
        metrics=record.figures(),
        features=record.features,
        excluded_features=record.excluded_features,
        seconds=Seconds(fit=record.fit_seconds, total=record.fit_seconds),
        simulated=record.simulated,
        card=ws.registry.address(version, CARD_FILE),
        mlflow_run=version.mlflow_run,
    )


def promote(
    ws: Workspace, source: str, model: str | None, number: int, actor: str, reason: str = ""
) -> TrainResult:
    """By hand, whatever the gate said. This also vouches for any labels that the gate had doubted."""
    with _alone(ws):
        version = find_version(ws, source, model, number)
        if not version.champion or version.tags["status"] != Status.PROMOTED:
            load_detector(ws, version)
            verdict = load_record(ws, version).verdict
            trust(ws, source, verdict.noisy_batches)
            _crown(ws, version, actor, {"reason": reason, "overruled": verdict.faults})
    return describe(ws, source, model, number)


def decide(ws: Workspace, source: str, model: str, number: int, actor: str, approved: bool) -> TrainResult:
    """Answers for a version that waits for approval. Any other is left as it is."""
    with _alone(ws):
        version = find_version(ws, source, model, number)
        if version.tags["status"] == Status.WAITING:
            if approved:
                _crown_as_judged(ws, version, actor, "approved")
            else:
                _mark(ws, version, Status.REJECTED, actor, {})
    return describe(ws, source, model, number)


def roll_back(ws: Workspace, source: str, model: str | None, actor: str, reason: str = "") -> TrainResult:
    """Gives the alias back to the version that the champion replaced."""
    with _alone(ws):
        champion = find_version(ws, source, model)
        if "replaced" not in champion.tags:
            raise NightshiftError(f"{champion} replaced no champion, so there is none to go back to")
        model = champion.tags["model"]
        earlier = find_version(ws, source, model, int(champion.tags["replaced"]))
        load_detector(ws, earlier)
        ws.registry.set_champion(earlier)
        ws.registry.tag(earlier, "status", Status.PROMOTED.value)
        detail = {"to": earlier.number, "reason": reason}
        _mark(ws, champion, Status.ROLLED_BACK, actor, detail)
    return describe(ws, source, model, earlier.number)


def _add(ws: Workspace, name: str, folder: Path, record: ModelRecord) -> Version:
    (folder / RECORD_FILE).write_text(record.model_dump_json(indent=2), encoding="utf-8")
    tags = {
        "source": record.source,
        "model": record.model,
        "recipe": record.recipe,
        "run": record.run_id,
        "data": "SIMULATED" if record.simulated else "REAL",
        "gate": "passed" if record.verdict.passed else "refused",
        "status": Status.ENTERED.value,
    }
    batches = (find_batch(ws.store, record.source, each) for each in record.batches[-_LISTED_BATCHES:])
    data = [
        TrainingData(
            batch.file, batch.id, ws.store.url(keys.batch(batch.source, batch.id)), batch.rows_accepted
        )
        for batch in batches
        if batch
    ]
    figures = record.figures() | {"fit_seconds": record.fit_seconds}
    if "macro_f1" in figures:
        tags["macro_f1"] = str(figures["macro_f1"])
    return ws.registry.add(name, folder, tags, record.parameters, figures, data)


def _settle(ws: Workspace, version: Version) -> None:
    record = load_record(ws, version)
    distrust(ws, record.source, record.verdict.noisy_batches)
    if not record.verdict.passed:
        _mark(ws, version, Status.REFUSED, audit.SYSTEM, {"reasons": record.verdict.faults})
    elif record.recipe == "paper":
        _mark(ws, version, Status.HELD, audit.SYSTEM, {})
    elif ws.settings.gate.approval:
        _mark(ws, version, Status.WAITING, audit.SYSTEM, {})
    else:
        _crown_as_judged(ws, version, audit.SYSTEM, "passed the gate")


def _crown_as_judged(ws: Workspace, version: Version, actor: str, reason: str) -> None:
    """A verdict holds only against the champion that the gate met."""
    champion = ws.registry.champion(version.name)
    if version.champion or (champion and champion.number) == load_record(ws, version).verdict.champion:
        _crown(ws, version, actor, {"reason": reason})
    else:
        _mark(ws, version, Status.SUPERSEDED, actor, {})


def _crown(ws: Workspace, version: Version, actor: str, detail: dict[str, object]) -> None:
    if not version.champion:
        if champion := ws.registry.champion(version.name):
            ws.registry.tag(version, "replaced", str(champion.number))
        ws.registry.set_champion(version)
    _mark(ws, version, Status.PROMOTED, actor, detail)


def _mark(ws: Workspace, version: Version, status: Status, actor: str, detail: dict[str, object]) -> None:
    """The tag is written last: until then, a retry comes this way again."""
    retriable = version.tags["status"] in (Status.ENTERED, Status.WAITING)
    detail = {"version": version.number, **detail}
    audit.record(ws, actor, f"model {status}", version.name, detail, once=retriable)
    ws.registry.tag(version, "status", status.value)


def _of_run(versions: list[Version], run_id: str) -> Version | None:
    return next((version for version in versions if version.tags.get("run") == run_id), None)


def _alone(ws: Workspace) -> AbstractContextManager[None]:
    """One lock for all sources: MLflow's first use creates its tables, which two processes cannot share."""
    return exclusive(ws.database, "registry")
