"""What threads need and Numba lacks: atomic integers, C calls and function pointers."""

import sys
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_I64 = ir.IntType(64)
_TASK = ir.FunctionType(ir.VoidType(), [_I64] * 3)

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
def bind(typing_context: Any, function: Any, arguments: Any) -> Any:
    """A task: the addresses of `function(chunk, thread, *arguments)` and of its arguments.

    Any thread can `call` it, until the function that bound it returns.
    """
    inner = function.get_call_type(typing_context, (types.int64, types.int64, *arguments), {})
    task = types.UniTuple(types.int64, 2)

    def generate(context: Any, builder: Any, _: Any, raw: Sequence[Any]) -> Any:
        saved = cgutils.alloca_once_value(builder, raw[1])
        entry = ir.Function(builder.module, _TASK, builder.module.get_unique_name("task"))
        entry.linkage = "internal"
        body = ir.IRBuilder(entry.append_basic_block())
        address, chunk, thread = entry.args
        values = cgutils.unpack_tuple(body, body.load(body.inttoptr(address, saved.type)))
        result = function.dispatcher.overloads[inner.args]
        context.add_linking_libs([result.library])
        context.call_internal_no_propagate(body, result.fndesc, inner, [chunk, thread, *values])
        body.ret_void()
        return context.make_tuple(
            builder, task, [builder.ptrtoint(p, _I64) for p in (entry, saved)]
        )

    return task(function, arguments), generate


@intrinsic
def call(_: Any, code: Any, arguments: Any, chunk: Any, thread: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, raw: Sequence[Any]) -> Any:
        builder.call(builder.inttoptr(raw[0], _TASK.as_pointer()), raw[1:])
        return context.get_dummy_value()

    return types.none(*[types.int64] * 4), generate
