"""The order in which a band or plane is coded, and its contexts."""
from functools import cache

import numpy as np

from .basics import Array, Shape, float_bits

Offset = tuple[int, int, int]  # dx, dy, dz
LEFT, UP, BACK = (-1, 0, 0), (0, -1, 0), (0, 0, -1)


class Cells:
    """The cells of a box. A *place* is a flat index into it, and the place `size` stands for all that are missing."""

    def __init__(self, shape: Shape, lanes: int, unrelated_rows: bool) -> None:
        self.shape, self.lanes, self.unrelated_rows = shape, lanes, unrelated_rows
        self.size = int(np.prod(shape))
        self.pitch = max(lanes, shape[2]) | 1
        self.points = np.indices(shape).reshape(3, -1)
        z, y, x = self.points
        cell = lanes * x + self.pitch * (y + shape[1] * z)
        self.lane = cell % lanes
        order = np.argsort(cell)
        self.vectors = np.split(order, np.flatnonzero(np.diff(cell[order] // lanes)) + 1)

    def zeros(self) -> Array:
        """A zero for each place, and for the missing one."""
        return np.zeros(self.size + 1, np.int64)

    def spread(self, samples: Array) -> Array:
        """The samples of a band by place; it may be smaller than the box."""
        flat = self.zeros()
        depth, height, width = samples.shape
        flat[:-1].reshape(self.shape)[:depth, :height, :width] = samples
        return flat

    def neighbour(self, offset: Offset) -> Array:
        """For each place, the place at the offset."""
        dx, dy, dz = offset
        moved = self.points + np.array([[dz], [dy], [dx]])
        inside = ((moved >= 0) & (moved < np.array(self.shape)[:, None])).all(axis=0)
        if self.unrelated_rows and dy != 0:
            inside[:] = False
        return np.where(inside, np.arange(self.size) + dx + self.shape[2] * (dy + self.shape[1] * dz), self.size)

    def surely_decoded(self, offset: Offset) -> bool:
        """Whether the place at the offset is always in an earlier vector."""
        dx, dy, dz = offset
        return self.lanes * dx + self.pitch * (dy + self.shape[1] * dz) <= -self.lanes


class Earlier:
    """Finds *left*, *up* and *back*, each of which stands in for the one before if that is missing."""

    def __init__(self, cells: Cells) -> None:
        left, up, back = (cells.neighbour(offset) for offset in (LEFT, UP, BACK))
        self.has_back = back < cells.size
        up = np.where(up < cells.size, up, back)
        left = np.where(left < cells.size, left, up)
        self.places = np.array([left, up, back])
        self.missing = self.places == cells.size

    def activity_sum(self, activity: Array, prior: Array, at: Array) -> Array:
        """N."""
        left, up, back = np.where(self.missing[:, at], prior[at], activity[self.places[:, at]])
        total: Array = left + up + np.where(self.has_back[at], back, (left + up) >> 1)
        return total


def context_of(expected: Array) -> Array:
    """The context for an expected size E."""
    g = (float_bits(expected + 8) >> 20) - 1040
    context: Array = np.minimum(np.maximum(g >> 1, g - 28), 83)
    return context


@cache
def prior_of(start: int) -> int:
    """The least E that has a context."""
    low, high = 0, 2**30
    while low < high:
        middle = (low + high) // 2
        if context_of(np.array([middle]))[0] >= start:
            high = middle
        else:
            low = middle + 1
    return low


def raw_bits(context: Array) -> tuple[Array, Array]:
    """k and a."""
    return np.maximum(context >> 2, 9) - 8, (context < 40).astype(np.int64)


def seen_size(residual: Array, context: Array) -> Array:
    """s. The leading bits of H, which alone count, follow from the residual just as from its token."""
    k, a = raw_bits(context)
    z = (residual << 1) ^ (residual >> 63)
    head = np.minimum((z + a) >> k, 4096)
    bits = (float_bits(head) >> 21 << 20) + ((k + 146) << 22)
    seen: Array = bits.astype(np.int32).view(np.float32).astype(np.int64)
    return seen
