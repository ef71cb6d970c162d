"""The field files of Qlattice, GPT, QIO, MILC, QUDA, Grid and Hadrons, and Qlattice's field selections."""

import io
import os
from collections.abc import Iterable
from types import TracebackType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arrays, _core
from ._arguments import PathLike, encoded, flags, integer
from ._arrays import Array
from ._records import Parity, Record, as_fields, parity_number, record_of, site_count, type_number
from ._runtime import Comm, ranks_of, reported
from .errors import UsageError
from .fields import _selection
from .lattice import Lattice, handle_of


class FieldFile:
    """An open field file of any format, plain or in an archive. Making it and reading are collective.

    A field is an array whose first axis has this rank's sites of its parity, in the order of `lattice.coordinates()`.

    Args:
        path: A file or folder; for QIO's volumes, their name without the number.
        lattice: Gives each rank's box. By default a lattice is made for each record's extents.
        dtype: The numbers of a Qlattice file, which does not record them.
        little_endian: Qlattice's `save_direct` wrote it.
        parity: Of Grid's and Hadrons' fields on half the sites, which do not record it.
        ls: The fifth extent of QUDA's vectors.
        fifth_axis_first: A file of QIO lists its fifth axis first.
        comm: By default the ranks of `lattice`, or all.
        verify: Check the checksums of all that is read.
    """

    #: The path that was opened.
    path: str
    #: Such as "gpt", "hadrons" or "qlat-field".
    format: str
    #: In the file's order. A GPT container's arrays come after its lattices.
    records: list[Record]
    #: How many equal fields, such as eigenvectors, it has.
    vector_count: int
    #: What each of them is; None without any.
    vector: Record | None
    #: Those of the vectors; empty without any.
    eigenvalues: NDArray[np.float64]
    #: The user's text about a whole SciDAC file.
    text: str

    def __init__(
        self,
        path: PathLike,
        lattice: Lattice | None = None,
        *,
        dtype: DTypeLike | None = None,
        little_endian: bool = False,
        parity: Parity = "odd",
        ls: int = 1,
        fifth_axis_first: bool = False,
        comm: Comm | None = None,
        verify: bool = True,
    ) -> None:
        if lattice is not None:
            handle_of(lattice)
        self.path = os.fsdecode(path)
        self._lattice = lattice
        self._own_lattices: dict[tuple[tuple[int, ...], ...], Lattice] = {}
        self._ranks = lattice._ranks if comm is None and lattice is not None else ranks_of(comm)
        unsaid = (type_number(dtype), little_endian, parity_number(parity), integer("ls", ls), fifth_axis_first)
        with reported("opening", self._ranks.rank == 0):
            self._handle = _core.field_file_open(self._ranks, encoded(path), *unsaid, flags(no_verify=not verify))
        self.format, records, self.vector_count, vector, eigenvalues, text = _core.field_file_describe(self._handle)
        self.records = [record_of(record) for record in records]
        self.vector = record_of(vector) if self.vector_count else None
        self.eigenvalues = np.array(eigenvalues, np.float64)
        self.text = os.fsdecode(text)

    def __len__(self) -> int:
        return len(self.records)

    def lattice_of(self, record: Record) -> Lattice:
        """The lattice on which `record` is read. One with fewer than four axes gets further ones of extent 1."""
        if self._lattice is not None:
            return self._lattice
        axes = max(4, len(record.extents))
        extents = (*record.extents, 1, 1, 1)[:axes]
        has_parities = all(extent % 2 == 0 for extent in extents[:4])
        checkerboard = (*(record.checkerboard or (int(has_parities),) * 4), 0, 0, 0)[:axes]
        if (extents, checkerboard) not in self._own_lattices:
            whole_fifth_axis = [0, 0, 0, 0, 1][:axes]
            self._own_lattices[extents, checkerboard] = Lattice(
                extents, checkerboard, comm=self._ranks, ranks=whole_fifth_axis
            )
        return self._own_lattices[extents, checkerboard]

    def read(
        self,
        record: int | str = 0,
        dtype: DTypeLike | None = None,
        *,
        parity: Parity | None = None,
        sites: ArrayLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """A field as (site, component); or an array whole, on every rank.

        Args:
            record: Its number, or its path in a GPT container.
            dtype: By default the stored one. Single and double precision convert into each other.
            parity: By default the stored one. "all" gives zeros on the sites that it lacks.
            sites: For an .sfield: ascending numbers of this rank's selected sites.
            out: Gets the field, in place of a new NumPy array of `dtype`.
        """
        number = self._number_of(record)
        about = self.records[number]
        if about.kind == "array":
            values = np.empty(about.extents, about.dtype)
            _core.field_file_read_array(self._handle, number, _arrays.writable(values))
            return np.load(io.BytesIO(values.tobytes())) if about.datatype == "npy" else values
        return self._read(about, number, None, dtype, parity, sites, out)

    def read_vectors(
        self,
        first: int = 0,
        count: int | None = None,
        dtype: DTypeLike | None = None,
        *,
        parity: Parity | None = None,
        out: Array | None = None,
    ) -> Array:
        """`count` vectors from number `first` on, as (vector, site, component). The other arguments are `read`'s.

        By default they are all the rest, or as many as `out` has.
        """
        if count is None:
            count = self.vector_count - first if out is None else _arrays.writable(out).shape[0]
        if self.vector is None or not 0 <= first <= first + count <= self.vector_count:
            raise UsageError(f"{self.path}: has {self.vector_count} vectors, so not {count} from number {first} on")
        return self._read(self.vector, first, count, dtype, parity, None, out)

    def _number_of(self, record: int | str) -> int:
        names = [about.name for about in self.records]
        if isinstance(record, str) and record in names:
            return names.index(record)
        if isinstance(record, str) or not 0 <= integer("record", record) < len(names):
            raise UsageError(f"{self.path}: has no record {record!r} among its {len(names)}")
        return record

    def _read(
        self,
        about: Record,
        number: int,
        count: int | None,
        dtype: DTypeLike | None,
        parity: Parity | None,
        sites: ArrayLike | None,
        out: Array | None,
    ) -> Array:
        lattice = self.lattice_of(about)
        parity = parity or about.parity
        if out is None:
            rows = site_count(lattice, parity) if sites is None else np.size(sites)
            stack = () if count is None else (count,)
            wanted = self._wanted_type(about, dtype)
            out = np.empty((*stack, rows, _components(about, wanted)), wanted)
        target = _arrays.writable(out)
        if count is not None and target.shape[:1] != [count]:
            raise UsageError(f"out needs {count} vectors along its first axis")
        fields = as_fields(target, count, lattice, parity, sites)
        with reported("reading", self._ranks.rank == 0):
            _core.field_file_read(self._handle, number, fields, count is not None)
        return out

    def _wanted_type(self, about: Record, dtype: DTypeLike | None) -> np.dtype[Any]:
        if dtype is None and about.dtype is None:
            raise UsageError(f"{self.path}: does not record what its numbers are; give a dtype")
        return np.dtype(about.dtype if dtype is None else dtype)


def _components(about: Record, wanted: np.dtype[Any]) -> int:
    """How many `wanted` numbers a stored site becomes."""
    stored = about.dtype
    if stored is None:
        stored = np.dtype(np.float32) if about.site_bytes == 4 * about.items else wanted
    if stored.kind not in "fc" or wanted.kind not in "fc":
        return max(1, about.site_bytes // wanted.itemsize)
    reals = about.site_bytes // np.finfo(stored).dtype.itemsize
    return max(1, int(reals // 2 if wanted.kind == "c" else reals))


class FieldFileWriter:
    """Writes fields into a draft, which appears at `path` when it is committed. Every call is collective.

    Use it in a `with` statement, which commits it, or after an exception discards it.

    Args:
        path: The file or folder; for QIO's volumes, their name without the number.
        format: "qlat-field", "qlat-sfield", "gpt", "gpt-lime", "scidac", "usqcd-propagator", "milc-vectors",
            "quda-vectors", "grid" or "hadrons".
        lattice: The lattice of the fields.
        eigenvalues: One for each vector to come. Hadrons' and MILC's files need them, and GPT's container takes them.
        layout: Files along each axis, for GPT's container, Qlattice's folder form and QIO's volumes.
        file_per_vector: A Hadrons pack is a folder.
        text: The user's text about a whole SciDAC file.
        sync: Wait until the output is on disk.
        overwrite: Replace what exists.
    """

    def __init__(
        self,
        path: PathLike,
        format: str,
        lattice: Lattice,
        *,
        eigenvalues: Iterable[float] | None = None,
        layout: Iterable[int] = (),
        file_per_vector: bool = False,
        text: str = "",
        sync: bool = True,
        overwrite: bool = True,
    ) -> None:
        handle_of(lattice)
        self._lattice = lattice
        self._handle: _core.FieldFileWriter | None = _core.field_file_create(
            lattice._ranks,
            encoded(path),
            format,
            eigenvalues is not None,
            [] if eigenvalues is None else [float(value) for value in eigenvalues],
            [integer("layout", files) for files in layout],
            file_per_vector,
            encoded(text),
            flags(no_sync=not sync, no_overwrite=not overwrite),
        )

    def write(
        self,
        field: Array,
        *,
        parity: Parity = "all",
        sites: ArrayLike | None = None,
        lattice: Lattice | None = None,
        stacked: bool = False,
        bits: int = 0,
        items: int = 0,
        datatype: str = "",
        name: str | None = None,
        text: str = "",
        spin: int | None = None,
        colour: int | None = None,
        box: tuple[Iterable[int], Iterable[int]] | None = None,
        axes: int = 0,
    ) -> None:
        """Appends a field. One that the format cannot hold is refused, and others may follow it.

        Args:
            field: Its first axis is the site.
            parity: Which sites it has.
            sites: For an .sfield: ascending numbers of this rank's selected sites.
            lattice: In place of the writer's.
            stacked: `field` is (vector, site, ...). QUDA's and GPT's LIME files take all vectors in one such call.
            bits: Of each real number in the file, 32 or 64; by default as in `field`.
            items: The equal items that a site consists of; by default as the format's own programs have it.
            datatype: The format's own name for an item; by default the usual one for its components.
            name: Its path in a GPT container, such as "/basis/3"; by default the fields make one list.
            text: The user's text that goes with it in a SciDAC file.
            spin, colour: Of the source, for a solution in a USQCD propagator.
            box: For QIO's files: the origin and the extents of a box, outside which nothing is stored.
            axes: The axes that the file states, if the lattice's last ones have extent 1 and are left out.
        """
        array = _arrays.readable(field)
        count = array.shape[0] if stacked and array.shape else None
        fields = as_fields(array, count, lattice or self._lattice, parity, sites)
        corner, extents = ([], []) if box is None else ([integer("box", n) for n in part] for part in box)
        if len(corner) != len(extents) or (spin is not None and colour is None):
            raise UsageError("a box needs an origin and extents of equal length, and a spin needs a colour")
        source = [] if colour is None else [-1 if spin is None else integer("spin", spin), integer("colour", colour)]
        sizes = (integer("bits", bits), integer("items", items), integer("axes", axes))
        names = [] if name is None else [encoded(name)]
        with reported("writing", self._lattice.rank == 0):
            _core.field_file_write(
                self._open(), fields, sizes, encoded(datatype), names, encoded(text), source, corner + extents
            )

    def commit(self) -> None:
        """Publishes the file."""
        with reported("committing", self._lattice.rank == 0):
            _core.field_file_commit(self._open())
        self._handle = None

    def __enter__(self) -> "FieldFileWriter":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            if error is None and self._handle is not None:
                self.commit()
        finally:
            self._handle = None

    def _open(self) -> _core.FieldFileWriter:
        if self._handle is None:
            raise UsageError("the field file has been committed or discarded")
        return self._handle


def load_field(
    path: PathLike,
    lattice: Lattice | None = None,
    dtype: DTypeLike | None = None,
    *,
    sites: ArrayLike | None = None,
    out: Array | None = None,
) -> Array:
    """The first record of a field file, as (site, component). The arguments are `FieldFile`'s and its `read`'s."""
    return FieldFile(path, lattice).read(0, dtype, sites=sites, out=out)


def save_field(
    path: PathLike,
    field: Array,
    lattice: Lattice,
    format: str,
    *,
    parity: Parity = "all",
    sites: ArrayLike | None = None,
    bits: int = 0,
    items: int = 0,
    layout: Iterable[int] = (),
    sync: bool = True,
    overwrite: bool = True,
) -> None:
    """Saves a file of one field. The arguments are `FieldFileWriter`'s and its `write`'s. Collective."""
    with FieldFileWriter(path, format, lattice, layout=layout, sync=sync, overwrite=overwrite) as writer:
        writer.write(field, parity=parity, sites=sites, bits=bits, items=items, name="" if format == "gpt" else None)


def load_selection(path: PathLike, lattice: Lattice) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """This rank's sites of a field selection of Qlattice's, and the ranks by which Qlattice thins them. Collective.

    The sites are ascending numbers of rows in `lattice.coordinates()`.
    """
    ranks = load_field(path, lattice, out=np.empty((lattice.sites, 1), np.int64))[:, 0]
    sites = np.flatnonzero(ranks >= 0)
    return sites, ranks[sites]


def save_selection(
    path: PathLike,
    lattice: Lattice,
    sites: ArrayLike,
    ranks: ArrayLike = 0,
    *,
    sync: bool = True,
    overwrite: bool = True,
) -> None:
    """Saves a field selection for Qlattice. `sites` and `ranks` are as `load_selection` gives them. Collective."""
    _selection(lattice, sites)  # refuses a wrong list on all ranks
    field = np.full((lattice.sites, 1), -1, np.int64)
    field[np.asarray(sites, np.int64), 0] = ranks
    save_field(path, field, lattice, "qlat-field", sync=sync, overwrite=overwrite)
