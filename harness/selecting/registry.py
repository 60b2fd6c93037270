"""Discovery: what the installed packages register. It imports no plugin."""

import inspect
import os
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, PackageNotFoundError, entry_points, version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from harness import hookspecs
from harness.contract import Implementation, Workload
from harness.errors import PluginError, UsageError, describe, unknown
from harness.paths import expanded, shown
from harness.results.records import NOT_INSTALLED

if TYPE_CHECKING:
    from harness.options import Options
    from harness.spec import Settings, Spec

BUILT_IN = "harness_implementations"
ANY_FUNCTION = "harness.workloads.function.spec"


@dataclass
class Registry:
    implementations: list[Implementation] = field(default_factory=list)
    workloads: list[Workload] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)
    """Entry points that could not be read, with the error."""

    def names(self, workload: str) -> list[str]:
        return list(dict.fromkeys(r.name for r in self.implementations if r.workload == workload))

    def implementation(self, name: str, workload: str) -> Implementation:
        named = [record for record in self.implementations if record.name == name]
        found = [record for record in named if record.workload == workload]
        if named and not found:
            others = ", ".join(record.workload for record in named)
            raise UsageError(f"{name} does not implement {workload}, only {others}.")
        if not found and name in self.broken:
            raise UsageError(f"The package behind {name} is broken: {self.broken[name]}")
        if not found:
            raise unknown("implementation", name, self.names(workload))
        _refuse_conflict(name, [record.module for record in found])
        return found[0]

    def workload(self, name: str) -> Workload:
        found = [record for record in self.workloads if record.name == name]
        if not found:
            raise unknown("workload", name, [record.name for record in self.workloads])
        _refuse_conflict(name, [record.module for record in found])
        return found[0]


@cache
def discover() -> Registry:
    registry = Registry()
    # The built-in plugins come first. One broken package must not hide the others.
    for point in sorted(entry_points(group="harness"), key=lambda point: point.value != BUILT_IN):
        try:
            implementations, workloads = _records(point)
        except (Exception, SystemExit) as error:
            registry.broken[point.name] = describe(error)
        else:
            registry.implementations += implementations
            registry.workloads += workloads
    return registry


def find_workload(word: str) -> Workload:
    """A registered name, or a `.py` file with a `reference` and `inputs`."""
    path = expanded(word)
    if word in {record.name for record in discover().workloads}:
        return discover().workload(word)
    if Path(f"{path}.py").is_file():
        raise UsageError(f"There is no workload called {word!r}; did you mean {word}.py?")
    if not (word.endswith(".py") or path.is_file()):
        return discover().workload(word)
    if not (path.suffix == ".py" and path.is_file()):
        raise UsageError(
            f"{word} is not a .py file." if path.exists() else f"There is no file {word}."
        )
    path = Path(os.path.normpath(path.absolute()))
    name = shown(path)
    return Workload(name, ANY_FUNCTION, definition=Implementation(name, name, str(path)))


def open_spec(
    workload: Workload, settings: "Settings", options: "Options", cancelled: threading.Event
) -> "Spec":
    """The spec for one run, which must close it."""
    if not workload.definition:
        return load_spec(workload)
    spec: Spec = import_module(workload.module).FunctionSpec(workload, settings, options, cancelled)
    return spec


def load_spec(workload: Workload) -> "Spec":
    try:
        spec: Spec = import_module(workload.module).SPEC
    except Exception as error:
        raise UsageError(f"The {workload.name} workload is broken: {describe(error)}") from None
    return spec


def missing(implementation: Implementation) -> str | None:
    """Why it cannot be imported, and what to do about it."""
    advice = f"; run {implementation.install}" if implementation.install else ""
    for module in implementation.requires:
        if find_spec(module) is None:
            return f"the {module} package {NOT_INSTALLED}{advice}"
    for package, oldest in implementation.oldest:
        with suppress(PackageNotFoundError):
            if _release(found := version(package)) < _release(oldest):
                return f"it needs {package} {oldest} or later, and {found} is installed{advice}"
    return None


def _release(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)[:3]]


def _records(point: EntryPoint) -> tuple[list[Implementation], list[Workload]]:
    manager = pluggy.PluginManager("harness")
    manager.add_hookspecs(hookspecs)
    target = point.load()
    plugin = target() if inspect.isclass(target) else target
    manager.register(plugin, point.name)
    manager.check_pending()
    if not manager.get_hookcallers(plugin):
        raise PluginError(f"{point.value} has no function marked @harness.hookimpl")
    return (
        _flatten(manager.hook.harness_implementations(), Implementation),
        _flatten(manager.hook.harness_workloads(), Workload),
    )


def _flatten(answers: list[Any], kind: type) -> list[Any]:
    records = [record for answer in answers for record in answer]
    for record in records:
        if not isinstance(record, kind):
            raise PluginError(f"a hook returned {record!r}, not a harness.{kind.__name__}")
    return records


def _refuse_conflict(name: str, modules: list[str]) -> None:
    if len(set(modules)) > 1:
        raise UsageError(
            f"The name {name!r} is taken by both {' and '.join(modules)}; uninstall or rename one."
        )
