"""A band as it is being decoded, and what a network or program sees of it."""
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .basics import Array, clamp, float_bits, wrap
from .cells import Cells, Offset

EXISTS, VALUE, BEND, MISS, ACTIVITY, PRIOR = range(6)
NEIGHBOURS = [(-1, 0, 0), (0, -1, 0), (-1, -1, 0), (-2, 0, 0), (0, -2, 0), (0, 0, -1), (0, 0, -2),
              (-1, 0, -1), (0, -1, -1)]


def log(v: Array) -> Array:
    """The logarithm, in 32nds of an octave."""
    return (float_bits(v) >> 18) - 4064


def along(axis: int, distance: int) -> Offset:
    """An offset along x, y or z."""
    return distance * (axis == 0), distance * (axis == 1), distance * (axis == 2)


@dataclass
class Band:
    """Its arrays are indexed by the places of `cells`, except `siblings`, the level's earlier bands by number."""

    cells: Cells
    level: int
    number: int
    tap_set: int
    step: int
    prior: Array
    siblings: dict[int, Array]

    def __post_init__(self) -> None:
        self.value, self.miss, self.activity = (self.cells.zeros() for _ in range(3))

    def fine(self, units: Array) -> Array:
        """A number of units in fine steps."""
        g = max(0, self.step.bit_length() - 8)
        factor: int = min(2**(20 + g) // self.step, 8192)
        return (clamp(units >> g, -2**17, 2**17) * factor) >> 11

    def given(self, prediction: Array, expected: Array) -> Array:
        """The seven given numbers, with a column for each sample."""
        given = np.empty((7, len(expected)), np.int64)
        given[0] = self.fine(prediction)
        given[1] = clamp(expected, 0, 2**22)
        root = np.minimum(given[1] >> 4, 8192)
        given[2] = ((root * np.maximum(root, 64)) >> 7) + 10
        given[3:] = [[self.level], [self.number & 1], [self.number >> 1 & 1], [self.number >> 2]]
        return given

    def bends(self, axis: int) -> Array:
        """The bend at each place."""
        bends = self.cells.zeros()
        if self.number >> axis & 1:
            low = self.cells.spread(self.siblings[self.number ^ 1 << axis])
            before, after = (self.cells.neighbour(along(axis, distance)) for distance in (-1, 1))
            inside = np.maximum(before, after) < self.cells.size
            bends[:-1] = inside * self.fine(wrap(low[before] - 2 * low[:-1] + low[after]))
        return bends

    def inputs(self, source: int, offsets: list[Offset], axis: int = 0) -> Callable[[Array], Array]:
        """A function from places to a source's values, with a row for each offset."""
        places = np.array([self.cells.neighbour(offset) for offset in offsets])
        if source in (VALUE, MISS, ACTIVITY):
            places[[not self.cells.surely_decoded(offset) for offset in offsets]] = self.cells.size
        if source == EXISTS:
            return lambda at: places[:, at] < self.cells.size
        if source == VALUE:
            return lambda at: self.fine(self.value[places[:, at]])
        if source == BEND:
            bends = self.bends(axis)
            return lambda at: bends[places[:, at]]
        if source == MISS:
            return lambda at: self.miss[places[:, at]]
        sizes = self.activity if source == ACTIVITY else self.prior
        return lambda at: clamp(sizes[places[:, at]], 0, 2**22)


# From some places and their given numbers to rows of outputs: a context, or the five numbers of a mixture.
Judge = Callable[[Array, Array], Array]
