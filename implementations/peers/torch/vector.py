"""Vector functions in eager PyTorch: one operation leaves a compiler nothing to fuse."""

from typing import Any, TypeAlias

import torch

from .device import device_info, synchronize, to_device, to_host

__all__ = ["device_info", "synchronize", "to_device", "to_host"]

Tensor: TypeAlias = Any


def dot(a: Tensor, b: Tensor) -> Tensor:
    return torch.dot(a, b)


def exp(v: Tensor) -> Tensor:
    return torch.exp(v)


def log(v: Tensor) -> Tensor:
    return torch.log(v)


def abs(v: Tensor) -> Tensor:
    return torch.abs(v)


def maximum(v: Tensor, c: float) -> Tensor:
    return torch.clamp_min(v, c)


def square(v: Tensor) -> Tensor:
    return torch.square(v)


def reciprocal(v: Tensor) -> Tensor:
    return torch.reciprocal(v)
