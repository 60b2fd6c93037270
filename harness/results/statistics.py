"""From raw samples to times, speed-ups and their 95% intervals.

The unit of evidence is the process: rounds within one share its memory layout and its luck.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median, quantiles, variance

from harness.results.records import Comparison, Results, Row, Sample, Status

CONFIDENCE = 0.95
# Stopping once an interval is tight favours runs whose spread was small by luck. Intervals drawn
# at this level then still hold the truth 95 times in 100.
_SEQUENTIAL_CONFIDENCE = 0.98
NOISY_SPREAD = 0.15
# Beyond this excess of the mean over the median, in every process, it is no chance skew.
_CLEAR_STALLS = 1.25
_MATERIAL_TRANSFERS = 1.1
_LITTLE_SHARE = 0.1
# Of rounds in a process, and of processes. Fewer say less than all of them would.
_FEWEST_CLEAN = 3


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
    def bounded(self) -> bool:
        """Whether it has an interval, which takes more than one process."""
        return math.isfinite(self.high)

    @property
    def spans_one(self) -> bool:
        """For a ratio: whether it has an interval, and that includes 1."""
        return self.bounded and not self.clear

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
    cost: float
    """A step with its share of the run's upload, preparation and download. It decides the rank."""
    speedup: Estimate | None
    """The baseline's cost over this row's."""
    steady_speedup: Estimate | None
    """The same for the steps alone, where that is a different story."""
    first_call: float
    """In a new process, with whatever the plugin caches on disk already there."""
    cold_first_call: float | None
    """With nothing cached, if this run had to compile."""
    setup: float
    """Upload, preparation, download, and what the first call took beyond a steady step."""
    total: float
    """Set-up and all the problem's steps."""
    extrapolated: bool
    saving: float | None
    """Seconds by which a step is shorter than the baseline's, if it clearly is."""
    break_even: int | None
    """Steps after which it is ahead of the baseline, set-up included; `None` if never."""
    gflops: float | None
    gigabytes_per_second: float | None
    peak_memory: int | None
    peak_device_memory: int | None


def step_seconds(sample: Sample) -> float:
    return median(sample.seconds) / sample.steps


def step_time(row: Row, steps: float = math.inf) -> Estimate:
    """With a step's share of the transfers, in a run of so many steps."""
    return _widened(_estimate(list(_log_times(row, steps).values()), row.stopped_adaptively), row)


def speedup(row: Row, baseline: Row, steps: float = math.inf) -> Estimate:
    """For a run of so many steps. It pairs rounds that ran side by side, so that drift cancels."""
    theirs = {(s.process, s.round): s for s in baseline.samples}
    pairs = [(s, theirs[s.process, s.round]) for s in row.samples if (s.process, s.round) in theirs]
    ratios = defaultdict(list)
    for own, other in _without_preempted(pairs):
        ratios[own.process].append(math.log(step_seconds(other) / step_seconds(own)))
    if not ratios:
        return speedup_across_runs(row, baseline, steps)
    ours, others = _log_excess(row, steps), _log_excess(baseline, steps)
    logs = [median(rounds) + others[process] - ours[process] for process, rounds in ratios.items()]
    return _widened(_estimate(logs, row.stopped_adaptively), row, baseline)


def speedup_across_runs(row: Row, baseline: Row, steps: float = math.inf) -> Estimate:
    """From rows that were timed apart: Welch's interval."""
    ours, theirs = (list(_log_times(each, steps).values()) for each in (row, baseline))
    centre = fmean(theirs) - fmean(ours)
    if min(len(ours), len(theirs)) < 2:
        return Estimate(math.exp(centre), 0.0, math.inf)
    parts = [(variance(logs) / len(logs), len(logs) - 1) for logs in (ours, theirs)]
    total = sum(part for part, _ in parts)
    freedom = total**2 / sum(part**2 / count for part, count in parts) if total > 1e-30 else 1.0
    sequential = row.stopped_adaptively or baseline.stopped_adaptively
    return _widened(_interval(centre, total, freedom, sequential), row, baseline)


def summarise(results: Results, comparison: Comparison) -> dict[str, Summary]:
    """The rows that earn figures, fastest first. A function that failed at any size earns none."""
    alike = [c for c in results.comparisons if c.problem.function == comparison.problem.function]
    failed = {row.name for other in alike for row in other.rows if row.status.failed}
    rows = {
        row.name: row
        for row in comparison.rows
        if row.status is Status.RIGHT and row.samples and row.name not in failed
    }
    baseline = rows.get(results.baseline or "")
    summaries = {name: _summary(row, baseline, comparison) for name, row in rows.items()}
    return dict(sorted(summaries.items(), key=lambda item: item[1].cost))


def noise(comparison: Comparison) -> float | None:
    """The typical row's interquartile range over its median, if that marks a noisy machine."""
    spreads = []
    for row in comparison.rows:
        if len(row.samples) >= 4:
            low, middle, high = quantiles(map(step_seconds, row.samples), n=4)
            spreads.append((high - low) / middle)
    return median(spreads) if spreads and median(spreads) > NOISY_SPREAD else None


def _without_preempted(pairs: list[tuple[Sample, Sample]]) -> list[tuple[Sample, Sample]]:
    """The rounds in which another program took the core from neither, if there are enough."""
    clean = [pair for pair in pairs if not any(map(_was_preempted, pair))]
    rounds, clean_rounds = (Counter(own.process for own, _ in each) for each in (pairs, clean))
    usable = {p for p, count in rounds.items() if clean_rounds[p] >= min(count, _FEWEST_CLEAN)}
    if len(usable) < min(len(rounds), _FEWEST_CLEAN):
        return pairs
    return [pair for pair in clean if pair[0].process in usable]


def _was_preempted(sample: Sample) -> bool:
    """Threads of its own can keep a plugin waiting too, and then the cost is the plugin's."""
    little = _LITTLE_SHARE * sum(sample.seconds)
    return sample.waited > little > sample.other_threads


def _summary(row: Row, baseline: Row | None, comparison: Comparison) -> Summary:
    problem = comparison.problem
    step, setup, steps = step_time(row), _setup(row), problem.steps or 1
    cost = step_time(row, steps).value
    ratio = steady = saved = break_even = None
    if baseline and baseline is not row:
        ratio, steady = speedup(row, baseline, steps), speedup(row, baseline)
        if steady.low > 1 and (ratio.low > 1 or problem.steps):
            saved = step.value * (steady.value - 1)
            break_even = max(1, math.ceil((setup - _setup(baseline)) / saved))
        if 1 / _MATERIAL_TRANSFERS < steady.value / ratio.value < _MATERIAL_TRANSFERS:
            steady = None
    # Only a device has a rate of its own. Elsewhere a transfer could hide part of the work.
    working = step.value if "device" in row.device else cost
    return Summary(
        step=step,
        cost=cost,
        speedup=ratio,
        steady_speedup=steady,
        first_call=_first_call(row),
        cold_first_call=_cold_first_call(row),
        setup=setup,
        total=setup + steps * step.value,
        extrapolated=any(sample.steps < steps for sample in row.samples),
        saving=saved,
        break_even=break_even,
        gflops=problem.flops / working / 1e9 or None,
        gigabytes_per_second=(problem.bytes_moved or 0) / working / 1e9 or None,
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
    transfers = median([p.transfers for p in row.phases] or [0.0])
    return transfers + max(0.0, _first_call(row) - step_time(row).value)


def _by_process(row: Row) -> dict[int, list[Sample]]:
    samples = defaultdict(list)
    for sample in row.samples:
        samples[sample.process].append(sample)
    return samples


def _typical(samples: Sequence[Sample]) -> float:
    return math.exp(median(math.log(step_seconds(sample)) for sample in samples))


def _log_times(row: Row, steps: float) -> dict[int, float]:
    excess = _log_excess(row, steps)
    return {p: math.log(_typical(samples)) + excess[p] for p, samples in _by_process(row).items()}


def _log_excess(row: Row, steps: float) -> dict[int, float]:
    """For each process, how much its stalls and its transfers add to its typical step."""
    by_process = _by_process(row)
    stalls = {process: _mean_over_typical(samples) for process, samples in by_process.items()}
    # What recurs in every process is the plugin's own. The rest may be the machine's.
    if (least := min(stalls.values())) < _CLEAR_STALLS or len(stalls) < 2:
        stalls = dict.fromkeys(stalls, max(1.0, least) if len(stalls) > 1 else 1.0)
    transfers = {p.process: p.transfers for p in row.phases}
    return {
        process: math.log(stalls[process] + transfers.get(process, 0.0) / steps / _typical(samples))
        for process, samples in by_process.items()
    }


def _mean_over_typical(samples: Sequence[Sample]) -> float:
    """Without the time that the process spent waiting for a core."""
    typical, seconds, steps = _typical(samples), 0.0, 0
    for sample in samples:
        count, spent = sample.steps_in_all, sum(sample.seconds)
        seconds += max(spent - sample.waited, min(spent, count * typical))
        steps += count
    return seconds / steps / typical


def _widened(estimate: Estimate, *rows: Row) -> Estimate:
    """Every process may stall at the same calls, and so hide how few stalls were seen."""
    squared_error = 0.0
    for row in rows:
        if min(map(_mean_over_typical, _by_process(row).values())) >= _CLEAR_STALLS:
            calls = [seconds for sample in row.samples for seconds in sample.seconds]
            squared_error += variance(calls) / len(calls) / fmean(calls) ** 2
    reach = math.exp(math.hypot(math.log(estimate.high / estimate.value), 2 * squared_error**0.5))
    return Estimate(estimate.value, estimate.value / reach, estimate.value * reach)


def _estimate(logs: Sequence[float], sequential: bool) -> Estimate:
    if len(logs) < 2:
        return Estimate(math.exp(logs[0]), 0.0, math.inf)
    return _interval(fmean(logs), variance(logs) / len(logs), len(logs) - 1, sequential)


def _interval(centre: float, squared_error: float, freedom: float, sequential: bool) -> Estimate:
    from scipy.special import stdtrit  # Slow to import, and `check` never needs it.

    confidence = _SEQUENTIAL_CONFIDENCE if sequential else CONFIDENCE
    reach = float(stdtrit(freedom, (1 + confidence) / 2)) * math.sqrt(squared_error)
    reach = min(reach, 100.0)  # Wider says nothing more, and would overflow.
    return Estimate(math.exp(centre), math.exp(centre - reach), math.exp(centre + reach))
