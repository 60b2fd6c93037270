"""Dataclass fields that are also flags: each is parsed, validated and shown from one declaration.

@dataclass(frozen=True)
class Tiling(Flags):
    tile: int = flag(Count(most=1024), "Rows in a tile.", default=64)
"""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from harness.errors import UsageError, unknown


class Text:
    """The type of a flag's value. Each subclass reads command-line text or a Python value."""

    repeats = False
    """Whether the flag may be given several times."""

    def __init__(self, metavar: str = "NAME") -> None:
        self.metavar = metavar

    def read(self, name: str, value: Any) -> Any:
        """The valid value, or `UsageError`. `name` is the flag, as in `--rows`."""
        return value

    def write(self, name: str, value: Any) -> list[str]:
        """The words that give this value on a command line."""
        return [name, str(value)]


class File(Text):
    """A file that is read, which no output may then replace."""

    def __init__(self) -> None:
        super().__init__("FILE")


class Names(Text):
    """Names between commas, quoted as in a CSV file."""

    def read(self, name: str, value: Any) -> tuple[str, ...]:
        if isinstance(value, str):
            value = next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True), [])
        if not (isinstance(value, Iterable) and (names := tuple(filter(None, map(str, value))))):
            raise UsageError(f"{name} takes names between commas, such as height,width.")
        return names

    def write(self, name: str, value: Any) -> list[str]:
        csv.writer(line := io.StringIO(), lineterminator="").writerow(value)
        return [name, line.getvalue()]


class Switch(Text):
    def write(self, name: str, value: Any) -> list[str]:
        return [name if value else name.replace("--", "--no-")]


class Choice(Text):
    def __init__(self, *values: str) -> None:
        self.values, self.metavar = values, "|".join(values)

    def read(self, name: str, value: Any) -> str:
        if value not in self.values:
            raise unknown(name.removeprefix("--"), str(value), self.values)
        return str(value)


class Count(Text):
    def __init__(self, least: int = 1, most: int = 10**15) -> None:
        super().__init__("N")
        self.least, self.most = least, most

    def read(self, name: str, value: Any) -> int:
        number = _parsed(int, value)
        if not (isinstance(number, Integral) and self.least <= int(number) <= self.most):
            raise UsageError(
                f"{name} must be a whole number from {self.least} to {self.most:,}, not {value}."
            )
        return int(number)


class Counts(Text):
    def __init__(self, metavar: str, least: int, most: int, noun: str) -> None:
        self.metavar, self.least, self.most, self.noun = metavar, least, most, noun

    def read(self, name: str, value: Any) -> tuple[int, ...]:
        try:
            numbers = list(map(int, value.split(",")) if isinstance(value, str) else value)
        except (ValueError, TypeError):
            raise UsageError(f"{name} takes whole numbers between commas, not {value!r}.") from None
        if not self.least <= len(numbers) <= self.most:
            raise UsageError(
                f"{name} takes {self.least} to {self.most} {self.noun}s, such as {self.metavar}."
            )
        return tuple(Count().read(f"Each {self.noun} in {name}", number) for number in numbers)

    def write(self, name: str, value: Any) -> list[str]:
        return [name, ",".join(map(str, value))]


class Number(Text):
    def __init__(self, metavar: str = "X", zero: bool = False, most: float = 1e308) -> None:
        self.metavar, self.zero, self.most = metavar, zero, most

    def read(self, name: str, value: Any) -> float:
        number = _parsed(float, value)
        number = float(number) if isinstance(number, Real) else math.nan
        if not (math.isfinite(number) and (number > 0 or (self.zero and number == 0))):
            bound = "of 0 or more" if self.zero else "above 0"
            raise UsageError(f"{name} must be a finite number {bound}, not {value}.")
        if number > self.most:
            raise UsageError(f"{name} must be at most {self.most:,}, not {value}.")
        return float(number)


class Percentage(Text):
    """A share. As text it needs its sign, since a bare 5 or 0.05 could mean either."""

    def read(self, name: str, value: Any) -> float:
        share: Any = value
        if isinstance(value, str) and value.endswith("%"):
            share = _parsed(lambda text: float(text[:-1]) / 100, value)
        if not (isinstance(share, Real) and 0 <= float(share) <= 100):
            raise UsageError(f"{name} takes a percentage such as 5%, not {value!r}.")
        return float(share)

    def write(self, name: str, value: Any) -> list[str]:
        return [name, f"{value * 100:g}%"]


class Ratio(Text):
    def read(self, name: str, value: Any) -> float:
        return Number().read(name, value.removesuffix("x") if isinstance(value, str) else value)

    def write(self, name: str, value: Any) -> list[str]:
        return [name, f"{value:g}x"]


@dataclass(frozen=True)
class Flag:
    type: Text
    help: str
    commands: Sequence[str] | None
    """The commands that take it; `None` for all."""
    group: str
    """Its heading in a command's help."""


def flag(
    type: Text,
    help: str,
    default: Any = None,
    commands: Sequence[str] | None = None,
    group: str = "The problem",
) -> Any:
    return field(default=default, metadata={"flag": Flag(type, help, commands, group)})


def flag_name(field_name: str) -> str:
    return "--" + field_name.replace("_", "-")


@dataclass(frozen=True)
class Flags:
    """A dataclass whose `flag` fields are validated as it is made."""

    def __post_init__(self) -> None:
        for name, declared, _ in self.flags():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, declared.type.read(flag_name(name), value))

    @classmethod
    def flags(cls, command: str | None = None) -> Iterator[tuple[str, Flag, Any]]:
        """The name, declaration and default of each flag, or of those that `command` takes."""
        for part in fields(cls):
            declared = part.metadata.get("flag")
            if declared and (command is None or command in (declared.commands or [command])):
                yield part.name, declared, part.default

    def given(self, command: str) -> dict[str, Any]:
        """Every value that is not the default."""
        values = ((name, getattr(self, name), default) for name, _, default in self.flags(command))
        return {name: value for name, value, default in values if value != default}

    def words(self, command: str) -> list[str]:
        """The command-line words for those values."""
        types = {name: declared.type for name, declared, _ in self.flags()}
        given = self.given(command).items()
        return [word for name, value in given for word in types[name].write(flag_name(name), value)]


def _parsed(parse: Any, value: Any) -> Any:
    try:
        return parse(value) if isinstance(value, str) else value
    except ValueError:
        return None
