"""A small network: hundreds of steps in each launch of one block.

A launch costs more than a whole step of a small network, so the steps loop inside the kernel. One
block needs no barrier but `syncthreads`. Each thread takes whole rows forward and back, and the
widths are compile-time constants, so its loops unroll and its arrays become registers.
"""

import numpy as np
from numba import cuda

from harness.contract import Array

from ..gpu.geometry import split
from ..gpu.layout import DType, Layers, parameters
from ..gpu.model import MOMENTS, Model
from ..gpu.training import Job
from . import device, formulas
from .common import non_negative
from .device import GEOMETRY, DeviceFunction, Kernel, inline, kernel, kernel_factory

GROUPS = GEOMETRY.side


def train(job: Job) -> None:
    threads = GEOMETRY.resident_threads(job.layers, job.theta.dtype)
    run = _kernel(job.model, job.layers, job.theta.dtype, threads)
    arrays = (job.theta, job.penalised, job.moments, job.X, job.Y)
    for steps in split(job.steps, job.geometry.resident_steps):
        schedule = (job.batch, job.step(steps.start).rows.start, steps.start, len(steps))
        device.launch(run, 1, *arrays, job.reg, job.lr, *schedule)


def _backpropagation(model: Model, layers: Layers, start: int, dtype: DType) -> DeviceFunction:
    """A device function that takes one row through `layers`, and back.

    It adds the row's share to `gradient`, and replaces `a`, the input of the first of these layers,
    by the derivative of the loss with respect to it, before its activation.
    """
    real = dtype.type
    if len(layers) == 1:
        to_deltas = formulas.to_deltas(model.output, model.error_slope, dtype)

        @inline
        def output(a: Array, y: Array, weights: Array, gradient: Array) -> None:
            to_deltas(a, y)

        return output

    inputs, outputs = layers[:2]
    biases = start + inputs * outputs
    hidden, first = len(layers) > 2, start == 0
    value, slope = formulas.activation(model.activation, dtype)
    rest = _backpropagation(model, layers[1:], biases + outputs, dtype)

    @inline
    def layer(a: Array, y: Array, weights: Array, gradient: Array) -> None:
        z = cuda.local.array(outputs, real)
        for o in range(outputs):
            total = weights[biases + o]
            for i in range(inputs):
                total += weights[start + i * outputs + o] * a[i]
            z[o] = value(total) if hidden else total
        rest(z, y, weights, gradient)
        for o in range(outputs):
            gradient[biases + o] += z[o]
        for i in range(inputs):
            back = real(0)
            for o in range(outputs):
                gradient[start + i * outputs + o] += a[i] * z[o]
                back += weights[start + i * outputs + o] * z[o]
            if not first:
                a[i] = back * slope(a[i])

    return layer


@kernel_factory
def _kernel(model: Model, layers: Layers, dtype: DType, threads: int) -> Kernel:
    real = dtype.type
    size, features, output_width = parameters(layers), layers[0], layers[-1]
    padded_threads, padded_groups = threads + GROUPS, GROUPS + 1  # Against bank conflicts.
    backpropagate = _backpropagation(model, layers, 0, dtype)
    updated, kept = formulas.updated(model.optimizer, dtype), MOMENTS[model.optimizer]
    most_moments = max(MOMENTS.values())  # A local array cannot be empty.

    @kernel(threads)
    def resident(
        theta: Array,
        penalised: Array,
        moments: Array,
        X: Array,
        Y: Array,
        reg: float,
        lr: float,
        batch: int,
        first: int,
        first_t: int,
        steps: int,
    ) -> None:
        current = cuda.shared.array(size, real)
        gradients = cuda.shared.array((size, padded_threads), real)
        subtotals = cuda.shared.array((size, padded_groups), real)
        weights = cuda.local.array(size, real)
        gradient = cuda.local.array(size, real)
        x = cuda.local.array(features, real)
        y = cuda.local.array(output_width, real)
        own_moments = cuda.local.array(most_moments, real)
        thread = non_negative(cuda.threadIdx.x)

        owner = thread < size  # Whether this thread updates a parameter.
        penalty = reg * penalised[thread] if owner else real(0)
        if owner:
            current[thread] = theta[thread]
            for n in range(kept):
                own_moments[n] = moments[thread, n]
        for t in range(first_t, first_t + steps):
            cuda.syncthreads()
            for p in range(size):
                weights[p] = current[p]
                gradient[p] = real(0)
            stop = min(first + batch, X.shape[1])
            # `range` would spend a tenth of the loop on 64-bit integers.
            row = np.uint32(first + thread)
            while row < np.uint32(stop):
                for i in range(features):
                    x[i] = X[i, row]
                for k in range(output_width):
                    y[k] = Y[k, row]
                backpropagate(x, y, weights, gradient)
                row = np.uint32(row + threads)
            for p in range(size):
                gradients[p, thread] = gradient[p]
            cuda.syncthreads()

            # Sum over the threads in two rounds, always in the same order.
            p, group = thread // GROUPS, thread % GROUPS
            while p < size:
                total = real(0)
                for n in range(threads // GROUPS):
                    total += gradients[p, n * GROUPS + group]
                subtotals[p, group] = total
                p += threads // GROUPS
            cuda.syncthreads()
            if owner:
                total = real(0)
                for n in range(GROUPS):
                    total += subtotals[thread, n]
                current[thread] = updated(
                    current[thread], own_moments, total, penalty, real(stop - first), lr, real(t)
                )
            first = stop if stop < X.shape[1] else 0
        if owner:
            theta[thread] = current[thread]
            for n in range(kept):
                moments[thread, n] = own_moments[n]

    return resident
