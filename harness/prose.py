"""Small pieces of English that messages share."""

import re
from collections.abc import Iterable
from decimal import Decimal

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def whole_number(value: int) -> str:
    """In full, unless it is too long to read."""
    if abs(value) < 10**40:
        return str(value)
    return f"{Decimal(value):.6e} (ending {abs(value) % 10**6:06})"


def listed(names: Iterable[str], most: int = 6) -> str:
    """As in "a, b and c". A long list ends with how many others there are."""
    names = list(names)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def printable(text: str) -> str:
    """With control characters spelt out, so that a plugin's text cannot drive a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
