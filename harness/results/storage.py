"""Results as strict, versioned JSON."""

import json
from dataclasses import MISSING, asdict, fields, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from harness.errors import UsageError
from harness.files import is_stream, write_atomically
from harness.results import migration
from harness.results.records import FORMAT, VERSION, Results

MAX_BYTES = 256 * 2**20

# No real figure is outside these, and within them no statistic can overflow.
_LARGEST_NUMBER, _TIMES = 1e300, (1e-12, 1e9)

_field_types = cache(get_type_hints)


def save(results: Results, path: Path) -> None:
    text = json.dumps(asdict(results), allow_nan=False, separators=(",", ":"))
    write_atomically(path, text.encode() + b"\n")


class ResultsFile:
    """Where a command saves its results, if anywhere. Partial ones never replace whole ones."""

    def __init__(self, path: Path | None) -> None:
        self._path = self._partial_path = path
        if path and path.exists() and not is_stream(path) and not _is_partial(path):
            self._partial_path = path.with_suffix(f".partial{path.suffix}")

    def save(self, results: Results) -> Path | None:
        if not (path := self._partial_path if results.partial else self._path):
            return None
        save(results, path)
        if self._partial_path and self._partial_path != path and _is_partial(self._partial_path):
            self._partial_path.unlink()
        return path

    def save_so_far(self, results: Results) -> None:
        if self._path and not is_stream(self._path):  # A stream would get each copy.
            self.save(results)


def _is_partial(path: Path) -> bool:
    try:
        return read(path).partial
    except UsageError:
        return False


def read(path: Path) -> Results:
    return from_json(read_json(path), path)


def read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for results.")
        content = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is cut short, or is not JSON: {error}.") from None


def from_json(document: Any, path: Path) -> Results:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise UsageError(f"{path} is not a harness results file.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise UsageError(
            f"{path} is in format version {version}, newer than this harness reads ({VERSION}); "
            "upgrade the harness."
        )
    try:
        if version == 1:
            migration.from_version_1(document)
        results: Results = _build(Results, document, "results")
        _require_plausible(results)
    except KeyError as error:
        raise UsageError(f"{path} is damaged: it lacks {error}.") from None
    except (ValueError, TypeError, AttributeError, IndexError) as error:
        raise UsageError(f"{path} is damaged: {error}.") from None
    return results


def _require_plausible(results: Results) -> None:
    shortest, longest = _TIMES
    for row in results.rows:
        if any(s.steps < 1 or min(s.seconds, default=0) < shortest for s in row.samples):
            raise ValueError(f"a sample of {row.name} has no time or no steps")
        times = [seconds for s in row.samples for seconds in [*s.seconds, s.waited]]
        for p in row.phases:
            times += [p.startup, p.upload, p.prepare, p.first_call, p.download]
        if not all(0 <= seconds <= longest for seconds in [*times, row.earliest_call or 0]):
            raise ValueError(f"a time of {row.name} is impossible")
    for comparison in results.comparisons:
        counts = [comparison.size, comparison.problem.steps]
        if comparison.problem.flops > 1e30 or any(n is not None and n < 1 for n in counts):
            raise ValueError(f"the size of {comparison.problem.name} is impossible")


def _build(kind: Any, value: Any, where: str) -> Any:
    """`value` as the annotated type `kind`."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind is Any or (origin is UnionType and value is None):
        return value
    if origin is UnionType:
        return _build(parts[0], value, where)
    if origin is list and isinstance(value, list):
        return [_build(parts[0], item, where) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: _build(parts[1], item, where) for key, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        for part in fields(kind):
            if part.name not in value and part.default is part.default_factory is MISSING:
                raise ValueError(f"{where} lacks {part.name!r}")
        types = _field_types(kind)
        return kind(**{key: _build(types[key], value[key], key) for key in types if key in value})
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind(value)
    if kind is float and type(value) in (int, float) and abs(value) <= _LARGEST_NUMBER:
        return float(value)
    if kind is not float and type(value) is kind and (kind is not int or abs(value) < 2**63):
        return value
    raise ValueError(f"{where} cannot be {value!r:.40}")
