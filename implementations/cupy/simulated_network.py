"""`--simulate`: the layered path of `network.py`, with NumPy standing in for CuPy."""

import numpy as np

from ..gpu.geometry import SIMULATOR
from ..gpu.training import Backend
from . import simulated_kernels
from .layered import Layered

_layered = Layered(np, simulated_kernels)
prepare = _layered.prepare

_paths = dict.fromkeys(("resident", "tiled", "layered"), _layered.train)
_backend = Backend(lambda: SIMULATOR, np.array, _layered.pack, _paths, _layered.forward)
train, train_step, predict = _backend.train, _backend.train_step, _backend.predict
