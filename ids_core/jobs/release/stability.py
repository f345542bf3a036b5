"""Attacks a model and measures its explanations: a candidate on its test rows, or a champion on a file."""

from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl
import torch
from threadpoolctl import threadpool_limits

from ids_core.errors import InputError, NightshiftError
from ids_core.jobs.intake.rows import iter_file
from ids_core.jobs.scoring.score import Reading, open_model
from ids_core.jobs.training.runs import Run, load_candidate, load_fit, read_part
from ids_core.jobs.workspace import Workspace
from ids_core.models.detector import Detector
from ids_core.reporting.robustness_section import robustness_section
from ids_core.robustness.assessment import Explained, assess_attacks
from ids_core.robustness.records import Robustness
from ids_core.robustness.sample import Sample, draw_sample
from ids_core.settings.robustness import RobustnessSettings

_RECORD = "robustness.json"
_SECTION = "robustness.html"


def assess_robustness(
    ws: Workspace, run: Run, model: str, progress: Callable[[str], None] = lambda step: None
) -> Robustness:
    """Stores the candidate's figures and its section of the card, unless they are there."""
    if ws.store.exists(run.key(f"{model}/{_RECORD}")):
        return load_robustness(ws, run, model)
    detector = load_candidate(ws, run, model)
    sample = draw_sample(detector, [read_part(ws, run, "test")], run.robustness.rows, run.seed)
    robustness, explained = _attack(ws, detector, sample, run.robustness, run.seed, progress)
    robustness.hardening = load_fit(ws, run, model).hardening
    ws.store.write(run.key(f"{model}/{_SECTION}"), robustness_section(robustness, explained))
    ws.store.write_record(run.key(f"{model}/{_RECORD}"), robustness)
    return robustness


def load_robustness(ws: Workspace, run: Run, model: str) -> Robustness:
    return ws.store.read_record(run.key(f"{model}/{_RECORD}"), Robustness)


def load_robustness_section(ws: Workspace, run: Run, model: str) -> str:
    """Escaped HTML, for the model card."""
    return ws.store.read(run.key(f"{model}/{_SECTION}")).decode()


def attack_file(
    ws: Workspace,
    path: Path,
    source: str | None = None,
    model: str | None = None,
    version: int | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> tuple[Reading, Robustness]:
    """Attacks the champion on a file's labelled rows. Nothing is stored."""
    champion, reading = open_model(ws, path, source, model, version)
    detector, settings, seed = champion.detector, ws.settings.robustness, ws.settings.training.seed
    if not isinstance(detector, Detector):
        raise NightshiftError(f"{champion.name} cannot be attacked; choose --model stack or --model dnn")

    def chunks() -> Iterator[pl.DataFrame]:
        for rows in iter_file(ws, reading.source, path):
            reading.count(rows)
            progress(f"Read {reading.rows:,} rows")
            yield rows

    sample = draw_sample(detector, chunks(), settings.file_rows, seed)
    if not len(sample):
        raise InputError(path, "no valid row has a label, and attacks are judged against the true class")
    return reading, _attack(ws, detector, sample, settings, seed, progress)[0]


def _attack(
    ws: Workspace,
    detector: Detector,
    sample: Sample,
    settings: RobustnessSettings,
    seed: int,
    progress: Callable[[str], None],
) -> tuple[Robustness, Explained]:
    torch.set_num_threads(ws.threads)
    with threadpool_limits(ws.threads):
        return assess_attacks(detector, sample, settings, seed, progress)
