"""`mlp` and `logistic` in Numba's CUDA kernels, by whichever of three ways suits the problem."""

from harness.contract import Array, Params

from ..gpu import layout
from . import device, layered, resident, tiled
from .common import transposed

probe, synchronize = device.probe, device.synchronize
to_device, to_host = device.to_device, device.to_host
device_info, peak_device_memory = device.device_info, device.peak_device_memory

PATHS = {"resident": resident.train, "tiled": tiled.train, "layered": layered.train}


def prepare(X: Array, Y: Array) -> tuple[Array, Array]:
    return transposed(X, ones=1), transposed(Y)


def train(params: Params, X: Array, Y: Array, lr: float, reg: float, steps: int) -> Params:
    layers, rows, dtype = layout.layers_of(params), X.shape[1], X.dtype
    theta, views = _pack(params, layers)
    decays = device.to_device(layout.decays(layers, dtype, lr * reg / rows))
    run = PATHS[device.GEOMETRY.path(layers, rows, dtype)]
    run(theta, layers, X, Y, dtype.type(lr / rows), decays, steps)
    return views


def train_step(params: Params, X: Array, Y: Array, lr: float, reg: float) -> Params:
    return train(params, X, Y, lr, reg, 1)


def predict(params: Params, X: Array) -> Array:
    layers = layout.layers_of(params)
    theta, _ = _pack(params, layers)
    return transposed(layered.Pass(theta, layers, transposed(X, ones=1)).run())


def _pack(params: Params, layers: layout.Layers) -> tuple[Array, Params]:
    """A copy of `params` as one vector, and views of it in their shapes."""
    theta = device.empty(layout.parameters(layers), params[0][0].dtype)
    views = layout.unpack(theta, layers)
    for targets, sources in zip(views, params, strict=True):
        for target, source in zip(targets, sources, strict=True):
            device.copy(target, source)
    return theta, views
