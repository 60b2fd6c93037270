"""What a sweep can vary, and the values that it takes by default."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness import machine
from harness.errors import UsageError, unknown
from harness.flags import Count
from harness.spec import Settings, Spec

_ALIASES = {"length": "rows"}


@dataclass(frozen=True)
class Axis:
    name: str
    """As the user knows it."""
    field: str
    """The setting or the option that it sets."""
    sizes: Sequence[int]


def choose_axis(
    spec: Spec, settings: Settings, vary: str | None, sizes: Sequence[int] | None
) -> Axis:
    cores = machine.cores()
    threads = sorted({cores, *(2**power for power in range(cores.bit_length()))})
    defaults = {**spec.sweep_sizes, "threads": threads}
    counts = [name for name, declared, _ in settings.flags() if isinstance(declared.type, Count)]
    name = vary or next(iter(defaults))
    if name not in (*defaults, *counts):
        raise unknown("setting to vary", name, dict.fromkeys([*defaults, *counts]))
    if not (sizes := sizes or defaults.get(name)):
        raise UsageError(f"--vary {name} has no default values; give --sizes.")
    field = _ALIASES.get(name, name) if hasattr(settings, _ALIASES.get(name, name)) else name
    return Axis(name, field, sorted(set(sizes)))


def undeclared_axes(spec: Spec, settings: type[Settings]) -> list[str]:
    """Names in `sweep_sizes` that are no setting yet. Each becomes a whole-number setting."""
    known = {*_ALIASES, *(name for name, _, _ in settings.flags())}
    return [name for name in spec.sweep_sizes if name not in known]
