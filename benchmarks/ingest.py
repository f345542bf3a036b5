"""Ingest beside pandas, Great Expectations and Parquet. Each runs as a process of its own, start to end."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.measure import dataset, print_results

_BASELINE = """
import sys
import great_expectations as gx
import pandas as pd

asset = gx.get_context(mode="ephemeral").data_sources.add_pandas("logs").add_dataframe_asset("flows")
batches = asset.add_batch_definition_whole_dataframe("file")
for number, path in enumerate(sys.argv[2:]):
    flows = pd.read_csv(path)
    suite = gx.ExpectationSuite(name="flows")
    for column in flows.select_dtypes("number"):
        suite.add_expectation(gx.expectations.ExpectColumnValuesToNotBeNull(column=column))
        suite.add_expectation(
            gx.expectations.ExpectColumnValuesToBeBetween(column=column, min_value=-1e19, max_value=1e19)
        )
    assert batches.get_batch({"dataframe": flows}).validate(suite).success
    flows.to_parquet(f"{sys.argv[1]}/{number}.parquet")
"""


def write_flows(path: Path, real: pl.DataFrame, rows: int, seed: int = 0) -> None:
    """Real flows drawn at random, with their durations, gaps and rates jittered so that no row repeats."""
    random = np.random.default_rng(seed)
    timing = [name for name in real.columns if "IAT" in name or name.endswith(("/s", "Duration"))]
    with path.open("wb") as file:
        for start in range(0, rows, 50_000):
            size = min(50_000, rows - start)
            factor = pl.Series(random.uniform(0.9, 1.1, size))
            flows = real[random.integers(real.height, size=size)].with_columns(
                *((pl.col(name) * factor).cast(real.schema[name]) for name in timing),
                id=pl.int_range(start, start + size),
            )
            flows.write_csv(file, include_header=not start)


def run(home: Path, *arguments: object) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak memory in GB."""
    home.mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("IDS_")}
    environment |= {"IDS_HOME": str(home), "GX_ANALYTICS_ENABLED": "false"}
    # A child's peak memory starts from its parent's, so a small process stands between.
    between = (
        "import os, subprocess, sys; child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL); "
        "_, status, used = os.wait4(child.pid, 0); print(used.ru_utime + used.ru_stime, used.ru_maxrss); "
        "sys.exit(bool(status))"
    )
    command = [sys.executable, "-c", between, sys.executable, "-c", *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    cpu, peak = map(float, done.stdout.split())
    return time.perf_counter() - start, cpu, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="flows in each file")
    parser.add_argument("--files", type=int, default=1)
    parser.add_argument("--no-baseline", action="store_true", help="for a file that pandas cannot hold")
    options = parser.parse_args()
    real = pl.read_csv(dataset("cicids2017-improved/earlier.csv.gz"), infer_schema_length=None)
    with TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"flows-{number}.csv") for number in range(options.files)]
        for seed, path in enumerate(paths):
            write_flows(path, real, options.rows, seed)
        os.sync()  # or whichever goes first pays for writing the input to disk
        ids = "from ids_core.cli.app import main; main()"
        results = {"`ids ingest`": run(Path(scratch, "ids"), ids, "ingest", *paths)}
        if not options.no_baseline:
            out = Path(scratch, "pandas")
            results["pandas, Great Expectations, Parquet"] = run(out, _BASELINE, out, *paths)
    ours = results["`ids ingest`"][0]
    print_results(
        f"Ingest of {options.files:,} x {options.rows:,} flows",
        ("Way", "Seconds", "CPU seconds", "Peak GB", "Times as long"),
        (
            (way, f"{wall:.1f}", f"{cpu:.1f}", f"{peak:.2f}", f"{wall / ours:.1f}")
            for way, (wall, cpu, peak) in results.items()
        ),
    )


if __name__ == "__main__":
    main()
