"""JAX's default device, which is a GPU when there is one.

JAX turns float64 into float32 unless `enable_x64` is on. It is switched on call by call, so that
loading this plugin does not change the rest of a program's JAX code.
"""

import os
from typing import Any

import jax
import jax.experimental
import numpy as np
from numpy.typing import NDArray

# JAX would reserve three quarters of a GPU that other plugins' workers are using too.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# In version 0.7 it is still experimental.
enable_x64 = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64


def on_gpu() -> bool:
    return bool(jax.default_backend() != "cpu")


def to_device(array: NDArray[Any]) -> Any:
    with enable_x64(True):
        return jax.device_put(array)


def to_host(array: Any) -> NDArray[Any]:
    return np.array(array)


def synchronize(result: Any) -> None:
    jax.block_until_ready(result)


def device_info() -> dict[str, str]:
    return {"device": jax.devices()[0].device_kind} if on_gpu() else {}
