"""A plugin's `train`, `train_step` and `predict`, over the kernels of either backend."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from harness.contract import Array, Params

from . import layout
from .geometry import Geometry, ceil_div
from .layout import DType, Layers
from .model import MOMENTS, Model


class Step(NamedTuple):
    t: int
    """Its number in the run, from 1."""
    rows: range
    """Its batch."""


@dataclass(frozen=True)
class Job:
    """One call of `train`. The arrays are on the device, laid out as `layout.py` describes."""

    geometry: Geometry
    model: Model
    layers: Layers
    theta: Array
    """The parameters, which training changes in place."""
    penalised: Array
    """Beside `theta`: 1 for a weight, and 0 for a bias."""
    moments: Array
    """The optimizer's running averages, in a row for each parameter."""
    X: Array
    Y: Array
    lr: float
    reg: float
    """Like `lr`, a scalar of the arrays' dtype."""
    batch: int
    """The rows of a full batch: at most those of `X`."""
    steps: range
    """The steps to take, by their `t`."""

    def step(self, t: int) -> Step:
        """Batches follow one another and go round. The last of a round may be short."""
        rows = self.X.shape[1]
        first = (t - 1) % ceil_div(rows, self.batch) * self.batch
        return Step(t, range(first, min(first + self.batch, rows)))

    def schedule(self) -> Iterator[Step]:
        return map(self.step, self.steps)


@dataclass(frozen=True)
class Backend:
    """What a backend supplies, and the functions of the plugin that are made of it."""

    geometry: Callable[[], Geometry]
    """A function, since the card is not asked until it is needed."""
    to_device: Callable[[Array], Array]
    pack: Callable[[Params], Array]
    """Copies the parameters into a new `theta`."""
    paths: Mapping[str, Callable[[Job], None]]
    """A function that trains, for each name that `Geometry.path` gives."""
    forward: Callable[[Model, Layers, Array, Array, int], Array]
    """The outputs for `theta` and `X`, computed that many rows at a time. `X` is not prepared."""

    def train(
        self,
        params: Params,
        X: Array,
        Y: Array,
        lr: float,
        reg: float,
        steps: int,
        activation: str = "tanh",
        output: str | None = None,
        loss: str | None = None,
        batch: int | None = None,
        optimizer: str = "sgd",
        state: dict[str, Any] | None = None,
    ) -> Params:
        """Take `steps` steps. `state` keeps the run's count of steps and its moments."""
        state = {} if state is None else state
        layers, rows, dtype = layout.layers_of(params), X.shape[1], X.dtype
        theta, done = self.pack(params), state.get("steps", 0)
        job = Job(
            geometry=self.geometry(),
            model=Model.with_defaults(layers, activation, output, loss, optimizer),
            layers=layers,
            theta=theta,
            penalised=_penalised(self.to_device, layers, dtype),
            moments=self._moments(state, theta, optimizer),
            X=X,
            Y=Y,
            lr=dtype.type(lr),
            reg=dtype.type(reg),
            batch=rows if batch is None else min(int(batch), rows),
            steps=range(done + 1, done + steps + 1),
        )
        self.paths[job.geometry.path(layers, job.batch, dtype)](job)
        state["steps"] = done + steps
        return layout.unpack(theta, layers)

    def train_step(
        self,
        params: Params,
        X: Array,
        Y: Array,
        lr: float,
        reg: float,
        activation: str = "tanh",
        output: str | None = None,
        loss: str | None = None,
        optimizer: str = "sgd",
        state: dict[str, Any] | None = None,
    ) -> Params:
        """Take one step on all the rows of `X`."""
        return self.train(
            params, X, Y, lr, reg, 1, activation, output, loss, None, optimizer, state
        )

    def predict(
        self, params: Params, X: Array, activation: str = "tanh", output: str | None = None
    ) -> Array:
        layers = layout.layers_of(params)
        model = Model.with_defaults(layers, activation, output)
        chunk_rows = self.geometry().chunk_rows(layers, X.dtype)
        return self.forward(model, layers, self.pack(params), X, chunk_rows)

    def _moments(self, state: dict[str, Any], theta: Array, optimizer: str) -> Array:
        shape = (theta.size, MOMENTS[optimizer])
        if "moments" not in state:
            state["moments"] = self.to_device(np.zeros(shape, theta.dtype))
        moments = state["moments"]
        # A kernel checks no bounds, so it would write outside another network's moments.
        if (moments.shape, moments.dtype) != (shape, theta.dtype):
            raise ValueError("state is from a run with other layers, dtype or optimizer")
        return moments


@lru_cache(maxsize=1)  # A loop over `train_step` would upload it at every step.
def _penalised(to_device: Callable[[Array], Array], layers: Layers, dtype: DType) -> Array:
    return to_device(layout.penalised(layers, dtype))


@lru_cache(maxsize=1)
def widths_on_device(to_device: Callable[[Array], Array], layers: Layers) -> Array:
    return to_device(np.array(layers, np.int32))
