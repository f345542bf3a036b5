"""The settings of the one network trainer, and the four recipes that are made of them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

# "log" is the signed logarithm of the raw value, standardised: it resolves the smallest values, so an attack
# moves it furthest. "range" is log(1 + share of the training range / knee): linear where an attack reaches.
Scaling = Literal["standard", "minmax", "log", "range"]
Loss = Literal["plain", "inverse-frequency", "focal"]


class NetworkRecipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    scaling: Scaling = "log"
    knee: float = Field(default=0.1, gt=0)
    hidden: tuple[PositiveInt, ...] = (128, 64, 32)
    batch_norm: bool = False
    dropout: tuple[float, ...] = ()  # after each hidden layer in turn

    loss: Loss = "plain"
    gamma: float = 2.0  # of the focal loss
    benign_weight: float = Field(default=1.0, ge=1)  # how much more often a scarce benign row is drawn
    balance: float = Field(default=0.0, ge=0, le=1)  # rows are drawn by class size ** -balance

    learning_rate: float = Field(default=1e-3, gt=0)
    one_cycle: bool = False  # warm up to the learning rate, then fall to zero
    weight_decay: float = Field(default=0.0, ge=0)
    batch: PositiveInt = 256
    epochs: PositiveInt = 20
    min_steps: int = 0  # so that a small table is still learnt
    max_steps: PositiveInt | None = None  # so that a large one takes no longer
    patience: PositiveInt | None = None  # epochs without a lower validation loss; None never stops early
    validation_share: float = Field(default=0.2, gt=0, lt=1)


STACK_MEMBER = NetworkRecipe(
    balance=0.5,
    learning_rate=8e-3,
    one_cycle=True,
    weight_decay=0.01,
    epochs=8,
    min_steps=200,
    max_steps=1500,
)
DEFAULT_DNN = NetworkRecipe(
    hidden=(128, 64),
    learning_rate=8e-3,
    one_cycle=True,
    weight_decay=0.01,
    benign_weight=6,
    epochs=40,
    min_steps=600,
    max_steps=2000,
)
STACKING_PAPER = NetworkRecipe(scaling="standard", dropout=(0.3,), batch=32, epochs=20)
# LEXIS leaves widths, dropout, learning rate and batch to its search; these stand where none was run.
LEXIS = NetworkRecipe(scaling="minmax", batch_norm=True, dropout=(0.2, 0.2, 0.2), epochs=150, patience=10)
