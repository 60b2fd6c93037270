"""The settings of a user's function."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from harness.errors import UsageError
from harness.flags import Count, Number, Text, flag
from harness.spec import Settings

SIZE = "n"


class Assignments(Text):
    """Names with values. As text, each value is a Python literal or else a string."""

    repeats = True

    def read(self, name: str, value: Any) -> dict[str, Any]:
        if isinstance(value, Mapping):
            return dict(value)
        found = {}
        for text in [value] if isinstance(value, str) else value:
            key, equals, literal = str(text).partition("=")
            if not (equals and key.strip().isidentifier()):
                raise UsageError(f"{name} takes NAME=VALUE, such as window=50, not {text!r}.")
            try:
                found[key.strip()] = ast.literal_eval(literal.strip())
            except (ValueError, SyntaxError):
                found[key.strip()] = literal
        return found

    def write(self, name: str, value: Any) -> list[str]:
        return [word for key, given in value.items() for word in (name, f"{key}={given!r}")]


@dataclass(frozen=True)
class FunctionSettings(Settings):
    size: int | None = flag(
        Count(), "The n of inputs. [default: 10,000, or what takes the reference under a second]"
    )
    set: Mapping[str, Any] | None = flag(
        Assignments("NAME=VALUE"), "Sets a keyword of inputs. May be repeated."
    )
    rtol: float | None = flag(Number(zero=True), "Allow this share of each value, beyond rounding.")
    atol: float | None = flag(Number(zero=True), "Allow this much in each value, beyond rounding.")

    @property
    def keywords(self) -> dict[str, Any]:
        return dict(self.set or {})

    def varied(self, name: str, value: Any) -> Self:
        if name in (SIZE, "size"):
            return replace(self, size=value)
        return replace(self, set=self.keywords | {name: value})
