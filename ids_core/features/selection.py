"""Which of a source's columns a model learns from, and why it leaves out the others."""

from collections.abc import Mapping, Sequence

import polars as pl

from ids_core.features.shortcuts import find_shortcuts
from ids_core.settings.training import TrainingSettings
from ids_core.sources.schema import Column, Schema

BY_ROLE = {
    "identifier": "an identifier: it names a row or a process, not a behaviour",
    "address": "an address: the next attacker will have another",
    "port": "a port: it marks one capture's hosts and services",
    "time": "a time: it tells when past attacks ran",
    "label": "a label",
}


def choose_features(
    rows: pl.DataFrame,
    schema: Schema,
    absent: Mapping[str, str],
    settings: TrainingSettings,
    as_published: bool,
) -> tuple[list[Column], dict[str, str]]:
    """The features, and the reason for each other column. `absent` names a file that lacks a column."""
    columns = [
        column for column in schema.columns if column.name in rows.columns and column.name not in absent
    ]
    excluded = excluded_by_role(columns, absent, settings, schema if as_published else None)
    if not as_published:
        audited = [c for c in columns if c.name not in excluded and c.name not in settings.keep]
        excluded |= find_shortcuts(rows, audited)
    return [column for column in columns if column.name not in excluded], excluded


def excluded_by_role(
    columns: Sequence[Column],
    absent: Mapping[str, str],
    settings: TrainingSettings,
    published: Schema | None = None,
) -> dict[str, str]:
    """The reasons that need no look at the rows. With `published`, by the papers' rules for that schema."""
    excluded = {name: f"absent from {file}" for name, file in sorted(absent.items())}
    for column in columns:
        if column.name in settings.leave_out:
            excluded[column.name] = "left out by the setting training.leave_out"
        elif column.role == "label" or column.name not in settings.keep:
            reason = _not_published(column, published) if published else BY_ROLE.get(column.role)
            if reason:
                excluded[column.name] = reason
    return excluded


def _not_published(column: Column, schema: Schema) -> str | None:
    """LEXIS takes a flow's statistics alone. The stacking paper takes a whole table, time and PID too."""
    if column.role == "context":
        return "computed from earlier rows, which the papers do not do"
    if schema.format != "cicflow" and column.kind == "number" and column.role != "label":
        return None
    return BY_ROLE.get(column.role)
