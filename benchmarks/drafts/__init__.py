"""Faithful and corrupted drafts, with which to try the verifier."""
