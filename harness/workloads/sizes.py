"""Other sizes for a probe case, to fit the limits that plugins declare."""

EVERY_SMALL_SIZE = range(1, 2050)
"""The last resort, for a limit of any other kind."""

_BLOCKS = (1, 2, 4, 8, 10, 16, 32, 64, 100, 128, 256, 1000, 1024)


def rounded_up(size: int, block: int) -> int:
    return -(-size // block) * block


def near(size: int, timed: int) -> list[int]:
    """The size itself, then in whole blocks, then as powers of two, and last the user's own."""
    larger = sorted(rounded_up(size, block) for block in _BLOCKS)
    power = (size - 1).bit_length()
    smaller = [2**exponent for exponent in range(power, 1, -1)]
    return list(dict.fromkeys([*larger, *smaller, timed]))
