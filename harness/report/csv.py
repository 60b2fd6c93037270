"""Results as a table for a spreadsheet."""

import csv
import io
from collections.abc import Iterator, Sequence

from harness.report import across, findings, units
from harness.report.summary import figures_by_function, function_verdict
from harness.results.records import Results, Row, Status, Verdict
from harness.results.statistics import Estimate, Summary, summarise
from harness.results.verdicts import telling_error

_FORMULA_STARTS = ("=", "+", "-", "@")
_COLUMNS = (
    *("run", "created", "machine", "workload", "problem", "label", "function", "varied", "size"),
    *("implementation", "device", "verdict", "cases", "error_over_allowed"),
    *("step_seconds", "step_seconds_low", "step_seconds_high"),
    *("baseline", "speedup", "speedup_low", "speedup_high"),
    *("first_call_seconds", "cold_first_call_seconds", "setup_seconds", "total_seconds"),
    *("break_even_steps", "gflops", "gigabytes_per_second"),
    *("peak_memory_bytes", "peak_device_memory_bytes", "detail", "cause"),
    *("verdict_by_function", "speedup_without_transfers"),
)


def render(results: Sequence[Results]) -> str:
    """A line for each implementation on each problem."""
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, _COLUMNS)
    writer.writeheader()
    for number, run in enumerate(across.in_order(results), 1):
        for record in records(run):
            writer.writerow({"run": number} | {key: _inert(v) for key, v in record.items()})
    return buffer.getvalue()


def render_sheet(results: Results) -> str:
    """A line for each implementation or file, with a verdict and a speed-up for each function."""
    figures, sheet = figures_by_function(results), list[dict[str, object]]()
    timed = {function for _, function in figures}
    rows = findings.worst_rows(results)
    functions = list(dict.fromkeys(name for row in rows for name in row.functions))
    for row in rows:
        record: dict[str, object] = {"implementation": row.name, "verdict": findings.verdict(row)}
        for function in functions:
            record[function] = function_verdict(row, function)
            if function in timed:
                ratio = (found := figures.get((row.name, function))) and found.speedup
                record[f"{function} speed-up"] = float(f"{ratio.value:.3g}") if ratio else None
                record[f"{function} interval"] = (
                    units.ends(ratio) if ratio and ratio.bounded else None
                )
        failed = [found for found in row.functions.values() if found.status.failed]
        reasons = dict.fromkeys(map(_reason, failed)) or [_reason(row)]
        sheet.append(record | {"reason": "; ".join(reasons)})
    sheet += [
        {"implementation": name, "verdict": "left out", "reason": reason}
        for name, reason in results.left_out.items()
    ]
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(sheet[0]))
    writer.writerow({key: _inert(key) for key in sheet[0]})
    writer.writerows({key: _inert(value) for key, value in each.items()} for each in sheet)
    return buffer.getvalue()


def _reason(found: Row | Verdict) -> str:
    cause = found.failure and found.failure.cause
    return cause if cause and found.status is Status.WRONG else found.detail


def records(results: Results) -> Iterator[dict[str, object]]:
    failures = {
        (row.name, comparison.problem.function): row
        for comparison in results.comparisons
        for row in comparison.rows
        if row.status.failed
    }
    for comparison in results.comparisons:
        problem, summaries = comparison.problem, summarise(results, comparison)
        shared: dict[str, object] = {
            "created": results.created,
            "machine": findings.machine(comparison.machine),
            "workload": problem.workload,
            "problem": problem.name,
            "label": problem.label,
            "varied": results.varied,
            "size": comparison.size,
            "baseline": results.baseline,
        }
        for own in comparison.rows:
            # In a sweep, a function that is wrong at one size is wrong.
            row = failures.get((own.name, problem.function), own)
            figures = _figures(summaries[row.name]) if row.name in summaries else {}
            # A check has no times, and a line for each function. Otherwise the timed one has it.
            for function in row.functions if results.kind == "check" and row.functions else [""]:
                yield shared | _verdict(row, function, problem.function) | figures


def _verdict(row: Row, function: str, timed: str) -> dict[str, object]:
    found = row.functions[function] if function else row
    return {
        "function": function or timed,
        "implementation": row.name,
        "device": row.device.get("device"),
        "verdict": findings.verdict(row, function),
        "cases": found.cases or None,
        "error_over_allowed": telling_error(found.status, found.error),
        "detail": found.detail,
        "cause": found.failure and found.failure.cause,
        "verdict_by_function": None if function else findings.by_function(row),
    }


def _figures(summary: Summary) -> dict[str, object]:
    return {
        **_estimate("step_seconds", summary.step),
        **(_estimate("speedup", summary.speedup) if summary.speedup else {}),
        "speedup_without_transfers": summary.steady_speedup and summary.steady_speedup.value,
        "first_call_seconds": summary.first_call or None,
        "cold_first_call_seconds": summary.cold_first_call,
        "setup_seconds": summary.setup or None,
        "total_seconds": summary.total,
        "break_even_steps": summary.break_even,
        "gflops": summary.gflops,
        "gigabytes_per_second": summary.gigabytes_per_second,
        "peak_memory_bytes": summary.peak_memory,
        "peak_device_memory_bytes": summary.peak_device_memory,
    }


def _estimate(name: str, estimate: Estimate) -> dict[str, object]:
    ends = {f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    return {name: estimate.value, **(ends if estimate.bounded else {})}


def _inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if not isinstance(value, str):
        return value
    text = findings.shareable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
