"""A plugin's module, with its signatures verified and its optional functions filled in."""

import inspect
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np

from harness.calling import devices
from harness.calling.messages import NotAnArray
from harness.errors import MissingFunctionError, PluginError, UnavailableError, describe
from harness.spec import STATE, Arguments, Function, Interface, Loop, Traits
from harness.trees import Floats, Tree, arrays, is_inexact, map_arrays

_TRANSFER = Function(("array",))
# A parameter with another kind of default, such as `np.tanh`, only shares a setting's name.
_SETTING_DEFAULTS = (str, int, float, bool, dict, type(None))


class Plugin:
    def __init__(self, module: Any, interface: Interface) -> None:
        try:
            getattr(module, "probe", int)()
        except Exception as error:
            raise UnavailableError(str(error) or describe(error)) from error
        self._module, self.interface = module, interface
        self.heartbeat: Callable[[], None] = lambda: None
        """Called before each piece of work, so that a timeout covers one piece and not many."""
        self.functions: dict[str, Callable[..., Any]] = {}
        self.flaws: dict[str, PluginError] = {}
        """What is the matter with each function that cannot be called."""
        self.named_settings: dict[str, tuple[str, ...]] = {}
        """The settings that each of its own functions names."""
        for name, function in interface.functions.items():
            try:
                if own := self._find(name, function):
                    self.functions[name], self.named_settings[name] = (
                        own,
                        _named_settings(own, function),
                    )
                elif function.default:
                    self.functions[name] = function.default(module)
                elif not function.fallback:
                    raise _missing(module, name, function)
            except PluginError as error:
                self.flaws[name] = error
            if function.fallback in self.flaws and not self.defines(name):
                self.flaws[name] = self.flaws[function.fallback or ""]
        self._to_device = _optional(module, "to_device", _TRANSFER)
        self._to_host = _optional(module, "to_host", _TRANSFER)
        if self._to_device and not self._to_host:
            raise PluginError("it defines to_device, so it must also define to_host(array)")
        self._supports = _taking_what_it_names(module, "supports")
        self._prepare = _taking_what_it_names(module, "prepare")
        self._synchronize = _taking_what_it_names(module, "synchronize")

    @property
    def limit(self) -> str:
        """Empty if it declares none."""
        text = inspect.getdoc(self._module.supports) if self._supports else None
        return " ".join((text or "it declares a limit").split()) if self._supports else ""

    def defines(self, function: str) -> bool:
        """Whether the function is the plugin's own, and not the workload's default."""
        return getattr(self._module, function, None) is not None

    def supports(self, function: str, traits: Traits) -> bool:
        if not self._supports:
            return True
        calls = [{"function": function, **traits}]
        if (loop := self.loop(function, traits)) and loop.batch:
            sizes = {loop.batch, traits["rows"] % loop.batch or loop.batch}
            calls = [traits | {"function": loop.function, "rows": rows} for rows in sizes]
        return all(map(self._supports, calls))

    def loop(self, function: str, traits: Traits) -> Loop | None:
        return self.interface.loop(function, traits, self.named_settings)

    def settings_not_taken(self, chosen: Arguments) -> list[str]:
        """Those of the user's settings that a function would not get, and `supports` ignores."""
        vouched = inspect.signature(self._module.supports).parameters if self._supports else ()
        used = [name for name in self.named_settings if not self.loop(name, chosen)]
        return [
            setting
            for setting in chosen
            if setting not in vouched
            and any(
                setting in self.interface.functions[name].settings
                and setting not in self.named_settings[name]
                for name in used
            )
        ]

    def with_settings(self, function: str, traits: Traits) -> Callable[..., Any]:
        """The function with the settings that it names. It takes a state, then its arguments."""
        own, named = self.functions[function], self.named_settings.get(function, ())
        keywords = {name: traits[name] for name in named if name != STATE}
        if STATE in named:
            return lambda state, *values: own(*values, state=state, **keywords)
        return lambda state, *values: own(*values, **keywords)

    def bind(
        self, function: str, call: Callable[..., Any], arguments: Arguments, state: dict[str, Any]
    ) -> Callable[[], Any]:
        """`call` is from `with_settings`."""
        settings = self.interface.functions[function].settings
        return partial(call, state, *(v for key, v in arguments.items() if key not in settings))

    def perturbed(self, arguments: Arguments, factor: float) -> Arguments:
        """A slightly changed copy, to defeat caches. `factor` is just under 1, and new."""

        def nudge(array: Floats) -> Floats:
            # Whole numbers may be labels or indices, which a factor would spoil.
            whole = not is_inexact(array) or (array.flat[:1000] == array.flat[:1000].round()).all()
            return array.copy() if whole else array * factor

        return {key: map_arrays(nudge, value) for key, value in arguments.items() if arrays(value)}

    def forget(self, function: str) -> None:
        """Empty the caches that `perturbed` cannot get past. It comes before each timed call."""

    def uploads(self, function: str) -> bool:
        return self._to_device is not None

    def prepares(self, function: str) -> bool:
        return bool(self._prepare and self.interface.functions[function].prepared)

    def upload(self, function: str, tree: Tree) -> Tree:
        return map_arrays(self._to_device, tree) if self._to_device else tree

    def prepare(self, function: str, on_device: Arguments, on_host: Arguments) -> Arguments:
        names = self.interface.functions[function].prepared
        if not (self._prepare and names):
            return on_device
        made = self._prepare(self.interface.traits(on_host) | {n: on_device[n] for n in names})
        if not (isinstance(made, tuple | list) and len(made) == len(names)):
            raise PluginError(f"prepare must return ({', '.join(names)})")
        return on_device | dict(zip(names, made, strict=True))

    def synchronize(self, result: Any) -> None:
        if self._synchronize:
            self._synchronize({"result": result})

    def complete(self, pending: list[Any]) -> bool:
        """Return once these arrays exist. True if a download stood in for a missing wait."""
        unknown = [array for array in pending if not devices.wait_for(array)]
        if self._synchronize or not unknown:
            return False
        for array in unknown:
            self.download(array)
        return True

    def needs_download(self, result: Any, depth: int) -> bool:
        return self._to_host is not None or bool(devices.foreign_arrays(result, depth))

    def download(self, result: Any, depth: int = 0) -> Tree:
        if result is None or type(result) in (float, int, bool, complex, str):
            return result
        if depth and devices.holds_only_numbers(result):
            return result
        if depth and isinstance(result, dict):
            return {key: self.download(branch, depth - 1) for key, branch in result.items()}
        if depth and isinstance(result, list | tuple):
            branches = [self.download(branch, depth - 1) for branch in result]
            return tuple(branches) if isinstance(result, tuple) else branches
        return devices.fetch(self._to_host(result) if self._to_host else result)

    def plain(self, output: Any, depth: int) -> Tree:
        """Only arrays, numbers, text and their nesting leave the worker."""
        if depth and isinstance(output, dict):
            return {key: self.plain(branch, depth - 1) for key, branch in output.items()}
        if depth and isinstance(output, list | tuple):
            return type(output)(self.plain(branch, depth - 1) for branch in output)
        if output is None or type(output) in (float, int, bool, complex, str):
            return output
        if not isinstance(output, np.ndarray):
            return NotAnArray(f"a {type(output).__name__}")
        return output if output.dtype.kind in "biufc" else NotAnArray(f"an array of {output.dtype}")

    def device_info(self) -> dict[str, str]:
        facts: Mapping[str, object] = getattr(self._module, "device_info", dict)()
        return {str(key): str(value) for key, value in facts.items()}

    def peak_device_memory(self) -> int | None:
        return int(getattr(self._module, "peak_device_memory", int)()) or None

    def _find(self, name: str, declared: Function) -> Callable[..., Any] | None:
        return _optional(self._module, name, declared)


def _missing(module: Any, name: str, function: Function) -> PluginError:
    message = f"it must define {name}({', '.join(function.parameters)})"
    own = [word for word, value in getattr(module, "__dict__", {}).items() if callable(value)]
    if near := get_close_matches(name, own, n=1, cutoff=0.75):
        message += f"; is {near[0]} meant to be that?"
    return MissingFunctionError(message)


def _named_settings(own: Callable[..., Any], declared: Function) -> tuple[str, ...]:
    try:
        parameters = list(inspect.signature(own).parameters.values())
    except ValueError:
        return ()
    return tuple(
        parameter.name
        for place, parameter in enumerate(parameters)
        if parameter.name in declared.settings
        and (place >= len(declared.parameters) or parameter.kind is parameter.KEYWORD_ONLY)
        and (parameter.default is parameter.empty or type(parameter.default) in _SETTING_DEFAULTS)
    )


def _optional(module: Any, name: str, declared: Function) -> Callable[..., Any] | None:
    function: Callable[..., Any] | None = getattr(module, name, None)
    if function is None:
        return None
    if not callable(function):
        raise PluginError(f"{name} must be a function, but is a {type(function).__name__}")
    try:
        signature = inspect.signature(function)
    except ValueError:
        return function  # Compiled functions need not have a signature.
    given, wanted = tuple(signature.parameters), declared.parameters
    try:
        signature.bind(*wanted, **dict.fromkeys(_named_settings(function, declared)))
        fits = set(given[: len(wanted)]) != set(wanted) or given[: len(wanted)] == wanted
    except TypeError:
        fits = False
    if not fits:
        message = f"{name} takes ({', '.join(given)}), but must take ({', '.join(wanted)})"
        if declared.settings and len(given) > len(wanted):
            message += f", and after those only {', '.join(declared.settings)}"
        raise PluginError(message)
    return function


def _taking_what_it_names(module: Any, name: str) -> Callable[[Mapping[str, Any]], Any] | None:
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
