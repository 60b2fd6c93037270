"""Results in words, shared by every view. The text is plain: each view escapes it."""

import re
from collections.abc import Iterable

from harness.paths import without_home
from harness.report import units
from harness.results import statistics
from harness.results.crossovers import crossovers
from harness.results.records import Comparison, Machine, Results, Row, Status
from harness.results.statistics import Estimate

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """With control characters spelt out, so that a plugin's text cannot drive a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def shareable(text: str) -> str:
    """As it goes into a file that others will read."""
    return printable(without_home(text))


def heading(results: Results) -> str:
    problems = [comparison.problem for comparison in results.comparisons]
    subjects = list(dict.fromkeys(f"{p.workload} on {p.name}" for p in problems))
    if results.varied:
        return f"{subjects[0]}: varying {results.varied}"
    if len({problem.label for problem in problems}) > 1:
        return listed(subjects)
    return f"{listed(subjects)}: {problems[0].label}"


def subject(results: Results, comparison: Comparison) -> str:
    """What tells a comparison from the run's others, a sweep's size aside."""
    parts = ["function"] if results.varied else ["name", "label", "function"]
    problems = [other.problem for other in results.comparisons]
    if len({p.name for p in problems}) == len({(p.name, p.label) for p in problems}):
        parts = [part for part in parts if part != "label"]
    differing = [part for part in parts if len({getattr(p, part) for p in problems}) > 1]
    return " ".join(getattr(comparison.problem, part) for part in differing)


def per(comparison: Comparison) -> str:
    return "per step" if comparison.problem.steps else "per call"


def verdict(row: Row) -> str:
    if row.status is Status.RIGHT and row.simulated:
        return "right (simulated)"
    if row.status is Status.RIGHT and row.limit:
        return "right (limited)"
    return "right, too slow" if row.status is Status.TOO_SLOW else str(row.status)


def deciding_rows(results: Results) -> list[Row]:
    """For each implementation, the row that settles its verdict: its first failure, if any."""
    chosen: dict[str, Row] = {}
    for row in sorted(results.rows, key=lambda r: (not r.status.failed, r.status != Status.RIGHT)):
        chosen.setdefault(row.name, row)
    return [chosen[name] for name in dict.fromkeys(row.name for row in results.rows)]


def worst_error(results: Results, row: Row) -> float | None:
    """Of a deciding row's implementation, over the whole run, as a share of the allowance."""
    errors = [r.error for r in results.rows if r.name == row.name and r.error is not None]
    # A failure without a finite error, such as a NaN, leaves only the passing cases' figure.
    return max(errors) if errors and (row.status.agrees or max(errors) > 1) else None


def explanation(row: Row) -> list[tuple[str, str]]:
    """Everything to say about a row beyond its figures, as labels and their texts."""
    failure = row.failure
    lines: list[tuple[str, object]] = []
    if failure:
        lines += [("function", failure.function), ("case", failure.case)]
    lines.append(("problem" if row.status.failed else "reason", row.detail))
    if failure:
        step = f"at step {failure.step:,}" if failure.step else None
        lines += [("diverges", step), ("cause", failure.cause)]
    lines.append(("limit", row.limit))
    lines.append(("not checked", row.simulated if row.status.agrees else None))
    lines += [("note", note) for note in row.notes]
    lines.append(("replay", failure.replay if failure else None))
    return [(label, str(text)) for label, text in lines if text]


def speedup(estimate: Estimate) -> str:
    if units.bounded(estimate) and not estimate.clear:
        return "no clear difference"
    return f"{units.times(estimate.value)} {units.margin(estimate)}".rstrip()


def time(estimate: Estimate) -> str:
    return f"{units.duration(estimate.value)} {units.margin(estimate)}".rstrip()


def machine(host: Machine) -> str:
    settings = " ".join(f"{name}={value}" for name, value in host.environment.items())
    cores = f"{host.cores} core{'s' * (host.cores != 1)}"
    return ", ".join(filter(None, [host.cpu, cores, f"Python {host.python}", settings]))


def answer(results: Results) -> list[str]:
    """Who is right, who is fastest, by how much, and from what size on."""
    sentences = [_who_is_right(deciding_rows(results))]
    if results.varied:
        sentences += _fastest_at_largest(results)
        sentences += [crossover.sentence for crossover in crossovers(results)]
    elif len(results.comparisons) == 1:
        sentences += _who_is_fastest(results, results.comparisons[0])
    else:
        sentences += _fastest_by_function(results)
    timed = [row for row in results.rows if row.samples and row.status is Status.RIGHT]
    if timed and not any(units.bounded(statistics.step_time(row)) for row in timed):
        sentences.append("Each time comes from one process, so a small difference may be luck.")
    if spread := max((statistics.noise(c) or 0 for c in results.comparisons), default=0):
        sentences.append(
            f"The machine was noisy: rounds varied by up to {spread:.0%}. "
            "The intervals allow for that, but a quiet machine gives tighter ones."
        )
    return sentences


def listed(names: Iterable[str], most: int = 6) -> str:
    names = list(names)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _who_is_right(rows: list[Row]) -> str:
    right = [r.name + " (simulated)" * bool(r.simulated) for r in rows if r.status.agrees]
    failed = [row.name for row in rows if row.status.failed]
    parts = [f"{listed(right)} agree{'s' * (len(right) == 1)} with the reference"] * bool(right)
    parts += [f"{listed(failed)} failed"] * bool(failed)
    if not parts:
        return "Nothing could run here."
    absent = [row.name for row in rows if row.status.absent and row.named]
    return "; ".join(parts + [f"{listed(absent)} could not run here"] * bool(absent)) + "."


def _who_is_fastest(results: Results, comparison: Comparison) -> list[str]:
    summaries = statistics.summarise(results, comparison)
    if len(summaries) < 2:
        return []
    first, second = (row for name in list(summaries)[:2] if (row := comparison.row(name)))
    lead = statistics.speedup(first, second)
    if units.bounded(lead) and not lead.clear:
        opening = f"{first.name} and {second.name} are fastest, with no clear difference"
    else:
        opening = f"{first.name} is fastest: {units.times(lead.value)} the speed of {second.name}"
    ratio = summaries[first.name].speedup
    if ratio and (ratio.clear or not units.bounded(ratio)) and second.name != results.baseline:
        opening += f", and {units.times(ratio.value)} that of {results.baseline}"
    return [opening + "."]


def _fastest_at_largest(results: Results) -> list[str]:
    size = max(comparison.size or 0 for comparison in results.comparisons)
    largest = [comparison for comparison in results.comparisons if comparison.size == size]
    found = _who_is_fastest(results, largest[0]) if len(largest) == 1 else []
    return [f"At the largest size ({results.varied} {size:,}), {sentence}" for sentence in found]


def _fastest_by_function(results: Results) -> list[str]:
    return [
        f"{subject(results, comparison)}: {sentence}".removeprefix(": ")
        for comparison in results.comparisons
        for sentence in _who_is_fastest(results, comparison)
    ]
