"""`harness.load`: a plugin's functions in this process, on NumPy arrays."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from inspect import Parameter, Signature
from types import SimpleNamespace
from typing import Any

import numpy as np

from harness.calling import fork_safety
from harness.calling.importing import Importer
from harness.calling.plugin import Plugin
from harness.calling.staging import StagedCall
from harness.errors import UnavailableError, UsageError
from harness.options import DEFAULT_WORKLOAD
from harness.prose import listed
from harness.selecting import candidates
from harness.selecting.registry import discover, find_workload, load_spec
from harness.spec import STATE, Arguments, Spec
from harness.trees import arrays, copied


def load(
    impl: str | os.PathLike[str], workload: str = DEFAULT_WORKLOAD, **settings: Any
) -> SimpleNamespace:
    """Every function of `workload`, from a registered name or a `.py` file. Nothing is checked.

    The functions take and return NumPy arrays, whatever the device, and change no argument.
    Ill-shaped arguments raise `UsageError`, which is a `ValueError`.

    `settings` are those that the workload passes to plugins, such as `optimizer="adam"`. A call
    starts a new run, unless it is given the same dict as an earlier one, as `state=`.
    """
    if (record := find_workload(os.fspath(workload))).definition:
        raise UsageError(f"load is for registered workloads; import {record.name} as any module.")
    spec = load_spec(record)
    chosen = _chosen(spec, workload, settings)
    implementation = candidates.one(os.fspath(impl), workload).implementation
    importer = Importer(implementation, spec.functions)
    try:
        plugin = importer.plugin(spec)
    except UnavailableError as error:
        raise UnavailableError(f"{implementation.name} cannot run here: {error}") from error
    required = [name for name, f in spec.functions.items() if not (f.default or f.fallback)]
    if all(name in plugin.flaws for name in required):
        raise next(iter(plugin.flaws.values()))
    if built_in := plugin.settings_not_taken(chosen):
        raise UsageError(
            f"{implementation.name} cannot be told {listed(f'{n}={chosen[n]!r}' for n in built_in)}"
            f": its functions must name {listed(built_in)}, or else its `supports` must."
        )
    # A file is work in progress, which cannot yet be trusted with the caller's own arrays.
    trusted = importer.path is None
    wrapped = partial(_on_numpy_arrays, spec, plugin, importer.scope, trusted, chosen)
    return SimpleNamespace(**{name: wrapped(name) for name in spec.functions})


def _chosen(spec: Spec, workload: str, settings: dict[str, Any]) -> Arguments:
    if not settings:
        return {}
    from harness.keywords import settings_type  # It imports the checker.

    declared = settings_type(discover().workload(workload))
    passed = {name for function in spec.functions.values() for name in function.settings}
    known = [name for name, _, _ in declared.flags() if name in passed]
    if strangers := sorted(settings.keys() - known):
        takes = f"only {listed(known)}" if known else "no settings"
        raise UsageError(f"For {workload}, load takes {takes}, and not {listed(strangers)}.")
    return spec.non_default_settings(declared(**settings))


def _on_numpy_arrays(
    spec: Spec,
    plugin: Plugin,
    scope: AbstractContextManager[None],
    trusted: bool,
    chosen: Arguments,
    name: str,
) -> Callable[..., Any]:
    function = spec.functions[name]
    names = function.parameters
    parameters = [Parameter(parameter, Parameter.POSITIONAL_OR_KEYWORD) for parameter in names]
    if STATE in function.settings:
        parameters.append(Parameter(STATE, Parameter.KEYWORD_ONLY, default=None))
    signature = Signature(parameters)
    spoilt = [key for key in names if key in function.overwrites or not trusted]

    @fork_safety.calls
    def call(*values: Any, **keywords: Any) -> Any:
        state = keywords.pop(STATE, None) if STATE in function.settings else None
        if not isinstance(state, dict | None):
            raise UsageError(f"state must be a dict, empty at first, not {type(state).__name__}.")
        if keywords or len(values) != len(names):
            values = signature.bind(*values, **keywords).args
        given = spec.accept(name, dict(zip(names, values, strict=True)) | chosen)
        for key in spoilt:
            given[key] = copied(given[key])
        called, given = spec.redirect(name, given)
        with scope:
            if not plugin.supports(called, spec.traits(given)):
                raise UsageError(f"This call is outside the plugin's limit: {plugin.limit}")
            result = StagedCall(plugin, called, given).call_once(state)
            result = plugin.download(result, function.depth)
        if type(result) is float:
            return arrays(given)[0].dtype.type(result)
        return result[()] if isinstance(result, np.ndarray) and not result.ndim else result

    call.__name__ = call.__qualname__ = name
    call.__doc__ = f"Returns {function.returns}."
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call
