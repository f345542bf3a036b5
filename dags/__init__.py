"""Nightshift's pipelines, one per file."""
