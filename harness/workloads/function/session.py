"""A user's reference and inputs, alive in a worker process of their own."""

import hashlib
import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from harness.calling import devices, pickling
from harness.calling.audit import checksums
from harness.calling.importing import Importer
from harness.contract import Implementation
from harness.errors import PluginError, UsageError
from harness.spec import Arguments
from harness.trees import Tree, map_arrays
from harness.workloads.function import fingerprints, libraries
from harness.workloads.function.definition import Definition, positional_names, split
from harness.workloads.function.outcomes import plain

_SCALARS = (bool, int, float, complex, str, bytes, type(None))


@dataclass(frozen=True)
class Signature:
    """What the other processes need to know of one reference."""

    positional: tuple[str, ...]
    fingerprint: str
    identity: tuple[str, ...]


@dataclass(frozen=True)
class Description:
    functions: dict[str, Signature]
    keywords: dict[str, int | None]
    """Those of `inputs`, with any default that is a whole number."""
    candidates: list[tuple[str, str]]
    """Each one's name, and the expression that finds it."""


@dataclass(frozen=True)
class Answer:
    result: Tree
    changed: dict[str, Tree]
    """The new values of the arguments that the call changed."""
    seconds: float


@dataclass(frozen=True)
class Opaque:
    """An argument such as a DataFrame or a function. It is unpacked in the next worker."""

    packed: bytes
    fingerprint: str
    outbound: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        # The parent only passes it on, and so imports none of the user's code.
        if self.outbound:
            return Opaque, (self.packed, self.fingerprint)
        return pickling.unpack, (self.packed,)


class ReferenceSession:
    def __init__(self, heartbeat: Callable[[], None]) -> None:
        self._devices: dict[str, libraries.Device | None] = {}

    def open(self, source: Implementation) -> Description:
        importer = Importer(source, {}, ["reference", "inputs", "candidates", "edge_cases"])
        self._definition = definition = Definition(importer.load())
        importer.stay_in_force()
        functions = {
            name: Signature(positional_names(f), fingerprints.of_code(f), fingerprints.identity(f))
            for name, f in definition.references.items()
        }
        return Description(functions, definition.keywords(), list(definition.candidates()))

    def draw(self, function: str, n: int, seed: int, keywords: Mapping[str, Any]) -> Arguments:
        return self._portable(function, self._definition.draw(function, n, seed, keywords))

    def edge_cases(self, function: str, seed: int, keywords: Mapping[str, Any]) -> list[Arguments]:
        cases = self._definition.edge_cases(function, seed, keywords)
        return [self._portable(function, given) for given in cases]

    def call(self, function: str, arguments: Arguments, most_bytes: float) -> Answer:
        reference = self._definition.references[function]
        names = positional_names(reference)
        if function in self._devices:
            device = self._devices[function]
        else:
            device = libraries.find_device(reference, arguments, lambda given: split(names, given))
        given = map_arrays(device.to_device, arguments) if device else arguments
        before = checksums(arguments)
        values, keywords = split(names, given)
        start = perf_counter()
        result = reference(*values, **keywords)
        for array in devices.foreign_arrays(result, devices.ANY_DEPTH):
            devices.wait_for(array)
        seconds = perf_counter() - start
        self._devices[function] = device
        after = {name: _on_host(value) for name, value in given.items()} if device else arguments
        now = checksums(after)
        changed = {name: plain(after[name]) for name in now if now[name] != before[name]}
        answer = Answer(plain(result), changed, seconds)
        if size_of(answer.result) > most_bytes:
            raise MemoryError("its result is too large")
        return answer

    def _portable(self, function: str, given: Any) -> Arguments:
        named = self._definition.named(function, given)
        return {name: _portable(name, value) for name, value in named.items()}


def size_of(tree: Tree) -> int:
    """Roughly, in bytes."""
    if isinstance(tree, np.ndarray):
        return tree.nbytes
    if isinstance(tree, Opaque):
        return len(tree.packed)
    if isinstance(tree, list | tuple | dict):
        return sum(map(size_of, tree.values() if isinstance(tree, dict) else tree))
    if isinstance(tree, int):
        return 32 + tree.bit_length() // 8
    return len(tree) if isinstance(tree, str | bytes) else 32


def _on_host(tree: Tree) -> Tree:
    if type(tree) in (list, tuple):
        return type(tree)(map(_on_host, tree))
    if type(tree) is dict:
        return {key: _on_host(branch) for key, branch in tree.items()}
    return devices.fetch(tree) if devices.wait_for(tree) else tree


def _portable(name: str, value: Any) -> Tree:
    if type(value) in _SCALARS or isinstance(value, np.generic):
        return value
    if type(value) in (list, tuple):
        return type(value)(_portable(name, branch) for branch in value)
    if type(value) is dict:
        return {key: _portable(name, branch) for key, branch in value.items()}
    value = _on_host(value)
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return value
    try:
        packed = pickling.pack(value, f"{name} as a {type(value).__name__}, which")
    except UsageError as error:
        raise PluginError(f"gives {error}") from None
    if callable(value):
        return Opaque(packed, fingerprints.of_code(value), outbound=True)
    content = pickle.loads(packed)[0]
    return Opaque(packed, hashlib.sha256(content).hexdigest(), outbound=True)
