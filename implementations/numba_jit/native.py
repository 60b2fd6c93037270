"""What threads need and Numba lacks: atomic integers, C calls and function pointers."""

import sys
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .compiling import CACHE_LINE

_I64 = ir.IntType(64)
_TASK = ir.FunctionType(ir.VoidType(), [_I64] * 5)

# CPython's own locks, which work without the GIL.
acquire_lock = types.ExternalFunction("PyThread_acquire_lock", types.intc(types.intp, types.intc))
release_lock = types.ExternalFunction("PyThread_release_lock", types.void(types.intp))
allocate_lock = types.ExternalFunction("PyThread_allocate_lock", types.intp())
_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
yield_core = types.ExternalFunction(_YIELD, types.intc())


def _atomic(emit: Any) -> Any:
    """An intrinsic on `cells[row, column]`, a cell of a contiguous int64 matrix."""

    def typer(_: Any, cells: Any, row: Any, column: Any, value: Any = 0) -> Any:
        def generate(context: Any, builder: Any, _: Any, raw: Sequence[Any]) -> Any:
            array = context.make_array(cells)(context, builder, raw[0])
            cell = cgutils.get_item_pointer(context, builder, cells, array, raw[1:3])
            return emit(builder, cell, raw[3]) or raw[3]

        return types.int64(cells, *[types.int64] * 3), generate

    return intrinsic(typer)


def _store(builder: Any, cell: Any, value: Any) -> None:
    builder.store_atomic(value, cell, "release", 8)


read = _atomic(lambda builder, cell, _: builder.load_atomic(cell, "seq_cst", 8))
write = _atomic(_store)
# These two return what the cell held before.
swap = _atomic(lambda builder, cell, value: builder.atomic_rmw("xchg", cell, value, "seq_cst"))
raise_to = _atomic(lambda builder, cell, value: builder.atomic_rmw("max", cell, value, "seq_cst"))


@intrinsic
def on_stack(_: Any, value: Any) -> Any:
    """The address of a copy of `value`, which lasts until the calling function returns."""

    def generate(context: Any, builder: Any, _: Any, raw: Sequence[Any]) -> Any:
        # On cache lines of its own, or each use of the stack would take it from the other cores.
        slot = cgutils.alloca_once(builder, raw[0].type, size=2)
        slot.align = 2 * CACHE_LINE
        builder.store(raw[0], slot)
        return builder.ptrtoint(slot, _I64)

    return types.int64(value), generate


@intrinsic
def call(_: Any, code: Any, job: Any, step: Any, layer: Any, chunk: Any, thread: Any) -> Any:
    """Call the `compiling.task` whose address is `code`."""

    def generate(context: Any, builder: Any, _: Any, raw: Sequence[Any]) -> Any:
        builder.call(builder.inttoptr(raw[0], _TASK.as_pointer()), raw[1:])
        return context.get_dummy_value()

    return types.none(*[types.int64] * 6), generate
