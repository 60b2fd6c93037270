"""What a plugin author reads: the optional functions, and the records that register a plugin.

A plugin is a module of plain functions. It imports none of this; the protocol only describes it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

Array: TypeAlias = Any
"""A C-contiguous NumPy array, or whatever the plugin's `to_device` and `prepare` made of one."""

Params: TypeAlias = list[tuple[Array, Array]]
"""The type of `params` in the built-in network workloads."""


class Extras(Protocol):
    """Functions that a plugin of any workload may add, each one optional.

    `supports`, `prepare` and `synchronize` name only the parameters that they want. The first two
    may also name any trait that the workload gives a case.
    """

    def supports(self, function: str, dtype: str, rows: int) -> bool:
        """Whether this case is within the plugin's limits. Its docstring is shown as the limit."""

    def probe(self) -> None:
        """Raise, saying what to do, if the plugin cannot run on this machine."""

    def to_device(self, array: Array) -> Array:
        """Copy one NumPy array to the device. Every array argument goes through it."""

    def to_host(self, array: Array) -> Array:
        """Copy one device array back as a NumPy array. Every array result goes through it."""

    def synchronize(self, result: Any) -> None:
        """Return once the device is idle. `result` holds the arrays that were last made."""

    def prepare(self, **prepared: Array) -> tuple[Any, ...]:
        """Lay out the arguments that the workload marks as `prepared`, once, after `to_device`."""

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
    search_path: tuple[str, ...] = ()
    """Folders whose modules it imports in place of any installed ones."""
    attribute: str = ""
    """For a user's own workload: the function, if it does not have the reference's name."""
    pickled: bytes = field(default=b"", repr=False)
    """The plugin itself, where it has no file, as in a notebook."""
    oldest: tuple[tuple[str, str], ...] = ()
    """Distributions, each with the oldest version that it works with."""


@dataclass(frozen=True)
class Workload:
    """One workload. `module` has a `SPEC`, which is a `harness.spec.Spec`."""

    name: str
    module: str
    summary: str = ""
    definition: Implementation | None = None
    """The user's `reference` and `inputs`, of which `module` makes a `Spec` for each run."""
