"""The inverse transforms of bands. Axes are numbered from x, so axis a is NumPy's 2 - a."""
import math
from functools import cache

import numpy as np

from .basics import Array, round_shift, wrap


def shifted(samples: Array, by: int, count: int) -> Array:
    """Samples `by` to `by + count - 1` along the first index; the nearest stands in for one that lies outside."""
    return samples.take(np.arange(by, by + count), axis=0, mode="clip")


def high_word(v: Array, factor: int) -> Array:
    """The top half of an unsigned product of 32 by 32 bits."""
    return (v % 2**32 * factor) >> 32


def unlift(low: Array, high: Array) -> tuple[Array, Array]:
    """The four lifting steps, along the first index."""
    def beside(other: Array, first: int, count: int) -> Array:
        return wrap(shifted(other, first, count) + shifted(other, first + 1, count))

    v = beside(high, -1, len(low))
    low = wrap(low - (wrap(v - (v >> 4)) >> 1))
    v = beside(low, 0, len(high))
    high = wrap(high - (v + 2**28 - high_word(v + 5 * 2**28 + 2, 0x33333334)))
    v = beside(high, -1, len(low))
    low = wrap(low + (wrap(v + 8) >> 4))
    v = beside(low, 0, len(high))
    return low, wrap(high + v + (v >> 1))


def merge(bands: dict[int, Array], split: int, dct_axes: int, lift: bool) -> Array:
    """Join a level's bands along each axis that it splits."""
    bands = dict(bands)
    for axis in (2, 1, 0):
        bit = 1 << axis
        if not split & bit:
            continue
        for number in [number for number in bands if not number & bit]:
            low, high = bands[number].swapaxes(0, 2 - axis), bands.pop(number | bit).swapaxes(0, 2 - axis)
            joined = np.concatenate([low, high])
            if not dct_axes & bit:
                joined[0::2], joined[1::2] = unlift(low, high) if lift else (low, high)
            bands[number] = joined.swapaxes(0, 2 - axis)
    return bands[0]


def cosine(a: int, n: int) -> int:
    """C(a)."""
    a = min(a, 4 * n - a)
    x = 1686629713 * min(a, 2 * n - a) // n
    c = 2**30
    for m in range(16, 0, -2):
        product = ((x * x >> 30) * c) >> 30
        c = 2**30 - int(product / (m * (m - 1)))
    return -c if a > n else c


@cache
def dct_matrix(n: int) -> Array:
    """M."""
    cosines = np.array([cosine(a, n) for a in range(4 * n)])
    norms = np.array([math.isqrt(2**(61 if k else 60) // n) for k in range(n)])
    i, k = np.indices((n, n))
    return round_shift(cosines[(2 * i + 1) * k % (4 * n)] * norms, 41)


def inverse_dct(samples: Array, dct_axes: int) -> Array:
    """The inverse DCT along each axis that has a bit."""
    for axis in (2, 1, 0):
        n = samples.shape[2 - axis]
        if dct_axes >> axis & 1 and n > 1:
            sums = samples.swapaxes(2, 2 - axis) @ dct_matrix(n).T
            samples = wrap(round_shift(sums, 19)).swapaxes(2, 2 - axis)
    return samples


def interpolate(bands: dict[int, Array], number: int) -> Array:
    """A high band with its cubic interpolation added."""
    band = bands[number]
    high_axes = [axis for axis in range(3) if number >> axis & 1]
    pairs, bends = np.zeros_like(band), np.zeros_like(band)
    for axis in high_axes:
        low = bands[number ^ 1 << axis].swapaxes(0, 2 - axis)
        count = band.shape[2 - axis]
        j = np.arange(count)[:, None, None]
        a, b, c, d = (shifted(low, by, count) for by in (-1, 0, 1, 2))
        has_a, has_c, has_d = j > 0, j + 1 < len(low), j + 2 < len(low)
        c = np.where(has_c, c, 2 * b - a)
        before, after = (a - 2 * b + c) * has_a, (b - 2 * c + d) * has_d
        pairs += (b + c).swapaxes(0, 2 - axis)
        bends += ((before + after) * np.where(has_a & has_d, 1, 2)).swapaxes(0, 2 - axis)
    t = wrap(pairs - (wrap(bends) >> 3))
    if len(high_axes) == 3:
        return wrap(band + np.sign(t) * high_word(abs(t) + 3, 0x2AAAAAAB))
    return wrap(band + (wrap(t + len(high_axes)) >> len(high_axes)))
