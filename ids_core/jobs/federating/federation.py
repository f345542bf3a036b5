"""The coordinator's steps: start or resume a run, merge each stage, and register the result."""

from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors.numpy import save

from ids_core.errors import NightshiftError, StorageError
from ids_core.federated import aggregation
from ids_core.federated.aggregation import RejectedUpdateError
from ids_core.federated.declarations import declare_classes, declare_features
from ids_core.federated.enrolment import draw_lots
from ids_core.federated.partition import Simulation
from ids_core.federated.plan import Plan
from ids_core.federated.stages import SURVEY
from ids_core.jobs.federating import federation_runs as runs
from ids_core.jobs.federating.federated_model import MODEL, register_run
from ids_core.jobs.federating.federation_runs import Ending, FederatedRun, Merged, Reply
from ids_core.jobs.federating.site import site_step, site_workspace
from ids_core.jobs.intake.history import read_parts
from ids_core.jobs.intake.sources import (
    check_name,
    choose_source,
    find_record,
    source_schema,
    source_settings,
)
from ids_core.jobs.release.champion import find_champion
from ids_core.jobs.workspace import Workspace
from ids_core.sources.formats import FORMATS, TABLE, builtin_schema
from ids_core.sources.schema import Schema
from ids_core.storage import keys
from ids_core.storage.batches import list_batches
from ids_core.storage.objects import ObjectStore

_REPLY_BYTES = 4096
_NO_ANSWER = "no answer"


class FederateResult(BaseModel):
    """`epsilon` and `delta` are what the run cost any one row, at most."""

    version: int
    epsilon: float
    delta: float
    metrics: dict[str, int | float]
    source: str
    run: str
    promoted: bool
    reasons: list[str]
    notices: list[str]
    sites: dict[str, int]
    simulated: bool
    simulated_sites: bool
    card: str


def federate(
    ws: Workspace,
    source: str | None = None,
    simulate_sites: int | None = None,
    restart: bool = False,
    progress: Callable[[str], None] = lambda step: None,
) -> FederateResult:
    """The DAG's steps in order, for the sites whose rows this machine can read."""
    run = start_run(ws, source, simulate_sites, restart)
    here = [site for site in run.plan.sites if site_workspace(ws, run, site)]
    if len(here) < run.plan.quorum:
        raise NightshiftError(
            f"this machine can read the rows of {len(here)} of the {len(run.plan.sites)} sites, and needs "
            f"{run.plan.quorum}; trigger the ids_federate DAG, which runs each site's step on its own queue"
        )
    for stage in run.plan.stages:
        failures = {}
        for site in here:
            progress(f"{stage.capitalize()}: {site}")
            try:
                site_step(ws, run.source, run.id, stage, site)
            except (NightshiftError, StorageError, OSError) as error:
                failures[site] = str(error)
        merge_stage(ws, run.source, run.id, stage, failures)
    progress("Registering the model")
    return finish_run(ws, run.source, run.id)


def start_run(
    ws: Workspace,
    source: str | None = None,
    simulate_sites: int | None = None,
    restart: bool = False,
    started_by: str | None = None,
) -> FederatedRun:
    """The latest run if it is unfinished with the same plan, or `started_by` began it. Else a new one."""
    settings, exchange = ws.settings.federation, runs.open_exchange(ws)
    simulation = (
        Simulation.of(simulate_sites, settings, ws.settings.training.seed) if simulate_sites else None
    )
    if not simulation:
        _check_sites(ws)
    source = source or settings.source
    source = check_name(source) if source and not simulation else choose_source(ws, source)
    plan = _plan(ws, source, simulation)

    champion, known = find_champion(ws, source, MODEL), runs.run_ids(exchange, source)
    rival = (
        runs.load_run(exchange, source, champion.tags["run"])
        if champion and champion.tags["run"] in known
        else None
    )
    now = datetime.now(UTC)
    run = FederatedRun(
        source=source,
        id=f"{now:%Y%m%d-%H%M%S-%f}",
        started_at=now,
        started_by=started_by,
        plan=plan,
        simulation=simulation,
        champion=champion.number if champion else None,
        rival=rival.id if rival and set(rival.plan.features.columns) <= set(plan.features.columns) else None,
    )
    if known:
        last, terms = runs.load_run(exchange, source, known[-1]), {"plan", "simulation", "champion"}
        if started_by and last.started_by == started_by:
            return last
        if not runs.find_ending(exchange, last):
            if not restart and last.model_dump(include=terms) == run.model_dump(include=terms):
                return last
            exchange.write_record(last.key(runs.ENDING), Ending(cause=f"run {run.id} took its place"))
    exchange.write_record(run.key(runs.PLAN), run)
    return run


def merge_stage(
    ws: Workspace, source: str, run_id: str, stage: str, failures: dict[str, str] | None = None
) -> Merged:
    """Merges the sound updates, given a quorum of them. `failures` says why a site has sent nothing."""
    exchange = runs.open_exchange(ws)
    run = runs.load_run(exchange, source, run_id)
    if merged := runs.find_merged(exchange, run, stage):
        return merged
    state, rival = runs.state_before(exchange, run, stage), runs.rival_at(exchange, run, stage)
    updates, absent, replies = {}, {}, {}
    for site in run.plan.sites:
        try:
            replies[site] = reply = Reply.model_validate_json(
                _read(exchange, run.reply_key(stage, site), _REPLY_BYTES)
            )
            if reply.answered:
                content = _read(
                    exchange, run.update_key(stage, site), aggregation.most_bytes(state, stage, rival)
                )
                updates[site] = aggregation.check(state, stage, site, content, rival)
            else:
                absent[site] = "skipped, since " + " and ".join(
                    runs.NOTICES[notice] for notice in reply.notices
                )
        except FileNotFoundError:
            absent[site] = (failures or {}).get(site, _NO_ANSWER)
        except ValidationError:
            absent[site] = "update rejected as malformed: its reply cannot be read"
        except RejectedUpdateError as error:
            absent[site] = f"update rejected as {error}"
    if len(updates) < run.plan.quorum:
        raise NightshiftError(
            f"{stage} has updates from {len(updates)} of {len(run.plan.sites)} sites, "
            f"and needs {run.plan.quorum}. {_by_reason(absent)} The next run resumes here"
        )

    state = aggregation.merge(state, stage, updates, rival)
    if stage == SURVEY and not state.survey.occupied.size:
        cause = "the sites have too few rows to show through the noise; add rows, or raise federation.epsilon"
        exchange.write_record(run.key(runs.ENDING), Ending(cause=cause))
        raise NightshiftError(cause)
    merged = Merged(
        stage=stage, merged_at=datetime.now(UTC), sites=list(updates), absent=absent, replies=replies
    )
    exchange.write(run.key(stage, runs.STATE), save(state.arrays))
    exchange.write_record(run.key(stage, keys.MANIFEST), merged)
    return merged


def finish_run(ws: Workspace, source: str, run_id: str) -> FederateResult:
    exchange = runs.open_exchange(ws)
    run = runs.load_run(exchange, source, run_id)
    summary = runs.summarise(exchange, run)
    result = register_run(ws, run, runs.state_before(exchange, run, None), summary)
    exchange.write_record(run.key(runs.ENDING), Ending(model_version=result.version))
    return FederateResult(
        **result.model_dump(include=set(FederateResult.model_fields)),
        epsilon=summary.epsilon,
        delta=summary.delta,
        run=run.id,
        notices=summary.notices,
        sites=summary.sites,
        simulated_sites=summary.simulated_sites,
    )


def _check_sites(ws: Workspace) -> None:
    settings = ws.settings.federation
    if not settings.sites:
        raise NightshiftError(
            "no sites are configured; list them in federation.sites, or pass --simulate-sites 5"
        )
    if not settings.exchange and any(
        name != settings.site and not s.store for name, s in settings.sites.items()
    ):
        raise NightshiftError("set federation.exchange to a store that every site can reach")
    stores = [site.store for site in settings.sites.values() if site.store]
    if len(set(stores)) < len(stores):
        raise NightshiftError("two of federation.sites have the same store, so its rows would count twice")


def _plan(ws: Workspace, source: str, simulation: Simulation | None) -> Plan:
    """A simulation has no operators, so it declares the source's own labels and roughly its sites' sizes."""
    settings, training = ws.settings.federation, ws.settings.training
    batches = list_batches(ws.store, source) if simulation else []
    classes = declare_classes(settings.classes or {label for batch in batches for label in batch.labels})
    features = declare_features(_schema(ws, source), settings.categories, training.leave_out)
    sites = {name: site.rows for name, site in settings.sites.items()}
    if simulation:
        dealt = (simulation.deal(draw_lots(rows)) for batch in batches for rows in read_parts(ws, batch))
        counts = [np.bincount(each.astype(int), minlength=simulation.sites) for each in dealt]
        sites = simulation.declare(np.sum(counts, axis=0))
    if (settings.quorum or 0) > len(sites):
        raise NightshiftError(
            f"federation.quorum is {settings.quorum}, but there are only {len(sites)} sites"
        )
    return Plan.draw_up(features, classes, sites, settings, training.max_rows)


def _schema(ws: Workspace, source: str) -> Schema:
    if find_record(ws, source):
        return source_schema(ws, source)
    format = source_settings(ws, source).format or source
    if format not in FORMATS or format == TABLE:
        raise NightshiftError(
            f"the columns of the source {source} are unknown here; set sources.{source}.format or, "
            "for a table, ingest a small file with the sites' header"
        )
    return builtin_schema(format)


def _read(exchange: ObjectStore, key: str, most_bytes: int) -> bytes:
    with exchange.reading(key) as path:
        if (size := path.stat().st_size) > most_bytes:
            raise RejectedUpdateError(f"oversized: {size:,} bytes, where {most_bytes:,} are allowed")
        return path.read_bytes()


def _by_reason(absent: dict[str, str]) -> str:
    reasons = dict.fromkeys(absent.values())
    return " ".join(f"{', '.join(site for site in absent if absent[site] == why)}: {why}." for why in reasons)
