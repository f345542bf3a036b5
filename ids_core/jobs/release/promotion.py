"""The last step of training: the gate, the card and the registry."""

from pathlib import Path

from ids_core.jobs.release.assess import assess
from ids_core.jobs.release.champion import CARD_FILE, ModelRecord, open_detector
from ids_core.jobs.release.gate import judge
from ids_core.jobs.release.packaging import package_model
from ids_core.jobs.release.stability import assess_robustness, load_robustness_section
from ids_core.jobs.release.versions import TrainResult, decide, enter
from ids_core.jobs.training.runs import Run, load_candidate, load_fit
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.card import Card, render_card
from ids_core.storage.batches import find_batch
from ids_core.storage.registry import Version


def register(ws: Workspace, run: Run, model: str) -> TrainResult:
    """A refusal is a result, not an error. A run that is registered already gets its version back."""
    return enter(
        ws, run.source, model, run.id, lambda folder, earlier: _prepare(ws, run, model, folder, earlier)
    )


def approve(ws: Workspace, source: str, model: str, version: int, actor: str) -> TrainResult:
    return decide(ws, source, model, version, actor, approved=True)


def reject(ws: Workspace, source: str, model: str, version: int, actor: str) -> TrainResult:
    return decide(ws, source, model, version, actor, approved=False)


def _prepare(ws: Workspace, run: Run, model: str, folder: Path, earlier: list[Version]) -> ModelRecord:
    assessment = assess(ws, run, model)
    packaged = open_detector(model, package_model(folder, model, load_candidate(ws, run, model).save))
    record = ModelRecord(
        source=run.source,
        model=model,
        run_id=run.id,
        recipe=run.recipe,
        batches=run.batches,
        simulated=run.simulated,
        features=packaged.encoder.names,
        excluded_features=run.excluded,
        parameters={
            "seed": run.seed,
            "folds": run.folds,
            "batches": len(run.batches),
            **{f"{part}_rows": sum(counts.values()) for part, counts in run.rows.items()},
            **{f"recipe.{name}": value for name, value in run.plan.model_dump(mode="json").items()},
        },
        fit_seconds=load_fit(ws, run, model).seconds,
        metrics=assessment.metrics.model_dump(),
        verdict=judge(ws, run, packaged, assessment, earlier),
        robustness=assess_robustness(ws, run, model),
    )
    card = Card(
        **record.model_dump(include=set(Card.model_fields) - {"batches"}),
        batches=list(filter(None, (find_batch(ws.store, run.source, batch) for batch in run.batches))),
        format=run.source_schema.format,
        seed=run.seed,
        labels=run.labels,
        rows=run.rows,
        verdict_rows=run.verdict_rows,
        assessment=assessment,
    )
    (folder / "card.json").write_text(card.model_dump_json(), encoding="utf-8")
    page = render_card(card, load_robustness_section(ws, run, model))
    (folder / CARD_FILE).write_text(page, encoding="utf-8")
    return record
