"""From raw samples to times, speed-ups and their 95% intervals.

The unit of evidence is the process: rounds within one share its memory layout and its luck.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median, quantiles, variance

from harness.results.records import Comparison, Results, Row, Sample, Status

CONFIDENCE = 0.95
NOISY_SPREAD = 0.15


@dataclass(frozen=True)
class Estimate:
    """A positive value and its interval. From a single process the interval is unbounded."""

    value: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        """The interval's half-width, relative to the value."""
        return self.high / self.value - 1

    @property
    def clear(self) -> bool:
        """For a ratio: whether the interval excludes 1."""
        return not self.low <= 1 <= self.high

    def inverse(self) -> "Estimate":
        return Estimate(1 / self.value, 1 / self.high, 1 / self.low if self.low else math.inf)


@dataclass(frozen=True)
class Summary:
    """Every figure that a view shows for one right, timed row."""

    step: Estimate
    speedup: Estimate | None
    first_call: float
    """In a new process, with whatever the plugin caches on disk already there."""
    cold_first_call: float | None
    """With nothing cached, if this run had to compile."""
    setup: float
    """Upload, preparation, download, and what the first call took beyond a steady step."""
    total: float
    """Set-up and all the problem's steps."""
    extrapolated: bool
    break_even: int | None
    """Steps after which it is ahead of the baseline, set-up included; `None` if never."""
    gflops: float | None
    gigabytes_per_second: float | None
    peak_memory: int | None
    peak_device_memory: int | None


def step_seconds(sample: Sample) -> float:
    return median(sample.seconds) / sample.steps


def step_time(row: Row) -> Estimate:
    return _estimate(_log_times(row))


def speedup(row: Row, baseline: Row) -> Estimate:
    """From rounds that ran side by side, so that drift cancels."""
    theirs = {(s.process, s.round): step_seconds(s) for s in baseline.samples}
    pairs = [
        (s.process, theirs[s.process, s.round] / step_seconds(s))
        for s in row.samples
        if (s.process, s.round) in theirs
    ]
    return _estimate(_log_medians(pairs)) if pairs else speedup_across_runs(row, baseline)


def speedup_across_runs(row: Row, baseline: Row) -> Estimate:
    """From rows that were timed apart: Welch's interval."""
    ours, theirs = _log_times(row), _log_times(baseline)
    centre = fmean(theirs) - fmean(ours)
    if min(len(ours), len(theirs)) < 2:
        return Estimate(math.exp(centre), 0.0, math.inf)
    parts = [(variance(logs) / len(logs), len(logs) - 1) for logs in (ours, theirs)]
    total = sum(part for part, _ in parts)
    freedom = total**2 / sum(part**2 / count for part, count in parts) if total else 1.0
    return _interval(centre, total, freedom)


def summarise(results: Results, comparison: Comparison) -> dict[str, Summary]:
    """The rows that earn figures, fastest first. One that failed anywhere in the run earns none."""
    failed = {row.name for row in results.rows if row.status.failed}
    rows = {
        row.name: row
        for row in comparison.rows
        if row.status is Status.RIGHT and row.samples and row.name not in failed
    }
    baseline = rows.get(results.baseline or "")
    summaries = {name: _summary(row, baseline, comparison) for name, row in rows.items()}
    return dict(sorted(summaries.items(), key=lambda item: item[1].step.value))


def noise(comparison: Comparison) -> float | None:
    """The typical row's interquartile range over its median, if that marks a noisy machine."""
    spreads = []
    for row in comparison.rows:
        if len(row.samples) >= 4:
            low, middle, high = quantiles(map(step_seconds, row.samples), n=4)
            spreads.append((high - low) / middle)
    return median(spreads) if spreads and median(spreads) > NOISY_SPREAD else None


def _summary(row: Row, baseline: Row | None, comparison: Comparison) -> Summary:
    problem = comparison.problem
    step, setup, steps = step_time(row), _setup(row), problem.steps or 1
    ratio = speedup(row, baseline) if baseline and baseline is not row else None
    break_even = None
    if baseline and ratio and ratio.low > 1:
        saved = step.value * (ratio.value - 1)
        break_even = max(1, math.ceil((setup - _setup(baseline)) / saved))
    return Summary(
        step=step,
        speedup=ratio,
        first_call=_first_call(row),
        cold_first_call=_cold_first_call(row),
        setup=setup,
        total=setup + steps * step.value,
        extrapolated=any(sample.steps < steps for sample in row.samples),
        break_even=break_even,
        gflops=problem.flops / step.value / 1e9 or None,
        gigabytes_per_second=(problem.bytes_moved or 0) / step.value / 1e9 or None,
        peak_memory=max((p.peak_memory or 0 for p in row.phases), default=0) or None,
        peak_device_memory=max((p.peak_device_memory or 0 for p in row.phases), default=0) or None,
    )


def _first_call(row: Row) -> float:
    # The first process may have had to compile.
    return median([phases.first_call for phases in row.phases[1:] or row.phases] or [0.0])


def _cold_first_call(row: Row) -> float | None:
    cached = _first_call(row)
    earliest = [row.earliest_call or 0.0, *(phases.first_call for phases in row.phases[:1])]
    compiling = sum(seconds - cached for seconds in earliest if seconds > 2 * cached + 0.25)
    return cached + compiling if compiling else None


def _setup(row: Row) -> float:
    transfers = median([p.upload + p.prepare + p.download for p in row.phases] or [0.0])
    return transfers + max(0.0, _first_call(row) - step_time(row).value)


def _log_times(row: Row) -> list[float]:
    return _log_medians((sample.process, step_seconds(sample)) for sample in row.samples)


def _log_medians(values: Iterable[tuple[int, float]]) -> list[float]:
    by_process = defaultdict(list)
    for process, value in values:
        by_process[process].append(math.log(value))
    return [median(logs) for logs in by_process.values()]


def _estimate(logs: Sequence[float]) -> Estimate:
    if len(logs) < 2:
        return Estimate(math.exp(logs[0]), 0.0, math.inf)
    return _interval(fmean(logs), variance(logs) / len(logs), len(logs) - 1)


def _interval(centre: float, squared_error: float, freedom: float) -> Estimate:
    from scipy.special import stdtrit  # Slow to import, and `check` never needs it.

    reach = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * math.sqrt(squared_error)
    return Estimate(math.exp(centre), math.exp(centre - reach), math.exp(centre + reach))
