"""Attacks a model and measures its explanations: a run's candidate on its test rows, or a champion on a file."""

from collections.abc import Callable

import torch
from threadpoolctl import threadpool_limits

from ids_core.jobs.runs import Run, load_candidate, load_fit, read_part
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.robustness_section import robustness_section
from ids_core.robustness.assessment import assess_attacks
from ids_core.robustness.records import Robustness
from ids_core.robustness.sample import draw_sample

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
