"""From counts of units to values. NumPy's long double holds each integer of 64 bits, so only `nearest` rounds."""
from typing import Any

import numpy as np

from .basics import Array
from .header import POINTWISE, Header

assert np.finfo(np.longdouble).nmant >= 63


def real_type(header: Header) -> np.dtype[Any]:
    """Float or double."""
    return np.dtype("<f8") if header.mapped else header.dtype


def round_away(x: Array) -> Array:
    """Round to an integer, with ties away from zero."""
    fraction, whole = np.modf(x)
    rounded: Array = whole + np.trunc(2 * fraction)
    return rounded


def nearest(x: Array, dtype: np.dtype[Any]) -> Array:
    """The finite values of a type that are nearest to some long doubles."""
    if dtype.kind != "f":
        least, most = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype).astype(np.longdouble)
        return round_away(x).clip(least, most).astype(dtype)
    info = np.finfo(dtype)
    last_place = np.maximum(np.frexp(x)[1] - 1, info.minexp) - info.nmant
    rounded: Array = np.ldexp(np.rint(np.ldexp(x, -last_place)), last_place)
    return rounded.clip(info.min, info.max).astype(dtype)


def power(reals: Array) -> Array:
    """The format's 2^real."""
    fixed = round_away(np.ldexp(reals.clip(-2048, 2048), 42)).astype(np.int64)
    t = ((fixed % 2**42).astype(object) << 22) * 0xB17217F7D1CF79AB >> 64
    coefficients = [2**61]
    for k in range(1, 14):
        coefficients.append(coefficients[-1] // k)
    m = np.zeros_like(t)
    for coefficient in reversed(coefficients):
        m = coefficient + (t * m >> 64)
    result: Array = np.ldexp(m.astype(np.int64).astype(np.longdouble), (fixed >> 42) - 61)
    return result


def values_of(header: Header, units: Array, unit: int, negative: Array) -> Array:
    """The values for counts of units, before the fill value and the labels have their say."""
    reals = nearest(np.ldexp(units.astype(np.longdouble), unit), real_type(header)).astype(np.longdouble)
    if header.target == POINTWISE:
        least = np.finfo(header.dtype).smallest_subnormal if header.dtype.kind == "f" else 1
        reals = np.maximum(power(reals), np.longdouble(least)) * np.where(negative, -1, 1)
    return nearest(reals, header.dtype)


def avoid_fill(values: Array, fill: Array, falls: bool) -> Array:
    """Move the values that equal the fill value off it."""
    direction = np.array([-1 if falls else 1]).astype(values.dtype)
    if values.dtype.kind != "f":
        beside = fill + direction
    elif fill[0] == 0 and values.itemsize > 2:
        beside = direction * np.finfo(values.dtype).smallest_normal
    else:
        with np.errstate(over="ignore"):
            beside = np.nextafter(fill, direction * np.inf)
    return np.where(values == fill, beside, values)


def words_of(header: Header, values: Array) -> bytes:
    """What the hash of the decoded values covers."""
    if not header.mapped:
        return values.tobytes()
    kind = "u" if values.dtype.kind == "u" else "i"
    return values.view(f"<{kind}{values.itemsize}").astype(f"<{kind}8").tobytes()
