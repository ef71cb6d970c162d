"""The brick codec for numcodecs and Zarr's format 2. They find it by themselves, so a reader need not import this."""

from typing import Any

import numpy as np
from numcodecs import abc, compat  # type: ignore[import-not-found, import-untyped, unused-ignore]

from . import _chunks
from ._codec_options import Options, type_number
from .codec import stream_info
from .errors import UsageError

__all__ = ["Bricks"]


class Bricks(abc.Codec):  # type: ignore[misc, unused-ignore]
    """Stores an array as a brick stream: `zarr.create_array(..., zarr_format=2, compressors=Bricks(rel=1e-4))`.

    It takes the keywords of `latkit.zarr.BrickCodec`. numcodecs does not tell it the array's fill value, so give
    that as `fill` unless it is 0 or NaN. It needs the numbers themselves, in this machine's byte order.
    """

    codec_id = _chunks.NAME

    def __init__(self, **options: Any) -> None:
        self._configuration = _chunks.configuration_of(options)

    def encode(self, buf: Any) -> bytes:
        """The stream of an array. One in Fortran's order is stored as its transpose, which has the same bytes."""
        chunk = compat.ensure_ndarray(buf)
        if not chunk.dtype.isnative:
            raise UsageError(f"a stream does not record a byte order, so the values cannot be {chunk.dtype.str}")
        # numcodecs would take times and dates for integers.
        type_number(np.dtype(getattr(buf, "dtype", chunk.dtype)))
        options = self._configuration
        if chunk.dtype == np.uint8 and chunk.ndim == 1 and options.get("abs") != 0:
            raise UsageError("plain bytes, as from a filter such as Shuffle, can only be stored with abs=0")
        if chunk.flags.f_contiguous and not chunk.flags.c_contiguous:
            chunk = chunk.T
            if "axes" in options:
                options = options | {"axes": [-1 - axis for axis in options["axes"]]}
        return _chunks.encode(chunk, Options(**options), None)

    def decode(self, buf: Any, out: Any = None) -> Any:
        """The array of a stream; its bytes go to `out`, if that is given."""
        info = stream_info(buf)
        return compat.ndarray_copy(_chunks.decode(buf, info.shape, info.dtype, None), out)

    def get_config(self) -> dict[str, Any]:
        """What an array's metadata stores."""
        return {"id": self.codec_id, **self._configuration}

    def __repr__(self) -> str:
        return f"Bricks({_chunks.keywords_text(self._configuration)})"
