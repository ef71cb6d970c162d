"""Qlattice's tables (LatData), point lists, values at points, and archives of them.

These are small, so every rank holds the whole of one, and rank 0's is what is saved. Member `M` of the archive
`A.qar` is loaded by the path `A/M`.
"""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from types import TracebackType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arrays, _core
from ._arguments import PathLike, encoded, flags, per_axis
from ._arrays import Array
from ._runtime import Comm, ranks_of, reported
from .errors import CorruptError, UsageError
from .inspection import info
from .lattice import Lattice, handle_of

# In the order of latkit_table_type.
_REAL_TYPES = ("float64", "float32", "int32", "int64")
_TYPES = (*_REAL_TYPES, "complex128", "complex64")
_COMPLEX_AXIS = (b"re-im", 2, [b"re", b"im"])
_POINT_AXES = ("idx", "m", "v")


class Table:
    """An array with named axes, whose entries may have labels. `numpy.asarray(table)` gives its values.

    Args:
        values: Of float64, float32, int32, int64, complex128 or complex64. They are not copied.
        axes: A name for each axis; by default "axis0" and so on.
        labels: For some axes by name, or for all in order, the labels of their first entries. They become text.
    """

    #: The numbers. A file's last axis "re-im" makes floats complex, and is not among the axes.
    values: NDArray[Any]
    #: The name of each axis.
    axes: tuple[str, ...]
    #: The labels of each axis; often there are none.
    labels: tuple[tuple[str, ...], ...]

    def __init__(
        self,
        values: ArrayLike,
        axes: Iterable[str] | None = None,
        labels: Mapping[str, Iterable[object]] | Iterable[Iterable[object]] | None = None,
    ) -> None:
        self.values = np.asarray(values)
        if axes is None:
            axes = (f"axis{number}" for number in range(self.values.ndim))
        self.axes = _texts(axes)
        if labels is None or isinstance(labels, Mapping):
            by_name = dict(labels or {})
            if unknown := [name for name in by_name if name not in self.axes]:
                raise UsageError(f"there are labels for {unknown}, but the axes are {list(self.axes)}")
            labels = [by_name.get(name, ()) for name in self.axes]
        self.labels = tuple(map(_texts, labels))
        self._check()

    def _check(self) -> None:
        if self.values.dtype.name not in _TYPES:
            raise UsageError(f"a table holds one of {', '.join(_TYPES)}, not {self.values.dtype}")
        if not len(self.axes) == len(self.labels) == self.values.ndim:
            raise UsageError(
                f"an array of {self.values.ndim} axes has {len(self.axes)} names and {len(self.labels)} lists of labels"
            )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    def __repr__(self) -> str:
        axes = ", ".join(f"{name!r}[{size}]" for name, size in zip(self.axes, self.values.shape, strict=False))
        return f"<Table of {self.values.dtype}: {axes}>"


class PointList:
    """Points in an order that matters. They may repeat, and need not lie on the lattice.

    Args:
        points: Integers, as (point, axis) with the axes x, y, z and t.
        extents: The lattice's, which a .lati records and a .txt does not.
    """

    #: As (point, axis).
    points: NDArray[np.int32]
    #: The lattice's, or None.
    extents: tuple[int, ...] | None

    def __init__(self, points: ArrayLike, extents: Iterable[int] | None = None) -> None:
        given = np.asarray(points)
        if given.shape == (0,):
            given = np.empty((0, 4), np.int32)
        if given.ndim != 2 or given.shape[1] != 4 or given.dtype.kind not in "iu":
            raise UsageError(f"points are integers of the shape (n, 4), not {given.dtype} of {given.shape}")
        self.points = np.ascontiguousarray(given, np.int32)
        if not np.array_equal(self.points, given):
            raise UsageError("a point's coordinate does not fit 32 bits")
        self.extents = tuple(per_axis("extents", extents, 4)) or None

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"<PointList of {len(self)} points, extents {self.extents}>"


def _texts(entries: Iterable[object]) -> tuple[str, ...]:
    if isinstance(entries, str | bytes):
        raise TypeError(f"expected a list of names or labels, not the single text {entries!r}")
    return tuple(os.fsdecode(entry) if isinstance(entry, bytes) else str(entry) for entry in entries)


def _described_table(given: Table | ArrayLike) -> "_core._Table":
    table = given if isinstance(given, Table) else Table(given)
    table._check()
    axes = [
        (encoded(name), size, [encoded(label) for label in labels])
        for name, size, labels in zip(table.axes, table.values.shape, table.labels, strict=True)
    ]
    if table.values.dtype.kind == "c":
        axes.append(_COMPLEX_AXIS)
    return _REAL_TYPES.index(table.values.real.dtype.name), axes, _arrays.readable(table.values.reshape(-1))


def _described_points(given: PointList | ArrayLike, extents: Iterable[int] | None = None) -> "_core._Points":
    if isinstance(given, PointList):
        listed = PointList(given.points, given.extents if extents is None else extents)
    else:
        listed = PointList(given, extents)
    return listed.points, list(listed.extents or ())


def load_table(path: PathLike, *, comm: Comm | None = None, verify: bool = True) -> Table:
    """Gives every rank the table in a .lat, .latf, .lati or .latl file. Collective.

    Args:
        path: The file, or the unpacked path of an archive's member.
        comm: By default all ranks.
        verify: Whether the checksum must be right.
    """
    return _load(ranks_of(comm), path, None, verify)


def _load(ranks: _core.Ranks, path: PathLike, cache: _core.ArchiveCache | None, verify: bool) -> Table:
    number_type, axes, numbers = _core.table_load(ranks, encoded(path), cache, flags(no_verify=not verify))
    dtype = np.dtype(_REAL_TYPES[number_type])
    if dtype.kind == "f" and axes[-1:] == [_COMPLEX_AXIS]:
        dtype = np.result_type(dtype, np.complex64)
        axes.pop()
    values = np.frombuffer(numbers, dtype).reshape([size for _, size, _ in axes])
    return Table(values, [os.fsdecode(name) for name, _, _ in axes], [labels for _, _, labels in axes])


def save_table(
    path: PathLike, table: Table | ArrayLike, *, comm: Comm | None = None, overwrite: bool = True, sync: bool = True
) -> None:
    """Saves rank 0's table. Whenever it stops, the path holds the old file or the whole new one. Collective.

    Args:
        path: The file. Qlattice's endings are .lat, .latf, .lati and .latl for float64, float32, int32 and int64.
        table: A `Table`, or an array, whose axes get the default names.
        comm: By default all ranks.
        overwrite: Whether a file that exists is replaced.
        sync: Wait for the disk. Without it, the file survives a killed job but not a failed machine.
    """
    ranks = ranks_of(comm)
    chosen = flags(no_overwrite=not overwrite, no_sync=not sync)
    with reported("saving", ranks.rank == 0):
        _core.table_save(ranks, encoded(path), _described_table(table), chosen)


def load_points(path: PathLike, *, comm: Comm | None = None, verify: bool = True) -> PointList:
    """Gives every rank the point list in a .lati or .txt file. The arguments are those of `load_table`. Collective."""
    ranks = ranks_of(comm)
    with reported("loading", ranks.rank == 0):
        handle = _core.points_load(ranks, encoded(path), flags(no_verify=not verify))
    numbers, extents = _core.points_describe(handle)
    return PointList(np.frombuffer(numbers, np.int32).reshape(-1, 4), extents or None)


def save_points(
    path: PathLike,
    points: PointList | ArrayLike,
    extents: Iterable[int] | None = None,
    *,
    comm: Comm | None = None,
    overwrite: bool = True,
    sync: bool = True,
) -> None:
    """Saves rank 0's point list. Collective.

    Args:
        path: Ends in .lati or .txt, which chooses the form.
        points: A `PointList`, or integers as (point, axis).
        extents: The lattice's. A .lati needs them, unless `points` has them.
        comm, overwrite, sync: As for `save_table`.
    """
    ranks = ranks_of(comm)
    chosen = flags(no_overwrite=not overwrite, no_sync=not sync)
    with reported("saving", ranks.rank == 0):
        _core.points_save(ranks, encoded(path), _described_points(points, extents), chosen)


def point_table(rows: ArrayLike, multiplicity: int = 1) -> Table:
    """The table in which Qlattice keeps values at points, or sums over time slices. Local.

    Args:
        rows: The first axis is the point or the slice, and all others are components.
        multiplicity: How many of Qlattice's elements a row is: 1 for a propagator, 4 for links.
    """
    values = np.atleast_1d(rows)
    components = math.prod(values.shape[1:])
    if multiplicity < 1 or components % multiplicity != 0:
        raise UsageError(f"a multiplicity of {multiplicity} does not divide {components} components")
    return Table(values.reshape(len(values), multiplicity, components // multiplicity), _POINT_AXES)


def _element_type(field: Array) -> np.dtype[Any]:
    """Of any library's array; PyTorch says "torch.float64"."""
    dtype = field.dtype if hasattr(field, "dtype") else np.asarray(field).dtype
    name = getattr(dtype, "name", str(dtype).rpartition(".")[2])
    if name not in _TYPES:
        raise UsageError(f"a table holds one of {', '.join(_TYPES)}, not {name}")
    return np.dtype(name)


def _points_on(lattice: Lattice, points: PointList | ArrayLike) -> "_core._Points":
    coordinates, extents = _described_points(points)
    if extents and tuple(extents) != lattice.extents:
        raise UsageError(f"the points are on the lattice {extents}, but the field on {list(lattice.extents)}")
    return coordinates, extents


def values_at_points(field: Array, lattice: Lattice, points: PointList | ArrayLike, multiplicity: int = 1) -> Table:
    """Gives every rank the `point_table` of a field's values at the points, in their order. Collective.

    Args:
        field: This rank's part, as (site, ...). Its components keep their order and type.
        lattice: Of four axes.
        points: The same on all ranks. They may repeat.
        multiplicity: As for `point_table`.
    """
    handle = handle_of(lattice)
    listed = _points_on(lattice, points)
    array = _arrays.readable(field)
    table = point_table(np.empty((len(listed[0]), *array.shape[1:]), _element_type(field)), multiplicity)
    _core.points_gather(handle, _arrays.field(array), listed, _arrays.writable(table.values))
    return table


def set_values_at_points(
    field: Array, lattice: Lattice, points: PointList | ArrayLike, rows: Table | ArrayLike
) -> None:
    """The reverse of `values_at_points`. The field's other sites stay as they are. Collective.

    Args:
        field, lattice, points: As for `values_at_points`. A point that repeats gets its last row.
        rows: The same on all ranks, with a row for each point. They are rounded to the field's precision.
    """
    handle = handle_of(lattice)
    listed = _points_on(lattice, points)
    array = _arrays.writable(field)
    values, dtype = np.atleast_1d(rows), _element_type(field)
    needed = len(listed[0]), math.prod(array.shape[1:])
    if (len(values), math.prod(values.shape[1:])) != needed:
        raise UsageError(f"{needed[0]} points with {needed[1]} components do not fit rows of shape {values.shape}")
    if not np.can_cast(values.dtype, dtype, "safe" if dtype.kind == "i" else "same_kind"):
        raise UsageError(f"a field of {dtype} cannot take rows of {values.dtype}")
    _core.points_scatter(handle, _arrays.field(array), listed, _arrays.readable(values.astype(dtype, copy=False)))


class TableArchive(Mapping[str, Table]):
    """The tables of a .qar archive by name, in its order. Opening it and loading each table are collective.

    Unlike `load_table`, it reads the list of members only once, so the archive must not change while it is in use.

    Args:
        path: The archive, or the folder that it stands for.
        comm, verify: As for `load_table`.
    """

    def __init__(self, path: PathLike, *, comm: Comm | None = None, verify: bool = True) -> None:
        self._folder = os.fsdecode(path).rstrip("/").removesuffix(".qar")
        facts = info(f"{self._folder}.qar", comm=comm)
        if facts["format"] != "qar":
            raise UsageError(f"{self._folder}.qar: is not an archive of tables")
        if verify and not facts["ok"]:
            raise CorruptError("\n".join(f"{damage['path']}: {damage['cause']}" for damage in facts["damaged"]))
        self._names = dict.fromkeys(member["name"] for member in facts["members"] if member["number"] is not None)
        self._ranks = ranks_of(comm)
        self._cache = _core.archive_cache_create()
        self._verify = verify

    def __getitem__(self, name: str) -> Table:
        if name not in self._names:
            raise KeyError(name)
        return _load(self._ranks, f"{self._folder}/{name}", self._cache, self._verify)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class TableArchiveWriter:
    """Collects tables, point lists and small texts in a .qar archive, as Qlattice's jobs do. All calls are collective.

    Nothing appears at the path until `close`. A `with` block closes it, unless an exception ends the block, which
    discards it.

    Args:
        path: Ends in .qar.
        comm, overwrite, sync: As for `save_table`.
    """

    def __init__(self, path: PathLike, *, comm: Comm | None = None, overwrite: bool = True, sync: bool = True) -> None:
        ranks = ranks_of(comm)
        self._is_root = ranks.rank == 0
        self._path = os.fsdecode(path)
        self._handle: _core.Archive | None = _core.archive_create(
            ranks, encoded(path), flags(no_overwrite=not overwrite, no_sync=not sync)
        )

    def add(self, name: str, member: Table | PointList | str | bytes | ArrayLike) -> None:
        """Adds rank 0's table, array, point list or text under a new `name`, such as "TAG.lat"."""
        if self._handle is None:
            raise UsageError(f"{self._path}: is closed")
        if isinstance(member, PointList):
            _core.archive_add_points(self._handle, encoded(name), _described_points(member))
        elif isinstance(member, str | bytes):
            _core.archive_add_text(self._handle, encoded(name), member.encode() if isinstance(member, str) else member)
        else:
            _core.archive_add_table(self._handle, encoded(name), _described_table(member))

    def close(self) -> None:
        """Adds an empty checkpoint.txt, and publishes the archive and its index. Closing again does nothing."""
        handle, self._handle = self._handle, None
        if handle is not None:
            with reported("saving", self._is_root):
                _core.archive_close(handle)

    def __enter__(self) -> "TableArchiveWriter":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if kind is None:
            self.close()
        self._handle = None
