"""`harness.load`: a plugin's functions in this process, on NumPy arrays."""

import inspect
import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from harness.errors import UnavailableError, UsageError
from harness.plugins import selection
from harness.plugins.adapter import Plugin
from harness.plugins.importing import import_plugin
from harness.plugins.registry import discover, load_spec
from harness.plugins.sources import is_file
from harness.spec import Spec
from harness.trees import arrays, map_arrays


def load(impl: str | os.PathLike[str], workload: str = "mlp") -> SimpleNamespace:
    """Every function of `workload`, from a registered name or a `.py` file.

    The functions take and return NumPy arrays, whatever the device, and change no argument.
    Ill-shaped arguments raise `UsageError`, which is a `ValueError`.
    """
    spec = load_spec(discover().workload(workload))
    implementation = selection.one(os.fspath(impl), workload).implementation
    try:
        plugin = Plugin(import_plugin(implementation), spec)
    except UnavailableError as error:
        raise UnavailableError(f"{implementation.name} cannot run here: {error}") from error
    # A file is work in progress, which cannot yet be trusted with the caller's own arrays.
    trusted = not is_file(implementation)
    return SimpleNamespace(**{name: _wrap(plugin, spec, name, trusted) for name in spec.functions})


def _wrap(plugin: Plugin, spec: Spec, name: str, trusted: bool) -> Callable[..., Any]:
    function = spec.functions[name]
    names = function.parameters
    copied = function.overwrites if trusted else names
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(parameter, kind) for parameter in names])

    def call(*values: Any, **keywords: Any) -> Any:
        if keywords or len(values) != len(names):
            values = signature.bind(*values, **keywords).args
        given = spec.accept(name, dict(zip(names, values, strict=True)))
        if not plugin.supports(name, spec.traits(given)):
            raise UsageError(f"This call is outside the plugin's limit: {plugin.limit}")
        for key in copied:
            given[key] = map_arrays(np.ndarray.copy, given[key])
        on_device = {key: plugin.upload(value) for key, value in given.items()}
        result = plugin.functions[name](*plugin.prepare(name, on_device, given).values())
        plugin.wait(result)
        result = plugin.download(name, result)
        if type(result) is float:
            return arrays(list(given.values()))[0].dtype.type(result)
        return result[()] if isinstance(result, np.ndarray) and not result.ndim else result

    call.__name__ = call.__qualname__ = name
    call.__doc__ = f"Returns {function.returns}."
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call
