"""Compressed arrays in files. Everything here is local, and starts no MPI."""

import copy
import math
import operator
import os
from collections.abc import Sequence
from types import TracebackType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _arrays, _core
from ._arguments import PathLike, encoded, flags
from ._arrays import Array
from ._codec_options import Model, Options, codec_array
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


class ArrayWriter:
    """Compresses an array into a file slab by slab, along its first axis. Use it in a `with` statement.

    The file appears when the writer closes; after an exception, what was at the path stays. `ratio`, `psnr`, and
    `rel` without `range` need all values, so they keep a large array in a temporary file until then.

    Args:
        path, sync, overwrite, options: As for `save_array`.
        shape: That of the whole array. The first slab gives the type.
    """

    #: The file.
    path: str
    #: That of the whole array.
    shape: tuple[int, ...]
    #: The stream's header, once the writer has closed.
    info: StreamInfo | None = None

    def __init__(
        self, path: PathLike, shape: Sequence[int], *, sync: bool = True, overwrite: bool = True, **options: Any
    ) -> None:
        self.path = os.fsdecode(path)
        self.shape = tuple(operator.index(extent) for extent in shape)
        if not self.shape or not all(0 <= extent < 2**63 for extent in self.shape):
            raise UsageError(f"an array cannot have the shape {self.shape}")
        self._file = _absolute(path)
        self._options = Options(**options)
        self._encoding = self._options.encoding(self.shape)
        self._flags = flags(no_sync=not sync, no_overwrite=not overwrite)
        self._handle: _core.ArrayWriter | None = None
        self._is_open = True

    def append(self, slab: Array) -> None:
        """Adds the next planes. A slab without the first axis is one plane."""
        self._require_open()
        array = _arrays.readable(slab)
        shape = (1, *array.shape) if len(array.shape) < len(self.shape) else tuple(array.shape)
        if len(shape) != len(self.shape) or shape[1:] != self.shape[1:]:
            raise UsageError(f"{self.path}: {tuple(array.shape)} is no slab of the shape {self.shape}")
        values = codec_array(array, *self._options.split(shape))
        if self._handle is None:
            self._handle = _core.array_writer_create(self._file, values, self.shape[0], self._encoding, self._flags)
        with reported("compressing"):
            _core.array_writer_append(self._handle, values)

    def close(self) -> StreamInfo:
        """Puts the file in its place, and returns its header. Raises if planes are missing, which may yet follow."""
        if self.info is None:
            self._require_open()
            if self._handle is None:
                raise UsageError(f"{self.path}: has been given no slab")
            with reported("compressing", warns=True):
                self.info = info_of(_core.array_writer_finish(self._handle))
            self._is_open = False
        return self.info

    def __enter__(self) -> "ArrayWriter":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self.close()
        finally:
            self._is_open = False
            self._handle = None

    def _require_open(self) -> None:
        if not self._is_open:
            raise UsageError(f"{self.path}: its writer is closed")
