"""Learners, their stacking and calibration, and the form in which they are saved."""
