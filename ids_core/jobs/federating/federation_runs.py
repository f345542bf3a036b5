"""Federated runs as they lie in the exchange: the one store that sites and the coordinator share."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict, Field

from ids_core.errors import NightshiftError
from ids_core.federated.partition import Simulation
from ids_core.federated.plan import Plan
from ids_core.jobs.workspace import Workspace
from ids_core.storage import keys
from ids_core.storage.objects import ObjectStore

if TYPE_CHECKING:
    from ids_core.federated.state import State

PLAN, ENDING, STATE = "plan.json", "ending.json", "state.safetensors"

Notice = Literal["no rows", "spent", "some spent", "lacks features", "over the run's limit"]
NOTICES: dict[Notice, str] = {
    "no rows": "it holds no rows of this source",
    "spent": "none of its rows has enough lifetime privacy budget left; ingest new rows",
    "some spent": "rows whose lifetime privacy budget is spent are left out",
    "lacks features": "batches that lack some of the run's features are left out",
    "over the run's limit": "answering would spend more than its epsilon for one run",
}


class FederatedRun(BaseModel):
    """`champion` is the version to beat, and `rival` the run that made it, where the sites can score it."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    source: str
    id: str
    started_at: datetime
    started_by: str | None
    plan: Plan
    simulation: Simulation | None
    champion: int | None
    rival: str | None

    def key(self, *path: str) -> str:
        return keys.federation(self.source, self.id, "/".join(path))

    def update_key(self, stage: str, site: str) -> str:
        return self.key(stage, "sites", f"{site}.safetensors")

    def reply_key(self, stage: str, site: str) -> str:
        return self.key(stage, "sites", f"{site}.json")


class Reply(BaseModel):
    """Written after a site's update, or in its place. The epsilons are its ledger's, at its own delta."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    version: Literal[1] = 1
    answered: bool
    notices: list[Notice] = Field(max_length=len(NOTICES))
    simulated: bool = False
    run_epsilon: float
    highest_epsilon: float
    lifetime_epsilon: float
    delta: float


class Merged(BaseModel):
    """A stage's manifest. `absent` gives the reason for each site whose update is not in it."""

    version: Literal[1] = 1
    stage: str
    merged_at: datetime
    sites: list[str]
    absent: dict[str, str]
    replies: dict[str, Reply]


class Ending(BaseModel):
    """The registered version, or why the run was given up."""

    version: Literal[1] = 1
    model_version: int | None = None
    cause: str | None = None


@dataclass(frozen=True)
class RunSummary:
    """`ledgers` has each site's latest word on its spending."""

    source: str
    id: str
    started_at: datetime
    status: Literal["unfinished", "finished", "given up"]
    stages_done: int
    stages: int
    epsilon: float
    delta: float
    sites: dict[str, int]
    simulated_sites: bool
    model_version: int | None
    notices: list[str]
    ledgers: dict[str, Reply]


def open_exchange(ws: Workspace) -> ObjectStore:
    settings = ws.settings.federation
    endpoint = settings.exchange_endpoint or ws.settings.s3_endpoint
    address = {"store": settings.exchange or "exchange", "s3_endpoint": endpoint}
    return Workspace(ws.settings.model_copy(update=address)).store


def load_run(exchange: ObjectStore, source: str, run_id: str) -> FederatedRun:
    try:
        return exchange.read_record(keys.federation(source, run_id, PLAN), FederatedRun)
    except FileNotFoundError as error:
        raise NightshiftError(
            f"{exchange.url(keys.federation(source))} has no run {run_id}; "
            "federation.exchange must name the same store on every machine"
        ) from error


def run_ids(exchange: ObjectStore, source: str) -> list[str]:
    """Oldest first."""
    folders = exchange.folders(keys.federation(source))
    return [name for name in folders if exchange.exists(keys.federation(source, name, PLAN))]


def find_merged(exchange: ObjectStore, run: FederatedRun, stage: str) -> Merged | None:
    key = run.key(stage, keys.MANIFEST)
    return exchange.read_record(key, Merged) if exchange.exists(key) else None


def find_ending(exchange: ObjectStore, run: FederatedRun) -> Ending | None:
    return exchange.read_record(run.key(ENDING), Ending) if exchange.exists(run.key(ENDING)) else None


def state_before(exchange: ObjectStore, run: FederatedRun, stage: str | None) -> "State":
    """With no stage, the state at the run's end."""
    from safetensors.numpy import load

    from ids_core.federated.state import State

    stages = run.plan.stages
    if stage and stage not in stages:
        raise NightshiftError(
            f"run {run.id} has no {stage}, since federation.rounds has changed; start again"
        )
    if not (earlier := stages[: stages.index(stage)] if stage else stages):
        return State(run.plan, {})
    if not exchange.exists(run.key(earlier[-1], keys.MANIFEST)):
        raise NightshiftError(f"run {run.id} has not merged its {earlier[-1]} yet; start again to resume it")
    return State(run.plan, load(exchange.read(run.key(earlier[-1], STATE))))


def rival_at(exchange: ObjectStore, run: FederatedRun, stage: str) -> "State | None":
    if run.rival is None or stage != run.plan.stages[-1]:
        return None
    return state_before(exchange, load_run(exchange, run.source, run.rival), None)


def summarise(exchange: ObjectStore, run: FederatedRun) -> RunSummary:
    merged = list(filter(None, (find_merged(exchange, run, stage) for stage in run.plan.stages)))
    ending = find_ending(exchange, run)
    ledgers = {site: reply for stage in merged for site, reply in stage.replies.items()}
    absences: dict[tuple[str, str], list[str]] = {}
    for stage in merged:
        for absence in stage.absent.items():
            absences.setdefault(absence, []).append(stage.stage)
    notices = [
        f"{site} took no part in {'any stage' if len(stages) == len(merged) else ', '.join(stages)}: {why}"
        for (site, why), stages in absences.items()
    ]
    notices += [
        f"{site}: {NOTICES[n]}" for site, reply in ledgers.items() if reply.answered for n in reply.notices
    ]
    return RunSummary(
        source=run.source,
        id=run.id,
        started_at=run.started_at,
        status="unfinished" if ending is None else "given up" if ending.cause else "finished",
        stages_done=len(merged),
        stages=len(run.plan.stages),
        epsilon=run.plan.epsilon,
        delta=run.plan.delta,
        sites=run.plan.sites,
        simulated_sites=run.simulation is not None,
        model_version=ending.model_version if ending else None,
        notices=notices + ([ending.cause] if ending and ending.cause else []),
        ledgers=ledgers,
    )


def list_runs(ws: Workspace, source: str | None = None, limit: int = 20) -> list[RunSummary]:
    """The newest runs, newest first. This loads neither PyTorch nor any site's store."""
    exchange = open_exchange(ws)
    sources = [source] if source else exchange.folders(keys.federation(""))
    found = sorted(((run_id, name) for name in sources for run_id in run_ids(exchange, name)), reverse=True)
    return [summarise(exchange, load_run(exchange, name, run_id)) for run_id, name in found[:limit]]
