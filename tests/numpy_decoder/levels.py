"""The samples of a lossy brick, from its bands."""
from typing import NamedTuple

import numpy as np

from .band import NEIGHBOURS, Band, along
from .basics import Array, Shape, clamp, wrap
from .cells import Cells, Earlier, context_of, prior_of, seen_size
from .header import INTERPOLATION, Header
from .mixture import mixture_residuals
from .model import Model
from .symbols import Lanes
from .transforms import interpolate, inverse_dct, merge

STEP_FACTORS = [(4096, 3624, 3118, 2724, 2400, 2119, 1873, 1655, 1463),
                (4096, 4586, 4159, 3526, 3059, 2689, 2374, 2097, 1854)]


class Level(NamedTuple):
    """The shape that a level splits, a bit for each axis that it splits, and the splits so far of x, y and z."""

    shape: Shape
    split: int
    splits_so_far: tuple[int, ...]

    def band_shape(self, number: int) -> Shape:
        """The shape of one of its bands."""
        return tuple((n + 1 - (number >> axis & 1)) // 2 if self.split >> axis & 1 else n
                     for axis, n in zip((2, 1, 0), self.shape, strict=True))

    def high_bands(self) -> list[int]:
        """The numbers of its bands other than 0."""
        return [number for number in range(1, 8) if number & self.split == number]

    def step(self, number: int, brick_step: int, transform: int) -> int:
        """T."""
        step = brick_step << 12
        for axis in range(3):
            if transform != INTERPOLATION and not transform >> axis & 1:
                step = step * STEP_FACTORS[number >> axis & 1][self.splits_so_far[axis]] >> 12
        return max(16, (step + 2048) >> 12)


def plan_levels(shape: Shape, folded: bool) -> list[Level]:
    """A brick's levels, from the finest."""
    levels: list[Level] = []
    splits: tuple[int, ...] = (0, 0, 0)
    while len(levels) < 8:
        split = sum(1 << axis for axis in range(1 if folded else 3) if shape[2 - axis] >= 5)
        if levels and not split:
            break
        splits = tuple(count + (split >> axis & 1) for axis, count in enumerate(splits))
        levels.append(Level(shape, split, splits))
        shape = levels[-1].band_shape(0)
    return levels


def decode_band(coder: Lanes, model: Model, band: Band, shape: Shape) -> Array:
    """A coded band's values. It also fills in the band's activities."""
    cells = band.cells
    has_sample = cells.spread(np.ones(shape, np.int64)) == 1
    earlier = Earlier(cells)
    neighbours = np.array([cells.neighbour(offset) for offset in NEIGHBOURS[:7]])
    judge = model.learned.judge(band) if model.learned else None
    pull = 11 * band.step // 512
    for vector in cells.vectors:
        expected = (9 * earlier.activity_sum(band.activity, band.prior, vector) + 5 * band.prior[vector]) >> 5
        band.activity[vector] = expected >> 2
        at, expected = vector[has_sample[vector]], expected[has_sample[vector]]
        if not at.size:
            continue
        lanes, context = cells.lane[at], context_of(expected)
        prediction = wrap(32 + model.taps[band.tap_set] @ band.value[neighbours[:, at]]) >> 6
        prediction -= clamp(prediction, -pull, pull)
        verdict = judge(at, band.given(prediction, expected)) if judge else context[None]
        if len(verdict) == 1:
            residual, centre = coder.residuals(lanes, verdict[0], in_plane=False), 0
        else:
            residual, centre = mixture_residuals(coder, lanes, verdict), verdict[0]
        if judge:
            band.miss[at] = clamp(32 * clamp(residual, -2**19, 2**19) - centre, -2**22, 2**22)
        band.value[at] = wrap(prediction + np.sign(residual) * ((np.abs(residual) * band.step + 8) % 2**32 >> 4))
        seen = seen_size(residual, context)
        band.activity[at] = seen + ((expected - seen) >> 2)
    return band.value[:-1].reshape(cells.shape)[:shape[0], :shape[1], :shape[2]]


def prior_after(band: Band) -> Array:
    """P for the next band. A band of zeros has no activity."""
    own = band.activity[:-1]
    total = own.copy()
    for axis in range(3):
        following = band.cells.neighbour(along(axis, 1))
        total += np.where(following < band.cells.size, band.activity[following], own)
    prior: Array = band.prior >> 1
    prior[:-1] += total >> (3 if band.number else 5)
    return prior


def finer_prior(prior: Array, level: Level) -> Array:
    """P for the level after this one."""
    covering = [np.arange(n) >> (level.split >> axis & 1) for axis, n in zip((2, 1, 0), level.shape, strict=True)]
    return np.append(7 * prior[:-1].reshape(level.band_shape(0))[np.ix_(*covering)] >> 4, 0)


def decode_samples(header: Header, coder: Lanes, brick: Cells, step: int, start: int, zero_bands: int,
                   skipped: int) -> Array:
    """A brick's samples, without the high bands of the `skipped` finest levels."""
    levels = plan_levels(brick.shape, brick.unrelated_rows)
    bands_left = 1 + sum(len(level.high_bands()) for level in levels)
    dct_axes = header.transform % INTERPOLATION
    bands: dict[int, Array] = {}
    prior = np.append(np.full(levels[-1].band_shape(0), prior_of(start)), 0)
    for index, level in reversed(list(enumerate(levels))):
        cells = Cells(level.band_shape(0), brick.lanes, brick.unrelated_rows)
        for number in ([] if bands else [0]) + level.high_bands():
            j = min(index, 2) if number else 0
            tap_set = number + (24 + 4 * j if brick.shape[0] == 1 else 8 * j)
            band = Band(cells, index, number, tap_set, level.step(number, step, header.transform), prior, bands)
            bands_left -= 1
            if zero_bands >> bands_left & 1 or (number and index < skipped):
                bands[number] = np.zeros(level.band_shape(number), np.int64)
            else:
                bands[number] = decode_band(coder, header.model, band, level.band_shape(number))
            if number and header.transform == INTERPOLATION:
                bands[number] = interpolate(bands, number)
            prior = prior_after(band)
        bands = {0: merge(bands, level.split, dct_axes, lift=header.transform != INTERPOLATION)}
        prior = finer_prior(prior, level)
    return inverse_dct(bands[0], dct_axes)
