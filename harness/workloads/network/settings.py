"""The settings of `mlp` and `logistic`. Each field is a flag, a keyword and part of a replay."""

from dataclasses import dataclass
from typing import Any

from harness.errors import UsageError
from harness.flags import Choice, Count, Counts, File, Names, Number, Percentage, Switch, Text, flag
from harness.spec import ArraySettings
from harness.workloads.network.dataset import Dataset
from harness.workloads.network.model import ACTIVATIONS, LOSSES, LOSSES_BY_OUTPUT, OPTIMIZERS

_MODEL, _TRAINING, _DATA = "The model", "Training", "Your own data"


@dataclass(frozen=True)
class NetworkSettings(ArraySettings):
    layers: tuple[int, ...] | None = flag(
        Counts("2,4,2", 2, 100, "width"),
        "Layer widths, inputs first. Other ends than the problem's get generated data.",
        group=_MODEL,
    )
    width: int | None = flag(
        Count(), "Of every hidden layer; of the inputs if there is none.", group=_MODEL
    )
    steps: int | None = flag(Count(most=10**9), "Training steps in the whole run.", group=_TRAINING)
    lr: float | None = flag(
        Number(), "The learning rate. [default: the problem's; 0.001 for adam]", group=_TRAINING
    )
    reg: float | None = flag(Number(zero=True), "The strength of the L2 penalty.", group=_TRAINING)
    activation: str | None = flag(
        Choice(*ACTIVATIONS), "Of the hidden layers. [default: tanh]", group=_MODEL
    )
    output: str | None = flag(
        Choice(*LOSSES_BY_OUTPUT),
        "Of the last layer; linear is for regression. [default: softmax]",
        group=_MODEL,
    )
    loss: str | None = flag(
        Choice(*LOSSES),
        "[default: cross-entropy for softmax and sigmoid, or else squared]",
        group=_MODEL,
    )
    batch: int | None = flag(
        Count(), "Rows in each step, taken in order. [default: all]", group=_TRAINING
    )
    optimizer: str | None = flag(Choice(*OPTIMIZERS), "[default: sgd]", group=_TRAINING)
    data: Any = flag(File(), "Your own CSV or TSV, with a header row.", group=_DATA)
    """Given as a path, and held as a `Dataset`."""
    target: str | None = flag(Text("COLUMN"), "The column of --data to predict.", group=_DATA)
    features: tuple[str, ...] | None = flag(
        Names("COLUMNS"),
        "The columns of --data to learn from. [default: all the others]",
        group=_DATA,
    )
    ignore: tuple[str, ...] | None = flag(
        Names("COLUMNS"), "Columns of --data to leave out.", group=_DATA
    )
    holdout: float | None = flag(
        Percentage("PERCENT"),
        "Keep this share of the rows, such as 20%, out of training, and report on them.",
        None,
        ["train"],
        group=_TRAINING,
    )
    shuffle: bool = flag(
        Switch(),
        "Put the rows in a random order first, for --batch.",
        False,
        ["train"],
        group=_TRAINING,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.data) != bool(self.target):
            raise UsageError("--data and --target go together: a file, and its column of labels.")
        if (self.features or self.ignore) and not self.data:
            raise UsageError("--features and --ignore choose among the columns of --data.")
        if self.target and not isinstance(self.data, Dataset):
            from harness.workloads.network.csv_data import read_dataset  # pandas is slow to import.

            columns = self.features or (), self.ignore or ()
            dataset = read_dataset(self.data, self.target, *columns, self.output or "softmax")
            object.__setattr__(self, "data", dataset)
