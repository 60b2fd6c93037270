"""The options that several commands share, and how their text is read."""

from pathlib import Path
from typing import Annotated

from typer import Option

from harness.errors import UsageError

Impls = Annotated[
    list[str] | None,
    Option(
        "--impl",
        metavar="NAME|FILE|FOLDER",
        help="A registered name, a .py file or a folder of them. May be repeated. "
        "[default: every available implementation]",
    ),
]
Baseline = Annotated[str, Option(metavar="NAME|FILE", help="What speed-ups are measured against.")]
Workload = Annotated[
    str, Option(metavar="NAME", help="mlp, logistic, vector, or an installed one.")
]
Problem = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="mlp: moons, digits, deep, wide. logistic: cancer, tall. vector: million. "
        "[default: the first]",
    ),
]
Function = Annotated[
    str | None,
    Option(metavar="NAME", help="Only this function. [default: check all; time train]"),
]
Layers = Annotated[
    str | None,
    Option(metavar="2,4,2", help="Layer widths, inputs first. Other ends get generated data."),
]
Width = Annotated[
    int | None, Option(metavar="N", help="Of every hidden layer; of the inputs if there is none.")
]
Rows = Annotated[int | None, Option(metavar="N", help="Rows of data, or a vector's length.")]
Dtype = Annotated[
    str | None,
    Option(metavar="float32|float64", help="[default: check both, and run the problem in float32]"),
]
Steps = Annotated[int | None, Option(metavar="N", help="Training steps in the whole run.")]
Lr = Annotated[float | None, Option(metavar="X", help="The learning rate.")]
Reg = Annotated[float | None, Option(metavar="X", help="The strength of the L2 penalty.")]
Data = Annotated[
    Path | None, Option(metavar="FILE", help="Your own CSV or TSV, with a header row.")
]
Target = Annotated[str | None, Option(metavar="COLUMN", help="The column of labels in --data.")]
Seed = Annotated[
    int | None, Option(metavar="N", help="Draws the probe cases. [default: new for each run]")
]
Timeout = Annotated[
    float, Option(metavar="SECONDS", help="How long one call into a plugin may take.")
]
Budget = Annotated[
    float,
    Option(metavar="SECONDS", help="Start no more timing processes after this long on a problem."),
]
Precision = Annotated[
    str, Option(metavar="PERCENT", help="Stop early once every 95% interval is this narrow.")
]
Processes = Annotated[
    int, Option(metavar="N", help="The fewest processes in which to time each plugin.")
]
Probes = Annotated[
    bool, Option(help="Run the probe cases before timing. What is timed is checked either way.")
]
Threads = Annotated[
    int | None, Option(metavar="N", help="Threads for BLAS, OpenMP and Numba. [default: theirs]")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
Json = Annotated[
    Path | None, Option("--json", metavar="FILE", help="Save the results, with raw samples.")
]
Html = Annotated[Path | None, Option(metavar="FILE", help="Write a one-file HTML report.")]


def whole_numbers(text: str | None, option: str) -> tuple[int, ...] | None:
    if text is None:
        return None
    try:
        return tuple(int(part) for part in text.split(","))
    except ValueError:
        raise UsageError(f"{option} takes whole numbers between commas, not {text!r}.") from None


def percentage(text: str, option: str) -> float:
    """A bare 5 or 0.05 could mean either a share or a percentage, so the sign is required."""
    try:
        share = float(text.removesuffix("%")) / 100
    except ValueError:
        share = -1
    if not (text.endswith("%") and 0 <= share <= 100):
        raise UsageError(f"{option} takes a percentage such as 5%, not {text!r}.")
    return share
