"""`mlp` and `logistic` in CuPy, by whichever of three paths suits the problem."""

import cupy

from ..gpu.training import Backend
from . import device, fused, kernels
from .layered import Layered

probe, synchronize = device.probe, device.synchronize
to_device, to_host = device.to_device, device.to_host
device_info, peak_device_memory = device.device_info, device.peak_device_memory

_layered = Layered(cupy, kernels)
prepare = device.advising(_layered.prepare)

_paths = {"resident": fused.resident, "tiled": fused.tiled, "layered": _layered.train}
_backend = Backend(device.geometry, to_device, _layered.pack, _paths, _layered.forward)
train, train_step = device.advising(_backend.train), device.advising(_backend.train_step)
predict = device.advising(_backend.predict)
