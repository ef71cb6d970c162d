"""The error-bounded codec for arrays of floats. It is local, and starts no MPI."""

from collections.abc import Sequence

import numpy as np

from . import _arrays, _core
from ._arguments import flags
from ._arrays import Array
from ._runtime import reported
from .errors import UsageError

# By latkit_type.
_DTYPES = {1: np.float32, 2: np.float64, 3: np.complex64, 4: np.complex128}


def compress(
    array: Array,
    *,
    rel: float | None = None,
    abs: float | None = None,
    psnr: float | None = None,
    fill: float | None = None,
    preset: str = "default",
) -> bytes:
    """Compresses an array to within one bound. In a file, the result is a stream that `latkit` reads.

    Args:
        array: float32, float64, complex64 or complex128, with 1 to 8 axes. NaN and infinities come back exactly.
        rel: The largest error, as a fraction of the range of the values.
        abs: The largest error; 0 is lossless.
        psnr: The least peak signal-to-noise ratio, in decibels.
        fill: A marker for missing values, which comes back exactly.
        preset: "best" is smaller than "default", and much slower.
    """
    # In the order of latkit_bound.
    bounds = [(kind, value) for kind, value in enumerate([abs, rel, psnr]) if value is not None]
    if len(bounds) != 1:
        raise UsageError("give one of rel, abs and psnr")
    if preset not in ("default", "best"):
        raise UsageError(f"preset must be 'default' or 'best', not {preset!r}")
    kind, value = bounds[0]
    values = _arrays.readable(array)
    with reported("compressing"):
        return _core.compress(values, kind, value, fill, flags(best=preset == "best"))


def decompress(stream: Array, box: Sequence[slice] | None = None, *, out: Array | None = None) -> Array:
    """Decodes a stream to an array of the shape and type that were compressed.

    Args:
        stream: Its bytes, in any buffer on the host.
        box: A slice for each of the first axes, as `numpy.s_[10:20, :, :5]` gives them. Only the bricks that
            touch the box are decoded.
        out: Gets the values, in place of a new NumPy array.
    """
    data = _arrays.readable(memoryview(stream))
    type_number, fastest_first, components = _core.decompressed_shape(data)
    ranges = _ranges_of(box, fastest_first[::-1])
    shape = [len(along) for along in ranges] + ([components] if components > 1 else [])
    if out is None:
        out = np.empty(shape, _DTYPES[type_number])
    values = _arrays.writable(out)
    if values.shape != shape:
        raise UsageError(f"out has the shape {tuple(values.shape)}, but the values have {tuple(shape)}")
    origin = [] if box is None else [along.start for along in reversed(ranges)]
    with reported("decompressing"):
        _core.decompress(data, origin, values, components)
    return out


def _ranges_of(box: Sequence[slice] | slice | None, shape: list[int]) -> list[range]:
    slices = [box] if isinstance(box, slice) else list(box or [])
    if len(slices) > len(shape) or not all(isinstance(part, slice) and part.step in (None, 1) for part in slices):
        raise UsageError(f"box needs up to {len(shape)} slices without a step, but is {box}")
    slices += [slice(None)] * (len(shape) - len(slices))
    return [range(extent)[part] for extent, part in zip(shape, slices, strict=True)]
