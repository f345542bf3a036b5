"""The variables that make Airflow run Nightshift's DAGs out of one home."""

import os
from importlib.resources import files
from pathlib import Path


def airflow_environment(home: Path) -> dict[str, str]:
    """This process's variables, less those of any other Airflow that the user runs."""
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")},
        "IDS_HOME": str(home),
        "AIRFLOW_HOME": str(home / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(files("ids_dags")),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
    }
