"""Deals one source's rows out to simulated sites, so that no two sites see the same traffic."""

import zlib
from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from ids_core.features.fingerprints import row_keys
from ids_core.federated.enrolment import LOT
from ids_core.settings.federation import FederationSettings, Partition
from ids_core.sources.schema import ACTOR, LABEL, Column


class Simulation(BaseModel):
    """By "dirichlet", each class is spread over the sites in shares of its own, more unevenly the lower the
    `concentration`. By "host", all of a host's rows go to one site."""

    model_config = ConfigDict(frozen=True)

    sites: int
    partition: Partition
    concentration: float
    seed: int

    @classmethod
    def of(cls, sites: int, settings: FederationSettings, seed: int) -> Self:
        return cls(sites=sites, partition=settings.partition, concentration=settings.concentration, seed=seed)

    @property
    def names(self) -> list[str]:
        return [f"simulated-{number}" for number in range(1, self.sites + 1)]

    def deal(self, rows: pl.DataFrame) -> np.ndarray:
        """Each row's site, as a position in `names`. The rows have LOT."""
        if self.partition == "host":
            keys = rows.select(ACTOR, seed=pl.lit(self.seed))
            return row_keys(keys, [Column(name=ACTOR, kind="category"), Column(name="seed")]) % self.sites
        # The middle of the lot: its top decides whether the row is sampled.
        chance = (rows[LOT].to_numpy() >> 8) % 2**24 / 2**24
        labels, sites = rows[LABEL].fill_null(""), np.zeros(len(rows), np.uint64)
        for label in labels.unique():
            random = np.random.default_rng([self.seed, zlib.crc32(label.encode())])
            ends = random.dirichlet(np.full(self.sites, self.concentration)).cumsum()[:-1]
            chosen = (labels == label).to_numpy()
            sites[chosen] = np.searchsorted(ends, chance[chosen], side="right")
        return sites

    def declare(self, counts: np.ndarray) -> dict[str, int]:
        """Sizes as an operator would give them: to two figures, and in hundreds at the finest."""
        rough = (round(int(count), min(-2, 2 - len(str(int(count))))) for count in counts)
        return {name: max(100, size) for name, size in zip(self.names, rough, strict=True)}
