"""XXH3, and the hash of brick-hashes.md."""
import ctypes
import ctypes.util

import numpy as np

from .basics import Array

MASK = 2**64 - 1
G = 0x9E3779B97F4A7C15
ROW_KEYS = np.array([pow(G, row + 1, 2**64) for row in range(64)], np.uint64)

XXH3 = ctypes.CDLL(ctypes.util.find_library("xxhash") or "libxxhash.so.0").XXH3_64bits_withSeed
XXH3.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
XXH3.restype = ctypes.c_uint64


def xxh3(data: bytes, seed: int = 0) -> int:
    """XXH3 of 64 bits."""
    return int(XXH3(data, len(data), seed & MASK))


def mix(x: int) -> int:
    """The finaliser of SplitMix64."""
    x &= MASK
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB & MASK
    return x ^ (x >> 31)


def brick_hash(data: bytes, seed: int) -> int:
    """The hash of version 2."""
    rows = np.frombuffer(data + bytes(-len(data) % 64), "<u8").reshape(-1, 8)
    total = 0
    for block, first in enumerate(range(0, len(rows), 64)):
        words = rows[first:first + 64]
        x: Array = words ^ ROW_KEYS[:len(words), None]
        terms = x + (x & np.uint64(2**32 - 1)) * (x >> np.uint64(32))
        for column, column_sum in enumerate(terms.sum(axis=0).tolist()):
            total += mix(column_sum + (8 * block + column + 1) * G)
    return mix(total + mix(seed) + len(data) * G)
