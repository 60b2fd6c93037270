"""A run's answer in sentences: who is right, who is fastest, and from what size on."""

from collections.abc import Sequence

from harness.prose import listed
from harness.report import findings, units
from harness.results import statistics
from harness.results.crossovers import crossovers
from harness.results.gate import Change, against_baseline
from harness.results.records import (
    NOT_INSTALLED,
    Comparison,
    Results,
    Row,
    Status,
)

_MOST_NAMES = 6


def answer(results: Results) -> list[str]:
    """What a report opens with: the outcome, and what it does not cover."""
    return [*sentences(results), *left_out(results)]


def left_out(results: Results, most: int | None = 6) -> list[str]:
    """A sentence for each reason, with at most so many names."""
    groups: dict[str, list[str]] = {}
    for name, reason in results.left_out.items():
        brief = "not installed (see harness list)" if NOT_INSTALLED in reason else reason
        groups.setdefault(brief, []).append(name)
    return [f"Left out, {why}: {listed(own, most or len(own))}." for why, own in groups.items()]


def gate_outcome(changes: Sequence[Change]) -> str:
    if regressed := listed(dict.fromkeys(c.name for c in changes if c.regressed)):
        return f"The gate fails on {regressed}."
    if any(change.verdict == "inconclusive" for change in changes):
        return "The gate passes on the estimate, but is inconclusive: raise --budget to settle it."
    return "The gate passes."


def sentences(results: Results) -> list[str]:
    """Who is right, who is fastest, by how much, and from what size on."""
    found = [_who_is_right(results)]
    if results.partial:
        found.insert(0, "The run was stopped before its end, so these results are partial.")
    if results.varied:
        found += _fastest_at_largest(results)
        found += [crossover.sentence for crossover in crossovers(results)]
    elif len(results.comparisons) == 1:
        found += _who_is_fastest(results, results.comparisons[0])
    else:
        found += _fastest_by_function(results)
    timed = [row for row in results.rows if row.samples and row.status is Status.RIGHT]
    if timed and not any(statistics.step_time(row).bounded for row in timed):
        found.append("Each time comes from one process, so a small difference may be luck.")
    if spread := max((statistics.noise(c) or 0 for c in results.comparisons), default=0):
        found.append(
            f"The machine was noisy: rounds varied by up to {spread:.0%}. "
            "The intervals allow for that, but a quiet machine gives tighter ones."
        )
    if gate := results.gate:
        found.append(gate_outcome(against_baseline(results, gate.threshold, gate.at_least)))
    return found


def _who_is_right(results: Results) -> str:
    def names(chosen: list[Row]) -> str:
        if len(chosen) > _MOST_NAMES:
            return f"{len(chosen):,} of {len(rows):,}"
        return listed(f"{row.name} (simulated)" if row.simulated else row.name for row in chosen)

    rows = findings.worst_rows(results)
    others = [row for row in rows if row.name != results.baseline or not row.status.agrees]
    # The baseline is not one of a class, and that the reference agrees with itself is no news.
    in_a_class = len(others) > _MOST_NAMES and all(row.named for row in others)
    if others and (in_a_class or any(findings.is_the_reference(results, row) for row in rows)):
        rows = others
    right = [row for row in rows if row.status.agrees and row.probed]
    ran = [row for row in rows if not row.status.absent]
    parts = []
    if len(right) == len(ran) > 2 and not any(row.simulated for row in right):
        which = "" if len(ran) == len(rows) else " that ran"
        parts.append(f"All {len(right):,}{which} are right: they agree with the reference")
    elif right:
        verb = "agrees" if len(right) == 1 else "agree"
        parts.append(f"{names(right)} {verb} with the reference")
    if unprobed := [row for row in rows if row.status.agrees and not row.probed]:
        parts.append(f"{names(unprobed)} {'was' if len(unprobed) == 1 else 'were'} not probed")
    if unproven := [row for row in rows if row.status is Status.UNPROVEN]:
        parts.append(f"{names(unproven)} {'is' if len(unproven) == 1 else 'are'} unproven")
    if failed := [row for row in rows if row.status.failed and row not in unproven]:
        parts.append(f"{names(failed)} failed")
    if not parts:
        return "Nothing could run here."
    if absent := [row for row in rows if row.status.absent]:
        parts.append(f"{names(absent)} could not run here")
    return "; ".join(parts) + "."


def _who_is_fastest(results: Results, comparison: Comparison) -> list[str]:
    summaries = statistics.summarise(results, comparison)
    if len(summaries) < 2:
        return []
    first, second, *rest = (row for name in summaries if (row := comparison.row(name)))
    steps = comparison.problem.steps or 1
    lead = statistics.speedup(first, second, steps)
    tied = [first]
    if unclear := lead.spans_one:
        tied += [second, *(row for row in rest if statistics.speedup(first, row, steps).spans_one)]
    leaders = listed(row.name for row in tied)
    if len(tied) == len(summaries):
        return [f"{leaders} show no clear difference."]
    if first.name == results.baseline and len(summaries) == 2:
        return [f"{second.name} is {units.roughly(lead.inverse())} than {first.name}."]
    opening = f"{first.name} is fastest: {units.roughly(lead)} the speed of {second.name}"
    joint = ", and {} that of"
    if unclear:
        opening = f"{leaders} are fastest, with no clear difference"
        joint = ", at {} the speed of"
    ratio = summaries[first.name].speedup
    if ratio and not ratio.spans_one and second.name != results.baseline:
        opening += f"{joint.format(units.roughly(ratio))} {results.baseline}"
    return [opening + "."]


def _fastest_at_largest(results: Results) -> list[str]:
    size = max(comparison.size or 0 for comparison in results.comparisons)
    largest = [comparison for comparison in results.comparisons if comparison.size == size]
    found = _who_is_fastest(results, largest[0]) if len(largest) == 1 else []
    return [f"At the largest size ({results.varied} {size:,}), {sentence}" for sentence in found]


def _fastest_by_function(results: Results) -> list[str]:
    standing: dict[str, dict[str, list[str]]] = {}
    for comparison in results.comparisons:
        for name, summary in statistics.summarise(results, comparison).items():
            if ratio := summary.speedup:
                words = f"is {'faster' if ratio.value > 1 else 'slower'} than"
                if ratio.spans_one:
                    words = "shows no clear difference from"
                own = standing.setdefault(name, {})
                own.setdefault(words, []).append(findings.subject(results, comparison))
    # The table has a lone rival's figures, and many sentences would only repeat it.
    if len(standing) == 1 and len(results.comparisons) > 3:
        return [
            f"{name} {words} {results.baseline} in {listed(subjects, most=12)}."
            for name, own in standing.items()
            for words, subjects in sorted(own.items())
        ]
    return [
        f"{findings.subject(results, comparison)}: {sentence}".removeprefix(": ")
        for comparison in results.comparisons
        for sentence in _who_is_fastest(results, comparison)
    ]
