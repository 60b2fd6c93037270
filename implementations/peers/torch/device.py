"""PyTorch's CUDA device when there is one, and otherwise the CPU."""

from typing import Any

import torch
from numpy.typing import NDArray

ON_GPU: bool = torch.cuda.is_available()


def to_device(array: NDArray[Any]) -> Any:
    return torch.as_tensor(array, device="cuda" if ON_GPU else "cpu")


def to_host(tensor: Any) -> Any:
    return tensor.numpy(force=True)


def synchronize() -> None:
    if ON_GPU:
        torch.cuda.synchronize()


def device_info() -> dict[str, str]:
    return {"device": torch.cuda.get_device_name()} if ON_GPU else {}
