"""A plugin's module with its signatures verified and its optional parts filled in."""

import inspect
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from types import ModuleType
from typing import Any

from harness.errors import PluginError
from harness.spec import Arguments, Function, Spec
from harness.trees import Tree, map_arrays


class Plugin:
    def __init__(self, module: ModuleType, spec: Spec) -> None:
        self._module, self._spec = module, spec
        # Required functions first, since a default is built from them.
        by_need = sorted(spec.functions.items(), key=lambda item: item[1].default is not None)
        self.functions = {name: _function(module, name, function) for name, function in by_need}
        self._to_device = _optional(module, "to_device", ("array",))
        self._to_host = _optional(module, "to_host", ("array",))
        if self._to_device and not self._to_host:
            raise PluginError("it defines to_device, so it must also define to_host(array)")
        self._supports = _taking_what_it_names(module, "supports")
        self._prepare = _taking_what_it_names(module, "prepare")
        self._synchronize = _taking_what_it_names(module, "synchronize")

    @property
    def limit(self) -> str:
        text = inspect.getdoc(self._module.supports) if self._supports else None
        return " ".join((text or "it declares a limit").split())

    def supports(self, function: str, traits: Mapping[str, Any]) -> bool:
        return not self._supports or bool(self._supports({"function": function, **traits}))

    def upload(self, tree: Tree) -> Tree:
        return map_arrays(self._to_device, tree) if self._to_device else tree

    def prepare(self, function: str, on_device: Arguments, on_host: Arguments) -> Arguments:
        names = self._spec.functions[function].prepared
        if not (self._prepare and names):
            return on_device
        made = self._prepare(self._spec.traits(on_host) | {name: on_device[name] for name in names})
        if not (isinstance(made, tuple | list) and len(made) == len(names)):
            raise PluginError(f"prepare must return ({', '.join(names)})")
        return on_device | dict(zip(names, made, strict=True))

    def wait(self, result: Any) -> None:
        if self._synchronize:
            self._synchronize({"result": result})

    def download(self, function: str, result: Any) -> Tree:
        return self._download(result, self._spec.functions[function].depth)

    def to_host(self, array: Any) -> Any:
        return self._download(array, 0)

    def device_info(self) -> dict[str, str]:
        facts: Mapping[str, object] = getattr(self._module, "device_info", dict)()
        return {str(key): str(value) for key, value in facts.items()}

    def peak_device_memory(self) -> int | None:
        return int(getattr(self._module, "peak_device_memory", int)()) or None

    def _download(self, result: Any, depth: int) -> Tree:
        if not self._to_host or result is None or type(result) is float:
            return result
        if depth and isinstance(result, list | tuple):
            branches = [self._download(branch, depth - 1) for branch in result]
            return tuple(branches) if isinstance(result, tuple) else branches
        return self._to_host(result)


def _function(module: ModuleType, name: str, function: Function) -> Callable[..., Any]:
    if found := _optional(module, name, function.parameters):
        return found
    if function.default:
        return function.default(module)
    message = f"it must define {name}({', '.join(function.parameters)})"
    own = [word for word, value in vars(module).items() if callable(value) and word != "train"]
    if near := get_close_matches(name, own, n=1, cutoff=0.75):
        message += f"; is {near[0]} meant to be that?"
    raise PluginError(message)


def _optional(module: ModuleType, name: str, wanted: tuple[str, ...]) -> Callable[..., Any] | None:
    function: Callable[..., Any] | None = getattr(module, name, None)
    if function is None:
        return None
    if not callable(function):
        raise PluginError(f"{name} must be a function, but is a {type(function).__name__}")
    try:
        signature = inspect.signature(function)
    except ValueError:
        return function  # Compiled functions need not have a signature.
    given = tuple(signature.parameters)
    try:
        signature.bind(*wanted)
        fits = set(given) != set(wanted) or given == wanted
    except TypeError:
        fits = False
    if not fits:
        raise PluginError(f"{name} takes ({', '.join(given)}), but must take ({', '.join(wanted)})")
    return function


def _taking_what_it_names(
    module: ModuleType, name: str
) -> Callable[[Mapping[str, Any]], Any] | None:
    function = getattr(module, name, None)
    if function is None:
        return None
    parameters = inspect.signature(function).parameters
    required = {key for key, value in parameters.items() if value.default is value.empty}

    def call(offered: Mapping[str, Any]) -> Any:
        if strangers := required - offered.keys():
            raise PluginError(
                f"{name} asks for {', '.join(sorted(strangers))}, "
                f"but may take only {', '.join(offered)}"
            )
        return function(**{key: offered[key] for key in parameters if key in offered})

    return call
