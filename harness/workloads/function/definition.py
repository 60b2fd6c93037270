"""Reading a user's `reference`, `inputs`, `candidates` and `edge_cases`. It runs in a worker."""

import functools
import inspect
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from harness.calling.reachable import reachable
from harness.errors import PluginError
from harness.prose import counted, listed
from harness.spec import Arguments

MAX_EDGE_CASES = 1000

_UNNAMED = "argument "
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Definition:
    def __init__(self, module: Any) -> None:
        if getattr(module, "reference", None) is None:
            raise PluginError("has no `reference`; add `reference = your_function`")
        if getattr(module, "inputs", None) is None:
            raise PluginError("has no `inputs`; add `def inputs(n, rng)`, to return the arguments")
        self._module = module
        self.references = by_name(module.reference, "reference")
        self._inputs = {name: self._of(name, "inputs") for name in self.references}
        if lacking := [name for name, maker in self._inputs.items() if maker is None]:
            raise PluginError(f"has no `inputs` for {listed(lacking)}")

    def keywords(self) -> dict[str, Any]:
        """Those of `inputs`, each with its default if that is a whole number."""
        return {
            parameter.name: parameter.default if type(parameter.default) is int else None
            for maker in self._inputs.values()
            for parameter in parameters(maker)[1:]
            if parameter.name != _rng_name(maker, 1)
        }

    def candidates(self) -> Iterator[tuple[str, str]]:
        """Each one's name, and the expression that finds it in the module."""
        given = getattr(self._module, "candidates", ())
        if callable(given):
            yield name_of(given) or "candidate", "candidates"
        elif isinstance(given, Mapping):
            for key, value in given.items():
                if isinstance(value, list | tuple):
                    yield from self._listed(value, f"candidates[{key!r}]")
                else:
                    own = name_of(value) if key in self.references else None
                    yield own or str(key), f"candidates[{key!r}]"
        elif isinstance(given, list | tuple):
            yield from self._listed(given, "candidates")
        else:
            raise PluginError(f"has `candidates` that is a {type(given).__name__}, not a list")

    def draw(self, function: str, n: int, seed: int, keywords: Mapping[str, Any]) -> Any:
        """What `inputs` returns."""
        return _call_seeded(self._inputs[function], (n,), seed, keywords)

    def edge_cases(self, function: str, seed: int, keywords: Mapping[str, Any]) -> list[Any]:
        if (maker := self._of(function, "edge_cases")) is None:
            return []
        given = _call_seeded(maker, (), seed, keywords) if callable(maker) else maker
        if given is None:
            raise PluginError("gave nothing; it must yield the arguments of each case")
        if len(cases := list(islice(given, MAX_EDGE_CASES + 1))) > MAX_EDGE_CASES:
            raise PluginError(f"yields over {MAX_EDGE_CASES:,} cases, which is the limit")
        return cases

    def named(self, function: str, given: Any) -> Arguments:
        """The arguments by the reference's names for them, in its order."""
        if given is None:
            raise PluginError("gives None; it must return the arguments")
        reference = self.references[function]
        names = positional_names(reference)
        required = [p for p in parameters(reference) if p.default is p.empty]
        if isinstance(given, dict) and (len(required) != 1 or required[0].name in given):
            _require_fit(function, reference, (), given)
            return {name: given[name] for name in names if name in given} | given
        if not (isinstance(given, tuple) or (isinstance(given, list) and len(required) > 1)):
            given = (given,)
        _require_fit(function, reference, tuple(given), {})
        names += tuple(f"{_UNNAMED}{number + 1}" for number in range(len(names), len(given)))
        return dict(zip(names, given, strict=False))

    def _of(self, function: str, name: str) -> Any:
        found = getattr(self._module, name, None)
        found = found.get(function) if isinstance(found, Mapping) else found
        if name == "inputs" and found is not None and not callable(found):
            raise PluginError(f"has `inputs` that is a {type(found).__name__}, not a function of n")
        return found

    def _listed(self, functions: Any, expression: str) -> Iterator[tuple[str, str]]:
        variables = vars(self._module)
        for index, function in enumerate(functions):
            own, place = name_of(function), f"{expression}[{index}]"
            # As in `fast = njit(slow)`, the variable's name may be the only one of its own.
            names = [name for name in [own, *variables] if variables.get(name or "") is function]
            name = next((name for name in names if name != "reference"), None)
            by_key = expression != "candidates"  # The key says which reference it is held to.
            yield name or own or place, name if name and not by_key else place


def by_name(given: Any, role: str) -> dict[str, Callable[..., Any]]:
    """From one function, a list of them, or a dict."""
    if isinstance(given, Mapping):
        pairs = [(str(name), function) for name, function in given.items()]
    else:
        functions = given if isinstance(given, list | tuple) else [given]
        pairs = [(name_of(function) or role, function) for function in functions]
    if strangers := [function for _, function in pairs if not callable(function)]:
        raise PluginError(f"has `{role}` that is a {type(strangers[0]).__name__}, not a function")
    if not pairs or len(dict(pairs)) < len(pairs):
        raise PluginError(f"must give `{role}` functions with different names")
    return dict(pairs)


def name_of(function: Any) -> str | None:
    if isinstance(function, functools.partial):
        return name_of(function.func)
    name = getattr(function, "__name__", None)
    return name if isinstance(name, str) and name.isidentifier() else None


def parameters(function: Any) -> list[inspect.Parameter]:
    """Those with names. A compiled function need not tell any."""
    try:
        found = inspect.signature(function).parameters.values()
    except (ValueError, TypeError):
        return []
    return [parameter for parameter in found if parameter.kind not in _VARIADIC]


def positional_names(function: Any) -> tuple[str, ...]:
    return tuple(p.name for p in parameters(function) if p.kind in _POSITIONAL)


def split(positional: tuple[str, ...], arguments: Arguments) -> tuple[tuple[Any, ...], Arguments]:
    """The arguments to pass by position, and those to pass by name."""
    count = 0
    for name in arguments:
        if positional[count : count + 1] != (name,) and not name.startswith(_UNNAMED):
            break
        count += 1
    return tuple(arguments.values())[:count], dict(list(arguments.items())[count:])


def misfit(function: Any, positional: tuple[Any, ...], keywords: Mapping[str, Any]) -> str:
    """The function's parameters, as in "(x, window)", if it cannot take these arguments."""
    try:
        # A decorator such as `guvectorize` changes what a function takes.
        signature = inspect.signature(function, follow_wrapped=hasattr(function, "py_func"))
    except (ValueError, TypeError):
        return ""
    try:
        signature.bind(*positional, **keywords)
    except TypeError:
        return f"({', '.join(signature.parameters)})"
    return ""


def _require_fit(name: str, function: Any, values: tuple[Any, ...], named: dict[str, Any]) -> None:
    if taken := misfit(function, values, named):
        given = listed(map(str, named)) if named else counted(len(values), "argument")
        raise PluginError(f"gives {given}, but {name} takes {taken}")


def _rng_name(maker: Any, position: int) -> str | None:
    found = parameters(maker)
    if any(parameter.name == "rng" for parameter in found):
        return "rng"
    required = [p.name for p in found[position : position + 1] if p.default is p.empty]
    return required[0] if required else None


def _call_seeded(
    maker: Any, values: tuple[Any, ...], seed: int, keywords: Mapping[str, Any]
) -> Any:
    """Every source of random numbers that it could use starts from `seed`."""
    np.random.seed(seed)
    random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)
    for number, value in enumerate(reachable(maker)):
        if isinstance(value, np.random.Generator):
            value.bit_generator.state = type(value.bit_generator)([seed, number]).state
        elif isinstance(value, np.random.RandomState | random.Random):
            value.seed((seed + number) % 2**32)
    given = {p.name: keywords[p.name] for p in parameters(maker) if p.name in keywords}
    if name := _rng_name(maker, len(values)):
        given[name] = np.random.default_rng(seed)
    if taken := misfit(maker, values, given):
        wanted = "(n, rng)" if values else "(rng)"
        raise PluginError(f"takes {taken}, but must take {wanted}, and keywords with defaults")
    return maker(*values, **given)
