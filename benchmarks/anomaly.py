"""The anomaly detector's quality: on CICIDS2017, on whole Zeek captures, and under a SIMULATED drift."""

import argparse
import gzip
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from benchmarks.measure import dataset, print_results, scratch_workspace
from ids_core.features.splits import VERDICT
from ids_core.features.windows import WINDOW
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.intake.rows import iter_batch, iter_file
from ids_core.jobs.intake.sources import source_schema
from ids_core.jobs.nightly.report import report
from ids_core.jobs.release.champion import load_champion
from ids_core.jobs.training.anomaly import train_anomaly
from ids_core.jobs.workspace import Workspace
from ids_core.models.adaptive import AdaptiveThreshold
from ids_core.models.anomaly import AnomalyDetector
from ids_core.models.anomaly_sample import sample_runs
from ids_core.models.anomaly_training import fit_detector
from ids_core.reporting.night import RECORD, Night
from ids_core.settings.anomaly import AnomalySettings
from ids_core.sources.schema import ACTOR, BENIGN, LABEL, TIME
from ids_core.storage import keys
from ids_core.storage.batches import list_batches

_NIGHTS = 20
_QUIET_CAPTURES = ("iot23-benign-5", "iot23-malware-20", "iot23-malware-42")
_FLOOD, _CHANNEL = ("123.59.209.185", 80), ("185.244.25.235", 6667)  # of capture 34, by its published labels


def _rows(ws: Workspace, source: str, name: str) -> pl.DataFrame:
    return pl.concat(iter_file(ws, source, dataset(name))).drop_nulls(LABEL)


def _trained(ws: Workspace, source: str, seed: int) -> AnomalyDetector:
    train_anomaly(ws, source, seed)
    return load_champion(
        ws, source, "anomaly", version=len(ws.registry.versions(f"{source}-anomaly"))
    ).detector


def _quality(benign: np.ndarray, attacks: np.ndarray) -> tuple[str, str]:
    truth, scores = np.repeat([0, 1], [len(benign), len(attacks)]), np.concatenate([benign, attacks])
    false_alarms, caught, _ = roc_curve(truth, scores, drop_intermediate=False)
    return f"{roc_auc_score(truth, scores):.4f}", f"{caught[false_alarms <= 0.01].max():.1%}"


def _errors_after(detector: AnomalyDetector, rows: pl.DataFrame, history: list[pl.DataFrame]) -> np.ndarray:
    """Each row as its own host's last event, after the row at its position in each frame of `history`."""
    own_host = {ACTOR: pl.int_range(pl.len()), TIME: None}
    return detector.errors(pl.concat(each.with_columns(**own_host) for each in [*history, rows]))[
        -len(rows) :
    ]


def flows(seeds: int) -> None:
    results = []
    with scratch_workspace(threads=1) as ws:
        ingest(ws, [dataset("cicids2017-improved/earlier.csv.gz")])
        earlier, later = (
            _rows(ws, "cicflow", f"cicids2017-improved/{n}.csv.gz") for n in ("earlier", "later")
        )
        is_benign = (later[LABEL] == BENIGN).to_numpy()
        benign, attacks = later.filter(is_benign), later.filter(~is_benign)
        for seed in reversed(range(seeds)):
            detector = _trained(ws, "cicflow", seed)
            start = time.process_time()
            errors = detector.errors(later)
            rate = len(later) / (time.process_time() - start)
            results.insert(0, (f"As logged, seed {seed}", *_quality(errors[is_benign], errors[~is_benign])))
        alerts = later.select(LABEL, alert=errors >= detector.error_threshold)

    others = [benign.sample(len(attacks), with_replacement=True, seed=step) for step in range(WINDOW - 1)]
    hidden = _errors_after(detector, attacks, others)
    bursts = _errors_after(detector, benign, [benign] * (WINDOW - 1))
    results += [
        ("Every row alone", *_quality(*(_errors_after(detector, rows, []) for rows in (benign, attacks)))),
        ("Each attack after random benign rows", *_quality(errors[is_benign], hidden)),
        ("That, and each benign row after copies of itself", *_quality(bursts, hidden)),
    ]
    learnt, tested = (
        np.sign(matrix) * np.log1p(np.abs(matrix))
        for matrix in map(detector.encoder.matrix, (earlier.filter(pl.col(LABEL) == BENIGN), later))
    )
    scale = StandardScaler().fit(learnt).transform
    for name, scores in {
        "Isolation Forest": -IsolationForest(random_state=0).fit(learnt).score_samples(tested),
        "Nearest-neighbour distance": NearestNeighbors()
        .fit(scale(learnt))
        .kneighbors(scale(tested), 1)[0][:, 0],
    }.items():
        results.append((name, *_quality(scores[is_benign], scores[~is_benign])))
    print_results("later.csv.gz", ("Setting", "AUC", "Caught at 1% false alarms"), results)
    shares = alerts.group_by(LABEL).mean().sort(LABEL).iter_rows()
    print_results("At its own threshold", ("Class", "Alerts"), ((name, f"{of:.1%}") for name, of in shares))
    print(f"\nScored {rate:,.0f} rows a CPU second.")
    drift(detector, benign, attacks)


def _drifted(detector: AnomalyDetector, rows: pl.DataFrame, along: float) -> pl.DataFrame:
    """By the end, every time is three times as long and every size a fifth larger."""
    slower, larger = 3**along, 1.2**along
    factors = {"us": slower, "bytes": larger, "bytes^2": larger**2}
    factors |= {"packets/s": 1 / slower, "bytes/s": larger / slower}
    return rows.with_columns(pl.col(c.name) * factors.get(c.unit, 1) for c in detector.encoder.columns)


def drift(detector: AnomalyDetector, benign: pl.DataFrame, attacks: pl.DataFrame) -> None:
    """One host's attack grows by half each night. Another's flows shift step by step from benign to DDoS."""
    flood = attacks.filter(pl.col(LABEL) == "DDoS")
    names, masks = detector.encoder.names, benign.head(200).with_columns(**{ACTOR: pl.lit("creeping")})
    harmless, harmful = (rows.select(names).head(200).to_numpy().clip(-1, 1e30) for rows in (masks, flood))
    settings = AnomalySettings()
    state = AdaptiveThreshold(trained=detector.error_threshold, usual=detector.usual_error)
    fixed, nights, totals = detector.error_threshold, [], np.zeros(2, int)
    for night in range(1, _NIGHTS + 1):
        along = night / _NIGHTS
        blend = np.expm1((1 - along) * np.log1p(harmless + 1) + along * np.log1p(harmful + 1)) - 1
        parts = (
            _drifted(detector, benign, along),
            flood.sample(round(1.5**night), with_replacement=True, seed=night),
            masks.with_columns(pl.DataFrame(blend, names)),
        )
        errors, adaptive = [detector.errors(rows) for rows in parts], state.threshold(settings)
        false_alarms = [int((errors[0] >= threshold).sum()) for threshold in (fixed, adaptive)]
        caught = (f"{(each >= adaptive).sum()} of {len(each)}" for each in errors[1:])
        nights.append((night, f"{adaptive:.3f}", *false_alarms, *caught))
        totals += false_alarms
        hosts = pl.concat(rows[ACTOR] for rows in parts)
        state = state.after(date(2026, 1, 1) + timedelta(night), hosts, np.concatenate(errors), settings)
    headings = "Night", "Threshold", "False alarms, fixed", "Adaptive", "Growing attack", "Creeping attack"
    print_results(f"SIMULATED drift, {len(benign):,} benign rows a night", headings, nights)
    print(f"\nFalse alarms: {totals[0]:,} fixed, {totals[1]:,} adaptive ({totals[1] / totals[0]:.0%}).")


def _unlabelled(ws: Workspace, capture: str) -> Path:
    """IoT-23 appends its labels to each line, three spaces apart."""
    with gzip.open(dataset(f"zeek/{capture}.conn.log.gz"), "rt") as lines:
        text = "".join(line.rstrip("\n").split("   ")[0] + "\n" for line in lines)
    (file := ws.settings.home / f"{capture}.log").write_text(text)
    return file


def _ranks(steps: list[tuple[str, ...]], retrain: bool, seed: int) -> Iterator[object]:
    with scratch_workspace(threads=1) as ws:
        for number, captures in enumerate(steps):
            ingest(ws, [_unlabelled(ws, capture) for capture in captures])
            if retrain or not number:
                train_anomaly(ws, "zeek", seed)
        cases = ws.store.read_record(keys.night(report(ws).date, RECORD), Night).cases
    for host, port in (_FLOOD, _CHANNEL):
        found = (
            f"{rank} ({case.incident.alerts:,} alerts)"
            for rank, case in enumerate(cases, 1)
            if case.incident.targets[:1] == (host,) and case.incident.ports == (port,)
        )
        yield next(found, "not listed")


def captures(seed: int) -> None:
    night = ("iot23-malware-34",)
    settings = {
        "Trained on 5, 20 and 42": ([_QUIET_CAPTURES, night], False),
        "And retrained with 34 before the report": ([_QUIET_CAPTURES, night], True),
        "First night, all four at once": ([_QUIET_CAPTURES + night], False),
    }
    results = ((name, *_ranks(*setting, seed)) for name, setting in settings.items())
    print_results(
        "IoT-23 capture 34: rank in the digest", ("Setting", "Flood", "Command and control"), results
    )


def days(seed: int) -> None:
    """`local_orig` alone gives these logs' labels, so it is left out."""
    with scratch_workspace(threads=1) as ws:
        ingest(ws, [dataset(f"zeek/ctu-host-{host}.conn.log.gz") for host in "abc"])
        schema = source_schema(ws, "zeek")
        batches = sorted(list_batches(ws.store, "zeek"), key=lambda batch: batch.file)
        logs = [pl.concat(iter_batch(ws, batch)).drop_nulls(LABEL).sort(TIME) for batch in batches]
    features, results = [c for c in schema.features if not c.name.startswith("local_")], []
    halves = [rows[: len(rows) // 2] for rows in logs], [rows[len(rows) // 2 :] for rows in logs]
    for name, (learnt, tested) in {
        "Each host's first half, tested on the second": halves,
        "Hosts a and b, tested on c": (logs[:2], logs[2:]),
    }.items():
        benign = (rows.filter(pl.col(LABEL) == BENIGN).with_columns(**{VERDICT: False}) for rows in learnt)
        settings = AnomalySettings()
        detector = fit_detector(sample_runs(benign, settings.max_rows), schema, features, {}, settings, seed)
        errors = np.concatenate([detector.errors(rows) for rows in tested])
        is_benign = (pl.concat(rows[LABEL] for rows in tested) == BENIGN).to_numpy()
        results.append((name, *_quality(errors[is_benign], errors[~is_benign])))
    print_results("Whole days, not thinned", ("Setting", "AUC", "Caught at 1% false alarms"), results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("flows", "captures", "days"))
    parser.add_argument("--seeds", type=int, default=3, help="how many, for flows")
    parser.add_argument("--seed", type=int, default=0, help="which, for the others")
    arguments = parser.parse_args()
    if arguments.part == "flows":
        flows(arguments.seeds)
    else:
        {"captures": captures, "days": days}[arguments.part](arguments.seed)
