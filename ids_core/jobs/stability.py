"""Attacks a model and measures its explanations: a candidate on its test rows, or a champion on a file."""

from collections.abc import Callable
from pathlib import Path

import polars as pl
import torch
from threadpoolctl import threadpool_limits

from ids_core.errors import InputError, NightshiftError
from ids_core.jobs.champion import Champion, load_champion
from ids_core.jobs.rows import iter_file
from ids_core.jobs.runs import Run, load_candidate, load_fit, read_part
from ids_core.jobs.sources import choose_source
from ids_core.jobs.workspace import Workspace
from ids_core.models.detector import Detector
from ids_core.reporting.robustness_section import robustness_section
from ids_core.robustness.assessment import assess_attacks
from ids_core.robustness.records import Robustness
from ids_core.robustness.sample import Sample, draw_sample
from ids_core.sources.schema import LABEL, REJECTED

_RECORD = "robustness.json"
_SECTION = "robustness.html"


def assess_robustness(
    ws: Workspace, run: Run, model: str, progress: Callable[[str], None] = lambda step: None
) -> Robustness:
    """Stores the candidate's figures and its section of the card, unless they are there."""
    if ws.store.exists(run.key(f"{model}/{_RECORD}")):
        return load_robustness(ws, run, model)
    torch.set_num_threads(ws.threads)
    detector = load_candidate(ws, run, model)
    sample = draw_sample(detector, [read_part(ws, run, "test")], run.robustness.rows, run.seed)
    with threadpool_limits(ws.threads):
        robustness, explained = assess_attacks(detector, sample, run.robustness, run.seed, progress)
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
) -> tuple[Champion, Robustness]:
    """Attacks the champion on a file's labelled rows. Nothing is stored."""
    source, settings, seed = (
        choose_source(ws, source, path),
        ws.settings.robustness,
        ws.settings.training.seed,
    )
    champion = load_champion(ws, source, model, version)
    if not isinstance(champion.detector, Detector):
        raise NightshiftError(f"{champion.name} cannot be attacked; choose --model stack or --model dnn")
    torch.set_num_threads(ws.threads)
    progress(f"Reading {path.name}")
    sample = sample_file(ws, source, path, champion.detector, settings.file_rows, seed)
    with threadpool_limits(ws.threads):
        return champion, assess_attacks(champion.detector, sample, settings, seed, progress)[0]


def sample_file(ws: Workspace, source: str, path: Path, detector: Detector, rows: int, seed: int) -> Sample:
    usable = pl.col(REJECTED).is_null() & pl.col(LABEL).is_not_null()
    sample = draw_sample(
        detector, (chunk.filter(usable) for chunk in iter_file(ws, source, path)), rows, seed
    )
    if not len(sample):
        raise InputError(path, "has no valid row with a label, and attacks are judged against the true class")
    return sample
