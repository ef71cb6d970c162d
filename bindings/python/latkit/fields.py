"""Qlattice's field sets: folders of named fields on four axes, dense or sparse."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from types import TracebackType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arrays, _core
from ._arguments import PathLike, encoded, flags, per_axis
from ._arrays import Array
from ._runtime import Comm, close_at_exit, ranks_of, reported
from .errors import Error, UnknownFieldError, UsageError
from .lattice import Lattice, handle_of

# In the order of latkit_mode.
_MODES = ("r", "x", "w", "a")


class StoredField(NamedTuple):
    """What a set stores of one field."""

    #: The global lattice x, y, z, t.
    extents: tuple[int, ...]
    #: Whether it has only selected sites.
    sparse: bool
    #: The stored sites, on all ranks.
    sites: int
    #: The stored bytes of each; 0 if there is none.
    site_bytes: int


class FieldSet:
    """An open field set; see `open_fields`. Iterating gives the names in their stored order, with repeats.

    Listing is local, and all else is collective. A name that repeats means its last field. A field is an array
    whose first axis has this rank's sites, in the order of `lattice.coordinates()`.
    """

    #: The path that was opened.
    path: str
    #: The files along x, y, z and t.
    layout: tuple[int, ...]

    def __init__(self, handle: _core.Fields, path: str, ranks: _core.Ranks, lattice: Lattice | None) -> None:
        self._handle = handle
        self._ranks = ranks
        self._lattice = lattice
        self._own_lattices: dict[tuple[int, ...], Lattice] = {}
        self.path = path
        self.layout = tuple(_core.fields_describe(handle)[1])
        close_at_exit(self)

    def __len__(self) -> int:
        return _core.fields_describe(self._handle)[0]

    def __iter__(self) -> Iterator[str]:
        return iter([os.fsdecode(_core.fields_name(self._handle, number)) for number in range(len(self))])

    def __contains__(self, name: str) -> bool:
        return _core.fields_contains(self._handle, os.fsencode(name))

    def info(self, name: str) -> StoredField:
        """What is stored under `name`, in a set that is open for reading."""
        if name not in self:
            error = UnknownFieldError(f"{self.path}: has no field {name!r}")
            error.path = self.path
            raise error
        extents, sparse, sites, site_bytes = _core.fields_inspect(self._handle, os.fsencode(name))
        return StoredField(tuple(extents), sparse, sites, site_bytes)

    def lattice_of(self, name: str) -> Lattice:
        """The lattice on which `name` is read by default: that of `open_fields`, or one of its stored extents."""
        extents = self.info(name).extents
        if self._lattice is not None:
            return self._lattice
        if extents not in self._own_lattices:
            self._own_lattices[extents] = Lattice(extents, comm=self._ranks)
        return self._own_lattices[extents]

    def read(
        self,
        name: str,
        dtype: DTypeLike = np.uint8,
        *,
        as_float: bool = False,
        lattice: Lattice | None = None,
        out: Array | None = None,
    ) -> Array:
        """A field as (site, component), with its checksums checked. Sites that a sparse one lacks are zero.

        Args:
            name: The field.
            dtype: The type of a component. A set does not record it, so by default they are bytes.
            as_float: The field was stored as floats, and is wanted as float64 or complex128.
            lattice: Gives each rank's box, in place of `lattice_of(name)`.
            out: Gets the field, in place of a new NumPy array of `dtype`.
        """
        stored = self.info(name)
        lattice = lattice or self.lattice_of(name)
        if out is None:
            out = self._allocate(name, stored, lattice.sites, np.dtype(dtype), as_float)
        if stored.sites == 0 and 0 in _arrays.writable(out).shape[1:]:
            return out
        self._read(name, lattice, None, out, as_float)
        return out

    def read_sparse(
        self, name: str, dtype: DTypeLike = np.uint8, *, as_float: bool = False, lattice: Lattice | None = None
    ) -> tuple[NDArray[np.int64], NDArray[Any]]:
        """This rank's stored sites of a field, and their values as (row, component). The arguments are `read`'s.

        The sites are ascending numbers of rows in `lattice.coordinates()`.
        """
        stored = self.info(name)
        lattice = lattice or self.lattice_of(name)
        selection = self._stored_selection(name, lattice)
        sites = np.frombuffer(_core.selection_sites(selection), np.int64)
        values = self._allocate(name, stored, len(sites), np.dtype(dtype), as_float)
        if stored.sites > 0:
            self._read(name, lattice, selection, values, as_float)
        return sites, values

    def write(
        self,
        name: str,
        field: Array,
        *,
        as_float: bool = False,
        lattice: Lattice | None = None,
        sites: ArrayLike | None = None,
    ) -> None:
        """Appends a field. It is durable after the next `flush` or `close`.

        Args:
            name: Any text; it may repeat.
            field: Its first axis is the site, and its elements are stored as they are.
            as_float: Store float64 or complex128 as floats.
            lattice: The field's lattice, in place of that of `open_fields`.
            sites: For a sparse field: ascending numbers of this rank's sites, one for each row of `field`.
        """
        lattice = lattice or self._lattice
        if lattice is None:
            raise UsageError(f"{self.path}: writing needs the field's lattice; give one to open_fields or to write")
        handle = handle_of(lattice)
        selection = None if sites is None else _selection(lattice, sites)
        rows = _arrays.field(_arrays.readable(field))
        with reported("writing", self._ranks.rank == 0):
            _core.fields_write(self._handle, os.fsencode(name), handle, selection, rows, flags(as_float=as_float))

    def flush(self) -> None:
        """Makes every field written so far durable."""
        _core.fields_flush(self._handle)

    def close(self) -> None:
        """Flushes a writer, and lets go of the set. Closing again does nothing."""
        _core.fields_close(self._handle)

    def __enter__(self) -> "FieldSet":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        """After an exception it waits for no other rank, and replaces no old set; what was flushed stays."""
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self.close()
        else:
            _core.fields_abandon(self._handle)

    def _close_at_exit(self, has_failed: bool) -> None:
        if has_failed:
            _core.fields_abandon(self._handle)
        # MPI may have been stopped already.
        with contextlib.suppress(Error):
            self.close()

    def _stored_selection(self, name: str, lattice: Lattice) -> _core.Selection:
        """Unconfirmed, until the field is read."""
        return _core.fields_selection(self._handle, os.fsencode(name), handle_of(lattice), flags(no_verify=True))

    def _read(self, name: str, lattice: Lattice, selection: _core.Selection | None, out: Array, as_float: bool) -> None:
        handle = handle_of(lattice)
        rows = _arrays.field(_arrays.writable(out))
        with reported("reading", self._ranks.rank == 0):
            _core.fields_read(self._handle, os.fsencode(name), handle, selection, rows, flags(as_float=as_float))

    def _allocate(
        self, name: str, stored: StoredField, rows: int, dtype: np.dtype[Any], as_float: bool
    ) -> NDArray[Any]:
        stored_bytes = dtype.itemsize // 2 if as_float else dtype.itemsize
        if stored_bytes == 0 or stored.site_bytes % stored_bytes != 0:
            raise UsageError(f"{self.path}: field {name!r} has {stored.site_bytes} bytes a site, which are not {dtype}")
        return np.empty((rows, stored.site_bytes // stored_bytes), dtype)


def _selection(lattice: Lattice, sites: ArrayLike) -> _core.Selection:
    numbers = np.asarray(sites)
    if numbers.ndim != 1 or (numbers.size > 0 and numbers.dtype.kind not in "iu"):
        raise UsageError("sites must be a list of whole numbers, such as numpy.flatnonzero gives")
    return _core.selection_create(handle_of(lattice), np.ascontiguousarray(numbers, np.int64))


def _default_layout(lattice: Lattice | None) -> list[int]:
    """A file for each rank, along the axes where the ranks divide the lattice."""
    if lattice is None or len(lattice.extents) != 4:
        return [1, 1, 1, 1]
    return [ranks if extent % ranks == 0 else 1 for extent, ranks in zip(lattice.extents, lattice.ranks, strict=True)]


def open_fields(
    path: PathLike,
    mode: str = "r",
    *,
    lattice: Lattice | None = None,
    layout: Iterable[int] | None = None,
    comm: Comm | None = None,
    sync: bool = True,
) -> FieldSet:
    """Opens a field set, best in a `with` statement. Collective.

    Args:
        path: The set's folder, or for reading its qar archive.
        mode: "r" reads. "w" writes a new set; an old one stays until the first flush. "x" refuses an old one.
            "a" appends, after cutting what a crash has left of a last field, or creates.
        lattice: The lattice of the fields, and each rank's box. Writing needs one, here or in each `write`.
        layout: A new set's files along x, y, z and t; by default one for each rank of `lattice`.
        comm: By default the ranks of `lattice`, or all.
        sync: Flushing waits for the disk. Without it, fields survive a killed job but not a failed machine.
    """
    if mode not in _MODES:
        raise UsageError(f"mode must be 'r', 'w', 'a' or 'x', not {mode!r}")
    if lattice is not None:
        handle_of(lattice)
    ranks = lattice._ranks if comm is None and lattice is not None else ranks_of(comm)
    files = per_axis("layout", layout, 4) or _default_layout(lattice)
    with reported("opening", ranks.rank == 0):
        handle = _core.fields_open(ranks, encoded(path), _MODES.index(mode), files, flags(no_sync=not sync))
    return FieldSet(handle, os.fsdecode(path), ranks, lattice)
