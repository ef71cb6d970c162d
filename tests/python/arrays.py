"""Arrays for the codec's tests, and measures of their errors."""

import numpy as np
import pytest
from support import WORLD

REALS = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
TYPES = [*REALS, "c8", "c16"]

alone = pytest.mark.skipif(WORLD.size > 1, reason="it is local, so one rank is enough")


def smooth(shape, dtype=np.float32):
    values = np.sin(sum(axis * 0.1 * (number + 1) for number, axis in enumerate(np.indices(shape))))
    return (values + 1j * values**2 if np.dtype(dtype).kind == "c" else values).astype(dtype)


def far_from_zero(shape, dtype=np.float32):
    """From 80 to 120, so padding with zeros would treble the range."""
    is_complex = np.dtype(dtype).kind == "c"
    return (20 * smooth(shape, "c16" if is_complex else "f8") + (100 + 100j if is_complex else 100)).astype(dtype)


def parts(array):
    """The real numbers of an array, as doubles."""
    array = np.asarray(array)
    return np.stack([array.real, array.imag], -1).astype("f8") if array.dtype.kind == "c" else array.astype("f8")


def largest_error(decoded, array):
    assert np.shape(decoded) == np.shape(array)
    return np.abs(parts(decoded) - parts(array)).max()


def psnr(decoded, array):
    return 20 * np.log10(np.ptp(parts(array)) / np.sqrt(np.mean((parts(decoded) - parts(array)) ** 2)))


def golden_values():
    """What the files in golden/chunks were made from."""
    y, x = np.indices((11, 13))
    return 300 + (y * x % 17) / 8 + y
