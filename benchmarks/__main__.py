"""Runs every benchmark of speed, each in a process of its own."""

import subprocess
import sys

for benchmark in (
    ["ingest"],
    ["ingest", "--rows", "10000000", "--no-baseline"],
    ["fit_stack"],
    ["explain"],
    ["pgd"],
    ["stability_statistics"],
    ["incidents"],
):
    if status := subprocess.run(
        [sys.executable, "-m", f"benchmarks.{benchmark[0]}", *benchmark[1:]]
    ).returncode:
        sys.exit(status)
