"""Wraps a saved model as an MLflow model from code, which needs no pickle to load."""

import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from ids_core.jobs.release.champion import DETECTOR_FOLDER
from ids_core.storage.registry import MODEL_FOLDER, quiet_mlflow


def package_model(folder: Path, model: str, save: Callable[[Path], None]) -> Path:
    """Writes the `model` subfolder, and returns where in it the files of `save` now lie.

    There is no signature: MLflow would enforce it, and a log's columns differ in name, order and type from
    one export to the next. The model checks its own input.
    """
    quiet_mlflow()
    import mlflow.pyfunc

    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="mlflow")
        save(saved := Path(scratch, DETECTOR_FOLDER))
        mlflow.pyfunc.save_model(
            folder / MODEL_FOLDER,
            python_model=str(Path(__file__).with_name("mlflow_entry.py")),
            artifacts={DETECTOR_FOLDER: str(saved)},
            model_config={"model": model},
            # Nightshift is on no package index, so pip must not be sent there for whatever bears its name.
            pip_requirements=[f"mlflow=={version('mlflow')}"],
            metadata={"nightshift-ids": version("nightshift-ids")},
        )
    return folder / MODEL_FOLDER / "artifacts" / DETECTOR_FOLDER
