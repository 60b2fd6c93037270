"""The errors that callers of the harness see."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(ValueError):
    """A bad option or a bad input. The message is one sentence, for the user."""


class UnavailableError(RuntimeError):
    """A plugin cannot run on this machine."""


class PluginError(TypeError):
    """A plugin does not meet the contract. The message is for its author."""

    is_missing = False


class MissingFunctionError(PluginError):
    is_missing = True


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a misspelt name, with the nearest one or else all of them."""
    names = list(known)
    nearest = get_close_matches(name.lower(), names, n=1)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}."
    return UsageError(f"There is no {kind} called {name!r}; {advice}")


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip().removesuffix(":")
