"""`mlp` and `logistic` in Numba's CUDA kernels, by whichever of three paths suits the problem."""

from harness.contract import Array, Params

from ..gpu import layout
from ..gpu.training import Backend
from . import device, layered, resident, tiled
from .common import transposed

probe, synchronize = device.probe, device.synchronize
to_device, to_host = device.to_device, device.to_host
device_info, peak_device_memory = device.device_info, device.peak_device_memory


def prepare(X: Array, Y: Array) -> tuple[Array, Array]:
    return transposed(X, ones=1), transposed(Y)


def _pack(params: Params) -> Array:
    layers = layout.layers_of(params)
    theta = device.empty((layout.parameters(layers),), params[0][0].dtype)
    for targets, sources in zip(layout.unpack(theta, layers), params, strict=True):
        for target, source in zip(targets, sources, strict=True):
            device.copy(target, source)
    return theta


_paths = {"resident": resident.train, "tiled": tiled.train, "layered": layered.train}
_backend = Backend(device.geometry, to_device, _pack, _paths, layered.forward)
train, train_step, predict = _backend.train, _backend.train_step, _backend.predict
