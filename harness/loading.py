"""`harness.load`: a plugin's functions in this process, on NumPy arrays."""

import inspect
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from types import SimpleNamespace
from typing import Any

import numpy as np

from harness.calling.importing import Importer
from harness.calling.plugin import Plugin
from harness.calling.staging import StagedCall
from harness.errors import PluginError, UnavailableError, UsageError
from harness.options import DEFAULT_WORKLOAD
from harness.selecting import candidates
from harness.selecting.registry import discover, load_spec
from harness.trees import arrays, copied


def load(impl: str | os.PathLike[str], workload: str = DEFAULT_WORKLOAD) -> SimpleNamespace:
    """Every function of `workload`, from a registered name or a `.py` file. Nothing is checked.

    The functions take and return NumPy arrays, whatever the device, and change no argument.
    Ill-shaped arguments raise `UsageError`, which is a `ValueError`.
    """
    spec = load_spec(discover().workload(workload))
    implementation = candidates.one(os.fspath(impl), workload).implementation
    importer = Importer(implementation)
    try:
        plugin = Plugin(spec.adapt(importer.load(), implementation), spec)
    except UnavailableError as error:
        raise UnavailableError(f"{implementation.name} cannot run here: {error}") from error
    if all(name in plugin.flaws for name, f in spec.functions.items() if not f.default):
        raise PluginError(next(iter(plugin.flaws.values())))
    # A file is work in progress, which cannot yet be trusted with the caller's own arrays.
    trusted = importer.path is None
    return SimpleNamespace(
        **{name: _on_numpy_arrays(plugin, importer.scope, name, trusted) for name in spec.functions}
    )


def _on_numpy_arrays(
    plugin: Plugin, scope: AbstractContextManager[None], name: str, trusted: bool
) -> Callable[..., Any]:
    interface = plugin.interface
    function = interface.functions[name]
    names = function.parameters
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(parameter, kind) for parameter in names])

    def call(*values: Any, **keywords: Any) -> Any:
        if keywords or len(values) != len(names):
            values = signature.bind(*values, **keywords).args
        given = interface.accept(name, dict(zip(names, values, strict=True)))
        for key in function.overwrites if trusted else names:
            given[key] = copied(given[key])
        with scope:
            if not plugin.supports(name, interface.traits(given)):
                raise UsageError(f"This call is outside the plugin's limit: {plugin.limit}")
            result = plugin.download(StagedCall(plugin, name, given).call_once(), function.depth)
        if type(result) is float:
            return arrays(given)[0].dtype.type(result)
        return result[()] if isinstance(result, np.ndarray) and not result.ndim else result

    call.__name__ = call.__qualname__ = name
    call.__doc__ = f"Returns {function.returns}."
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call
