"""Residuals that are coded with a mixture of two logistic distributions."""
import numpy as np

from .basics import Array, clamp
from .symbols import Lanes

Y = np.array([524272, 434321, 349515, 273884, 209709, 157513, 116505, 85153, 58252])
# By symbol: the bins -32 to 31, and then the escape.
BINS = np.arange(-32, 33)
EXTRA = np.maximum(np.maximum(BINS, -BINS - 1) // 4 - 1, 0)
MIRRORED_EXTRA = np.maximum(abs(BINS) // 4 - 1, 0)
EDGE = np.sign(BINS) * ((abs(BINS) - 4 * MIRRORED_EXTRA) << MIRRORED_EXTRA)
ESCAPE = 64


def logistic(z: Array) -> Array:
    """The distribution function, from 0 to 1048544."""
    d = np.abs(z)
    i = np.minimum(d >> 10, 6 + (d >> 10 & 1))
    tail = (Y[i] - (((Y[i] - Y[i + 1]) * (d & 1023)) >> 10)) >> clamp((d >> 11) - 3, 0, 20)
    return np.where(z < 0, tail, 1048544 - tail)


def mixture_residuals(coder: Lanes, lanes: Array, mixture: Array) -> Array:
    """The residuals of a vector. The mixture's rows are the centre, mean, two scales and odds."""
    centre, mean, scale1, scale2, odds = mixture
    origin = (centre + 16) >> 5
    narrowest = np.minimum(scale1 - np.minimum(odds + 32, 0), scale2 + np.maximum(odds - 32, 0))
    k = np.maximum((narrowest >> 5) - 7, 0)
    m = clamp((mean - 32 * origin + 16) >> k, -2**15, 2**15)
    w = logistic(64 * odds)[:, None] >> 9

    scales = mixture[2:4, :, None]
    u = scales & 31
    slope = 16384 - 344 * u + ((11 * u * u) >> 2)
    g1, g2 = logistic(((32 * EDGE[1:-1] - m[:, None]) * slope) >> np.maximum((scales >> 5) - k[:, None] + 2, 0))
    firsts = np.zeros((len(lanes), ESCAPE + 2), np.int64)
    firsts[:, 1:ESCAPE] = (w * g1 + (2048 - w) * g2) >> 16
    firsts[:, ESCAPE:] = 32767, 32768

    symbol = coder.choose(lanes, firsts, 15)
    escapes = symbol == ESCAPE
    bits = coder.take(lanes, np.where(escapes, 0, np.minimum(EXTRA[symbol] + k, 16)))
    residual: Array = origin + (EDGE[symbol] << k) + bits
    if escapes.any():
        residual[escapes] = coder.escaped(lanes[escapes])
    return residual
