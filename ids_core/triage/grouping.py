"""Stage 1, Detect: alerts become incidents.

Every incident has one label and either one actor or one target. An alert joins its target's crowd of actors
or its actor's crowd of targets, whichever is larger, and otherwise stays with its own pair. Following shared
addresses from alert to alert instead would chain unrelated attacks into one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import polars as pl

from ids_core.settings.report import ReportSettings
from ids_core.sources.schema import (
    ACTOR,
    ANOMALY,
    BATCH,
    LABEL,
    LINE,
    REFERENCE,
    ROW,
    SENSOR_ALERTS,
    TARGET,
    TARGET_PORT,
    TIME,
)
from ids_core.storage.keys import content_id
from ids_core.triage.anomalies import incident_confidence, service
from ids_core.triage.incident import INCIDENT, LISTED, Incident, Pivot, Shape

# An alert is a row's envelope and batch with these four columns.
ATTACK = "attack_label"
CONFIDENCE = "confidence"
HISTORY = "history"
RULE = "suppressed_by"

_SHAPES: tuple[Shape, ...] = get_args(Shape)
_PAIR, _FAN_IN, _FAN_OUT, _SCATTERED = range(4)
_GROUP, _SHAPE = "_group", "_shape"
_PIVOTS = 5
_NO_TIME = -(2**62)


@dataclass(frozen=True)
class Grouped:
    incidents: list[Incident]
    alerts: pl.DataFrame  # with INCIDENT; each incident's alerts lie together, in time order


def group_alerts(
    alerts: pl.DataFrame, source: str, files: Mapping[str, str], settings: ReportSettings
) -> Grouped:
    """`files` names each batch's file."""
    if alerts.is_empty():
        return Grouped([], alerts.with_columns(pl.lit(None, pl.String).alias(INCIDENT)))
    alerts = alerts.sort(TIME, BATCH, ROW)
    group, shape = _assign(alerts, settings)
    alerts = alerts.with_columns(pl.Series(_GROUP, group), pl.Series(_SHAPE, shape))
    alerts = alerts[np.argsort(group, kind="stable")]
    incidents = [_incident(summary, source, files) for summary in _summaries(alerts)]
    ids = pl.Series(INCIDENT, [incident.id for incident in incidents]).gather(alerts[_GROUP])
    return Grouped(incidents, alerts.drop(_GROUP, _SHAPE).with_columns(ids))


def _assign(alerts: pl.DataFrame, settings: ReportSettings) -> tuple[np.ndarray, np.ndarray]:
    """Each alert's group, numbered from 0, and that group's shape. The alerts are in time order."""
    time = alerts[TIME].dt.epoch("us").fill_null(_NO_TIME).to_numpy()
    gap = settings.gap_minutes * 60e6
    is_anomaly = pl.col(ATTACK) == ANOMALY
    anomalous, kind = alerts.select(is_anomaly).to_series().to_numpy(), _codes(alerts, ATTACK, HISTORY, RULE)
    behaviour = kind
    if anomalous.any():
        # A channel that stirs every few hours is one finding, not one for each time.
        time = np.where(anomalous, _NO_TIME, time)
        behaviour = _both(kind, _codes(alerts.select(service=service(is_anomaly)), "service"))
    actor, target = _codes(alerts, ACTOR), _codes(alerts, TARGET)
    by_actor, by_target = _both(behaviour, actor), _both(behaviour, target)

    actors = _distinct(_episodes(by_target, time, gap), actor)
    targets = _distinct(_episodes(by_actor, time, gap), target)
    shape = np.select(
        [np.maximum(actors, targets) < settings.crowd, actors >= targets], [_PAIR, _FAN_IN], _FAN_OUT
    )
    hub = np.choose(shape, [_both(by_actor, target), by_target, by_actor])
    group = _episodes(hub * len(_SHAPES) + shape, time, gap)

    weight = np.bincount(group, alerts[CONFIDENCE].to_numpy())
    sizes, limited = np.bincount(group), np.unique(group[anomalous & alerts[RULE].is_null().to_numpy()])
    doubt = -incident_confidence(weight[limited] / sizes[limited], sizes[limited])
    beyond = np.union1d(
        np.argsort(-weight, kind="stable")[settings.max_incidents :],
        limited[np.argsort(doubt, kind="stable")[settings.max_anomalies :]],
    )
    if len(beyond):
        small = np.isin(group, beyond)
        shape[small] = _SCATTERED
        group = np.unique(np.where(small, len(weight) + kind, group), return_inverse=True)[1]
    return group, shape


def _codes(alerts: pl.DataFrame, *columns: str) -> np.ndarray:
    """The position of the first alert with the same values. What a log leaves out is a value too."""
    numbered = alerts.select(*columns, at=pl.int_range(pl.len()))
    return numbered.select(pl.col("at").first().over(columns))["at"].to_numpy()


def _both(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _codes(pl.DataFrame({"both": first * len(first) + second}), "both")


def _episodes(key: np.ndarray, time: np.ndarray, gap: float) -> np.ndarray:
    """Numbers each key's runs of alerts; a pause longer than the gap starts another."""
    order = np.argsort(key, kind="stable")
    starts = (np.diff(key[order]) != 0) | (np.diff(time[order]) > gap)
    episode = np.empty(len(key), np.int64)
    episode[order] = np.concatenate([[0], np.cumsum(starts)])
    return episode


def _distinct(episode: np.ndarray, peer: np.ndarray) -> np.ndarray:
    """For each alert, how many different peers its episode has."""
    is_first = _both(episode, peer) == np.arange(len(peer))
    return np.bincount(episode[is_first])[episode]


def _summaries(alerts: pl.DataFrame) -> list[dict[str, Any]]:
    pivot = pl.struct(batch=BATCH, row=ROW, line=LINE, reference=REFERENCE)
    groups = alerts[_GROUP].to_numpy()
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    summary = alerts.group_by(_GROUP, maintain_order=True).agg(
        pl.col(_SHAPE, ATTACK, HISTORY, RULE).first(),
        alerts=pl.len(),
        confidence=pl.col(CONFIDENCE).max(),
        mean_confidence=pl.col(CONFIDENCE).cast(pl.Float64).mean().round(6),
        first_time=pl.col(TIME).min(),
        last_time=pl.col(TIME).max(),
        representative=pl.col(CONFIDENCE).arg_max(),
    )
    most_confident = alerts[starts + summary["representative"].to_numpy()].select(representative=pivot)
    earliest = alerts.filter(np.arange(len(groups)) - starts[groups] < _PIVOTS)
    signatures = alerts.select(_GROUP, SENSOR_ALERTS).drop_nulls().explode(SENSOR_ALERTS, empty_as_null=False)
    summary = summary.with_columns(most_confident)
    for part in (
        earliest.group_by(_GROUP).agg(pivots=pivot),
        _busiest(alerts, ACTOR, "actors", "actor_count"),
        _busiest(alerts, TARGET, "targets", "target_count"),
        _busiest(alerts, TARGET_PORT, "ports", "port_count"),
        _busiest(alerts, LABEL, "log_labels", "_").drop("_"),
        _busiest(signatures, SENSOR_ALERTS, "sensor_alerts", "_").drop("_"),
    ):
        summary = summary.join(part, on=_GROUP, how="left", maintain_order="left")
    return summary.drop(_GROUP).to_dicts()


def _busiest(alerts: pl.DataFrame, column: str, listed: str, count: str) -> pl.DataFrame:
    """Each group's commonest values of a column, and how many different ones it has."""
    values = alerts.group_by(_GROUP, column).len().drop_nulls()
    values = values.sort(_GROUP, "len", column, descending=[False, True, False])
    return values.group_by(_GROUP).agg(pl.col(column).head(LISTED).alias(listed), pl.len().alias(count))


def _incident(summary: dict[str, Any], source: str, files: Mapping[str, str]) -> Incident:
    facts = {name: value for name, value in summary.items() if value is not None}
    shape, label = facts.pop(_SHAPE), facts.pop(ATTACK)
    pivots = tuple(Pivot(file=files[place["batch"]], **place) for place in facts.pop("pivots"))
    representative = facts.pop("representative")
    # Which end is the hub, and who it is, is what stays the same when an attack comes back.
    actor = facts.get("actors") if shape in (_PAIR, _FAN_OUT) else None
    target = facts.get("targets") if shape in (_PAIR, _FAN_IN) else None
    one_service = label == ANOMALY and shape != _SCATTERED and facts.get("port_count") == 1
    ports = facts["ports"] if one_service else ()
    return Incident(
        id=content_id(source, label, pivots[0].batch, pivots[0].row),
        fingerprint=content_id(source, label, facts[HISTORY], _SHAPES[shape], actor, target, *ports),
        source=source,
        label=label,
        shape=_SHAPES[shape],
        representative=Pivot(file=files[representative["batch"]], **representative),
        pivots=pivots,
        **facts,
    )
