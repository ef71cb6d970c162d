"""Whole fields, for comparing a rank's part with."""

from pathlib import Path

import numpy as np
from mpi4py import MPI

WORLD = MPI.COMM_WORLD
GOLDEN = Path(__file__).parent.parent / "golden"
FOUR_AXES = [1, 1, 1, 1, 0]


def site_numbers(lattice, odd=False):
    """Where this rank's sites are in a whole field that has x fastest."""
    numbers = np.ravel_multi_index(lattice.coordinates(odd).T, lattice.extents, order="F")
    return numbers // 2 if odd else numbers


def gathered(numbers, rows):
    """The rows of all ranks, in the order of their numbers."""
    order = np.argsort(np.concatenate(WORLD.allgather(numbers)))
    return np.concatenate(WORLD.allgather(np.asarray(rows)))[order]


def random_complex(seed, *shape):
    return np.random.default_rng(seed).normal(size=(*shape, 2)).view(np.complex128)[..., 0]


def on_root(action):
    WORLD.Barrier()
    if WORLD.rank == 0:
        action()
    WORLD.Barrier()


def flip_bit(path, offset):
    def flip():
        data = bytearray(path.read_bytes())
        data[offset] ^= 1
        path.write_bytes(data)

    on_root(flip)


class OnlyDlpack:
    """An array of a library that latkit does not know."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()
