"""What Numba can tell of the user's compiled functions, which have no lines to time."""

import gc
import re
import sys
from typing import Any

from harness.profiling.calls import IsOwn
from harness.profiling.lines import Run
from harness.profiling.records import Compiled


def inspect_numba(run: Run, is_own: IsOwn, narrow: bool) -> Compiled:
    """`narrow` says that the arguments have no float64 array."""
    if "numba" not in sys.modules:
        return Compiled()
    from numba.core import event
    from numba.core.dispatcher import Dispatcher, ObjModeLiftedWith

    def names(functions: Any) -> list[str]:
        return sorted({f.__name__ for f in functions if is_own(f.__code__.co_filename)})

    timer, recorder = event.TimingListener(), event.RecordingListener()
    seconds = run(
        event.install_listener("numba:compiler_lock", timer),
        event.install_listener("numba:compile", recorder),
    )
    again = [getattr(e.data["dispatcher"], "py_func", None) for _, e in recorder.buffer]
    everything = gc.get_objects()
    versions = [
        (dispatcher.py_func, version)
        for dispatcher in everything
        if issubclass(type(dispatcher), Dispatcher)
        for version in dispatcher.overloads.values()
    ]
    own = [version for function, version in versions if is_own(function.__code__.co_filename)]
    blocks = [b.func_ir.func_id.func for b in everything if type(b) is ObjModeLiftedWith]
    return Compiled(
        functions=names(function for function, _ in versions),
        object_mode=names([*blocks, *(f for f, version in versions if version.objectmode)]),
        # After a load from the cache, only the text of the types is left.
        float64=names(
            f
            for f, version in versions
            if narrow and "array(float64" in str(version.type_annotation)
        ),
        scalar=_is_scalar(own),
        again=names(filter(None, again)),
        compiling=min(1.0, timer.duration / seconds) if timer.done else 0.0,
    )


def _is_scalar(versions: list[Any]) -> bool:
    # Code that was loaded from the cache comes with text for its types, and with no LLVM code.
    if any(isinstance(version.type_annotation, str) for version in versions):
        return False
    code = "".join(version.library.get_llvm_str() for version in versions)
    operands = re.findall(r"= f(?:add|sub|mul|div)\b[a-z ]*? (<|float|double)", code)
    return bool(operands) and "<" not in operands
