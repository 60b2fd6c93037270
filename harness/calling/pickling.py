"""Sending a worker arrays in their own layout, and functions that have no file."""

import io
import linecache
import marshal
import os
import pickle
import sys
from types import CodeType, FunctionType
from typing import IO, Any

import numpy as np

from harness.calling.reachable import is_users, reachable
from harness.errors import UsageError, describe
from harness.trees import with_strides


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and not (value.flags.forc or value.dtype.hasobject):
            return with_strides, (value.copy(), value.strides)  # NumPy would close the gaps.
        return NotImplemented


def send(message: Any, stream: IO[bytes]) -> None:
    _Pickler(stream, protocol=5).dump(message)
    stream.flush()


def as_sent(value: Any) -> Any:
    """The copy that a worker would get."""
    send(value, stream := io.BytesIO())
    return pickle.loads(stream.getvalue())


def pack(value: Any, name: str, parts: tuple[Any, ...] = ()) -> bytes:
    """`value` as it is now. `parts` are the functions that it holds, if it is not one itself."""
    import cloudpickle

    class KeepingFileNames(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, CodeType):  # cloudpickle drops them, and errors need them.
                return marshal.loads, (marshal.dumps(value),)
            return super().reducer_override(value)

    code = [f for part in (value, *parts) for f in reachable(part) if isinstance(f, FunctionType)]
    own = [function for function in code if is_users(function)]
    # A worker could not import a test module, and might find another's file changed since.
    modules = {sys.modules[f.__module__] for f in own if f.__module__ in sys.modules}
    files = {function.__code__.co_filename for function in own}
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        KeepingFileNames(stream := io.BytesIO()).dump(value)
    except Exception as error:
        raise UsageError(
            f"{name} cannot be sent to a worker process ({describe(error)}). "
            "Put it in a .py file, and name that."
        ) from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    sources = {file: linecache.getlines(file) for file in sorted(files)}
    wide_jax = "jax" in sys.modules and sys.modules["jax"].config.jax_enable_x64
    return pickle.dumps((stream.getvalue(), sources, {"JAX_ENABLE_X64": "1"} if wide_jax else {}))


def unpack(packed: bytes) -> Any:
    pickled, sources, environment = pickle.loads(packed)
    os.environ.update(environment)
    for file, lines in sources.items():
        if lines:  # So that an error can quote its line, though a notebook's cell is no file.
            linecache.cache[file] = (sum(map(len, lines)), None, lines, file)
    return pickle.loads(pickled)
