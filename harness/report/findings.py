"""Rows and figures in words, for every view. The text is plain: each view escapes it."""

from dataclasses import replace

from harness.paths import without_home
from harness.prose import counted, listed, printable
from harness.report import units
from harness.results.records import Comparison, Machine, ProblemInfo, Results, Row, Status, Verdict
from harness.results.statistics import Estimate, Summary
from harness.results.verdicts import telling_error

FAILURES = {str(status) for status in Status if status.failed} | {"missing", "regression"}
"""The verdicts that a view marks as bad."""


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
    if function and row.functions[function].missing:
        return "missing"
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
    return telling_error(row.status, max(errors, default=None))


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
    unclear = estimate.spans_one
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
