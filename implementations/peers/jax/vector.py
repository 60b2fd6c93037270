"""Vector functions in JAX. On a CPU, XLA treats subnormal numbers as zero, and has no switch."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp

from .device import device_info, enable_x64, synchronize, to_device, to_host

__all__ = ["device_info", "synchronize", "to_device", "to_host"]

Array: TypeAlias = Any


def compiled(function: Callable[..., Array]) -> Callable[..., Array]:
    fast = jax.jit(function)

    @functools.wraps(function)
    def call(*args: Any) -> Array:
        with enable_x64(True):
            return fast(*args)

    return call


@compiled
def dot(a: Array, b: Array) -> Array:
    return jnp.dot(a, b, precision=jax.lax.Precision.HIGHEST)


@compiled
def exp(v: Array) -> Array:
    return jnp.exp(v)


@compiled
def log(v: Array) -> Array:
    return jnp.log(v)


@compiled
def abs(v: Array) -> Array:
    return jnp.abs(v)


@compiled
def maximum(v: Array, c: float) -> Array:
    return jnp.maximum(v, c)


@compiled
def square(v: Array) -> Array:
    return jnp.square(v)


@compiled
def reciprocal(v: Array) -> Array:
    return jnp.reciprocal(v)
