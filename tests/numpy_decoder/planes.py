"""Planes: arrays of integers that are coded as they are."""
from collections.abc import Iterable

import numpy as np

from .basics import Array, Reader, clamp, wrap
from .cells import Cells, Earlier, context_of, prior_of, seen_size
from .symbols import Lanes


def read_starts(reader: Reader, coded: int) -> dict[int, int]:
    """The start of each plane that has its bit in `coded`."""
    return {plane: reader.number() for plane in range(6) if coded >> plane & 1}


def decode_plane(lanes: Lanes, cells: Cells, start: int | None) -> Array:
    """A plane's residuals, which are zeros if it has no start."""
    residual, activity = cells.zeros(), cells.zeros()
    if start is not None:
        prior = np.full(cells.size, prior_of(start))
        earlier = Earlier(cells)
        for at in cells.vectors:
            expected = (5 * earlier.activity_sum(activity, prior, at) + prior[at]) >> 4
            context = context_of(expected)
            residual[at] = lanes.residuals(cells.lane[at], context, in_plane=True)
            activity[at] = expected + ((seen_size(residual[at], context) - expected) >> 3)
    return residual[:-1].reshape(cells.shape)


def decode_smooth(lanes: Lanes, cells: Cells, start: int | None) -> Array:
    """A smooth plane's numbers."""
    number = cells.spread(decode_plane(lanes, cells, start))
    if start is not None:
        earlier = Earlier(cells)
        corner = cells.neighbour((-1, -1, 0))
        corner = np.where(corner < cells.size, corner, earlier.places[1])
        for at in cells.vectors:
            left, up, back = number[earlier.places[:, at]]
            third = np.where(earlier.has_back[at], back, wrap(left + up - number[corner[at]]))
            number[at] = wrap(number[at] + clamp(third, np.minimum(left, up), np.maximum(left, up)))
    return number[:-1].reshape(cells.shape)


def decode_digits(lanes: Lanes, cells: Cells, starts: dict[int, int], planes: Iterable[int]) -> Array:
    """The numbers whose signed digits of 16 bits are some planes, the lowest first."""
    total = np.zeros(cells.shape, np.int64)
    for digit, plane in enumerate(planes):
        total += decode_plane(lanes, cells, starts.get(plane)) << 16 * digit
    return total
