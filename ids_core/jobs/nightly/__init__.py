"""The night's report, and what an analyst does with it."""
