"""The first step of training: fixes the rows, the features, the split and the settings of a run."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

import polars as pl

from ids_core.errors import NightshiftError
from ids_core.features.fingerprints import row_keys
from ids_core.features.selection import choose_features
from ids_core.features.splits import KEY, PART, PARTS, VERDICT, split_at_random, split_in_time, weigh
from ids_core.jobs.intake.sources import source_schema
from ids_core.jobs.nightly.verdicts import verdict_labels
from ids_core.jobs.release.distrust import distrusted_batches
from ids_core.jobs.training.adoption import adopted
from ids_core.jobs.training.labelled import labelled_history
from ids_core.jobs.training.runs import MODELS, Run, load_run
from ids_core.jobs.workspace import Workspace
from ids_core.models.recipes import Recipe, choose_recipe
from ids_core.sources.schema import BATCH, BENIGN, LABEL, ROW, TIME, Schema
from ids_core.storage import keys
from ids_core.storage.batches import Manifest, list_batches


@dataclass(frozen=True)
class Order:
    """All that decides a run. `counts` is how many rows each class really has."""

    id: str
    source: str
    recipe: str
    plan: Recipe
    seed: int
    max_rows: int
    schema: Schema
    batches: Sequence[Manifest]
    verdicts: pl.DataFrame
    counts: Mapping[str, int]


def order_run(
    ws: Workspace, source: str, recipe: str = "default", seed: int | None = None, max_rows: int | None = None
) -> Order:
    """Reads no batch's rows. The same batches, verdicts and settings give the same id."""
    settings = ws.settings.training
    plan = choose_recipe(recipe, settings, adopted(ws, source).changes if recipe == "default" else None)
    seed, max_rows = settings.seed if seed is None else seed, max_rows or settings.max_rows
    batches, verdicts = _labelled(ws, source)
    counts = sum((Counter(batch.labels) for batch in batches), _class_counts(verdicts))
    _require_two_classes(source, counts)
    schema = source_schema(ws, source)
    # Not the whole schema: an unlabelled batch that brings a new column is no reason to train.
    used = {name for batch in batches for name in batch.columns}
    run_id = keys.content_id(
        version("nightshift-ids"),
        source,
        recipe,
        plan.model_dump(),
        seed,
        max_rows,
        settings.model_dump(include={"folds", "keep", "leave_out"}),
        ws.settings.robustness.model_dump(),
        [column.model_dump() for column in schema.columns if column.name in used],
        sorted((batch.id, bool(batch.labels)) for batch in batches),
        hashlib.sha256(verdicts.write_csv().encode()).hexdigest(),
    )
    return Order(run_id, source, recipe, plan, seed, max_rows, schema, batches, verdicts, counts)


def take_snapshot(
    ws: Workspace,
    source: str,
    models: Sequence[str] = MODELS,
    recipe: str = "default",
    seed: int | None = None,
    progress: Callable[[str], None] = lambda step: None,
    max_rows: int | None = None,
) -> Run:
    """A run that is already stored is not taken again, though it may be asked for other models."""
    if unknown := [model for model in models if model not in MODELS]:
        advice = "run `ids federate`" if unknown[0] == "federated" else f"choose {' or '.join(MODELS)}"
        raise NightshiftError(f"`ids train` fits no classifier named {unknown[0]!r}; {advice}")
    order = order_run(ws, source, recipe, seed, max_rows)
    if ws.store.exists(keys.run(source, order.id, keys.MANIFEST)):
        run = load_run(ws, source, order.id).model_copy(update={"models": list(models)})
        ws.store.write_record(run.key(keys.MANIFEST), run)
        return run
    rows = labelled_history(ws, source, order.batches, order.verdicts, order.max_rows, progress)
    progress("Auditing the columns and splitting the rows")
    return snapshot_rows(ws, order, rows, models)


def snapshot_rows(ws: Workspace, order: Order, rows: pl.DataFrame, models: Sequence[str] = MODELS) -> Run:
    """Stores the run that learns from `rows`, the order's sample of labelled rows."""
    settings, plan, schema, batches = ws.settings.training, order.plan, order.schema, order.batches
    sampled = _class_counts(rows)
    _require_two_classes(order.source, sampled)
    features, excluded = choose_features(rows, schema, _absent(batches), settings, plan.as_published)
    if not features:
        reasons = "; ".join(f"{name} ({reason})" for name, reason in excluded.items())
        raise NightshiftError(
            f"source {order.source} has no column to learn from: {reasons}. Name a sound one in training.keep"
        )
    rows = rows.sort(TIME, BATCH, ROW)
    rows = rows.with_columns(pl.Series(KEY, row_keys(rows, features)))
    real = {label: order.counts[label] for label in sampled}
    parted = weigh(_split(rows, order, settings.folds), real)
    parts = {part: parted.filter(pl.col(PART) == part).drop(PART) for part in PARTS}
    run = Run(
        source=order.source,
        id=order.id,
        recipe=order.recipe,
        seed=order.seed,
        models=list(models),
        folds=settings.folds,
        batches=[batch.id for batch in batches],
        simulated=any(batch.simulated for batch in batches),
        verdict_rows=rows[VERDICT].sum(),
        source_schema=schema,
        features=features,
        excluded=excluded,
        classes=[BENIGN, *sorted(set(sampled) - {BENIGN})],
        labels=real,
        rows={part: _class_counts(frame) for part, frame in parts.items()},
        plan=plan.for_features([column.name for column in features]),
        robustness=ws.settings.robustness,
    )
    for part, frame in parts.items():
        with ws.store.writing(run.key(f"{part}.parquet")) as path:
            frame.write_parquet(path, compression="lz4")
    ws.store.write_record(run.key(keys.MANIFEST), run)
    return run


def _labelled(ws: Workspace, source: str) -> tuple[list[Manifest], pl.DataFrame]:
    """The batches that bring labels or hold reviewed rows, and the verdicts on their rows."""
    batches, distrusted = list_batches(ws.store, source), distrusted_batches(ws, source)
    verdicts = verdict_labels(ws, source).filter(pl.col(BATCH).is_in([batch.id for batch in batches]))
    verdicts = verdicts.unique([BATCH, ROW], keep="last", maintain_order=True)
    reviewed = set(verdicts[BATCH].unique())
    batches = [b.model_copy(update={"labels": {}}) if b.id in distrusted else b for b in batches]
    return [batch for batch in batches if batch.labels or batch.id in reviewed], verdicts


def _class_counts(rows: pl.DataFrame) -> Counter[str]:
    return Counter(dict(rows.group_by(LABEL).len().sort(LABEL).iter_rows()))


def _require_two_classes(source: str, counts: Mapping[str, int]) -> None:
    if not counts:
        raise NightshiftError(
            f"source {source} has no labelled rows, and a classifier needs them; ingest a labelled file, "
            "with --label-column if its labels were not recognised"
        )
    if len(counts) == 1:
        raise NightshiftError(
            f"source {source} has only one class, {next(iter(counts))}; a classifier needs benign "
            "rows and attacks"
        )
    if BENIGN not in counts:
        raise NightshiftError(
            f"source {source} has no benign rows, only {', '.join(sorted(counts))}; ingest some, with "
            "--benign-label if they go by another name"
        )


def _absent(batches: Sequence[Manifest]) -> dict[str, str]:
    """Columns that only some batches have. Filled gaps would teach a model which file a row came from."""
    everywhere = {name for batch in batches for name in batch.columns}
    return {name: batch.file for batch in batches for name in everywhere.difference(batch.columns)}


def _split(rows: pl.DataFrame, order: Order, folds: int) -> pl.DataFrame:
    plan = order.plan
    split = split_at_random if plan.as_published else split_in_time
    # Verdicts are kept for learning, unless they are all that there is to test on.
    for candidates in (rows, rows.with_columns(**{VERDICT: False})):
        parted = split(candidates, plan.test_share, plan.calibration_share, folds, order.seed)
        tested = parted.filter(pl.col(PART) == "test")[LABEL] == BENIGN
        if tested.any() and not tested.all():
            return parted
    if parted[PART].eq("test").any():
        return parted
    raise NightshiftError(
        f"source {order.source} has too few distinct labelled rows ({rows[KEY].n_unique()}) to hold any out "
        "for testing; ingest more"
    )
