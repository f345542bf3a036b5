"""A challenger and its rivals on the same labelled rows, as they are and under attack."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from ids_core.evaluation.assessment import predictions_of
from ids_core.evaluation.comparison import Figure, compare, figures, share
from ids_core.evaluation.predictions import Predictions
from ids_core.evaluation.verdict import Check
from ids_core.features.splits import KEY, WEIGHT
from ids_core.models.detector import Detector
from ids_core.robustness.attacks import Attack, attacked_matrix
from ids_core.robustness.realistic import why_not_realistic
from ids_core.settings import Settings
from ids_core.sources.schema import BENIGN, LABEL

_ATTACKED_ROWS = 400
_ATTACKS: dict[str, Attack] = {"recall under PGD": "pgd", "recall under realistic evasion": "realistic"}


@dataclass(frozen=True, eq=False)
class Trial:
    settings: Settings
    challenger: Detector
    rows: pl.DataFrame

    def meet(self, rival: Detector, name: str, only: Collection[str] | None = None) -> list[Check]:
        """Compares the two on every figure, or only on those named."""
        keys, gate = self.rows[KEY].to_numpy(), self.settings.gate
        ours = figures(self.said, keys, gate, tuple(rival.classes))
        ours = {figure: of for figure, of in ours.items() if only is None or figure in only}
        checks = self.compare(ours, figures(self._said_by(rival), keys, gate), name)
        attacks = [figure for figure in self._attacks if only is None or figure in only]
        if attacks and len(self._hostile.rows):
            theirs = {figure: self._hostile._surviving(rival, figure) for figure in attacks}
            # A trick that hides one flow of an attack tool hides most of them: classes are the evidence.
            checks += self._hostile.compare(
                self._challenger_surviving, theirs, name, self._hostile.said.truth
            )
        return checks

    def compare(
        self,
        ours: dict[str, Figure],
        theirs: dict[str, Figure],
        name: str,
        families: np.ndarray | None = None,
    ) -> list[Check]:
        weights, keys = self.rows[WEIGHT].to_numpy(), self.rows[KEY].to_numpy()
        return compare(ours, theirs, name, weights, keys, self.settings.gate.confidence, families)

    @cached_property
    def said(self) -> Predictions:
        return self._said_by(self.challenger)

    def _said_by(self, detector: Detector, matrix: np.ndarray | None = None) -> Predictions:
        matrix = detector.encoder.matrix(self.rows) if matrix is None else matrix
        return predictions_of(detector, self.rows[LABEL], detector.probabilities(matrix))

    @cached_property
    def _attacks(self) -> list[str]:
        unrealistic = why_not_realistic(self.challenger.schema.format, self.challenger.encoder.names)
        return [figure for figure, attack in _ATTACKS.items() if attack != "realistic" or not unrealistic]

    @cached_property
    def _hostile(self) -> "Trial":
        """A bounded sample of the attack rows: attacking a model costs many times more than scoring."""
        rows = self.rows.filter(pl.col(LABEL) != BENIGN).unique(KEY, keep="first", maintain_order=True)
        return replace(self, rows=rows.sample(min(len(rows), _ATTACKED_ROWS), seed=0))

    @cached_property
    def _challenger_surviving(self) -> dict[str, Figure]:
        return {figure: self._hostile._surviving(self.challenger, figure) for figure in self._attacks}

    def _surviving(self, detector: Detector, figure: str) -> Figure:
        """The share of the rows that still alert once an attacker has tuned them to this model."""
        matrix = detector.encoder.matrix(self.rows)
        truth = self._said_by(detector, matrix).truth
        moved = attacked_matrix(detector, matrix, truth, self.settings.robustness, 0, _ATTACKS[figure])
        alert = self._said_by(detector, moved).alert
        return share(alert, np.ones_like(alert), self.settings.gate.robustness_tolerance)
