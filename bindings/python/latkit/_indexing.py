"""NumPy's basic indexing, as a box of the codec and what remains to be done with it."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _arrays, _core
from ._arguments import integer
from ._arrays import Array
from ._codec_options import Model, codec_array, handle_of_model
from ._stream_info import StreamInfo
from .errors import UsageError

MOST_LEVELS = 8


def shape_at(info: StreamInfo, level: int) -> tuple[int, ...]:
    if not 0 <= operator.index(level) <= MOST_LEVELS:
        raise UsageError(f"level must be from 0 to {MOST_LEVELS}, not {level}")
    axes = len(info.shape) - (info.components > 1)
    return (*(-(-extent >> level) for extent in info.shape[:axes]), *info.shape[axes:])


def _entries_of(index: Any, axes: int) -> list[Any]:
    """An integer or a slice for each axis, and None for each new one."""
    entries = list(index) if isinstance(index, tuple) else [index]
    ellipses = [place for place, entry in enumerate(entries) if entry is ...]
    named = sum(entry is not None for entry in entries) - len(ellipses)
    if len(ellipses) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if named > axes:
        raise IndexError(f"too many indices: the array has {axes} axes, but {named} were indexed")
    place = ellipses[0] if ellipses else len(entries)
    entries[place : place + 1] = [slice(None)] * (axes - named)
    return entries


def _points_of(entry: Any, axis: int, extent: int) -> range:
    if isinstance(entry, slice):
        return range(extent)[entry]
    if isinstance(entry, bool | np.bool_) or np.ndim(entry) > 0 or not hasattr(entry, "__index__"):
        raise IndexError(f"only integers, slices, ellipsis ('...') and None are valid indices, not {entry!r}")
    if not -extent <= operator.index(entry) < extent:
        raise IndexError(f"index {entry} is out of bounds for axis {axis} with size {extent}")
    first = operator.index(entry) % extent
    return range(first, first + 1)


class Selection:
    """What an index picks from a stream's array, or from its preview at a level."""

    def __init__(self, info: StreamInfo, index: Any, level: int) -> None:
        self._info = info
        self._level = level
        whole = shape_at(info, level)
        #: Ascending, along each axis but that of the components.
        self._box: list[range] = []
        #: Takes the result from the decoded box.
        self._rest: list[Any] = []
        self._shape: list[int] = []
        self._is_dense = True
        axes = iter(enumerate(whole))
        for entry in _entries_of(index, len(whole)):
            if entry is None:
                self._rest.append(None)
                self._shape.append(1)
                continue
            axis, extent = next(axes)
            points = _points_of(entry, axis, extent)
            if isinstance(entry, slice):
                self._shape.append(len(points))
            if info.components > 1 and axis == len(whole) - 1:
                self._rest.append(entry)
                self._is_dense &= points == range(extent)
            else:
                direction = -1 if points.step < 0 and len(points) > 1 else 1
                self._box.append(points[::direction])
                self._rest.append(slice(None, None, direction) if isinstance(entry, slice) else 0)
                self._is_dense &= direction == 1
        # With one, NumPy gives an array without axes in place of a scalar.
        if index is ... or (isinstance(index, tuple) and any(entry is ... for entry in index)):
            self._rest.append(...)

    def read(
        self,
        decode: Callable[[_core.Decoding, _core.CodecArray], None],
        out: Array | None,
        model: Model | None,
        threads: int | None,
    ) -> Array:
        """`decode` fills an array with a box."""
        extents = [len(points) for points in self._box]
        components = self._info.components
        if out is None:
            box = np.empty([*extents, components] if components > 1 else extents, self._info.dtype)
        else:
            self._check_output(_arrays.writable(out))
            box = out
        options = _core.Decoding(
            origin=[points[0] if points else 0 for points in reversed(self._box)],
            steps=[points.step if len(points) > 1 else 1 for points in reversed(self._box)],
            level=self._level,
            model=handle_of_model(model),
            threads=integer("threads", threads or 0),
        )
        decode(options, codec_array(_arrays.writable(box), extents, components))
        return box[tuple(self._rest)] if out is None else out

    def _check_output(self, out: _core.Array) -> None:
        if out.shape != self._shape:
            raise UsageError(f"out has the shape {tuple(out.shape)}, but the values have {tuple(self._shape)}")
        if np.dtype(out.dtype) != self._info.dtype:
            raise UsageError(f"out holds {np.dtype(out.dtype)}, but the values are {self._info.dtype}")
        if not self._is_dense:
            raise UsageError("with out, an index can have no negative step, and must take all components")
