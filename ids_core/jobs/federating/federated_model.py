"""Takes a finished federated run through the gate and into the registry, with its card."""

from datetime import UTC, datetime
from pathlib import Path

from ids_core.evaluation.federated import class_figures, judge, noised_metrics
from ids_core.federated.state import State
from ids_core.jobs.federating.federation_runs import FederatedRun, RunSummary
from ids_core.jobs.intake.sources import RECORD, SourceRecord, find_record
from ids_core.jobs.release.champion import CARD_FILE, ModelRecord, open_detector
from ids_core.jobs.release.packaging import package_model
from ids_core.jobs.release.versions import TrainResult, enter
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.pages import render
from ids_core.storage import keys
from ids_core.storage.registry import Version

MODEL = "federated"


def register_run(ws: Workspace, run: FederatedRun, state: State, summary: RunSummary) -> TrainResult:
    """The record names no batch: a batch's id is a hash of a site's rows."""
    plan = run.plan

    def prepare(folder: Path, earlier: list[Version]) -> ModelRecord:
        packaged = open_detector(MODEL, package_model(folder, MODEL, state.detector.save))
        record = ModelRecord(
            source=run.source,
            model=MODEL,
            run_id=run.id,
            batches=[],
            simulated=any(reply.simulated for reply in summary.ledgers.values()),
            features=packaged.encoder.names,
            excluded_features=plan.features.excluded,
            parameters={
                "epsilon": plan.epsilon,
                "delta": plan.delta,
                "rounds": plan.rounds,
                "local_steps": plan.budget.classifier.steps,
                "sites": len(plan.sites),
                "declared_rows": sum(plan.sites.values()),
                "simulated_sites": run.simulation.partition if run.simulation else "no",
            },
            fit_seconds=(datetime.now(UTC) - run.started_at).total_seconds(),
            metrics=noised_metrics(state),
            verdict=judge(state, run.champion, ws.settings.gate),
        )
        page = render(
            "federated_card.html.j2",
            record=record,
            run=run,
            summary=summary,
            classes=class_figures(state),
            threshold=packaged.threshold,
        )
        (folder / CARD_FILE).write_text(page, encoding="utf-8")
        return record

    if find_record(ws, run.source) is None:  # a coordinator with no rows of its own can score files too
        described = SourceRecord(format=plan.features.source_schema.format)
        ws.store.write_record(keys.source(run.source, RECORD), described)
    return enter(ws, run.source, MODEL, run.id, prepare)
