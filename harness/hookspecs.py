"""The two hooks by which an installed package registers, under the entry-point group `harness`."""

from collections.abc import Iterable

import pluggy

from harness.contract import Implementation, Workload

hookspec = pluggy.HookspecMarker("harness")
hookimpl = pluggy.HookimplMarker("harness")


@hookspec
def harness_implementations() -> Iterable[Implementation]:  # type: ignore[empty-body]
    """Return a record for each plugin and workload. Import no plugin here."""


@hookspec
def harness_workloads() -> Iterable[Workload]:  # type: ignore[empty-body]
    """Return a record for each workload."""
