"""Results as one table for a spreadsheet: a row for each implementation on each problem."""

import csv
import io
from collections.abc import Iterator, Sequence

from harness.report import across, findings, units
from harness.results.records import Results
from harness.results.statistics import Estimate, Summary, summarise

_FORMULA_STARTS = ("=", "+", "-", "@")
_COLUMNS = (
    *("run", "created", "machine", "workload", "problem", "label", "function", "varied", "size"),
    *("implementation", "device", "verdict", "cases", "error_over_allowed"),
    *("step_seconds", "step_seconds_low", "step_seconds_high"),
    *("baseline", "speedup", "speedup_low", "speedup_high"),
    *("first_call_seconds", "cold_first_call_seconds", "setup_seconds", "total_seconds"),
    *("break_even_steps", "gflops", "gigabytes_per_second"),
    *("peak_memory_bytes", "peak_device_memory_bytes", "detail", "cause"),
)


def render(results: Sequence[Results]) -> str:
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, _COLUMNS)
    writer.writeheader()
    for number, run in enumerate(across.in_order(results), 1):
        for record in _records(run):
            writer.writerow({"run": number} | {key: _inert(v) for key, v in record.items()})
    return buffer.getvalue()


def _records(results: Results) -> Iterator[dict[str, object]]:
    failures = {row.name: row for row in findings.deciding_rows(results) if row.status.failed}
    for comparison in results.comparisons:
        problem, summaries = comparison.problem, summarise(results, comparison)
        for own in comparison.rows:
            row = failures.get(own.name, own)
            record: dict[str, object] = {
                "created": results.created,
                "machine": findings.machine(comparison.machine),
                "workload": problem.workload,
                "problem": problem.name,
                "label": problem.label,
                "function": problem.function,
                "varied": results.varied,
                "size": comparison.size,
                "implementation": row.name,
                "device": row.device.get("device"),
                "verdict": findings.verdict(row),
                "cases": row.cases or None,
                "error_over_allowed": findings.worst_error(results, row),
                "baseline": results.baseline,
                "detail": row.detail,
                "cause": row.failure and row.failure.cause,
            }
            yield record | (_figures(summaries[row.name]) if row.name in summaries else {})


def _figures(summary: Summary) -> dict[str, object]:
    return {
        **_estimate("step_seconds", summary.step),
        **(_estimate("speedup", summary.speedup) if summary.speedup else {}),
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
    return {name: estimate.value, **(ends if units.bounded(estimate) else {})}


def _inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if not isinstance(value, str):
        return value
    text = findings.shareable(value)
    return "'" * text.lstrip().startswith(_FORMULA_STARTS) + text
