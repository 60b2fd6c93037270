"""Results in words, shared by every view. The text is plain: each view escapes it."""

from collections.abc import Sequence
from dataclasses import replace

from harness.paths import without_home
from harness.prose import counted, listed, printable
from harness.report import units
from harness.results import statistics
from harness.results.crossovers import crossovers
from harness.results.gate import Change, against_baseline
from harness.results.records import Comparison, Machine, ProblemInfo, Results, Row, Status, Verdict
from harness.results.statistics import Estimate, Summary

FAILURES = {str(status) for status in Status if status.failed} | {"missing", "regression"}
"""The verdicts that a view marks as bad."""

_MOST_NAMES = 6


def shareable(text: str) -> str:
    """As it goes into a file that others will read."""
    return printable(without_home(text))


def heading(results: Results) -> str:
    problems = [comparison.problem for comparison in results.comparisons]
    subjects = list(dict.fromkeys(map(_title, problems)))
    # Several functions of one file name it once.
    subjects = [s.removesuffix(f" in {problems[-1].workload}") for s in subjects[:-1]] + subjects[
        -1:
    ]
    if results.varied:
        labels = [problem.label.split(", ") for problem in problems]
        fixed = [part for part in labels[0] if all(part in label for label in labels)]
        # A named problem may give way to generated data at other sizes.
        title = listed(subjects) if problems[0].name == problems[0].function else subjects[0]
        return f"{title}: {', '.join([f'varying {results.varied}', *fixed])}"
    if len({problem.label for problem in problems}) > 1:
        return listed(subjects)
    return f"{listed(subjects)}: {problems[0].label}"


def _title(problem: ProblemInfo) -> str:
    if problem.name not in problem.function.split(", "):
        return f"{problem.workload} on {problem.name}"
    # A user's own function has no problem but its inputs.
    return (
        problem.name
        if problem.name == problem.workload
        else f"{problem.name} in {problem.workload}"
    )


def subject(results: Results, comparison: Comparison) -> str:
    """What tells a comparison from the run's others, a sweep's size aside."""
    parts = ["function"] if results.varied else ["name", "label", "function"]
    problems = [other.problem for other in results.comparisons]
    if len({p.name for p in problems}) == len({(p.name, p.label) for p in problems}):
        parts = [part for part in parts if part != "label"]
    differing = [part for part in parts if len({getattr(p, part) for p in problems}) > 1]
    return " ".join(dict.fromkeys(getattr(comparison.problem, part) for part in differing))


def per(comparison: Comparison) -> str:
    return "per step" if comparison.problem.steps else "per call"


def verdict(row: Row, function: str | None = None) -> str:
    """Of the plugin, or of one of its functions."""
    own = row.functions[function] if function else row
    if own.status is Status.TOO_SLOW:
        return "right, too slow" if row.probed else "not probed, too slow"
    if own.status is not Status.RIGHT:
        return str(own.status)
    qualifiers = ["simulated"] if row.simulated else ["limited"] if row.limit else []
    if own.lost_digits:
        qualifiers.append(f"loses {counted(own.lost_digits, 'digit')}")
    word = "right" if row.probed else "not probed"
    return f"{word} ({', '.join(qualifiers)})" if qualifiers else word


def worst_rows(results: Results) -> list[Row]:
    """One row for each implementation: its worst, with the worst verdict of each function."""

    def badness(found: Row | Verdict) -> tuple[bool, int]:
        # Being too slow at one size takes nothing from being right at another.
        severity = found.status.severity
        return found.status.failed, severity if found.status.failed else -severity

    by_name: dict[str, list[Row]] = {}
    for row in results.rows:
        by_name.setdefault(row.name, []).append(row)
    deciding = []
    for rows in by_name.values():
        functions: dict[str, Verdict] = {}
        for name, found in (pair for row in rows for pair in row.functions.items()):
            functions[name] = max(functions.get(name, found), found, key=badness)
        notes = list(dict.fromkeys(note for row in rows for note in row.notes))
        digits = max(row.lost_digits for row in rows)
        worst = max(rows, key=badness)
        deciding.append(replace(worst, functions=functions, notes=notes, lost_digits=digits))
    return deciding


def is_the_reference(results: Results, row: Row) -> bool:
    """A user's reference is timed as the baseline, and has no cases, being what they come from."""
    return row.name == results.baseline and not row.cases and row.error == 0


def worst_error(results: Results, row: Row) -> float | None:
    """Of a deciding row's implementation, over the whole run, as a share of the allowance."""
    errors = [r.error for r in results.rows if r.name == row.name and r.error is not None]
    if is_the_reference(results, row):
        return None
    # A failure without a finite error, such as a NaN, leaves only the passing cases' figure.
    return max(errors) if errors and (row.status.agrees or max(errors) > 1) else None


def explanation(row: Row) -> list[tuple[str, str]]:
    """Everything to say about a row beyond its figures, as labels and their texts."""
    failures = [found for found in row.functions.values() if found.status.failed]
    if not any(found.detail == row.detail for found in failures):
        failures.insert(0, Verdict(row.status, row.detail, row.failure))
    lines: list[tuple[str, object]] = []
    causes = set()
    for found in failures:
        # A fault in a shared helper shows in several functions, and is told once.
        if (cause := (found.failure and found.failure.cause) or found.detail) not in causes:
            causes.add(cause)
            lines += _explain_verdict(found)
    lines.append(("functions", by_function(row)))
    lines.append(("limit", row.limit))
    lines.append(("not checked", row.simulated if row.status.agrees else None))
    lines += [("note", note) for note in row.notes]
    lines.append(("replay", row.failure.replay if row.failure else None))
    return [(label, str(text)) for label, text in lines if text]


def by_function(row: Row) -> str:
    """Each function's verdict, where they differ."""
    names: dict[str, list[str]] = {}
    for name in row.functions:
        names.setdefault(verdict(row, name), []).append(name)
    if len(names) < 2:
        return ""
    return "; ".join(f"{', '.join(functions)}: {word}" for word, functions in names.items())


def _explain_verdict(found: Verdict) -> list[tuple[str, object]]:
    detail = ("problem" if found.status.failed else "reason", found.detail)
    if not (failure := found.failure):
        return [detail]
    return [
        ("function", failure.function),
        ("case", failure.case),
        detail,
        ("diverges", f"at step {failure.step:,}" if failure.step else None),
        ("cause", failure.cause),
        ("however", failure.still_right),
    ]


def speedup(estimate: Estimate) -> str:
    unclear = units.bounded(estimate) and not estimate.clear
    words = "no clear difference" if unclear else units.roughly(estimate)
    if units.lopsided(estimate):
        # As in "20x slower (9.1x to 47x)".
        return f"{words} ({units.ends(estimate.inverse() if estimate.high < 1 else estimate)})"
    return words if unclear else f"{words} {units.margin(estimate)}".rstrip()


def time(estimate: Estimate) -> str:
    if not units.lopsided(estimate):
        return f"{units.duration(estimate.value)} {units.margin(estimate)}".rstrip()
    low, value, high = (units.duration(s, 2) for s in (estimate.low, estimate.value, estimate.high))
    return f"{value} ({low.removesuffix(' ' + high.split()[-1])} to {high})"


def whole_run(summary: Summary, seconds: float) -> str:
    """With a tilde if it is extrapolated from fewer steps."""
    return f"~{units.duration(seconds)}" if summary.extrapolated else units.duration(seconds)


def machine(host: Machine) -> str:
    settings = " ".join(f"{name}={value}" for name, value in host.environment.items())
    cores = counted(host.cores, "core")
    return ", ".join(filter(None, [host.cpu, cores, f"Python {host.python}", settings]))


def answer(results: Results) -> list[str]:
    """What a report opens with: the outcome, and what it does not cover."""
    return [*outcome(results), *left_out(results)]


def left_out(results: Results, most: int | None = 6) -> list[str]:
    """A sentence for each reason, with at most so many names."""
    groups: dict[str, list[str]] = {}
    for name, reason in results.left_out.items():
        brief = "not installed (see harness list)" if "is not installed" in reason else reason
        groups.setdefault(brief, []).append(name)
    return [f"Left out, {why}: {listed(own, most or len(own))}." for why, own in groups.items()]


def gate_outcome(changes: Sequence[Change]) -> str:
    if regressed := listed(dict.fromkeys(c.name for c in changes if c.regressed)):
        return f"The gate fails on {regressed}."
    if any(change.verdict == "inconclusive" for change in changes):
        return "The gate passes on the estimate, but is inconclusive: raise --budget to settle it."
    return "The gate passes."


def outcome(results: Results) -> list[str]:
    """Who is right, who is fastest, by how much, and from what size on."""
    sentences = [_who_is_right(results)]
    if results.partial:
        sentences.insert(0, "The run was stopped before its end, so these results are partial.")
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
    if gate := results.gate:
        sentences.append(gate_outcome(against_baseline(results, gate.threshold, gate.at_least)))
    return sentences


def _who_is_right(results: Results) -> str:
    def names(chosen: list[Row]) -> str:
        if len(chosen) > _MOST_NAMES:
            return f"{len(chosen):,} of {len(rows):,}"
        return listed(f"{row.name} (simulated)" if row.simulated else row.name for row in chosen)

    rows = worst_rows(results)
    others = [row for row in rows if row.name != results.baseline or not row.status.agrees]
    # The baseline is not one of a class, and that the reference agrees with itself is no news.
    in_a_class = len(others) > _MOST_NAMES and all(row.named for row in others)
    if others and (in_a_class or any(is_the_reference(results, row) for row in rows)):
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
    first, second = (row for name in list(summaries)[:2] if (row := comparison.row(name)))
    lead = statistics.speedup(first, second, comparison.problem.steps or 1)
    unclear = units.bounded(lead) and not lead.clear
    if unclear and len(summaries) == 2:
        return [f"{first.name} and {second.name} show no clear difference."]
    if first.name == results.baseline and len(summaries) == 2:
        return [f"{second.name} is {units.roughly(lead.inverse())} than {first.name}."]
    opening = f"{first.name} is fastest: {units.roughly(lead)} the speed of {second.name}"
    joint = ", and {} that of"
    if unclear:
        opening = f"{first.name} and {second.name} are fastest, with no clear difference"
        joint = ", at {} the speed of"
    ratio = summaries[first.name].speedup
    if ratio and (ratio.clear or not units.bounded(ratio)) and second.name != results.baseline:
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
                if units.bounded(ratio) and not ratio.clear:
                    words = "shows no clear difference from"
                own = standing.setdefault(name, {})
                own.setdefault(words, []).append(subject(results, comparison))
    # The table has a lone rival's figures, and many sentences would only repeat it.
    if len(standing) == 1 and len(results.comparisons) > 3:
        return [
            f"{name} {words} {results.baseline} in {listed(subjects, most=12)}."
            for name, own in standing.items()
            for words, subjects in sorted(own.items())
        ]
    return [
        f"{subject(results, comparison)}: {sentence}".removeprefix(": ")
        for comparison in results.comparisons
        for sentence in _who_is_fastest(results, comparison)
    ]
