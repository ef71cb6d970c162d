"""Compressed arrays in files. Everything here is local, and starts no MPI."""

import copy
import math
import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _arrays, _core
from ._arguments import PathLike, encoded, flags
from ._arrays import Array
from ._codec_options import Model, Options
from ._indexing import Selection, shape_at
from ._runtime import reported
from ._stream_info import StreamInfo, info_of
from .errors import IoError, UsageError


def _absolute(path: PathLike) -> bytes:
    """It survives a change of the working folder. Unlike `os.path.abspath`, it keeps a ".." after a link."""
    name = encoded(path)
    return name if os.path.isabs(name) else os.path.join(os.getcwdb(), name)


class CompressedArray:
    """An array in a file, from `open_array`. Indexing it reads only the bricks that hold the points asked for.

    It takes NumPy's basic indices: integers, slices with any step, `...` and None. `numpy.asarray` reads all of it.
    It keeps no file open, and may be pickled, so dask can wrap it.
    """

    #: The file.
    path: str
    #: What its header says.
    info: StreamInfo
    #: 0, or the level of a preview.
    level: int
    #: That of the array, or of the preview.
    shape: tuple[int, ...]
    #: The type of the values.
    dtype: np.dtype[Any]
    #: How much of the file indexing has read so far.
    bytes_read: int

    def __init__(self, path: PathLike, level: int, model: Model | None, threads: int | None) -> None:
        self.path = os.fsdecode(path)
        self.info = info_of(_core.array_describe(encoded(path)))
        self.dtype = self.info.dtype
        self._file = _absolute(path)
        self._model = model
        self._threads = threads
        self._start_at(level)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of values."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size of the values, once they are decoded."""
        return self.size * self.dtype.itemsize

    def preview(self, level: int) -> "CompressedArray":
        """The smoothed array with every 2**level-th point of each axis, which needs only part of each brick."""
        other = copy.copy(self)
        other._start_at(level)
        return other

    def read(self, index: Any = (), *, out: Array | None = None) -> Array:
        """The same as `self[index]`; `out` gets the values in place of a new NumPy array."""
        selection = Selection(self.info, index, self.level)
        with reported("decompressing"):
            return selection.read(self._load, out, self._model, self._threads)

    def __getitem__(self, index: Any) -> Array:
        return self.read(index)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise UsageError("a compressed array cannot be had without a copy")
        return np.asarray(self.read(), dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __enter__(self) -> "CompressedArray":
        return self

    def __exit__(self, *exception: object) -> None:
        """There is nothing to close."""

    def __repr__(self) -> str:
        level = f", level {self.level}" if self.level else ""
        return f"<latkit.CompressedArray {self.path!r}: shape {self.shape}, {self.dtype}{level}>"

    def _start_at(self, level: int) -> None:
        self.shape = shape_at(self.info, level)
        self.level = level
        self.bytes_read = 0

    def _load(self, options: _core.Decoding, values: _core.CodecArray) -> None:
        try:
            facts, bytes_read = _core.array_load(self._file, options, values)
        except UsageError:
            self._require_unchanged(_core.array_describe(self._file))
            raise
        self._require_unchanged(facts)
        self.bytes_read += bytes_read

    def _require_unchanged(self, facts: dict[str, Any]) -> None:
        if info_of(facts) != self.info:
            error = IoError(f"{self.path}: has been replaced since it was opened")
            error.path = self.path
            raise error from None


def open_array(
    path: PathLike, *, level: int = 0, model: Model | None = None, threads: int | None = None
) -> CompressedArray:
    """Opens a brick stream, so that `open_array(path)[z, y0:y1, ::2]` reads only the bricks that it needs.

    Args:
        path: A file from `save_array` or `latkit compress`, or with the bytes of `compress`.
        level, model, threads: As for `decompress`.
    """
    return CompressedArray(path, level, model, threads)


def save_array(
    path: PathLike, array: Array, *, sync: bool = True, overwrite: bool = True, **options: Any
) -> StreamInfo:
    """Compresses an array into a file, and returns its header. A stop leaves the old file or the whole new one.

    Args:
        path: The stream to write, by custom a ".lkb" file.
        array, options: As for `compress`.
        sync: Wait until it is on the disk.
        overwrite: Replace a file that exists.
    """
    chosen = Options(**options)
    values = _arrays.readable(array)
    saving = flags(no_sync=not sync, no_overwrite=not overwrite)
    with reported("compressing", warns=True):
        return info_of(_core.array_save(encoded(path), chosen.values(values), chosen.encoding(values.shape), saving))
