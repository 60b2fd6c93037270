"""A network in PyTorch. Backpropagation is written out, which spares autograd's bookkeeping.

One step function runs in three ways: eagerly, through `torch.compile` where that is faster, and
on a GPU as a CUDA graph, which launches all of a step's kernels at once.
"""

import os
import shutil
from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import Any, TypeAlias

import torch

from .device import ON_GPU, device_info, synchronize, to_device, to_host

__all__ = ["device_info", "synchronize", "to_device", "to_host"]

Tensor: TypeAlias = Any
Params: TypeAlias = list[tuple[Tensor, Tensor]]

# Narrow layers vectorise only along the samples, so those go last; wide ones do better by row.
MOST_CLASSES_WITH_SAMPLES_LAST = 64
MOST_CLASSES_TO_PREDICT_WITH_SAMPLES_LAST = 15
# Compiling fuses the hidden layers' elementwise work. Below this, it gains little or loses.
FEWEST_ACTIVATIONS_TO_COMPILE = 350_000


def output(Z: Tensor, axis: int) -> Tensor:
    return Z.sigmoid_() if Z.shape[axis] == 1 else Z.softmax(axis)


def forward(params: Params, X: Tensor, samples_last: bool) -> list[Tensor]:
    """Return each layer's inputs, followed by the network's outputs."""
    activations = [X]
    for layer, (W, b) in enumerate(params, start=1):
        A = activations[-1]
        Z = torch.addmm(b.unsqueeze(1), W.T, A) if samples_last else torch.addmm(b, A, W)
        activations.append(
            Z.tanh_() if layer < len(params) else output(Z, 0 if samples_last else 1)
        )
    return activations


def step(params: Params, X: Tensor, Y: Tensor, lr: Tensor, reg: Tensor) -> None:
    """Move `params` in place. `lr` and `reg` are tensors, so that new values need no compiling."""
    samples_last = params[-1][0].shape[1] <= MOST_CLASSES_WITH_SAMPLES_LAST
    samples = 1 if samples_last else 0
    scale = -1 / X.shape[samples]
    *inputs, errors = forward(params, X, samples_last)
    errors -= Y
    for layer in reversed(range(len(params))):
        (W, b), A = params[layer], inputs[layer]
        dW, db = A @ errors.T if samples_last else A.T @ errors, errors.sum(samples)
        if layer > 0:
            errors = torch.ops.aten.tanh_backward(W @ errors if samples_last else errors @ W.T, A)
        W.addcmul_(dW.addcmul_(W, reg), lr, value=scale)
        b.addcmul_(db, lr, value=scale)


@cache
def compiled_step() -> Any:
    """`step` through `torch.compile`, or as it is where there is no C++ compiler."""
    if not shutil.which(os.environ.get("CXX", "g++")):
        return step
    return torch.compile(step, dynamic=False, recompile_limit=256, options={"compile_threads": 1})


@lru_cache(maxsize=1)
def recorded_step(
    X: Tensor, Y: Tensor, layers: tuple[int, ...], lr: float, reg: float
) -> tuple[Any, Params, Tensor]:
    """A CUDA graph of one step, and the tensors that it works on, which must outlive it."""
    params = [(X.new_zeros(shape), X.new_zeros(shape[1])) for shape in pairwise(layers)]
    settings = X.new_tensor([lr, reg])
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):  # cuBLAS sets itself up on first use, which a graph forbids
        step(params, X, Y, *settings)
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step(params, X, Y, *settings)
    return graph, params, settings


def replay(params: Params, X: Tensor, Y: Tensor, lr: float, reg: float, steps: int) -> Params:
    layers = (len(params[0][0]), *(len(b) for _, b in params))
    graph, recorded, _ = recorded_step(X, Y, layers, lr, reg)
    for target, source in zip(chain(*recorded), chain(*params), strict=True):
        target.copy_(source)
    for _ in range(steps):
        graph.replay()
    return [(W.clone(), b.clone()) for W, b in recorded]


def prepare(X: Tensor, Y: Tensor) -> tuple[Tensor, Tensor]:
    if Y.shape[1] > MOST_CLASSES_WITH_SAMPLES_LAST:
        return X, Y
    return X.T.contiguous(), Y.T.contiguous()


def train(params: Params, X: Tensor, Y: Tensor, lr: float, reg: float, steps: int) -> Params:
    if ON_GPU:
        return replay(params, X, Y, lr, reg, steps)
    rows = Y.numel() // len(params[-1][1])
    activations = rows * sum(len(b) for _, b in params[:-1])
    run = compiled_step() if activations >= FEWEST_ACTIVATIONS_TO_COMPILE else step
    settings = X.new_tensor(lr), X.new_tensor(reg)
    for _ in range(steps):
        run(params, X, Y, *settings)
    return params


def train_step(params: Params, X: Tensor, Y: Tensor, lr: float, reg: float) -> Params:
    return train(params, X, Y, lr, reg, 1)


def predict(params: Params, X: Tensor) -> Tensor:
    if 1 < params[-1][0].shape[1] <= MOST_CLASSES_TO_PREDICT_WITH_SAMPLES_LAST:
        return forward(params, X.T, samples_last=True)[-1].T.contiguous()
    return forward(params, X, samples_last=False)[-1]
