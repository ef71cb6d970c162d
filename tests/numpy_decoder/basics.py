"""The fields and the arithmetic that all pages use."""
import struct
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Shape = tuple[int, ...]


class Damaged(Exception):
    """The bytes are not what the format demands."""


def require(condition: object, fault: str) -> None:
    """Raise Damaged unless the condition holds."""
    if not condition:
        raise Damaged(fault)


def ceil_div(a: int, b: int) -> int:
    """a / b, rounded up."""
    return -(-a // b)


def wrap(v: Array) -> Array:
    """Cut to signed 32 bits."""
    return v.astype(np.int32).astype(np.int64)


def clamp(v: Array, low: Array | int, high: Array | int) -> Array:
    """min(max(v, low), high)."""
    clamped: Array = np.minimum(np.maximum(v, low), high)
    return clamped


def round_shift(v: Array, shift: int) -> Array:
    """v / 2^shift, rounded to nearest with ties upwards."""
    return (v + ((1 << shift) >> 1)) >> shift


def unzigzag(z: Array) -> Array:
    """0, 1, 2, 3 become 0, -1, 1, -2."""
    return (z >> 1) ^ -(z & 1)


def float_bits(v: Array) -> Array:
    """F(v): the bits of v as a float32."""
    return v.astype(np.float32).view(np.int32).astype(np.int64)


class Reader:
    """Reads the fields of some bytes in turn."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def take(self, count: int) -> bytes:
        """The next bytes."""
        require(0 <= count <= len(self.data) - self.at, "the bytes end early")
        self.at += count
        return self.data[self.at - count:self.at]

    def rest(self) -> bytes:
        """All bytes that are left."""
        return self.take(len(self.data) - self.at)

    def uint(self, size: int) -> int:
        """An unsigned integer of `size` bytes."""
        return int.from_bytes(self.take(size), "little")

    def float64(self) -> float:
        """A double."""
        return float(struct.unpack("<d", self.take(8))[0])

    def array(self, dtype: npt.DTypeLike, count: int) -> Array:
        """Some values of one type."""
        return np.frombuffer(self.take(count * np.dtype(dtype).itemsize), dtype)

    def number(self) -> int:
        """A number of seven bits a byte."""
        number = shift = 0
        while True:
            byte = self.uint(1)
            number |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return number

    def signed(self) -> int:
        """A signed number."""
        number = self.number()
        return (number >> 1) ^ -(number & 1)


class Bits:
    """A string of bits, lowest first, which takes whole bytes from a reader."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.held = 0
        self.count = 0

    def take(self, count: int) -> int:
        """The next field."""
        while self.count < count:
            self.held |= self.reader.uint(1) << self.count
            self.count += 8
        field = self.held & ((1 << count) - 1)
        self.held >>= count
        self.count -= count
        return field
