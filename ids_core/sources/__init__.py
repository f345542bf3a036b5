"""Readers that turn each log format into rows of one shape."""
