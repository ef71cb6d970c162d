"""The network."""
from typing import NamedTuple

import numpy as np

from .band import BEND, MISS, NEIGHBOURS, PRIOR, VALUE, Band, Judge, along, log
from .basics import Array, Reader, clamp, round_shift
from .weights import read_rows


class Layers(NamedTuple):
    """e, A and B."""

    precision: int
    hidden: Array
    heads: Array


def read_layers(reader: Reader) -> Layers:
    """The layers of a model."""
    units, precision = reader.number(), reader.number()
    return Layers(precision, read_rows(reader, 21, units), read_rows(reader, units + 1, 5))


class Network(NamedTuple):
    """Gives each sample a mixture."""

    wide_taps: Array
    layers: Layers

    def judge(self, band: Band) -> Judge:
        """The network at work on a band."""
        values, misses = band.inputs(VALUE, NEIGHBOURS), band.inputs(MISS, NEIGHBOURS[:7])
        priors = band.inputs(PRIOR, [(0, 0, 0)])
        everywhere = np.arange(band.cells.size)
        bends = np.vstack([band.inputs(BEND, [along(axis, distance)], axis)(everywhere)
                           for distance in (-1, 0, 1) for axis in range(3)])
        e, a, b = self.layers

        def mixture(at: Array, given: Array) -> Array:
            prediction, expected, size = given[:3]
            wide_sum = self.wide_taps[band.tap_set] @ np.vstack([values(at), bends[:, at]])
            centre = clamp(round_shift(wide_sum, 6), -2**19, 2**19)
            d, x = log(2 * size), log(expected + 4)
            sizes = log(abs(np.vstack([bends[3:, at], misses(at), centre])) + size) - d
            inputs = np.vstack([sizes, log(priors(at) + 4) - x, x - 256, 32 * given[3:]])
            units = clamp(round_shift(32 * a[-1:].T + a[:-1].T @ inputs, e - 2), 0, 2047)
            head = clamp(round_shift(128 * b[-1:].T + b[:-1].T @ units, e + 2), -511, 511)
            mean = centre + ((head[0] * centre) >> 6) + ((head[1] * clamp(prediction, -32, 32)) >> 6)
            return np.vstack([centre, mean, clamp(head[2:4] + d, 0, 703), head[4]])

        return mixture
