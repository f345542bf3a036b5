"""One Great Expectations suite per log format."""
