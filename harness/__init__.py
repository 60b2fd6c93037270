"""Cross-check and time implementations of small models."""

from harness.contract import Implementation, Simulation, Workload
from harness.hookspecs import hookimpl

__all__ = ["Implementation", "Simulation", "Workload", "hookimpl"]
