"""What the codecs for containers share: their options, and the coding of one chunk."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _core
from ._codec_options import Options, codec_array, type_number
from ._runtime import warn_of_notices
from ._stream_info import TARGETS
from .errors import UsageError

#: The codecs' name in Zarr's metadata.
NAME = "latkit.bricks"
_MOST_AXES = 8
_KEYWORDS = (*TARGETS, "fill", "bound_modulus", "preset", "axes", "model", "ship_decoder")


def configuration_of(given: dict[str, Any]) -> dict[str, Any]:
    """The options that are not at their defaults, in JSON's types. Raises unless a container can store them."""
    if unknown := sorted(given.keys() - _KEYWORDS):
        raise UsageError(f"the options for chunks are {', '.join(_KEYWORDS)}, and not {', '.join(unknown)}")
    options = Options(**given)
    if options.has_components:
        raise UsageError("a chunk has one bound for all of its values")
    if options.model is not None and not isinstance(options.model, str):
        raise UsageError("a chunk cannot name a pretrained model, since its readers would not have it")
    plain = {
        # NaN and infinities come back anyway, and JSON has no words for them.
        "fill": float(options.fill) if options.fill is not None and math.isfinite(options.fill) else None,
        "bound_modulus": True if options.bound_modulus else None,
        "preset": None if options.preset == "default" else options.preset,
        "axes": None if options.axes is None else [int(axis) for axis in options.axes],
        "model": options.model,
        "ship_decoder": True if options.ship_decoder else None,
    }
    return {options.target: options.bounds[0]} | {name: value for name, value in plain.items() if value is not None}


def keywords_text(configuration: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in configuration.items())


def coded_shape(shape: Sequence[int]) -> list[int]:
    """A scalar gets an axis, and the axes that the codec has no room for are merged with its slowest."""
    merged = max(1, len(shape) - _MOST_AXES + 1)
    return [math.prod(shape[:merged]), *shape[merged:]]


def _point(padding: Any, dtype: np.dtype[Any]) -> _core.Array | None:
    return None if padding is None else _arrays.readable(np.full(1, padding, dtype.newbyteorder("=")))


def encode(chunk: NDArray[Any], options: Options, padding: Any) -> bytes:
    """`padding` is the container's fill value, or None if that is not known."""
    shape = coded_shape(chunk.shape)
    values = codec_array(_arrays.readable(chunk.reshape(shape)), shape)
    stream = _core.chunk_compress(values, options.encoding(shape), _point(padding, chunk.dtype))
    warn_of_notices(stacklevel=2)
    return _core.stream_bytes(stream)


def check(options: Options, axes: int, dtype: np.dtype[Any]) -> None:
    """Raises what `encode` would for such chunks, by encoding a single point."""
    type_number(dtype.newbyteorder("=") if dtype.kind in "iufc" else dtype)
    point = np.zeros([1] * axes, dtype)
    # No point reaches a ratio.
    if options.ratio is not None and options.ratio >= 1:
        options = dataclasses.replace(options, ratio=1)
    encode(point, options, None)


def decode(stream: Any, shape: Sequence[int], dtype: np.dtype[Any], padding: Any) -> NDArray[Any]:
    chunk = np.empty(coded_shape(shape), dtype.newbyteorder("="))
    values = codec_array(_arrays.writable(chunk), chunk.shape)
    _core.chunk_decompress(_arrays.readable(memoryview(stream)), _point(padding, dtype), values)
    return chunk.reshape(shape).astype(dtype, copy=False)
