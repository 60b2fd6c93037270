"""The settings of `mlp` and `logistic`. Each field is a flag, a keyword and part of a replay."""

from dataclasses import dataclass
from typing import Any

from harness.errors import UsageError
from harness.flags import Count, Counts, File, Names, Number, Text, flag
from harness.spec import ArraySettings
from harness.workloads.network.dataset import Dataset


@dataclass(frozen=True)
class NetworkSettings(ArraySettings):
    layers: tuple[int, ...] | None = flag(
        Counts("2,4,2", 2, 100, "width"),
        "Layer widths, inputs first. Other ends than the problem's get generated data.",
    )
    width: int | None = flag(Count(), "Of every hidden layer; of the inputs if there is none.")
    steps: int | None = flag(Count(most=10**9), "Training steps in the whole run.")
    lr: float | None = flag(Number(), "The learning rate.")
    reg: float | None = flag(Number(zero=True), "The strength of the L2 penalty.")
    data: Any = flag(File(), "Your own CSV or TSV, with a header row.")
    """Given as a path, and held as a `Dataset`."""
    target: str | None = flag(Text("COLUMN"), "The column of labels in --data.")
    features: tuple[str, ...] | None = flag(
        Names("COLUMNS"), "The columns of --data to learn from. [default: all the others]"
    )
    ignore: tuple[str, ...] | None = flag(Names("COLUMNS"), "Columns of --data to leave out.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.data) != bool(self.target):
            raise UsageError("--data and --target go together: a file, and its column of labels.")
        if (self.features or self.ignore) and not self.data:
            raise UsageError("--features and --ignore choose among the columns of --data.")
        if self.target and not isinstance(self.data, Dataset):
            from harness.workloads.network.csv_data import read_dataset  # pandas is slow to import.

            dataset = read_dataset(self.data, self.target, self.features or (), self.ignore or ())
            object.__setattr__(self, "data", dataset)
