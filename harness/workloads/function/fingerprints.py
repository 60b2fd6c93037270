"""Digests that tell one reference, or one set of arguments, from another."""

import ast
import hashlib
import inspect
import textwrap
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np

from harness.calling.reachable import is_users, python_function, reachable
from harness.trees import Tree, leaves

_CONSTANTS = (np.ndarray, np.generic, int, float, complex, str, bytes, list, tuple, dict)


def of_code(function: Any) -> str:
    """Covers its helpers and constants, but neither comments nor the rest of its file."""
    digest = hashlib.sha256()
    for value in reachable(function):
        if isinstance(value, FunctionType) and is_users(value):
            digest.update(_normal_source(value))
        elif isinstance(value, _CONSTANTS):
            digest.update(of_values(value).encode())
        else:
            digest.update(_name(value).encode())
    return digest.hexdigest()[:12]


def of_values(tree: Tree) -> str:
    digest = hashlib.sha256()
    for position, leaf in leaves(tree):
        digest.update(repr(position).encode())
        for part in _bytes_of(leaf):
            digest.update(part)
    return digest.hexdigest()[:12]


def identity(function: Any) -> tuple[str, ...]:
    """Equal in two processes for one and the same function, and not for a compiled copy of it."""
    inner = python_function(function)
    place = f"{inner.__code__.co_filename}:{inner.__code__.co_firstlineno}" if inner else ""
    return type(function).__name__, _name(function), place


def _name(value: Any) -> str:
    return str(getattr(value, "__name__", type(value).__name__))


def _normal_source(function: FunctionType) -> bytes:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function.__code__)))
    except (OSError, SyntaxError):  # It was typed at a prompt, or is a lambda within a line.
        code = function.__code__
        constants = [value for value in code.co_consts if not inspect.iscode(value)]
        return code.co_code + repr([code.co_names, constants]).encode()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree).encode()


def _bytes_of(leaf: Any) -> Iterator[bytes]:
    if isinstance(leaf, np.ndarray):
        yield repr([leaf.dtype, leaf.shape, leaf.strides]).encode()
        yield repr(leaf.tolist()).encode() if leaf.dtype.hasobject else leaf.tobytes()
    elif type(leaf) is int:
        yield hex(leaf).encode()  # It may be too long for `repr`.
    elif isinstance(leaf, _CONSTANTS) or leaf is None:
        yield repr(leaf).encode()
    else:
        yield getattr(leaf, "fingerprint", _name(leaf)).encode()
