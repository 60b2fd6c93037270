"""Which library's arrays a function takes, and how to move NumPy's there."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from harness.calling.reachable import imported_within, python_function, reachable
from harness.paths import is_library
from harness.spec import Arguments
from harness.trees import Floats, arrays, fresh, map_arrays

_MODULES = {"cupy": "cupy", "jax": "jax", "torch": "torch", "numba.cuda": "numba.cuda.api"}
"""For each library, a module that is loaded only once the library is in use."""


@dataclass(frozen=True)
class Device:
    to_device: Callable[[Floats], Any]
    info: Callable[[], dict[str, str]] = dict


def find_device(
    function: Any, sample: Arguments, arrange: Callable[[Arguments], tuple[Any, Arguments]]
) -> Device | None:
    """The first on whose arrays it runs. If it runs on none, the one on which it got furthest."""
    options = _devices_to_try(function) if arrays(sample) else [None]
    if len(options) == 1:
        return None
    progress = []
    for device in options:
        try:
            given = fresh(sample)
            values, keywords = arrange(map_arrays(device.to_device, given) if device else given)
            function(*values, **keywords)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno or 0 for frame in frames if not is_library(frame.filename)]
            progress.append((lines, device is not None))
        else:
            return device
    return options[progress.index(max(progress))]


def _devices_to_try(function: Any) -> list[Device | None]:
    """The likeliest first. `None` stands for NumPy's own arrays."""
    late = {name for name in _MODULES for m in imported_within(function) if m.startswith(name)}
    for name in late:
        with suppress(ImportError):  # The call itself will report that.
            import_module(name)
    loaded = [name for name, module in _MODULES.items() if module in sys.modules]
    if not loaded or hasattr(function, "nopython_signatures"):
        return [None]
    used = {*late, *map(_library_of, reachable(function))}
    annotations = str(getattr(python_function(function), "__annotations__", {}))
    # These two would take NumPy's arrays too, but then copy them or work on the CPU in each call.
    first = [name for name in loaded if name in used and name in ("cupy", "jax")]
    if "torch" in loaded and ("Tensor" in annotations or _library_of(function) == "torch"):
        first.append("torch")
    others = sorted((name for name in loaded if name not in first), key=lambda n: n not in used)
    return [*_devices(first), None, *_devices(others)]


def _library_of(value: Any) -> str | None:
    module = value.__name__ if isinstance(value, ModuleType) else type(value).__module__
    if module == "builtins":
        module = str(getattr(value, "__module__", ""))
    return next((name for name in _MODULES if module.startswith(name)), None)


def _devices(libraries: list[str]) -> Iterator[Device]:
    for name in libraries:
        library = sys.modules[name]
        if name == "cupy":
            yield _cupy(library)
        elif name == "jax":
            yield _jax(library)
        elif name == "torch":
            yield from _torch(library)
        elif library.is_available():
            yield _numba_cuda(library)


def _cupy(cupy: Any) -> Device:
    def info() -> dict[str, str]:
        properties = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)
        return {"device": properties["name"].decode()}

    return Device(cupy.asarray, info)


def _jax(jax: Any) -> Device:
    def info() -> dict[str, str]:
        device = jax.devices()[0]
        return {} if device.platform == "cpu" else {"device": device.device_kind}

    return Device(jax.device_put, info)


def _torch(torch: Any) -> Iterator[Device]:
    def tensor(array: Floats) -> Any:
        # PyTorch has neither negative strides nor read-only tensors.
        fits = array.flags.writeable and min(array.strides, default=0) >= 0
        return torch.from_numpy(array if fits else np.array(array, order="C"))

    if torch.cuda.is_available():
        name = torch.cuda.get_device_name
        yield Device(lambda array: tensor(array).cuda(), lambda: {"device": name()})
    yield Device(tensor)


def _numba_cuda(cuda: Any) -> Device:
    def info() -> dict[str, str]:
        name = cuda.current_context().device.name
        return {"device": name.decode() if isinstance(name, bytes) else name}

    def to_device(array: Floats) -> Any:
        return cuda.to_device(array if array.flags.forc else np.ascontiguousarray(array))

    return Device(to_device, info)
