"""A site's privacy ledger, in its own store: each run's batches, and a charge for each release.

Entries are only ever added. A batch's spending is the sum of the charges of the runs that enrolled it.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal
from uuid import uuid4

import numpy as np
from pydantic import BaseModel

from ids_core.federated.accounting import Mechanism, cost, epsilon
from ids_core.federated.plan import PARTS, part_of
from ids_core.jobs.federating.federation_runs import Notice
from ids_core.jobs.workspace import Workspace
from ids_core.storage import keys
from ids_core.storage.batches import list_batches
from ids_core.storage.objects import ObjectStore

_ENROLMENT = "enrolment.json"


class Enrolment(BaseModel):
    """`dealt` says that the run's sites were simulated, and so each had other rows of these batches."""

    version: Literal[1] = 1
    run: str
    site: str
    source: str
    dealt: bool
    batches: list[str]
    simulated: bool
    notices: list[Notice]


class Charge(BaseModel):
    version: Literal[1] = 1
    stage: str
    charged_at: datetime
    mechanisms: list[Mechanism]


@dataclass(frozen=True)
class BatchSpending:
    source: str
    batch: str
    file: str
    runs: int
    epsilon: float
    lifetime_epsilon: float
    delta: float


def price(stage: str, mechanisms: list[Mechanism]) -> np.ndarray:
    """A cost for each of PARTS. Only one of them is not zero."""
    return np.stack([cost(mechanisms if part == part_of(stage) else []) for part in PARTS])


def worst_epsilon(spent: np.ndarray, delta: float) -> float:
    return max(epsilon(part, delta) for part in spent)


class Ledger:
    def __init__(self, store: ObjectStore) -> None:
        self.store = store
        self._enrolments: dict[str, Enrolment] = {}
        self._prices: dict[str, np.ndarray] = {}
        self._charges: dict[str, list[str]] = {}
        self.refresh()

    def refresh(self) -> None:
        self._charges = defaultdict(list)
        for key in self.store.keys(keys.privacy_ledger()):
            folder, _, name = key.rpartition("/")
            if name != _ENROLMENT:
                self._charges[folder].append(key)
            elif folder not in self._enrolments:
                self._enrolments[folder] = self.store.read_record(key, Enrolment)

    def find(self, run: str, site: str) -> Enrolment | None:
        return self._enrolments.get(_folder(run, site))

    def enrol(self, enrolment: Enrolment) -> None:
        self.store.write_record(f"{_folder(enrolment.run, enrolment.site)}/{_ENROLMENT}", enrolment)
        self.refresh()

    def charge(self, enrolment: Enrolment, stage: str, mechanisms: list[Mechanism]) -> None:
        """Every call is a new entry. It then reads the ledger again, and sees what other runs have added."""
        entry = Charge(stage=stage, charged_at=datetime.now(UTC), mechanisms=mechanisms)
        self.store.write_record(f"{_folder(enrolment.run, enrolment.site)}/{stage}-{uuid4().hex}.json", entry)
        self.refresh()

    def on_run(self, run: str, site: str) -> np.ndarray:
        """What the run has cost the site's rows, as `price` gives it."""
        return sum(map(self._price, self._charges[_folder(run, site)]), price("", []))

    def histories(self, batches: Collection[str]) -> dict[tuple[str, ...], list[str]]:
        """The batches, grouped by the enrolments that they are in."""
        enrolled: dict[str, list[str]] = {batch: [] for batch in batches}
        for folder, enrolment in self._enrolments.items():
            for batch in enrolled.keys() & enrolment.batches:
                enrolled[batch].append(folder)
        groups = defaultdict(list)
        for batch, folders in enrolled.items():
            groups[tuple(folders)].append(batch)
        return groups

    def spent(
        self, history: tuple[str, ...], pending: tuple[Enrolment, np.ndarray] | None = None
    ) -> np.ndarray:
        """The cost so far to a batch with this history, and with one more charge if it is `pending`."""
        runs: dict[str, np.ndarray] = defaultdict(lambda: price("", []))
        for enrolment in (self._enrolments[folder] for folder in history):
            own = self.on_run(enrolment.run, enrolment.site)
            if pending and (enrolment.run, enrolment.site) == (pending[0].run, pending[0].site):
                own = own + pending[1]
            runs[enrolment.run] = (np.maximum if enrolment.dealt else np.add)(runs[enrolment.run], own)
        return sum(runs.values(), price("", []))

    def runs(self, history: tuple[str, ...]) -> int:
        return len({self._enrolments[folder].run for folder in history})

    def _price(self, key: str) -> np.ndarray:
        if key not in self._prices:
            entry = self.store.read_record(key, Charge)
            self._prices[key] = price(entry.stage, entry.mechanisms)
        return self._prices[key]


def list_spending(ws: Workspace) -> list[BatchSpending]:
    """This machine's own ledger: each stored batch that a run has used. Only the site should see it."""
    ledger, limits, found = Ledger(ws.store), ws.settings.federation, []
    for source in ws.store.folders(keys.batch("")):
        files = {batch.id: batch.file for batch in list_batches(ws.store, source)}
        for history, batches in ledger.histories(files).items():
            if history:
                spent, runs = worst_epsilon(ledger.spent(history), limits.delta), ledger.runs(history)
                found += [
                    BatchSpending(
                        source, batch, files[batch], runs, spent, limits.lifetime_epsilon, limits.delta
                    )
                    for batch in batches
                ]
    return found


def _folder(run: str, site: str) -> str:
    return keys.privacy_ledger(f"{run}/{site}")
