"""The matrices of networks and programs."""
import numpy as np

from .basics import Array, Bits, Reader, unzigzag

SETS = 36


def read_rows(reader: Reader, rows: int, columns: int) -> Array:
    """A matrix that is stored as rows of weights."""
    stored = np.zeros((rows, columns), np.int64)
    bits = Bits(reader)
    for row in stored:
        if not bits.take(1):
            continue
        order = bits.take(3)
        for column in range(columns):
            length = order
            while not bits.take(1):
                length += 1
            row[column] = bits.take(length) + 2**length - 2**order
    return unzigzag(stored)
