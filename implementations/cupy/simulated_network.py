"""`--simulate`: the array code of `network.py`, with NumPy standing in for CuPy."""

import numpy as np

from harness.contract import Array, Params

from . import arrays, simulated_device

_network = arrays.Network(np, simulated_device.apply)
prepare, predict = _network.prepare, _network.predict


def train(params: Params, X: Array, Y: Array, lr: float, reg: float, steps: int) -> Params:
    return _network.train(_network.layered, params, X, Y, lr, reg, steps)


def train_step(params: Params, X: Array, Y: Array, lr: float, reg: float) -> Params:
    return train(params, X, Y, lr, reg, 1)
