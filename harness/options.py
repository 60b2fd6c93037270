"""Options: how to check and time. What to run is in a workload's `Settings`."""

from dataclasses import dataclass
from typing import Any

from harness.flags import Count, Counts, Flags, Number, Percentage, Ratio, Switch, Text, flag

DEFAULT_WORKLOAD = "mlp"
DEFAULTS_BY_COMMAND: dict[str, dict[str, Any]] = {"sweep": {"budget": 3.0}}
"""Where a command's default differs from the one below. A sweep has a budget for each size."""

PLUGINS, OUTPUT = "What to run", "Output"
_GATE, _SIZES = "Gates for CI", "Sizes"
_CHECKING, _TIMING, _RUNNING = "Checking", "Timing", "Where and how plugins run"

_SECONDS = Number("SECONDS", most=10**6)
_TIMED = ("compare", "sweep")
_RUNS = ("check", *_TIMED)


@dataclass(frozen=True)
class Options(Flags):
    baseline: str | None = flag(
        Text("NAME|FILE"),
        "A name or a file that speed-ups are measured against. [default: numpy]",
        None,
        _TIMED,
        group=PLUGINS,
    )
    against: str | None = flag(
        Text("REV"),
        "A git revision. The baseline is --impl as it was there.",
        None,
        ["compare"],
        group=_GATE,
    )
    threshold: float | None = flag(
        Percentage("PERCENT"),
        "Exit 1 on a slowdown of more than this, such as 5%.",
        None,
        ["compare"],
        group=_GATE,
    )
    at_least: float | None = flag(
        Ratio("10x"),
        "Exit 1 unless each --impl is surely this much faster.",
        None,
        ["compare"],
        group=_GATE,
    )
    vary: str | None = flag(
        Text(),
        "A whole-number setting, or threads. [default: the size]",
        None,
        ["sweep"],
        group=_SIZES,
    )
    sizes: tuple[int, ...] | None = flag(
        Counts("10,100,1000", 1, 200, "value"),
        "The values of --vary. [default: a wide range]",
        None,
        ["sweep"],
        group=_SIZES,
    )
    simulate: bool = flag(
        Switch(),
        "Check GPU plugins without a GPU, on small cases.",
        False,
        ["check"],
        group=_CHECKING,
    )
    budget: float = flag(
        _SECONDS,
        "Start no more timing processes after this long on a problem.",
        8.0,
        _RUNS,
        group=_TIMING,
    )
    precision: float | None = flag(
        Percentage("PERCENT"),
        "Stop once every 95% interval is this narrow. [default: 3% for close rivals, up to 25%]",
        None,
        _TIMED,
        group=_TIMING,
    )
    processes: int = flag(
        Count(least=2, most=1000),
        "The fewest processes in which to time each plugin.",
        3,
        _TIMED,
        group=_TIMING,
    )
    probes: bool = flag(
        Switch(),
        "Run the probe cases first. Without them, only what is timed is checked.",
        True,
        [*_TIMED, "train"],
        group=_CHECKING,
    )
    seed: int | None = flag(
        Count(least=0), "Draws the probe cases. [default: new for each run]", group=_CHECKING
    )
    timeout: float = flag(
        _SECONDS, "How long one call into a plugin may take.", 60.0, group=_RUNNING
    )
    threads: int | None = flag(
        Count(most=1024), "Threads for BLAS, OpenMP and Numba. [default: theirs]", group=_RUNNING
    )
    include_data: bool = flag(
        Switch(), "Let saved pictures show rows of your own data.", False, ["compare"], group=OUTPUT
    )
    scheduler: str | None = flag(
        Text("ADDRESS"), "Run on the Dask cluster at this address.", None, _RUNS, group=_RUNNING
    )
    pictures: bool = False
    """Whether to record the workload's pictures, for a report."""

    @property
    def longest_call(self) -> float:
        """A call that is forecast to take longer is not made, since it might time out."""
        return 0.8 * self.timeout

    @property
    def has_gate(self) -> bool:
        """Whether a speed-up must meet a bound, or else the command exits 1."""
        return self.threshold is not None or self.at_least is not None
