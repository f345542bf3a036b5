"""A site's step. It reads the site's own store, and sends the exchange only a noised update and a reply."""

import traceback
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import polars as pl
import torch
from safetensors.numpy import save

from ids_core.errors import NightshiftError, StorageError
from ids_core.federated.enrolment import draw_lots, enrol
from ids_core.federated.site import answer
from ids_core.federated.stages import CALIBRATION, EVALUATION, is_round
from ids_core.jobs.federating import federation_runs as runs
from ids_core.jobs.federating.federation_runs import FederatedRun, Notice, Reply
from ids_core.jobs.federating.site_ledger import Enrolment, Ledger, price, worst_epsilon
from ids_core.jobs.intake.history import read_parts
from ids_core.jobs.workspace import Workspace
from ids_core.storage import keys
from ids_core.storage.batches import list_batches
from ids_core.storage.objects import ObjectStore

_ENROLLED = "enrolled"  # beside the runs' folders, in the site's own store
_ROUNDING = 1e-9


def site_workspace(ws: Workspace, run: FederatedRun, site: str) -> Workspace | None:
    """Where the site's rows are, if this machine may read them."""
    settings = ws.settings.federation
    if site == settings.site and not run.simulation:
        return ws
    if site in settings.sites and (store := settings.sites[site].store) and not run.simulation:
        return Workspace(ws.settings.model_copy(update={"store": store}))
    return ws if run.simulation and site in run.simulation.names else None


def site_step(ws: Workspace, source: str, run_id: str, stage: str, site: str) -> list[str]:
    """Answers one stage, unless it is merged already. Returns the site's notices."""
    exchange = runs.open_exchange(ws)
    run = runs.load_run(exchange, source, run_id)
    if runs.find_merged(exchange, run, stage) or site not in run.plan.sites:
        return []
    if (own := site_workspace(ws, run, site)) is None:
        raise NightshiftError(
            f'this machine is not the site {site}; set federation.site = "{site}" on the worker of its queue'
        )
    if own.store.url(keys.federation("")) == exchange.url(keys.federation("")):
        raise NightshiftError(
            f"the site {site} keeps its rows in the exchange; give federation.exchange its own store"
        )
    torch.set_num_threads(ws.threads)

    try:
        update, reply = _Step(own, exchange, run, stage, site).take()
    except Exception as error:
        passing = isinstance(error, StorageError | OSError)
        report = run.key(site, f"{stage}-error.txt")
        with suppress(StorageError, OSError):
            own.store.write(report, traceback.format_exc())
    else:
        if update is not None:
            exchange.write(run.update_key(stage, site), update)
        exchange.write_record(run.reply_key(stage, site), reply)
        return [runs.NOTICES[notice] for notice in reply.notices]
    # Raised out here, with no cause attached: an error can quote a row, and task logs leave the site.
    raise (StorageError if passing else NightshiftError)(
        f"the site {site} failed at {stage}; unless its store is away, see {own.store.url(report)}"
    )


class _Step:
    def __init__(
        self, ws: Workspace, exchange: ObjectStore, run: FederatedRun, stage: str, site: str
    ) -> None:
        self.ws, self.exchange, self.run, self.stage, self.site = ws, exchange, run, stage, site
        self.limits, self.ledger = ws.settings.federation, Ledger(ws.store)
        self.batches = {batch.id: batch for batch in list_batches(ws.store, run.source)}

    def take(self) -> tuple[bytes | None, Reply]:
        """An update is charged before it is written anywhere, and sending the same one again is free."""
        run, stage, store = self.run, self.stage, self.ws.store
        enrolment = self.ledger.find(run.id, self.site) or self._enrol()
        kept = run.key(self.site, f"{stage}.safetensors")
        if not enrolment.batches:
            return None, self._reply(enrolment, False)
        if store.exists(kept):
            return store.read(kept), self._reply(enrolment, True)

        mechanisms = run.plan.mechanisms(stage)
        # A round that was charged twice costs the site a later round, not its part in the thresholds.
        reserve = price(CALIBRATION, run.plan.mechanisms(CALIBRATION) if is_round(stage) else [])
        if refusal := self._refusal(enrolment, price(stage, mechanisms) + reserve):
            return None, self._reply(enrolment, False, refusal)
        state, rival = runs.state_before(self.exchange, run, stage), runs.rival_at(self.exchange, run, stage)
        update = save(answer(state, stage, self.site, self._rows(enrolment), rival))
        self.ledger.charge(enrolment, stage, mechanisms)
        # Another process may have charged meanwhile. Whichever is last sees both, so no lock is needed.
        if refusal := self._refusal(enrolment, price(stage, [])):
            return None, self._reply(enrolment, False, refusal)
        store.write(kept, update)
        if stage == EVALUATION:
            store.delete_folder(keys.federation(run.source, _ENROLLED, f"{run.id}/{self.site}"))
        return update, self._reply(enrolment, True)

    def _enrol(self) -> Enrolment:
        """Takes the batches that can pay for the whole run. With none, nothing is recorded."""
        run, limits = self.run, self.limits
        whole = sum(price(stage, run.plan.mechanisms(stage)) for stage in run.plan.stages)
        needed = {column.name for column in run.plan.features.columns}
        fitting = [batch.id for batch in self.batches.values() if needed <= set(batch.columns)]
        chosen = [
            batch
            for history, batches in self.ledger.histories(fitting).items()
            if worst_epsilon(self.ledger.spent(history) + whole, limits.delta) <= limits.lifetime_epsilon
            for batch in batches
        ]
        notices: list[Notice] = [] if self.batches else ["no rows"]
        if len(fitting) < len(self.batches):
            notices.append("lacks features")
        if len(chosen) < len(fitting):
            notices.append("some spent" if chosen else "spent")
        if worst_epsilon(np.asarray(whole), limits.delta) > limits.epsilon:
            chosen, notices = [], ["over the run's limit"]
        enrolment = Enrolment(
            run=run.id,
            site=self.site,
            source=run.source,
            dealt=run.simulation is not None,
            batches=chosen,
            simulated=any(self.batches[batch].simulated for batch in chosen),
            notices=notices,
        )
        if chosen:
            self.ledger.enrol(enrolment)
        return enrolment

    def _refusal(self, enrolment: Enrolment, more: np.ndarray) -> Notice | None:
        """The site's own limits hold whatever the plan says, and so does the epsilon that the plan states."""
        on_run, plan, limits = self.ledger.on_run(self.run.id, self.site) + more, self.run.plan, self.limits
        stated = (limits.epsilon, limits.delta), (plan.epsilon, plan.delta)
        if any(worst_epsilon(on_run, delta) > limit + _ROUNDING for limit, delta in stated):
            return "over the run's limit"
        return (
            "spent" if self._highest(enrolment.batches, (enrolment, more)) > limits.lifetime_epsilon else None
        )

    def _highest(self, batches: list[str], pending: tuple[Enrolment, np.ndarray] | None = None) -> float:
        spent = (self.ledger.spent(history, pending) for history in self.ledger.histories(batches))
        return max((worst_epsilon(each, self.limits.delta) for each in spent), default=0)

    def _reply(self, enrolment: Enrolment, answered: bool, refusal: Notice | None = None) -> Reply:
        return Reply(
            answered=answered,
            notices=[refusal] if refusal else enrolment.notices,
            simulated=enrolment.simulated,
            run_epsilon=worst_epsilon(self.ledger.on_run(self.run.id, self.site), self.limits.delta),
            highest_epsilon=self._highest(enrolment.batches or list(self.batches)),
            lifetime_epsilon=self.limits.lifetime_epsilon,
            delta=self.limits.delta,
        )

    def _rows(self, enrolment: Enrolment) -> pl.DataFrame:
        """The batches are read once in a run. What an unfinished run left behind goes then."""
        run, store = self.run, self.ws.store
        key = keys.federation(run.source, _ENROLLED, f"{run.id}/{self.site}/rows.parquet")
        with suppress(FileNotFoundError), store.reading(key) as path:
            return pl.read_parquet(path, glob=False)
        for other in set(store.folders(keys.federation(run.source, _ENROLLED))) - {run.id}:
            store.delete_folder(keys.federation(run.source, _ENROLLED, other))
        rows = enrol(self._chunks(enrolment), run.plan.features.columns, run.plan.kept)
        with store.writing(key) as path:
            rows.write_parquet(path)
        return rows

    def _chunks(self, enrolment: Enrolment) -> Iterator[pl.DataFrame]:
        simulation = self.run.simulation
        for batch in filter(None, map(self.batches.get, enrolment.batches)):
            for rows in map(draw_lots, read_parts(self.ws, batch)):
                yield (
                    rows.filter(simulation.deal(rows) == simulation.names.index(self.site))
                    if simulation
                    else rows
                )
