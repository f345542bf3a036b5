"""Each module measures Nightshift beside a baseline. Run one with `python -m benchmarks.NAME`."""
