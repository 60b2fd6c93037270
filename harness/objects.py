"""Functions, modules and objects from a caller's own process, as records that workers can load."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from harness.calling import pickling
from harness.calling.reachable import python_function
from harness.contract import Implementation, Workload
from harness.errors import UsageError
from harness.paths import is_library
from harness.selecting.registry import ANY_FUNCTION, discover

DEFINITION = ("reference", "inputs", "edge_cases")
"""The keywords that make a workload of a caller's own functions."""

_NO_FILE = "<python>"


class Objects:
    """Gives each a name that no other plugin has."""

    def __init__(self, reference: Any = None) -> None:
        self.records: list[Implementation] = []
        self.has_functions = False
        self._names = {id(reference): "reference"} if reference is not None else {}
        self._taken = {record.name for record in discover().implementations} | {"reference"}
        self._taken |= {getattr(reference, "__name__", "")}

    def names(self, impls: Any) -> list[str]:
        """For one plugin, several, or a dict of them by name."""
        if isinstance(impls, Mapping):
            return [self.name(impl, str(name)) for name, impl in impls.items()]
        several = isinstance(impls, Iterable) and not (isinstance(impls, str) or callable(impls))
        return [self.name(impl) for impl in (impls if several else [impls]) if impl is not None]

    def name(self, impl: Any, name: str = "") -> str:
        """What stands for it after `--impl`."""
        if isinstance(impl, str | os.PathLike):
            return str(os.fspath(impl))
        file = vars(impl).get("__file__") if isinstance(impl, ModuleType) else None
        if file and file.endswith(".py") and impl.__name__ != "__main__" and not is_library(file):
            return str(file)
        if not (callable(impl) or hasattr(impl, "__dict__")):
            raise UsageError(f"{impl!r:.60} is not a name, a path, a function or a module.")
        if id(impl) not in self._names:
            wanted = name or _name(impl, self._taken)
            numbered = (f"{wanted} {number}" for number in range(2, len(self._taken) + 3))
            name = next(free for free in (wanted, *numbered) if free not in self._taken)
            self._taken.add(name)
            self._names[id(impl)] = name
            self.has_functions |= python_function(impl) is not None
            self.records.append(_record(name, impl, vars(impl).values() if _holds(impl) else ()))
        return self._names[id(impl)]


def workload_of(definition: Mapping[str, Any]) -> Workload:
    """`definition` has some of `DEFINITION`."""
    for name in ("reference", "inputs"):
        if name not in definition:
            raise UsageError(
                f"{name}= is missing. Pass reference=, the function to agree with, and inputs=, "
                "a function of n that returns its arguments."
            )
    parts = [part for value in definition.values() for part in _functions_in(value)]
    record = _record("The reference or its inputs", SimpleNamespace(**definition), parts)
    call = ", ".join(f"{key}={_written(value)}" for key, value in definition.items())
    name = "+".join(_name(function, ()) for function in _functions_in(definition["reference"]))
    return Workload(name, ANY_FUNCTION, call, record)


def _record(name: str, value: Any, parts: Iterable[Any]) -> Implementation:
    # The worker finds the caller's other modules where the caller does.
    folders = [str(Path(entry).absolute()) for entry in sys.path]
    own = tuple(folder for folder in dict.fromkeys(folders) if not is_library(Path(folder, "x")))
    pickled = pickling.pack(value, name, tuple(parts))
    return Implementation(name, "", _NO_FILE, search_path=own, pickled=pickled)


def _holds(impl: Any) -> bool:
    return not callable(impl) or isinstance(impl, type)


def _functions_in(value: Any) -> list[Any]:
    several = value.values() if isinstance(value, Mapping) else value
    return list(several) if isinstance(value, Mapping | list | tuple) else [value]


def _name(value: Any, taken: Iterable[str]) -> str:
    """Its own, or else that of the variable that holds it, as for `fast = njit(slow)`."""
    own = getattr(value, "__name__", None)
    variables = vars(sys.modules["__main__"])
    names = [own, *(k for k, v in list(variables.items()) if v is value and not k.startswith("_"))]
    usable = (name for name in names if isinstance(name, str) and name.isidentifier())
    return next((n for n in usable if n not in taken), (own or type(value).__name__).strip("<>"))


def _written(value: Any) -> str:
    return _name(value, ()) if callable(value) else "..."
