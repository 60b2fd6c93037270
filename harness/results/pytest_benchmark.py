"""Results from what `pytest --benchmark-json` saves of the benchmarks in `harness.testing`."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harness.errors import UsageError
from harness.results import storage
from harness.results.records import FORMAT, VERSION, Results, Status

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
    return storage.from_json(translated, path)


def _note_gaps(comparisons: list[Any]) -> None:
    """pytest-benchmark saves nothing of a benchmark that was skipped or that raised."""
    for comparison in comparisons:
        alike = [c for c in comparisons if c["problem"]["name"] == comparison["problem"]["name"]]
        for row in comparison["rows"]:
            lacking = [c for c in alike if all(r["name"] != row["name"] for r in c["rows"])]
            if gaps := " or ".join(c["problem"]["function"] for c in lacking):
                note = f"The file has no {gaps} of it: pytest skipped that, or it failed."
                row["notes"] = [*row.get("notes", []), note]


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
            if twin["status"] == Status.RIGHT:
                twin.update(row)
        else:
            rows.append(row)
    _note_gaps(list(comparisons.values()))
    names = [row["name"] for comparison in comparisons.values() for row in comparison["rows"]]
    baseline = benchmarks[0]["extra_info"]["harness"].get("baseline", _BASELINE)
    return {
        "format": FORMAT,
        "version": VERSION,
        "kind": "compare",
        "command": "pytest --benchmark-only --benchmark-json results.json",
        "created": datetime.fromisoformat(created).astimezone(UTC).isoformat(timespec="seconds"),
        "seed": 0,
        "comparisons": list(comparisons.values()),
        "baseline": baseline if baseline in names else names[0],
    }


def _row(record: dict[str, Any], stats: dict[str, Any]) -> dict[str, Any]:
    sample = {
        "problem": record["problem"]["name"],
        "process": 0,
        "round": 0,
        "steps": record["steps"],
        "seconds": stats.get("data") or [stats["median"]],
    }
    if "row" in record:
        row: dict[str, Any] = record["row"]
        # The time is this function's, so another that was too slow to run takes nothing from it.
        status = Status.RIGHT if row["status"] == Status.TOO_SLOW else row["status"]
        return row | {"status": status, "samples": [sample]}
    # Release 0.1 checked the timed outputs only.
    return {
        "name": record["name"],
        "status": Status.RIGHT if record["right"] is True else Status.WRONG,
        "probed": False,
        "detail": record["detail"],
        "error": record["error"],
        "samples": [sample],
    }
