"""Cross-check and time implementations of small models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.contract import Implementation, Simulation, Workload
from harness.errors import PluginError, UnavailableError, UsageError
from harness.hookspecs import hookimpl

if TYPE_CHECKING:
    from harness.api import check, compare, sweep
    from harness.loading import load
    from harness.profiling.api import profile
    from harness.training.estimator import Classifier as Classifier
    from harness.training.estimator import Regressor as Regressor
    from harness.training.saving import load_model

__all__ = [
    "Implementation",
    "PluginError",
    "Simulation",
    "UnavailableError",
    "UsageError",
    "Workload",
    "check",
    "compare",
    "hookimpl",
    "load",
    "load_model",
    "profile",
    "sweep",
]

# Imported on first use, so that registering a plugin does not cost an import of NumPy.
_MODULES = {
    "check": "api",
    "compare": "api",
    "sweep": "api",
    "load": "loading",
    "load_model": "training.saving",
    "profile": "profiling.api",
    "Classifier": "training.estimator",
    "Regressor": "training.estimator",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(import_module(f"harness.{_MODULES[name]}"), name)
