"""Functions that run once, while Numba compiles their caller, and emit LLVM instructions.

Inside a `@traced` function, Python's own loops and lists are unrolled into straight-line code on
registers. `loop`, `blocks` and `when` are the control flow that remains at run time.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .simd import BUILDER, Matrix, Value, Variable, integer


def traced(function: Callable[..., Value | None]) -> Any:
    """Make `function` callable from Numba. It gets arrays as `Matrix` and numbers as `Value`.

    If it is annotated to return a `Value`, that is one element of its first argument's dtype.
    """
    signature = inspect.signature(function)

    def typer(typing_context: Any, *kinds: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, raw: Sequence[Any]) -> Any:
            # A function of its own, so that its loops do not share registers with the caller's.
            parts = [_parts(context, builder, *pair) for pair in zip(kinds, raw, strict=True)]
            arguments = [part for group in parts for part in group]
            shape = ir.FunctionType(context.get_value_type(returns), [a.type for a in arguments])
            callee = cgutils.get_or_insert_function(builder.module, shape, function.__name__)
            if callee.is_declaration:
                callee.linkage = "internal"
                callee.attributes.add("noinline")
                BUILDER.set(ir.IRBuilder(callee.append_basic_block()))
                received = map(Value, callee.args)
                result = function(*(_assemble(kind, received) for kind in kinds))
                BUILDER.get().ret(context.get_dummy_value() if result is None else result.raw)
            return builder.call(callee, arguments)

        returns = kinds[0].dtype if signature.return_annotation is Value else types.none
        return returns(*kinds), generate

    # Numba reads the parameters from the signature, and expects the typing context first.
    first = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = [first, *signature.parameters.values()]
    typer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    typer.__name__ = function.__name__
    return intrinsic(typer)


def _parts(context: Any, builder: Any, kind: Any, raw: Any) -> list[Any]:
    if not isinstance(kind, types.Array):
        return [raw]
    array = context.make_array(kind)(context, builder, raw)
    shape = [integer(1).raw, *cgutils.unpack_tuple(builder, array.shape)][-2:]
    return [array.data, *shape, builder.extract_value(array.strides, 0)]


def _assemble(kind: Any, parts: Iterator[Value]) -> Matrix | Value:
    if not isinstance(kind, types.Array):
        return next(parts)
    return Matrix(next(parts).raw, str(kind.dtype), next(parts), next(parts), next(parts))


@intrinsic
def view(_: Any, memory: Any, start: Any, rows: Any, columns: Any, stride: Any) -> Any:
    """A matrix within the contiguous array `memory`, whose rows are `stride` elements apart."""
    kind = types.Array(memory.dtype, 2, "A")

    def generate(context: Any, builder: Any, _: Any, raw: Sequence[Any]) -> Any:
        whole = context.make_array(memory)(context, builder, raw[0])
        part = context.make_array(kind)(context, builder)
        size = integer(memory.dtype.bitwidth // 8).raw
        strides = [builder.mul(raw[4], size), size]
        data = builder.gep(whole.data, [raw[1]])
        context.populate_array(
            part, data=data, shape=raw[2:4], strides=strides, itemsize=size, meminfo=None
        )
        return part._getvalue()

    return kind(memory, *[types.int64] * 4), generate


@intrinsic
def at_address(_: Any, address: Any, like: Any) -> Any:
    """An array of no stated length at `address`, with the type of `like`, to take a `view` of."""

    def generate(context: Any, builder: Any, _: Any, raw: Sequence[Any]) -> Any:
        array = context.make_array(like)(context, builder)
        array.data = builder.inttoptr(raw[0], array.data.type)
        return array._getvalue()

    return like(types.int64, like), generate


def loop(stop: Value, step: int = 1, start: Value | int = 0) -> Iterator[Value]:
    """`range(start, stop, step)` at run time. The body is traced once."""
    builder = BUILDER.get()
    index = Variable(integer(start))
    test, body, after = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch((index.value < stop).raw, body, after)
    builder.position_at_end(body)
    yield index.value
    index.value += step
    _keep_as_written(builder.branch(test))
    builder.position_at_end(after)


def _keep_as_written(back_edge: Any) -> None:
    """Stop LLVM from unrolling a loop: that slows both the compiler and short loops."""
    module = BUILDER.get().module
    hints = [
        module.add_metadata(["llvm.loop.unroll.disable"]),
        module.add_metadata(["llvm.loop.isvectorized", ir.IntType(32)(1)]),
    ]
    node = ir.MDValue(module, [], name=str(len(module.metadata)))
    node.operands = (node, *hints)  # LLVM wants a loop's node to begin with itself.
    back_edge.set_metadata("llvm.loop", node)


def blocks(length: Value, sizes: Sequence[int]) -> Iterator[tuple[Value, int]]:
    """Cover `length` with as many blocks of each size in turn as fit, yielding (start, size).

    The body is traced once for each size, which is therefore a constant in it.
    """
    done = Variable(integer(0))
    for size in sizes:
        for start in loop(length - (size - 1), size, done.value):
            yield start, size
            done.value = start + size


def cells(matrix: Matrix) -> Iterator[tuple[Value, Value]]:
    """The (row, column) of each register's worth of a matrix, row by row."""
    for row in loop(matrix.rows):
        for column in loop(matrix.columns, matrix.lanes):
            yield row, column


def covering(length: Value, size: int) -> Iterator[Value]:
    """Starts of blocks that cover `length` >= `size`. The last may overlap the one before."""
    for start in loop(length, size):
        yield start.at_most(length - size)


def when(condition: Value) -> AbstractContextManager[None]:
    """`if condition:` at run time."""
    return BUILDER.get().if_then(condition.raw)  # type: ignore[no-any-return]


def either(condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
    """`then() if condition else otherwise()` at run time, where the condition usually holds."""
    with BUILDER.get().if_else(condition.raw, likely=True) as (usual, unusual):
        with usual:
            result = Variable(then())
        with unusual:
            result.value = otherwise()
    return result.value
