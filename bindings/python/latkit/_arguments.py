"""Python's arguments as the C interface takes them."""

import enum
import operator
import os
from collections.abc import Iterable

from .errors import UsageError

PathLike = str | bytes | os.PathLike[str] | os.PathLike[bytes]


class Flag(enum.IntFlag):
    """The options of latkit.h."""

    NO_VERIFY = 1 << 0
    KEEP_16BIT = 1 << 1
    LEGACY_ORDER = 1 << 2
    NO_SYNC = 1 << 3
    NO_OVERWRITE = 1 << 4
    OPTIMAL_BASIS = 1 << 5
    AS_FLOAT = 1 << 6
    BEST = 1 << 7


def flags(**chosen: bool) -> int:
    return sum(Flag[name.upper()] for name, is_set in chosen.items() if is_set)


def encoded(path: PathLike) -> bytes:
    """A path, as Python's own calls would take it."""
    result = os.fsencode(path)
    if b"\0" in result:
        raise UsageError(f"{path!r} holds a null character")
    return result


def integer(name: str, value: int) -> int:
    result = operator.index(value)
    if abs(result) >= 2**31:
        raise UsageError(f"{name} is out of range: {result}")
    return result


def count_or_all(name: str, count: int | None) -> int:
    if count is None:
        return -1
    if integer(name, count) < 0:
        raise UsageError(f"{name} must not be negative, but is {count}")
    return integer(name, count)


def per_axis(name: str, entries: Iterable[int] | None, axes: int) -> list[int]:
    """Empty for None."""
    if entries is None:
        return []
    result = [integer(name, entry) for entry in entries]
    if len(result) != axes:
        raise UsageError(f"{name} needs {axes} entries, but is {result}")
    return result
