"""A network in PyTorch. Backpropagation is written out, which spares autograd's bookkeeping.

One step runs in three ways: eagerly, with its gradient through `torch.compile` where that is
faster, and on a GPU as a CUDA graph.
"""

import inspect
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import chain
from typing import Any, TypeAlias

import torch

from ..settings import (
    BETA1,
    BETA2,
    EPSILON,
    MOMENTS,
    MOMENTUM,
    Model,
    batches,
    model_of,
    take_steps,
)
from .device import ON_GPU, device_info, synchronize, to_device, to_host
from .graphs import Recording

__all__ = ["device_info", "synchronize", "to_device", "to_host"]

Tensor: TypeAlias = Any
Params: TypeAlias = list[tuple[Tensor, Tensor]]

# Narrow layers vectorise only along the samples, so those go last; wide ones do better by row.
FEWEST_ROWS_WITH_SAMPLES_LAST = 32
MOST_CLASSES_WITH_SAMPLES_LAST = 64
MOST_CLASSES_TO_PREDICT_WITH_SAMPLES_LAST = 15
# Compiling fuses the hidden layers' elementwise work. Below this, it gains little or loses.
FEWEST_ACTIVATIONS_TO_COMPILE = 350_000

# Each function, in place, and one that multiplies errors by its slope, given its result.
ACTIVATIONS: dict[str, tuple[Callable[[Tensor], Tensor], Callable[[Tensor, Tensor], Tensor]]] = {
    "tanh": (torch.tanh_, torch.ops.aten.tanh_backward),
    "relu": (torch.relu_, lambda errors, A: torch.ops.aten.threshold_backward(errors, A, 0)),
    "sigmoid": (torch.sigmoid_, torch.ops.aten.sigmoid_backward),
    "linear": (lambda Z: Z, lambda errors, A: errors),
}


def has_samples_last(Y: Tensor) -> bool:
    rows, outputs = Y.shape
    return bool(rows >= FEWEST_ROWS_WITH_SAMPLES_LAST and outputs <= MOST_CLASSES_WITH_SAMPLES_LAST)


def forward(params: Params, X: Tensor, model: Model, samples_last: bool) -> list[Tensor]:
    """Return each layer's inputs, followed by the network's outputs."""
    activations = [X]
    for layer, (W, b) in enumerate(params, start=1):
        A = activations[-1]
        Z = torch.addmm(b.unsqueeze(1), W.T, A) if samples_last else torch.addmm(b, A, W)
        name = model.activation if layer < len(params) else model.output
        units = 0 if samples_last else 1
        activations.append(Z.softmax(units) if name == "softmax" else ACTIVATIONS[name][0](Z))
    return activations


def summed_gradients(params: Params, X: Tensor, Y: Tensor, model: Model) -> list[Tensor]:
    """dW, db, dW, db and so on, summed over the samples, without the penalty."""
    samples_last = has_samples_last(Y)
    if samples_last:
        X, Y = X.T, Y.T
    *inputs, outputs = forward(params, X, model, samples_last)
    if model.loss == "squared":
        errors = ACTIVATIONS[model.output][1](outputs - Y, outputs)
    else:  # cross-entropy's derivative cancels the slope
        errors = outputs.sub_(Y)
    sums: list[Tensor] = []
    for layer in reversed(range(len(params))):
        W, A = params[layer][0], inputs[layer]
        dW, db = (A @ errors.T, errors.sum(1)) if samples_last else (A.T @ errors, errors.sum(0))
        sums = [dW, db, *sums]
        if layer > 0:
            errors = W @ errors if samples_last else errors @ W.T
            errors = ACTIVATIONS[model.activation][1](errors, A)
    return sums


_COMPILERS = {"win32": "cl", "darwin": "clang++"}
"""What Inductor looks for, where that is not g++."""


@cache
def compiled_gradients() -> Any:
    """`summed_gradients` through `torch.compile`, or as it is where there is no C++ compiler."""
    if not shutil.which(os.environ.get("CXX", _COMPILERS.get(sys.platform, "g++"))):
        return summed_gradients
    # Older versions have no such argument, and run eagerly after their eighth shape.
    has_limit = "recompile_limit" in inspect.signature(torch.compile).parameters
    limit = {"recompile_limit": 256} if has_limit else {}
    return torch.compile(summed_gradients, dynamic=False, options={"compile_threads": 1}, **limit)


@dataclass(frozen=True)
class Step:
    """One step, in place, on a list of tensors: W, b, W, b and so on, each moment, and a count."""

    depth: int
    lr: float
    reg: float
    model: Model
    optimizer: str
    gradients: Callable[..., list[Tensor]] = summed_gradients

    def __call__(self, tensors: list[Tensor], X: Tensor, Y: Tensor) -> None:
        n = 2 * self.depth
        arrays, rows = tensors[:n], X.shape[0]
        sums = self.gradients(list(zip(arrays[::2], arrays[1::2], strict=True)), X, Y, self.model)
        torch._foreach_add_(sums[::2], arrays[::2], alpha=self.reg)
        if self.optimizer == "sgd":
            torch._foreach_add_(arrays, sums, alpha=-self.lr / rows)
        elif self.optimizer == "momentum":
            u = tensors[n:-1]
            torch._foreach_mul_(u, MOMENTUM)
            torch._foreach_add_(u, sums, alpha=1 / rows)
            torch._foreach_add_(arrays, u, alpha=-self.lr)
        else:  # the kernel of `torch.optim.Adam(fused=True)`
            u, v, t = tensors[n : 2 * n], tensors[2 * n : -1], tensors[-1].add_(1)
            torch._foreach_mul_(sums, 1 / rows)
            constants = {"beta1": BETA1, "beta2": BETA2, "eps": EPSILON}
            unused = {"weight_decay": 0.0, "amsgrad": False, "maximize": False}
            torch._fused_adam_(arrays, sums, u, v, [], [t] * n, lr=self.lr, **constants, **unused)


@lru_cache(maxsize=2)  # `train_step` gets whole batches and a short one
def recording(step: Step, device: Any, *kinds: tuple[Any, Any, Any]) -> Recording:
    """`step` recorded for tensors, X and Y, each given as its shape, strides and dtype."""
    *tensors, X, Y = (
        torch.empty_strided(shape, strides, dtype=dtype, device=device).zero_()
        for shape, strides, dtype in kinds
    )
    return Recording(step, tensors, X, Y)


def prepare(X: Tensor, Y: Tensor, batch: int | None = None) -> tuple[list[Tensor], list[Tensor]]:
    parts = batches(X, batch)
    if not has_samples_last(Y[parts[0]]):
        return [X[part] for part in parts], [Y[part] for part in parts]
    # The shapes stay, and only the order in memory changes.
    return [X[p].T.contiguous().T for p in parts], [Y[p].T.contiguous().T for p in parts]


def train(
    params: Params,
    X: list[Tensor],
    Y: list[Tensor],
    lr: float,
    reg: float,
    steps: int,
    activation: str = "tanh",
    output: str | None = None,
    loss: str | None = None,
    batch: int | None = None,  # `prepare` has cut the batches; naming it asks for all of them
    optimizer: str = "sgd",
    state: dict[str, Any] | None = None,
) -> Params:
    arrays, state = list(chain(*params)), {} if state is None else state
    if "moments" not in state:
        state["moments"] = [torch.zeros_like(array) for array in arrays * MOMENTS[optimizer]]
    numbers = take_steps(state, steps)
    count = X[0].new_full((), numbers.start, dtype=torch.float32)  # on the device, for a graph
    tensors = [*arrays, *state["moments"], count]
    step = Step(len(params), lr, reg, model_of(params, activation, output, loss), optimizer)
    if ON_GPU:
        kinds = [(tensor.shape, tensor.stride(), tensor.dtype) for tensor in (*tensors, X[0], Y[0])]
        recording(step, X[0].device, *kinds).run(tensors, X, Y, numbers)
        return params
    if len(X[0]) * sum(len(b) for _, b in params[:-1]) >= FEWEST_ACTIVATIONS_TO_COMPILE:
        step = replace(step, gradients=compiled_gradients())
    for number in numbers:
        step(tensors, X[number % len(X)], Y[number % len(Y)])
    return params


def train_step(
    params: Params,
    X: list[Tensor],
    Y: list[Tensor],
    lr: float,
    reg: float,
    activation: str = "tanh",
    output: str | None = None,
    loss: str | None = None,
    optimizer: str = "sgd",
    state: dict[str, Any] | None = None,
) -> Params:
    return train(params, X, Y, lr, reg, 1, activation, output, loss, None, optimizer, state)


def predict(
    params: Params, X: Tensor, activation: str = "tanh", output: str | None = None
) -> Tensor:
    model = model_of(params, activation, output)
    if 1 < params[-1][0].shape[1] <= MOST_CLASSES_TO_PREDICT_WITH_SAMPLES_LAST:
        return forward(params, X.T, model, samples_last=True)[-1].T.contiguous()
    return forward(params, X, model, samples_last=False)[-1]
