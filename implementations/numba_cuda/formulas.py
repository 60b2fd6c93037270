"""The activations, outputs and optimizers, as device functions. Every path takes them from here.

Numba makes a float64 of any float32 that meets a Python number, so constants are cast to `real`.
Each device function and each kernel is therefore made by a function of the dtype.
"""

import math
from functools import cache
from typing import Any, NamedTuple

from harness.contract import Array

from ..gpu.layout import DType
from .device import DeviceFunction, inline, maths


class Activation(NamedTuple):
    value: DeviceFunction
    """The unit's value `a`, from its weighted sum `z`."""
    slope: DeviceFunction
    """The derivative of `a` with respect to `z`, from `a`."""


@cache
def activation(name: str, dtype: DType) -> Activation:
    zero, one = dtype.type(0), dtype.type(1)
    value, slope = {
        "tanh": (lambda z: maths.tanh(z), lambda a: one - a * a),
        "relu": (lambda z: zero if z < zero else z, lambda a: one if a > zero else zero),
        "sigmoid": (lambda z: one / (one + maths.exp(-z)), lambda a: a * (one - a)),
        "linear": (lambda z: z, lambda a: one),
    }[name]
    return Activation(inline(value), inline(slope))


@cache
def to_outputs(output: str, dtype: DType) -> DeviceFunction:
    """A device function that turns one row's logits `z` into its outputs, in place."""
    if output == "softmax":
        return _softmax(dtype)
    value = activation(output, dtype).value

    @inline
    def each_alone(z: Array) -> None:
        for k in range(len(z)):
            z[k] = value(z[k])

    return each_alone


@cache
def to_deltas(output: str, error_slope: str, dtype: DType) -> DeviceFunction:
    """A device function that replaces one row's logits `z` by the loss's derivatives to them."""
    convert, slope = to_outputs(output, dtype), activation(error_slope, dtype).slope

    @inline
    def differentiate(z: Array, y: Array) -> None:
        convert(z)
        for k in range(len(z)):
            z[k] = (z[k] - y[k]) * slope(z[k])

    return differentiate


def _softmax(dtype: DType) -> DeviceFunction:
    real = dtype.type

    @inline
    def softmax(z: Array) -> None:
        if len(z) == 2:  # The same as below, with one exp and not two.
            odds = maths.exp(-abs(z[0] - z[1]))
            likelier = real(1) / (real(1) + odds)
            first_wins = z[0] > z[1]
            z[0] = likelier if first_wins else odds * likelier
            z[1] = odds * likelier if first_wins else likelier
        else:
            largest = z[0]
            for k in range(1, len(z)):
                largest = max(largest, z[k])
            total = real(0)
            for k in range(len(z)):
                z[k] = maths.exp(z[k] - largest)
                total += z[k]
            scale = real(1) / total
            for k in range(len(z)):
                z[k] *= scale

    return softmax


@cache
def updated(optimizer: str, dtype: DType) -> DeviceFunction:
    """A device function that gives a parameter's next value.

    `total` is its gradient summed over the step's `rows`, and `penalty` is `reg`, or 0 for a bias.
    It changes `moments`, the parameter's running averages, in place.
    """
    direction = _direction(optimizer, dtype)

    @inline
    def next_value(
        value: float, moments: Array, total: float, penalty: float, rows: float, lr: float, t: float
    ) -> Any:
        return value - lr * direction((total + penalty * value) / rows, moments, t)

    return next_value


def _direction(optimizer: str, dtype: DType) -> DeviceFunction:
    """A device function that gives what `lr` multiplies, from the gradient `g` of step `t`."""
    real = dtype.type
    log_beta1, log_beta2 = real(math.log(0.9)), real(math.log(0.999))

    def sgd(g: float, moments: Array, t: float) -> Any:
        return g

    def momentum(g: float, moments: Array, t: float) -> Any:
        moments[0] = real(0.9) * moments[0] + g
        return moments[0]

    def adam(g: float, moments: Array, t: float) -> Any:
        moments[0] = real(0.9) * moments[0] + real(0.1) * g
        moments[1] = real(0.999) * moments[1] + real(0.001) * g * g
        # `1 - beta**t` would lose three of float32's digits in the first steps.
        u = moments[0] / -maths.expm1(t * log_beta1)
        v = moments[1] / -maths.expm1(t * log_beta2)
        return u / (maths.sqrt(v) + real(1e-8))

    return inline({"sgd": sgd, "momentum": momentum, "adam": adam}[optimizer])
