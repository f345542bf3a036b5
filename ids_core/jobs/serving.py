"""The MLflow model. Every stored version imports `Scorer` from here, so neither name may change."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.pyfunc import PythonModel, PythonModelContext

from ids_core.jobs.release.champion import DETECTOR_FOLDER, open_detector
from ids_core.jobs.scoring.score import score_table


class Scorer(PythonModel):
    """Takes a log's rows as `pandas.read_csv` gives them, and returns the columns of `ids score`."""

    def load_context(self, context: PythonModelContext) -> None:
        self.detector = open_detector(context.model_config["model"], Path(context.artifacts[DETECTOR_FOLDER]))

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None
    ) -> pd.DataFrame:
        return score_table(self.detector, pd.DataFrame(model_input))
