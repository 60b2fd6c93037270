"""What a function of the user's refers to: its helpers, its constants and its libraries."""

import dis
import functools
import inspect
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from harness.paths import is_library


def reachable(root: Any) -> list[Any]:
    """`root` and everything that its code names, followed through the user's own code only."""
    found, seen = [root], {id(root)}
    for value in found:
        for other in _named_by(value):
            if id(other) not in seen:
                seen.add(id(other))
                found.append(other)
    return found


def python_function(value: Any) -> FunctionType | None:
    """The Python function inside Numba's, JAX's and other decorators."""
    while (inner := _wrapped(value)) is not None:
        value = inner
    return value if isinstance(value, FunctionType) else None


def imported_within(root: Any) -> set[str]:
    """The modules that it imports only once it is called."""
    functions = (f for f in reachable(root) if isinstance(f, FunctionType) and is_users(f))
    instructions = (each for function in functions for each in dis.get_instructions(function))
    return {each.argval for each in instructions if each.opname == "IMPORT_NAME"}


def is_users(value: Any) -> bool:
    """Whether it is a function, a class or a module from outside every library."""
    if isinstance(value, FunctionType):
        source = value.__code__.co_filename
        return not (is_library(source) or source.startswith("<frozen"))
    if isinstance(value, type):
        return any(
            isinstance(part, FunctionType) and is_users(part) for part in vars(value).values()
        )
    file = vars(value).get("__file__") if isinstance(value, ModuleType) else None
    return isinstance(file, str) and not is_library(file)


def _wrapped(value: Any) -> Any:
    if isinstance(value, ModuleType | type) or not callable(value):
        return None
    if isinstance(value, MethodType):
        return value.__func__
    return getattr(value, "__wrapped__", None)


def _named_by(value: Any) -> Iterator[Any]:
    if (inner := _wrapped(value)) is not None:
        yield inner
    if isinstance(value, functools.partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, MethodType):
        yield value.__self__
    elif isinstance(value, FunctionType):
        yield from _named_in_code(value) if is_users(value) else ()
    elif isinstance(value, type):
        yield from filter(inspect.isfunction, vars(value).values()) if is_users(value) else ()
    elif is_users(type(value)):
        yield from (type(value), *getattr(value, "__dict__", {}).values())


def _named_in_code(function: FunctionType) -> Iterator[Any]:
    yield from function.__defaults__ or ()
    yield from (function.__kwdefaults__ or {}).values()
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The cell is empty.
            yield cell.cell_contents
    names = list(dict.fromkeys(_names(function.__code__)))
    for value in (function.__globals__[name] for name in names if name in function.__globals__):
        yield value
        if isinstance(value, ModuleType) and is_users(value):
            yield from (vars(value)[name] for name in names if name in vars(value))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
