"""The environment in which a plugin's worker starts."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness import machine
from harness.contract import Implementation
from harness.options import Settings
from harness.plugins.sources import fingerprint, is_file, with_neighbours


def as_launched(
    implementation: Implementation, settings: Settings
) -> tuple[Implementation, dict[str, str]]:
    """The module to run, which is the simulated one on request, and its environment."""
    environment = machine.worker_environment(settings.threads)
    environment |= {"PYTHONIOENCODING": "utf-8:replace", "PYTHONUNBUFFERED": "1"}
    if settings.simulate and (simulation := implementation.simulation):
        implementation = replace(
            implementation, module=simulation.module, requires=simulation.requires, gpu=False
        )
        environment |= simulation.environment
    if is_file(implementation) and len(with_neighbours(Path(implementation.module))) > 1:
        environment["NUMBA_CACHE_DIR"] = str(_cache_for_these_sources(implementation))
    return implementation, environment


def _cache_for_these_sources(implementation: Implementation) -> Path:
    """Numba's cache misses an edit to a helper in another file, so each version gets its own."""
    path = Path(implementation.module)
    current = path.parent / "__pycache__" / f"{path.name}.numba" / fingerprint(implementation)
    with suppress(OSError):
        for stale in set(current.parent.iterdir()) - {current}:
            shutil.rmtree(stale)
    return current
