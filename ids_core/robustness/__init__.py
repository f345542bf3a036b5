"""Attacks on models, and the stability of explanations under them."""
