"""What a plugin author reads: the functions to define, and the record that registers them.

A plugin is a module of plain functions. It imports none of this; the protocols only describe it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

Array: TypeAlias = Any
"""A C-contiguous NumPy array, or whatever the plugin's `to_device` and `prepare` made of one."""

Params: TypeAlias = list[tuple[Array, Array]]
"""One `(W, b)` pair a layer: `W` is (inputs, outputs) and `b` is (outputs,)."""


class Model(Protocol):
    """The `mlp` and `logistic` workloads. Results have the dtype of the arguments."""

    def train_step(self, params: Params, X: Array, Y: Array, lr: float, reg: float) -> Params:
        """One step of full-batch gradient descent. May reuse the arrays in `params`."""

    def predict(self, params: Params, X: Array) -> Array:
        """Class probabilities, shaped like `Y`. Changes no argument."""

    def train(
        self, params: Params, X: Array, Y: Array, lr: float, reg: float, steps: int
    ) -> Params:
        """Optional: `steps` steps, perhaps none, in one call. The default loops `train_step`."""


class Extras(Protocol):
    """Functions that a plugin of any workload may add, each one optional.

    `supports`, `prepare` and `synchronize` name only the parameters that they want.
    """

    def supports(self, function: str, dtype: str, rows: int, layers: tuple[int, ...]) -> bool:
        """Whether this case is within the plugin's limits. Its docstring is shown as the limit."""

    def probe(self) -> None:
        """Raise, saying what to do, if the plugin cannot run on this machine."""

    def to_device(self, array: Array) -> Array:
        """Copy one NumPy array to the device. Every array argument goes through it."""

    def to_host(self, array: Array) -> Array:
        """Copy one device array back as a NumPy array. Every array result goes through it."""

    def synchronize(self, result: Any) -> None:
        """Return once the device is idle. `result` holds the arrays that were last made."""

    def prepare(self, X: Array, Y: Array, layers: tuple[int, ...]) -> tuple[Any, Any]:
        """Lay the training data out, once, after `to_device`.

        `train_step` and `train` get the two results as `X` and `Y`; `predict` gets a plain `X`.
        """

    def device_info(self) -> Mapping[str, str]:
        """Facts to record with the results: `device` is the device's name, `driver` its driver."""

    def peak_device_memory(self) -> int:
        """The most device memory that this process has held, in bytes."""


@dataclass(frozen=True)
class Simulation:
    """How `harness check --simulate` runs a device's plugin without the device."""

    module: str
    unchecked: str
    """What the simulation cannot see, to complete "Not checked: ..."."""
    requires: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Implementation:
    """One plugin for one workload. Registering it imports nothing."""

    name: str
    workload: str
    module: str
    """The module to import, or the path of a `.py` file."""
    summary: str = ""
    requires: tuple[str, ...] = ()
    """Top-level modules without which it is unavailable."""
    install: str = ""
    """The command that installs them."""
    gpu: bool = False
    """Whether it needs a GPU."""
    simulation: Simulation | None = None


@dataclass(frozen=True)
class Workload:
    """One workload. `module` has a `SPEC`, which is a `harness.spec.Spec`."""

    name: str
    module: str
    summary: str = ""
