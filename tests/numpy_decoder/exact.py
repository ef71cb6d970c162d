"""Exact bricks."""
from typing import Any

import numpy as np

from .basics import Array, Bits, Reader, require
from .cells import Cells
from .header import Header
from .planes import decode_digits, decode_smooth, read_starts
from .symbols import Lanes

RUN = 256


def read_residuals(plain: Reader, lengths: Array, row_shifts: bool) -> Array:
    """The residuals, from their lengths and the plain bytes."""
    require(lengths.min() >= 0 and lengths.max() <= 64, "a residual's length is out of range")
    shifts = plain.array(np.uint8, lengths.size // lengths.shape[2] if row_shifts else 0)
    stored = []
    for index, n in enumerate(lengths.ravel().tolist()):
        if index % RUN == 0:
            bits = Bits(plain)
        b = bits.take(n)
        magnitude = (1 << n >> 1) + (b >> 1)
        stored.append((-magnitude if b & 1 else magnitude) % 2**64)
    require(not plain.rest(), "plain bytes are left over")
    residuals = np.array(stored, np.uint64).view(np.int64).reshape(lengths.shape)
    if row_shifts:
        residuals[:, :, 1:] <<= shifts.reshape(*lengths.shape[:2], 1) % 64
    return residuals


def undo_orders(numbers: Array, orders: int) -> Array:
    """Running sums along each axis."""
    for axis in range(3):
        for _ in range(orders >> 2 * axis & 3):
            numbers = numbers.cumsum(2 - axis)
    return numbers


def repeated_magnitudes(residuals: Array, sources: Array, centre: int) -> Array:
    """The magnitudes of a brick with repeats."""
    new = sources == 0
    require(sources.min() >= 0 and sources.max() <= sources.size, "a source lies outside its brick")
    magnitudes = (residuals * new).cumsum(2) + centre
    return np.where(new, magnitudes, residuals + magnitudes.ravel()[sources - 1])


def values_of_keys(keys: Array, dtype: np.dtype[Any], floor: int, shift: int) -> Array:
    """The values that keys stand for."""
    unsigned = np.dtype(f"<u{dtype.itemsize}")
    keys = keys.astype(unsigned if dtype.kind == "u" else f"<i{dtype.itemsize}").astype(np.int64)
    negative = (keys < 0) & (dtype.kind == "f")
    keys = np.where(negative, ~keys, keys)
    bits = (keys + (keys != 0) * np.array([floor], np.uint64).view(np.int64)) << shift
    values: Array = (bits | negative.astype(np.int64) << 8 * dtype.itemsize - 1).astype(unsigned).view(dtype)
    return values


def decode_exact(header: Header, reader: Reader, coded: int, cells: Cells) -> Array:
    """A brick's values, with the padding of a folded one."""
    centre, shift = reader.signed(), reader.number()
    starts = read_starts(reader, coded)
    orders = reader.number()
    repeats, row_shifts = bool(orders & 64), bool(orders & 128)
    floor, plain_bytes = (reader.number(), reader.number()) if header.version == 2 else (0, 0)
    symbols = reader.take(len(reader.data) - reader.at - plain_bytes)
    coder = Lanes(symbols, header.lanes, header.version, header.model.slots)
    if header.version == 1:
        keys = undo_orders(decode_digits(coder, cells, starts, range(1, 5)), orders) + centre
    elif repeats:
        sources = undo_orders(decode_digits(coder, cells, starts, (2, 3)), orders)
        negative = decode_smooth(coder, cells, starts.get(5)) != 0
        residuals = read_residuals(reader, decode_smooth(coder, cells, starts.get(1)), row_shifts)
        magnitudes = repeated_magnitudes(residuals, sources, centre)
        keys = np.where(negative, ~magnitudes, magnitudes)
    else:
        residuals = read_residuals(reader, decode_smooth(coder, cells, starts.get(1)), row_shifts)
        keys = undo_orders(residuals, orders) + centre
    coder.finish()
    return values_of_keys(keys, header.dtype, floor, shift)
