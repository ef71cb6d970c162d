"""A stand-in for Qlattice's `open_fields`. Qlattice is imported only when it is used.

It reads and writes the memory of Qlattice's fields in place, through their buffers.
"""

import builtins
import importlib
import logging
import math
import os
from collections.abc import Iterable
from types import TracebackType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _core, fields
from ._arguments import PathLike, flags
from ._runtime import reported
from .errors import UsageError
from .lattice import Lattice

# Qlattice has no type annotations.
Coordinate = Any
Geometry = Any
QlatField = Any

# Qlattice never replaces a set.
_OWN_MODES = {"r": "r", "w": "x", "a": "a"}


class _Selected(NamedTuple):
    """A selection in latkit's form, which is worth keeping: its plan is cached with it."""

    lattice: Lattice
    sites: NDArray[np.int64]
    handle: _core.Selection


def _qlat() -> Any:
    return importlib.import_module("qlat")


def _is_sparse(field: QlatField) -> bool:
    q = _qlat()
    if not isinstance(field, q.FieldBase | q.SelectedFieldBase):
        raise TypeError(f"expected a Field or a SelectedField of Qlattice, not {type(field).__name__}")
    return isinstance(field, q.SelectedFieldBase)


def _require_plain(geo: Geometry) -> None:
    if not geo.is_only_local or geo.eo != 0:
        raise UsageError("a field with halos or of one parity cannot be read or written; copy it to a plain one")


class Fields:
    """An open field set with the methods of Qlattice's reader and writer; see `open_fields`.

    Listing is local, and all else is collective.
    """

    def __init__(self, opened: fields.FieldSet) -> None:
        self._set = opened
        self._lattices: dict[tuple[int, ...], Lattice] = {}
        self._latest: _Selected | None = None

    def path(self) -> str:
        """The set's folder."""
        return self._set.path.removesuffix("/geon-info.txt")

    def new_size_node(self) -> Coordinate:
        """The files along x, y, z and t."""
        return _qlat().Coordinate(list(self._set.layout))

    def list(self) -> builtins.list[str]:
        """The names in their stored order, with repeats."""
        return list(self._set)

    def has(self, name: str) -> bool:
        """The same as `name in self`."""
        return name in self._set

    def __contains__(self, name: str) -> bool:
        return name in self._set

    def has_duplicates(self) -> bool:
        """Whether a name repeats."""
        return len(set(self._set)) < len(self._set)

    def is_sparse_field(self, name: str) -> bool:
        """False for an unknown name."""
        return name in self._set and self._set.info(name).sparse

    def write(self, name: str, field: QlatField, *, as_float: bool = False, skip_if_exist: bool = False) -> int:
        """Appends a `Field` or a `SelectedField`, and returns its stored bytes over all ranks.

        Args:
            name: Any text; it may repeat.
            field: It has no halos, and both parities.
            as_float: Store doubles as floats, as `field.save_float_from_double` does.
            skip_if_exist: Write nothing, and return 0, if the name is there.
        """
        is_sparse = _is_sparse(field)
        if skip_if_exist and name in self._set:
            return 0
        if field.multiplicity == 0:
            raise UsageError(f"{self.path()}: the field to write as {name!r} has no values yet")
        lattice = self._lattice(field.geo)
        selection = self._selection(field.fsel).handle if is_sparse else None
        rows = _arrays.field(_arrays.readable(np.asarray(field)))
        with reported("writing", lattice.rank == 0):
            _core.fields_write(
                self._set._handle, os.fsencode(name), lattice._handle, selection, rows, flags(as_float=as_float)
            )
        sites = _qlat().glb_sum(field.n_elems) if is_sparse else math.prod(lattice.extents)
        site_bytes = field.multiplicity * field.sizeof_m // (2 if as_float else 1)
        return self._payload_bytes(fields.StoredField(lattice.extents, is_sparse, sites, site_bytes))

    def read(self, name: str, field: QlatField, *, as_float: bool = False) -> int:
        """Fills a `Field` or a `SelectedField`, and returns the stored bytes over all ranks.

        It returns 0, and leaves `field` alone, for an unknown name and for a dense field with a sparse target.

        Args:
            name: The field.
            field: One without values takes the stored lattice and multiplicity, and any other must have them.
                A `SelectedField` has the stored selection or a subset, or none and then takes the stored one.
            as_float: The doubles were stored as floats, as for `field.load_double_from_float`.
        """
        q = _qlat()
        is_sparse = _is_sparse(field)
        if name not in self._set:
            return self._nothing_read(f"has no field {name!r}")
        stored = self._set.info(name)
        if is_sparse and not stored.sparse:
            return self._nothing_read(f"field {name!r} is dense, and cannot be read into a SelectedField")
        multiplicity = self._multiplicity(name, stored, field, as_float)
        geo = self._geometry(name, stored, field)
        lattice = self._lattice(geo)

        selection = None
        if is_sparse:
            if field.fsel is None:
                fsel, selection = self._stored_selection(name, geo)
            else:
                fsel, selection = field.fsel, self._selection(field.fsel).handle
            if field.multiplicity == 0:
                field.swap(q.SelectedField(field.ctype, fsel, multiplicity))
        elif field.multiplicity == 0:
            field.swap(q.Field(field.ctype, geo, multiplicity))
        self._set._read(name, lattice, selection, np.asarray(field), as_float)
        return self._payload_bytes(stored)

    def read_as_char(self, name: str) -> QlatField | None:
        """A new dense or sparse field of the stored bytes, or None for an unknown name."""
        if name not in self._set:
            return None
        q = _qlat()
        field = q.SelectedField(q.ElemTypeChar, None) if self.is_sparse_field(name) else q.Field(q.ElemTypeChar)
        self.read(name, field)
        return field

    def flush(self) -> int:
        """Makes every field written so far durable. It returns Qlattice's 0 for success, and raises otherwise."""
        self._set.flush()
        return 0

    def close(self) -> None:
        """Flushes a writer, and lets go of the set. Closing again does nothing."""
        self._set.close()

    def __enter__(self) -> "Fields":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._set.__exit__(kind, error, traceback)

    def _nothing_read(self, cause: str) -> int:
        if self._set._ranks.rank == 0:
            logging.getLogger("latkit").warning("%s: %s", self.path(), cause)
        return 0

    def _payload_bytes(self, stored: fields.StoredField) -> int:
        """Qlattice also counts each file's bitset of a sparse field."""
        files = math.prod(self._set.layout)
        bitset_bytes = (math.prod(stored.extents) // files + 7) // 8 if stored.sparse else 0
        return stored.sites * stored.site_bytes + files * bitset_bytes

    def _multiplicity(self, name: str, stored: fields.StoredField, field: QlatField, as_float: bool) -> int:
        wanted: int = field.multiplicity
        if stored.sites == 0:
            return max(wanted, 1)
        site_bytes = stored.site_bytes * (2 if as_float else 1)
        multiplicity: int = site_bytes // field.sizeof_m
        if site_bytes % field.sizeof_m != 0 or wanted not in (0, multiplicity):
            raise UsageError(
                f"{self.path()}: field {name!r} gives {site_bytes} bytes a site, "
                f"which are not {wanted or 'whole'} elements of {field.sizeof_m} bytes"
            )
        return multiplicity

    def _geometry(self, name: str, stored: fields.StoredField, field: QlatField) -> Geometry:
        """The target's own, or else a new one of the stored extents."""
        q = _qlat()
        if _is_sparse(field) and field.fsel is not None:
            geo = field.fsel.geo
        elif field.multiplicity > 0:
            geo = field.geo
        else:
            ranks = q.get_size_node().to_list()
            if any(extent % count != 0 for extent, count in zip(stored.extents, ranks, strict=True)):
                raise UsageError(f"{self.path()}: the ranks {ranks} do not divide {list(stored.extents)} of {name!r}")
            return q.Geometry(q.Coordinate(list(stored.extents)))
        if (extents := geo.total_site.to_list()) != list(stored.extents):
            raise UsageError(f"{self.path()}: field {name!r} is on {list(stored.extents)}, not on {extents}")
        return geo

    def _lattice(self, geo: Geometry) -> Lattice:
        _require_plain(geo)
        extents, ranks = geo.total_site.to_list(), geo.size_node.to_list()
        key = (*extents, *ranks)
        if key not in self._lattices:
            position = geo.coor_node.to_list()
            self._lattices[key] = Lattice(extents, comm=self._set._ranks, ranks=ranks, position=position)
        return self._lattices[key]

    def _selection(self, fsel: Any) -> _Selected:
        """Scripts change a selection in place, so the latest one is recognised by its sites."""
        lattice = self._lattice(fsel.geo)
        sites = np.flatnonzero(np.asarray(fsel) >= 0)
        latest = self._latest
        is_new = latest is None or latest.lattice is not lattice or not np.array_equal(latest.sites, sites)
        if _qlat().glb_sum(int(is_new)) > 0 or latest is None:
            latest = self._latest = _Selected(lattice, sites, fields._selection(lattice, sites))
        return latest

    def _stored_selection(self, name: str, geo: Geometry) -> tuple[Any, _core.Selection]:
        """In Qlattice's form and in latkit's."""
        selection = self._set._stored_selection(name, self._lattice(geo))
        fsel = _qlat().FieldSelection(geo)
        np.asarray(fsel)[np.frombuffer(_core.selection_sites(selection), np.int64)] = 0
        fsel.update()
        return fsel, selection


def open_fields(
    path: PathLike, mode: str, new_size_node: Coordinate | Iterable[int] | None = None, *, sync: bool = True
) -> Fields:
    """Stands in for `q.open_fields`, on Qlattice's ranks. Close the result before Qlattice ends MPI. Collective.

    Args:
        path: The set's folder, or for reading its qar archive.
        mode: "r" reads, "w" writes a new set and refuses an old one, and "a" appends or creates.
        new_size_node: A new set's files along x, y, z and t; by default one for each rank.
        sync: As for `latkit.open_fields`. Qlattice itself never waits for the disk.
    """
    q = _qlat()
    if mode not in _OWN_MODES:
        raise UsageError(f"mode must be 'r', 'w' or 'a', not {mode!r}")
    if 0 in q.get_size_node().to_list():
        raise UsageError("Qlattice has not begun; call q.begin_with_mpi() first")
    given: Any = q.get_size_node() if new_size_node is None else new_size_node
    layout = given.to_list() if isinstance(given, q.Coordinate) else given
    return Fields(fields.open_fields(path, _OWN_MODES[mode], layout=layout, comm=q.get_comm(), sync=sync))
