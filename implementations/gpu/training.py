"""A plugin's `train`, `train_step` and `predict`, over the kernels of either backend."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from harness.contract import Array, Params

from . import layout
from .geometry import Geometry
from .layout import Layers
from .model import Model


@dataclass(frozen=True)
class Job:
    """One call of `train`. The arrays are on the device, laid out as `layout.py` describes."""

    model: Model
    layers: Layers
    theta: Array
    """The parameters, which training changes in place."""
    penalised: Array
    """Beside `theta`: 1 for a weight, and 0 for a bias."""
    X: Array
    Y: Array
    lr: float
    reg: float
    """Like `lr`, a scalar of the arrays' dtype."""
    steps: int


@dataclass(frozen=True)
class Backend:
    """What a backend supplies, and the functions of the plugin that are made of it."""

    geometry: Geometry
    to_device: Callable[[Array], Array]
    pack: Callable[[Params], Array]
    """Copies the parameters into a new `theta`."""
    paths: Mapping[str, Callable[[Job], None]]
    """A function that trains, for each name that `Geometry.path` gives."""
    forward: Callable[[Model, Layers, Array, Array], Array]
    """The network's outputs for `theta` and `X`. Both they and `X` have a row for each sample."""

    def train(
        self, params: Params, X: Array, Y: Array, lr: float, reg: float, steps: int
    ) -> Params:
        layers, real = layout.layers_of(params), X.dtype.type
        job = Job(
            model=Model.with_defaults(layers),
            layers=layers,
            theta=self.pack(params),
            penalised=self.to_device(layout.penalised(layers, X.dtype)),
            X=X,
            Y=Y,
            lr=real(lr),
            reg=real(reg),
            steps=steps,
        )
        self.paths[self.geometry.path(layers, X.shape[1], X.dtype)](job)
        return layout.unpack(job.theta, layers)

    def train_step(self, params: Params, X: Array, Y: Array, lr: float, reg: float) -> Params:
        return self.train(params, X, Y, lr, reg, 1)

    def predict(self, params: Params, X: Array) -> Array:
        layers = layout.layers_of(params)
        return self.forward(Model.with_defaults(layers), layers, self.pack(params), X)
