"""LEXIS's contextualiser: a feature's value, set beside benign rows, becomes a fixed phrase."""

import math

import numpy as np

from ids_core.sources.schema import Column
from ids_core.triage import wording
from ids_core.triage.evidence import BenignRange, Level, Signal
from ids_core.triage.glossary import Phrase, Term

_PERCENTILES = 5, 50, 95
_RARE = 0.05


def _kept(value: float, digits: int) -> float:
    """Whole numbers exactly; others without the noise that float32 adds."""
    return float(value) if float(value).is_integer() else float(f"{value:.{digits}g}")


def with_expected(signal: Signal, expected: float | str) -> Signal:
    if isinstance(expected, str):
        text = wording.log_text(expected)
        shown = wording.quoted(text) if text else "none recorded"
        return signal.model_copy(update={"expected": text or None, "expected_reading": shown})
    # The network's guess can stray a little below zero, or between whole numbers, where no real value does.
    known = [signal.value, *(signal.benign.model_dump().values() if signal.benign else ())]
    numbers = [value for value in known if isinstance(value, int | float)]
    expected = max(expected, 0.0) if min(numbers, default=0) >= 0 else expected
    whole = signal.unit not in ("share", "s") and all(float(value).is_integer() for value in numbers)
    value = float(round(expected)) if whole else float(f"{expected:.3g}")
    return signal.model_copy(
        update={"expected": value, "expected_reading": wording.quantity(value, signal.unit)}
    )


class Baseline:
    """One feature among benign rows. `benign` holds its encoded values: numbers, or codes of `categories`."""

    def __init__(self, column: Column, term: Term, benign: np.ndarray, categories: list[str]) -> None:
        self.column, self.term, self._rows = column, term, len(benign)
        self._named = column.kind == "category" or term.code
        self._range = None
        if self._named:
            values, counts = (array.tolist() for array in np.unique(benign, return_counts=True))
            if column.kind == "category":
                values = [categories[int(code)] if code >= 0 else None for code in values]
            self._counts = dict(zip(values, counts, strict=True))
        elif self._rows:
            low, median, high = (_kept(p, 6) for p in np.percentile(benign, _PERCENTILES, method="nearest"))
            self._range = BenignRange(low=low, median=median, high=high)

    def signal(self, raw: float | str | None, shap: float) -> Signal:
        value: float | str | None
        if isinstance(raw, str):
            value = wording.log_text(raw) or None
        else:
            value = _kept(raw, 6) if raw is not None and math.isfinite(raw) else None
        share = None
        if value is None:
            level: Level = "unknown"
            phrase: Phrase = (f"no recorded {self.term.meaning}", None)
            reading = "not recorded"
        elif self._named or isinstance(value, str):
            share = _kept(self._counts.get(raw, 0) / self._rows, 4) if self._rows else None
            level, phrase, reading = self._name(value, share)
        else:
            level, phrase, reading = self._measure(value)
        return Signal(
            feature=self.column.name,
            meaning=self.term.meaning,
            value=value,
            unit=self.column.unit,
            shap=float(f"{shap:.4g}"),
            benign=self._range,
            benign_share=share,
            level=level,
            token=phrase[0],
            behaviour=phrase[1],
            reading=reading,
        )

    def _name(self, value: float | str, share: float | None) -> tuple[Level, Phrase, str]:
        shown = wording.quoted(value) if isinstance(value, str) else f"{value:.0f}"
        telling = self.term.values.get(str(value))
        if share is None:
            return "unknown", telling or (self.term.meaning, None), shown
        if share == 1:
            seen = "as in all sampled benign rows"
        else:
            seen = (
                f"seen in {wording.percent(share)} of benign rows"
                if share
                else "unseen in sampled benign rows"
            )
        if share < _RARE:
            return "rare", telling or (f"rare {self.term.meaning}", None), f"{shown}, {seen}"
        return "typical", telling or (f"ordinary {self.term.meaning}", None), f"{shown}, {seen}"

    def _measure(self, value: float) -> tuple[Level, Phrase, str]:
        unit, benign, term = self.column.unit, self._range, self.term
        if benign is None:
            return "unknown", (term.meaning, None), wording.quantity(value, unit)
        level: Level = "low" if value < benign.low else "high" if value > benign.high else "typical"
        # As many digits as it takes to show that the value differs from the bound that it passes.
        bound = {"low": benign.low, "high": benign.high}.get(level)
        for digits in range(3, 10):
            shown, low, high = (wording.quantity(v, unit, digits) for v in (value, benign.low, benign.high))
            if bound is None or shown != wording.quantity(bound, unit, digits):
                break
        place = {"low": "below", "high": "above", "typical": "within"}[level]
        if benign.low != benign.high:
            if low.partition(" ")[2] == high.partition(" ")[2] or not benign.low:
                low = low.partition(" ")[0]
            reading = f"{shown}, {place} the benign range of {low} to {high}"
        elif level == "typical":
            reading = f"{shown}, as is usual in benign rows"
        else:
            reading = f"{shown}, {place} the usual benign value of {low}"
        phrase = {"low": term.zero if value == 0 and term.zero else term.low, "high": term.high}.get(level)
        adjective = "ordinary" if level == "typical" else level
        return level, phrase or (f"{adjective} {term.meaning}", None), reading
