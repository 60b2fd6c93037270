"""Results from what `pytest --benchmark-json` saves of the benchmarks in `harness.testing`."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harness.errors import UsageError
from harness.results import storage
from harness.results.records import FORMAT, Results, Status

_BASELINE = "numpy"
_IDENTITY = ("workload", "name", "function", "settings")


def from_json(document: dict[str, Any], path: Path) -> Results:
    """Other people's benchmarks in the same file are passed over."""
    try:
        ours = [b for b in document["benchmarks"] if "harness" in b.get("extra_info", {})]
        translated = _translate(ours, document["datetime"]) if ours else None
    except KeyError as error:
        raise UsageError(f"{path} is damaged: it lacks {error}.") from None
    except (AttributeError, TypeError, ValueError):
        raise UsageError(f"{path} is damaged: it is not as pytest-benchmark saves it.") from None
    if translated is None:
        raise UsageError(
            f"{path} is a pytest-benchmark file, but has no benchmark that passed "
            "from harness.testing.benchmarks."
        )
    results = storage.from_json(translated, path)
    _note_gaps(results)
    return results


def _note_gaps(results: Results) -> None:
    """pytest-benchmark saves nothing of a benchmark that was skipped or that raised."""
    for comparison in results.comparisons:
        siblings = [c for c in results.comparisons if c.problem.name == comparison.problem.name]
        for row in comparison.rows:
            if gaps := [c.problem.function for c in siblings if not c.row(row.name)]:
                row.notes.append(
                    f"The file has no {' or '.join(gaps)} of it: pytest skipped that, or it failed."
                )


def _translate(benchmarks: list[Any], created: str) -> dict[str, Any]:
    """As our own format, whose reader then checks every field."""
    comparisons: dict[str, Any] = {}
    for benchmark in benchmarks:
        record = benchmark["extra_info"]["harness"]
        problem = record["problem"]
        shared = {"problem": problem, "machine": record["machine"]}
        key = json.dumps([problem[part] for part in _IDENTITY], sort_keys=True)
        rows = comparisons.setdefault(key, shared | {"rows": []})["rows"]
        row = _row(record, benchmark["stats"])
        if twin := next((other for other in rows if other["name"] == row["name"]), None):
            # Timed twice: all its samples count, and a failure stands.
            twin["samples"] += row.pop("samples")
            if twin["status"] is Status.RIGHT:
                twin.update(row)
        else:
            rows.append(row)
    names = [row["name"] for comparison in comparisons.values() for row in comparison["rows"]]
    return {
        "format": FORMAT,
        "kind": "compare",
        "command": "pytest --benchmark-only --benchmark-json results.json",
        "created": datetime.fromisoformat(created).astimezone(UTC).isoformat(timespec="seconds"),
        "seed": 0,
        "comparisons": list(comparisons.values()),
        "baseline": _BASELINE if _BASELINE in names else names[0],
    }


def _row(record: dict[str, Any], stats: dict[str, Any]) -> dict[str, Any]:
    sample = {
        "problem": record["problem"]["name"],
        "process": 0,
        "round": 0,
        "steps": record["steps"],
        "seconds": stats.get("data") or [stats["median"]],
    }
    return {
        "name": record["name"],
        "status": Status.RIGHT if record["right"] is True else Status.WRONG,
        "detail": record["detail"],
        "error": record["error"],
        "samples": [sample],
    }
