"""This file is copied into each version, and run by `mlflow.pyfunc.load_model`."""

from mlflow.models import set_model

from ids_core.jobs.serving import Scorer

set_model(Scorer())
