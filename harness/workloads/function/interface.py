"""A rival of the user's reference, in its own process: finding it, and calling it."""

import ast
import pickle
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from harness import allowance, noise
from harness.calling.plugin import Plugin
from harness.calling.reachable import python_function, reachable
from harness.contract import Implementation
from harness.errors import MissingFunctionError, PluginError
from harness.prose import listed
from harness.spec import Arguments, Function, Interface, Traits
from harness.trees import Floats, Tree, arrays, fresh, map_arrays
from harness.workloads.function import fingerprints, libraries, outcomes
from harness.workloads.function.definition import by_name, misfit, name_of, parameters, split


@dataclass(frozen=True)
class Target:
    """What a rival's process knows of one reference."""

    positional: tuple[str, ...]
    identity: tuple[str, ...]
    sample: bytes
    """Small arguments. They stay pickled until the rival's own modules can be imported."""


@dataclass
class FunctionInterface(Interface):
    functions: Mapping[str, Function]
    targets: Mapping[str, Target]
    """Of the functions that this run asks for."""

    def adapt(self, module: Any, implementation: Implementation) -> "FunctionPlugin":
        return FunctionPlugin(module, implementation, self)

    def traits(self, arguments: Arguments) -> Traits:
        return {}


def stands_for(label: str, references: Iterable[str]) -> str | None:
    """The reference whose name a rival's name holds."""
    return max((name for name in references if name in label), key=len, default=None)


class FunctionPlugin(Plugin):
    """It has no hooks, so the user's functions may have any names."""

    def __init__(self, module: Any, source: Implementation, interface: FunctionInterface) -> None:
        self._source, self._targets = source, interface.targets
        self._holder = _resolve(module, source.attribute)
        self._devices: dict[str, libraries.Device | None] = {}
        self._memories: dict[str, list[tuple[Any, Any]]] = {}
        self._only: str | None = None
        if _is_function(self._holder):
            label = f"{source.attribute} {name_of(self._holder)}"
            names = list(interface.functions if len(self._targets) > 1 else self._targets)
            self._only = names[0] if len(names) == 1 else stands_for(label, names)
            if not self._only:
                raise PluginError(
                    f"it could stand for any of {listed(names)}; put that name in its own, "
                    "or choose with --function"
                )
        super().__init__(SimpleNamespace(), interface)

    @property
    def limit(self) -> str:
        return f"it stands for {self._only} alone" if self._only and len(self._targets) > 1 else ""

    def supports(self, function: str, traits: Traits) -> bool:
        return self._only in (None, function)

    def uploads(self, function: str) -> bool:
        return self._devices.get(function) is not None

    def upload(self, function: str, tree: Tree) -> Tree:
        device = self._devices.get(function)
        return map_arrays(device.to_device, tree) if device else tree

    def bind(
        self, function: str, call: Callable[..., Any], arguments: Arguments, state: dict[str, Any]
    ) -> Callable[[], Any]:
        own = self.functions[function]
        values, keywords = _for_rival(own, self._targets[function].positional, arguments)
        bound = partial(own, *values, **keywords)
        if not (changed := self.interface.functions[function].overwrites):
            return bound
        outcome = {outcomes.RESULT: None} | {k: arguments[k] for k in changed if k in arguments}

        def in_place() -> Any:
            outcome[outcomes.RESULT] = bound()
            return outcome

        return in_place

    def plain(self, output: Any, depth: int) -> Tree:
        return outcomes.plain(output)

    def perturbed(self, arguments: Arguments, factor: float) -> Arguments:
        """As small a change as will do, since any other could break a precondition."""
        given = {key: value for key, value in arguments.items() if arrays(value)}
        salt = int(factor * 2**52)
        if not noise.has_movable_array(given):
            rng = np.random.default_rng(salt)
            return dict(map_arrays(lambda array: _with_one_value_repeated(array, rng), given))
        size = 16 * allowance.roundoff(outcomes.precision(given) or "float64")
        return dict(noise.moved(given, size, salt))

    def forget(self, function: str) -> None:
        for holder, at_first in self._memories.get(function, ()):
            if isinstance(holder, dict):
                holder.clear()
                holder.update(at_first)
            elif isinstance(holder, list):
                holder[:] = at_first
            else:
                holder.cache_clear()

    def device_info(self) -> dict[str, str]:
        return {k: v for d in filter(None, self._devices.values()) for k, v in d.info().items()}

    def _find(self, name: str, declared: Function) -> Callable[..., Any] | None:
        if name not in self._targets or not self.supports(name, {}):
            return int  # It is never called.
        own, target = self._function(name), self._targets[name]
        sample = pickle.loads(target.sample)
        arrange = partial(_for_rival, own, target.positional)
        if taken := misfit(own, *arrange(sample)):
            raise PluginError(f"it takes {taken}, and the reference is given ({', '.join(sample)})")
        # Without an array to nudge, a cache can only be emptied.
        self._memories[name] = [] if arrays(sample) else _memories(own)
        self._devices[name] = libraries.find_device(own, sample, arrange)
        return own

    def _function(self, name: str) -> Callable[..., Any]:
        holder = self._holder
        if self._only:
            return holder  # type: ignore[no-any-return]
        if isinstance(holder, list | tuple | dict):
            holder = SimpleNamespace(**by_name(holder, "reference"))
        own: Callable[..., Any] | None = getattr(holder, name, None)
        inner = python_function(own)
        imported = isinstance(holder, ModuleType) and not (
            inner and inner.__code__.co_filename == vars(holder).get("__file__")
        )
        if not callable(own):
            raise MissingFunctionError(
                f"it defines no function called {name}{self._advice(holder)}"
            )
        if imported and fingerprints.identity(own) == self._targets[name].identity:
            raise PluginError(f"its {name} is the reference itself, imported{self._advice(holder)}")
        return own

    def _advice(self, holder: Any) -> str:
        file = getattr(holder, "__file__", None)
        own = [
            name
            for name, value in getattr(holder, "__dict__", {}).items()
            if (inner := python_function(value)) and inner.__code__.co_filename == file
            if name not in self.interface.functions
        ]
        return f"; to take another, write --impl {self._source.name}:{own[-1]}" if own else ""


def _resolve(module: Any, attribute: str) -> Any:
    """`attribute` is as in `linalg.norm` or `candidates[0]`."""
    found = module
    for name, key in re.findall(r"(\w+)|\[(.+?)\]", attribute):
        try:
            found = getattr(found, name) if name else found[ast.literal_eval(key)]
        except (AttributeError, LookupError, TypeError, ValueError, SyntaxError):
            near = get_close_matches(name, dir(found), n=1)
            advice = f"; did you mean {near[0]}?" if near else ""
            raise PluginError(f"it has no {attribute}{advice}") from None
    return found


def _is_function(value: Any) -> bool:
    return callable(value) and not isinstance(value, type)


def _for_rival(
    rival: Any, positional: tuple[str, ...], arguments: Arguments
) -> tuple[tuple[Any, ...], Arguments]:
    """By position, as for the reference, unless the rival has the same names in other places."""
    names = [parameter.name for parameter in parameters(rival)]
    if set(arguments) <= set(names) and list(arguments) != names[: len(arguments)]:
        return (), arguments
    return split(positional, arguments)


def _memories(function: Any) -> list[tuple[Any, Any]]:
    """The caches and containers that it can reach, each with what it holds now."""
    return [
        (value, value.copy() if isinstance(value, dict | list) else None)
        for value in reachable(function)
        if isinstance(value, dict | list) or hasattr(type(value), "cache_clear")
    ]


def _with_one_value_repeated(array: Floats, rng: np.random.Generator) -> Floats:
    """That keeps its range, its order and its two ends."""
    copy: Floats = fresh(array)
    values = array.ravel()
    if len(places := np.flatnonzero(values[:-2] != values[1:-1])):
        place = rng.choice(places)
        copy.flat[place + 1] = values[place]
    return copy
