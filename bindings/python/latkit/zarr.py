"""The brick codec for Zarr's format 3. Zarr finds it by itself, so a reader need not import this module."""

import asyncio
import dataclasses
import json
from typing import Any

from zarr.abc.codec import ArrayBytesCodec  # type: ignore[import-not-found, unused-ignore]

from . import _chunks
from ._codec_options import Options
from .errors import UsageError

__all__ = ["BrickCodec"]


@dataclasses.dataclass(frozen=True, init=False, repr=False)
class BrickCodec(ArrayBytesCodec):  # type: ignore[misc, unused-ignore]
    """Stores each chunk as a brick stream: `zarr.create_array(..., serializer=BrickCodec(rel=1e-4), compressors=None)`.

    It takes these keywords of `latkit.compress`: rel, abs, psnr, pwrel, ratio, fill, bound_modulus, preset, axes,
    model (by name) and ship_decoder. A target holds for each chunk. The array's fill value comes back exactly, and
    has no part in the target. Rewriting part of a chunk adds to the error of the rest.
    """

    is_fixed_size = False

    # As text, so that codecs can be compared and hashed.
    _configuration: str

    def __init__(self, **options: Any) -> None:
        object.__setattr__(self, "_configuration", json.dumps(_chunks.configuration_of(options)))

    @property
    def configuration(self) -> dict[str, Any]:
        """The keywords that are not at their defaults."""
        return dict(json.loads(self._configuration))

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "BrickCodec":
        """From an entry of "codecs" in an array's metadata."""
        if data.get("name") != _chunks.NAME:
            raise UsageError(f"expected the codec {_chunks.NAME!r}, not {data.get('name')!r}")
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        """The inverse of `from_dict`."""
        return {"name": _chunks.NAME, "configuration": self.configuration}

    def evolve_from_array_spec(self, array_spec: Any) -> "BrickCodec":
        """Raises unless the codec takes such an array."""
        _chunks.check(Options(**self.configuration), len(array_spec.shape), array_spec.dtype.to_native_dtype())
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: Any) -> int:
        """Raises NotImplementedError, as Zarr expects where the size depends on the values."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"BrickCodec({_chunks.keywords_text(self.configuration)})"

    async def _encode_single(self, chunk_data: Any, chunk_spec: Any) -> Any:
        chunk = chunk_data.as_numpy_array().astype(chunk_spec.dtype.to_native_dtype(), copy=False)
        stream = await asyncio.to_thread(_chunks.encode, chunk, Options(**self.configuration), chunk_spec.fill_value)
        return chunk_spec.prototype.buffer.from_bytes(stream)

    async def _decode_single(self, chunk_data: Any, chunk_spec: Any) -> Any:
        dtype = chunk_spec.dtype.to_native_dtype()
        stream = chunk_data.as_numpy_array()
        chunk = await asyncio.to_thread(_chunks.decode, stream, chunk_spec.shape, dtype, chunk_spec.fill_value)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(chunk)
