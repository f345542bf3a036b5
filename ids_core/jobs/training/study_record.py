"""What a study found."""

from typing import Literal

from pydantic import BaseModel

from ids_core.models.network_recipes import NetworkRecipe


class Scores(BaseModel):
    """Precision, recall and F1 are weighted by class size. Rows of one class have no AUC."""

    accuracy: float
    precision: float
    recall: float
    f1: float
    macro_f1: float
    macro_auc: float | None


class Treatment(BaseModel):
    """The DNN under one treatment of class imbalance."""

    name: str
    class_thresholds: bool
    scores: Scores
    class_f1: dict[str, float]


class Trial(BaseModel):
    recipe: NetworkRecipe
    loss: float


class Findings(BaseModel):
    """One step's results, or all. `learners` has each learner's scores fold by fold."""

    version: Literal[1] = 1
    learners: dict[str, list[Scores]] = {}
    treatments: list[Treatment] = []
    trials: list[Trial] = []


class PairedTest(BaseModel):
    """Wilcoxon's signed-rank test of the stack's macro-AUC less a learner's, over the folds."""

    difference: float
    folds_won: int
    statistic: float
    p_value: float


class Study(Findings):
    """`dnn` and `class_thresholds` are the best trial and the best treatment: what can be adopted."""

    source: str
    id: str
    recipe: str
    rows: int
    simulated: bool
    stack_against: dict[str, PairedTest]
    dnn: NetworkRecipe
    class_thresholds: bool
    record: str
