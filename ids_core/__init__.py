"""Nightshift: nightly intrusion detection on Apache Airflow."""

import os

# These libraries call their makers unless told otherwise, and read the switch when first imported.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
