"""`mlp` and `logistic` in CuPy, by whichever of three ways suits the problem."""

import cupy

from harness.contract import Array, Params

from ..gpu.geometry import GPU
from ..gpu.layout import layers_of
from . import arrays, device, fused

probe, synchronize = device.probe, device.synchronize
to_device, to_host = device.to_device, device.to_host
device_info, peak_device_memory = device.device_info, device.peak_device_memory

_network = arrays.Network(cupy, device.apply)
prepare, predict = _network.prepare, _network.predict

PATHS: dict[str, arrays.Path] = {
    "resident": fused.resident,
    "tiled": fused.tiled,
    "layered": _network.layered,
}


def train(params: Params, X: Array, Y: Array, lr: float, reg: float, steps: int) -> Params:
    path = PATHS[GPU.path(layers_of(params), X.shape[1], X.dtype)]
    return _network.train(path, params, X, Y, lr, reg, steps)


def train_step(params: Params, X: Array, Y: Array, lr: float, reg: float) -> Params:
    return train(params, X, Y, lr, reg, 1)
