"""From what size on is it faster? Read from a sweep."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from harness.results.records import Results
from harness.results.statistics import Estimate, summarise

_UNITS = {"rows": "{} rows", "length": "{} elements", "threads": "{} threads", "n": "n = {}"}


@dataclass(frozen=True)
class Crossover:
    """How one implementation stands against the baseline over a sweep, for one function."""

    name: str
    function: str
    speedups: dict[int, Estimate]
    sizes: list[float]
    """Where the lead changes hands, between two sizes at which it is clear."""
    sentence: str


def crossovers(results: Results) -> list[Crossover]:
    series: dict[tuple[str, str], dict[int, Estimate]] = defaultdict(dict)
    for comparison in sorted(results.comparisons, key=lambda comparison: comparison.size or 0):
        for name, summary in summarise(results, comparison).items():
            if summary.speedup and comparison.size:
                series[name, comparison.problem.function][comparison.size] = summary.speedup
    several_functions = len({function for _, function in series}) > 1
    found = []
    for (name, function), speedups in series.items():
        clear = [(size, ratio.value) for size, ratio in speedups.items() if ratio.clear]
        sizes = [_crossing(speedups, a[0], b[0]) for a, b in pairwise(clear) if _differ(a, b)]
        sentence = _sentence(name, results, speedups, sizes)
        prefix = f"{function}: " if several_functions else ""
        found.append(Crossover(name, function, speedups, sizes, prefix + sentence))
    return found


def _differ(first: tuple[int, float], second: tuple[int, float]) -> bool:
    return (first[1] > 1) != (second[1] > 1)


def _crossing(speedups: dict[int, Estimate], start: int, end: int) -> float:
    """Where the ratio last passes 1 between two sizes, taking it as straight on log-log axes."""
    points = [(size, ratio.value) for size, ratio in speedups.items() if start <= size <= end]
    (small, before), (large, after) = [pair for pair in pairwise(points) if _differ(*pair)][-1]
    share = math.log(before) / math.log(before / after)
    return float(small * (large / small) ** share)


def _sentence(
    name: str, results: Results, speedups: dict[int, Estimate], crossings: list[float]
) -> str:
    def amount(size: float) -> str:
        if results.varied not in _UNITS:
            return f"{results.varied} {round(size):,}"
        text = _UNITS[results.varied].format(f"{round(size):,}")
        return text.removesuffix("s") if round(size) == 1 else text

    def about(size: float) -> str:
        return "about " + amount(float(f"{size:.2g}"))

    tried = list(speedups)
    span = amount(tried[0]) + (f" to {amount(tried[-1])}" if len(tried) > 1 else "")
    clear = [size for size in tried if speedups[size].clear]
    if not clear:
        return f"{name} shows no clear difference from {results.baseline} ({span})."
    words = ["faster", "slower"] if speedups[clear[0]].value > 1 else ["slower", "faster"]
    opening = f"{name} is {words[0]} than {results.baseline}"
    if len(crossings) == 1 and words[0] == "slower":
        return f"{name} is faster than {results.baseline} from {about(crossings[0])}."
    if crossings:
        turns = [f"{words[(i + 1) % 2]} from {about(size)}" for i, size in enumerate(crossings)]
        return f"{opening} at first, then {', then '.join(turns)}."
    if clear == tried:
        return f"{opening} at every size timed ({span})."
    if clear == tried[-len(clear) :]:
        return f"{opening} from {about(clear[0])}, with no clear difference below that."
    unclear = ", ".join(amount(size) for size in tried if size not in clear)
    return f"{opening} ({span}), except for no clear difference at {unclear}."
