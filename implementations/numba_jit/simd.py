"""Numbers, SIMD vectors and matrices for traced functions: each operator emits an instruction."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from .compiling import VECTOR_BYTES

BUILDER: ContextVar[Any] = ContextVar("builder")
_I32, _I64 = ir.IntType(32), ir.IntType(64)


def _call(name: str, returns: Any, *arguments: Any) -> Any:
    builder, kind = BUILDER.get(), ir.FunctionType(returns, [value.type for value in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _prefetch(pointer: Any, level: int) -> None:
    _call("llvm.prefetch.p0", ir.VoidType(), pointer, _I32(0), _I32(4 - level), _I32(1))


def _arithmetic(on_integers: str, on_floats: str = "") -> Callable[[Value, Value | float], Value]:
    def operator(left: Value, right: Value | float) -> Value:
        operands = left.raw, left.like(right).raw
        if left.is_integer:
            return Value(getattr(BUILDER.get(), on_integers)(*operands))
        # The one liberty taken with floats: a * b + c may become a fused multiply-add.
        return Value(getattr(BUILDER.get(), on_floats)(*operands, flags=["contract"]))

    return operator


def _comparison(symbol: str) -> Callable[[Value, Value | float], Value]:
    def operator(left: Value, right: Value | float) -> Value:
        compare = BUILDER.get().icmp_signed if left.is_integer else BUILDER.get().fcmp_ordered
        return Value(compare(symbol, left.raw, left.like(right).raw))

    return operator


class Value:
    """A number or a vector of them. A vector wider than a register takes several."""

    def __init__(self, raw: Any) -> None:
        self.raw = raw
        self.lanes: int = getattr(raw.type, "count", 0)
        self.element = raw.type.element if self.lanes else raw.type
        self.is_integer = isinstance(self.element, ir.IntType)

    __add__ = __radd__ = _arithmetic("add", "fadd")
    __mul__ = __rmul__ = _arithmetic("mul", "fmul")
    __sub__, __truediv__ = _arithmetic("sub", "fsub"), _arithmetic("", "fdiv")
    __and__, __or__, __xor__ = _arithmetic("and_"), _arithmetic("or_"), _arithmetic("xor")
    __lshift__, __rshift__ = _arithmetic("shl"), _arithmetic("ashr")
    __lt__, __gt__, __ge__, equals = map(_comparison, ("<", ">", ">=", "=="))

    @property
    def info(self) -> np.finfo[Any]:
        return np.finfo(np.float32 if self.element == ir.FloatType() else np.float64)

    def like(self, other: Value | float) -> Value:
        """`other` with this value's type, repeated in every lane if it is one number."""
        if not isinstance(other, Value):
            other = Value(self.element(other))
        elif (other.element, self.element) == (ir.DoubleType(), ir.FloatType()):
            other = Value(BUILDER.get().fptrunc(other.raw, self.element))
        return other.repeated(self.lanes) if self.lanes and not other.lanes else other

    def repeated(self, lanes: int) -> Value:
        single = ir.VectorType(self.element, 1)(ir.Undefined)
        return Value(BUILDER.get().insert_element(single, self.raw, _I32(0))).pick([0] * lanes)

    def pick(self, lanes: Iterable[int], more: Value | None = None) -> Value:
        """A vector of these lanes. Those of `more` are numbered after this vector's."""
        order = list(lanes)
        mask = ir.VectorType(_I32, len(order))(order)
        return Value(BUILDER.get().shuffle_vector(self.raw, (more or self).raw, mask))

    def lane(self, index: int) -> Value:
        return Value(BUILDER.get().extract_element(self.raw, _I32(index)))

    def multiply_add(self, factor: Value, addend: Value) -> Value:
        """self * factor + addend. LLVM fuses that by itself, unless the product is used twice."""
        name = f"llvm.fmuladd.v{self.lanes}f{self.info.bits}"
        return Value(_call(name, self.raw.type, self.raw, factor.raw, addend.raw))

    def sqrt(self) -> Value:
        return Value(_call(f"llvm.sqrt.v{self.lanes}f{self.info.bits}", self.raw.type, self.raw))

    def all(self) -> Value:
        """Whether a condition holds in every lane."""
        return Value(_call(f"llvm.vector.reduce.and.v{self.lanes}i1", self.element, self.raw))

    def bits(self) -> Value:
        """The same bits, as integers."""
        kind = ir.VectorType(ir.IntType(self.info.bits), self.lanes)
        return Value(BUILDER.get().bitcast(self.raw, kind))

    def from_bits(self, bits: Value) -> Value:
        return Value(BUILDER.get().bitcast(bits.raw, self.raw.type))

    def where(self, condition: Value, other: Value | float) -> Value:
        """`other` where the condition holds, and this value elsewhere."""
        return Value(BUILDER.get().select(condition.raw, self.like(other).raw, self.raw))

    def at_least(self, bound: Value | float) -> Value:
        return self.where(self < bound, bound)

    def at_most(self, bound: Value | float) -> Value:
        return self.where(self > bound, bound)

    def before(self, count: Value) -> Value:
        """The condition that holds in the first `count` lanes."""
        lane = Value(ir.VectorType(_I32, self.lanes)(list(range(self.lanes))))
        return lane < Value(BUILDER.get().trunc(count.raw, _I32))


def integer(number: Value | int) -> Value:
    return number if isinstance(number, Value) else Value(_I64(number))


def join(vectors: Sequence[Value]) -> Value:
    """Vectors of equal length, end to end."""
    if len(vectors) == 1:
        return vectors[0]
    half = (len(vectors) + 1) // 2
    low, high = join(vectors[:half]), join(vectors[half:])
    padded = high.pick(lane % high.lanes for lane in range(low.lanes))
    return low.pick(range(low.lanes + high.lanes), padded)


class Variable:
    """A value that a run-time loop or branch changes. LLVM keeps it in registers."""

    def __init__(self, value: Value) -> None:
        self._slot = cgutils.alloca_once(BUILDER.get(), value.raw.type)
        self.value = value

    @property
    def value(self) -> Value:
        return Value(BUILDER.get().load(self._slot))

    @value.setter
    def value(self, value: Value) -> None:
        BUILDER.get().store(value.raw, self._slot)


@dataclass(frozen=True)
class Matrix:
    """An array whose rows are contiguous and `stride` bytes apart. A 1-D array is one row."""

    data: Any
    dtype: str
    rows: Value
    columns: Value
    stride: Value

    @property
    def itemsize(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def lanes(self) -> int:
        """How many elements fill a register."""
        return VECTOR_BYTES // self.itemsize

    def part(self, start: Value, columns: Value) -> Matrix:
        """So many columns, from `start` on."""
        return replace(self, data=self._pointer(0, start, self._element), columns=columns)

    def zeros(self, lanes: int) -> Value:
        return Value(ir.VectorType(self._element, lanes)(None))

    def load(self, row: Value | int, column: Value | int, lanes: int) -> Value:
        pointer = self._pointer(row, column, ir.VectorType(self._element, lanes))
        return Value(BUILDER.get().load(pointer, align=1))

    def __getitem__(self, index: tuple[Value | int, Value | int]) -> Value:
        return Value(BUILDER.get().load(self._pointer(*index, self._element), align=1))

    def store(self, row: Value | int, column: Value | int, value: Value) -> None:
        BUILDER.get().store(value.raw, self._pointer(row, column, value.raw.type), align=1)

    def add(self, row: Value | int, column: Value | int, amount: Value) -> None:
        self.store(row, column, self.load(row, column, amount.lanes) + amount)

    def prefetch(self, row: Value | int, column: Value | int) -> None:
        """Start to fetch an element into the cache. It may lie outside the array."""
        _prefetch(self._pointer(row, column, ir.IntType(8)), level=1)

    def prefetch_next_block(self, position: Value) -> None:
        """Called for line after line, this fetches the next 64 KB, as four streams of 16 KB.

        One core draws more from memory by several streams than by one.
        """
        builder = BUILDER.get()
        here = Value(builder.ptrtoint(self._pointer(0, position, ir.IntType(8)), _I64))
        stream, progress = (here >> 6) & 3, (here & 0xFFFF) >> 2
        address = (here & -0x10000) + 0x10000 + (stream << 14) + progress
        _prefetch(builder.inttoptr(address.raw, cgutils.voidptr_t), level=2)

    @property
    def _element(self) -> Any:
        return ir.FloatType() if self.itemsize == 4 else ir.DoubleType()

    def _pointer(self, row: Value | int, column: Value | int, kind: Any) -> Any:
        builder = BUILDER.get()
        offset = self.stride * row + integer(column) * self.itemsize
        address = builder.gep(builder.bitcast(self.data, cgutils.voidptr_t), [offset.raw])
        return builder.bitcast(address, kind.as_pointer())
