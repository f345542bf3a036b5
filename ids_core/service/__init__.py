"""Airflow and MLflow on this machine, with all their state in the home."""
