"""Compressed eigenvectors: loading, deflating, making and saving them."""

import math
import os
from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arrays, _core
from ._arguments import PathLike, count_or_all, encoded, flags, integer, per_axis
from ._arrays import Array
from ._runtime import reported
from .amplitudes import ModeSums
from .errors import UsageError
from .lattice import Lattice, handle_of
from .vectors import has_columns

#: The sites on which vectors live.
Parity = Literal["even", "odd", "all"]
#: GPT's compressed format, Hadrons' two local-coherence packs, or GPT's container of [basis, coarse, eigenvalues].
Format = Literal["cevec", "hadrons-lc", "gpt-lc"]

# In the order of the enumerators in latkit.h.
_PARITIES: tuple[Parity, ...] = ("all", "even", "odd")
_FORMATS: tuple[Format | None, ...] = (None, "cevec", "hadrons-lc", "gpt-lc")


def _number_of(name: str, choice: str | None, choices: tuple[str | None, ...]) -> int:
    if choice not in choices:
        raise UsageError(f"{name} is one of {', '.join(map(repr, choices))}, not {choice!r}")
    return choices.index(choice)


def _stored_sites(parity: Parity | None) -> int:
    return -1 if parity is None else _number_of("parity", parity, _PARITIES)


def _parity_in_memory(parity: Parity | None, lattice: Lattice) -> Parity:
    return parity or ("odd" if any(lattice.checkerboard) else "all")


def _fine_vectors(array: _core.Array, sites: int) -> list[_core.Field]:
    """From an array of (..., site, component) or (..., site, 4, 3)."""
    is_three_on_four_sites = sites == 4 and array.shape[-2:] == [4, 3] and array.shape[-3:-2] != [4]
    if not is_three_on_four_sites:
        return _arrays.spinors(array)
    return [_core.make_field([array], number, 4, 3, None) for number in range(math.prod(array.shape[:-2]))]


def _listed(vectors: Array, array_of: Callable[[Array], _core.Array], sites: int) -> list[_core.Field]:
    """From one array, or from a list of them."""
    arrays = vectors if isinstance(vectors, list | tuple) else [vectors]
    return [field for array in arrays for field in _fine_vectors(array_of(array), sites)]


def _block_of(block: Iterable[int], lattice: Lattice) -> list[int]:
    return per_axis("block", block, len(lattice.extents))


class Eigenvectors(ModeSums):
    """Eigenvectors in compressed form, from a load or from `compress_eigenvectors`. `len` counts them.

    They lie in the GPU's memory if latkit was built for one. A fine vector is a complex64 or complex128 array of
    (site, component), or for spinors also (site, 4, 3), with this rank's sites in the order of `coordinates()`.
    """

    #: The fine lattice.
    lattice: Lattice
    #: The extents of a block.
    block: tuple[int, ...]
    #: The sites on which the vectors live.
    parity: Parity
    #: The number of those that this rank has.
    sites: int
    #: The complex numbers at each: 12 for spinors, and 3 for staggered fermions.
    components: int
    #: The number of basis vectors.
    nbasis: int
    #: All of the set's, however many vectors were loaded. It is read-only.
    eigenvalues: NDArray[np.float64]
    #: After `compress_eigenvectors`, the relative error of each vector; otherwise None.
    errors: NDArray[np.float64] | None = None

    def __init__(self, handle: _core.Eigen, lattice: Lattice) -> None:
        self._handle = handle
        self.lattice = lattice
        block, self.nbasis, self._count, eigenvalues = _core.eigen_describe(handle)
        parity, self.sites, self.components, errors = _core.eigen_describe_vectors(handle)
        self.block = tuple(block[: len(lattice.extents)])
        self.parity = _PARITIES[parity]
        self.errors = np.array(errors) if errors else None
        self.eigenvalues = np.array(eigenvalues)
        self.eigenvalues.flags.writeable = False

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"<{len(self)} eigenvectors in a basis of {self.nbasis}, blocks {list(self.block)}, {self.lattice}>"

    def coordinates(self) -> NDArray[np.int32]:
        """The global coordinates of this rank's sites of a fine vector, as (site, axis). Local."""
        points = self.lattice.coordinates()
        if self.parity == "all":
            return points
        chosen: NDArray[np.int32] = points[points @ self.lattice.checkerboard % 2 == (self.parity == "odd")]
        return chosen

    def _fields(self, vectors: Array, array_of: Callable[[Array], _core.Array]) -> list[_core.Field]:
        """Fine vectors like this set's, from one array or from a list of them."""
        return _listed(vectors, array_of, self.sites if self.components == 3 else 0)

    def deflate(self, b: Array, *, out: Array | None = None, modes: int | None = None) -> Array:
        """The sum of v (v† b) / eigenvalue over the eigenvectors v: the low modes' part of a solution. Collective.

        Args:
            b: A fine vector, a stack of them along leading axes, a propagator's `Columns`, or a list. Several at once
                are much faster.
            out: Gets the results, and may be `b`. By default it is new, and like `b`.
            modes: Use only so many eigenvectors, the first ones.
        """
        if has_columns(b) or has_columns(out):
            return self.apply_spectral(b, np.reciprocal, modes=modes, out=out)
        is_list = isinstance(b, list | tuple)
        given = list(b) if is_list else [b]
        arrays = [_arrays.readable(values) for values in given]
        if out is None:
            made = [_arrays.empty_like(values, array) for values, array in zip(given, arrays, strict=True)]
            out = made if is_list else made[0]
        sources = self._fields(arrays, lambda array: array)
        results = self._fields(out, _arrays.writable)
        if len(results) != len(sources):
            raise UsageError(f"out has room for {len(results)} vectors, but b has {len(sources)}")
        _core.eigen_deflate(self._handle, results, sources, count_or_all("modes", modes))
        return out

    def vector(self, number: int, *, out: Array | None = None, dtype: DTypeLike = np.complex64) -> Array:
        """One eigenvector, expanded to a fine vector. Collective.

        Args:
            number: From 0; a negative one counts from the end.
            out: Gets it. A stack or a list gets the following eigenvectors too.
            dtype: That of a new result.
        """
        if out is None:
            out = np.empty((self.sites, self.components), dtype)
        first = integer("number", number + len(self) if -len(self) <= number < 0 else number)
        _core.eigen_reconstruct(self._handle, self._fields(out, _arrays.writable), first)
        return out


def load_cevec(
    path: PathLike,
    lattice: Lattice,
    *,
    nmax: int | None = None,
    keep_16bit: bool = False,
    verify: bool = True,
    legacy_order: bool = False,
) -> Eigenvectors:
    """Loads a set of compressed eigenvectors, on any number of ranks. Collective.

    Args:
        path: The set's folder, or its qar archive.
        lattice: It has a checkerboard on x, y, z and t. GPT's sets do not record their extents, so wrong ones
            may go unnoticed.
        nmax: Only the first so many basis vectors and eigenvectors.
        keep_16bit: Keep the 16-bit parts as they are stored, in about half the memory.
        verify: Whether the checksums are checked.
        legacy_order: GPT wrote the set between April and September 2020.
    """
    chosen = flags(keep_16bit=keep_16bit, no_verify=not verify, legacy_order=legacy_order)
    fine = handle_of(lattice)
    with reported("loading", lattice.rank == 0):
        handle = _core.cevec_load(encoded(path), fine, count_or_all("nmax", nmax), chosen)
    return Eigenvectors(handle, lattice)


def save_cevec(
    path: PathLike,
    eigen: Eigenvectors,
    *,
    layout: Iterable[int] | None = None,
    nsingle: int | None = None,
    overwrite: bool = True,
    sync: bool = True,
) -> None:
    """Saves a set that GPT reads. Whenever it stops, the path holds the old set or the whole new one. Collective.

    Args:
        path: The set's folder.
        eigen: It needs its whole basis. What it keeps in 16 bits is written unchanged.
        layout: The files along x, y, z and t; by default one for each rank.
        nsingle: How many basis vectors keep 32 bits; by default all. GPT needs the rest to be a multiple of 10.
        overwrite: Whether a set that exists is replaced.
        sync: Wait for the disk. Without it, the set survives a killed job but not a failed machine.
    """
    files = per_axis("layout", layout, 4)
    chosen = flags(no_overwrite=not overwrite, no_sync=not sync)
    with reported("saving", eigen.lattice.rank == 0):
        _core.cevec_save(encoded(path), eigen._handle, files, count_or_all("nsingle", nsingle), chosen)


def load_eigenvectors(
    path: PathLike,
    lattice: Lattice,
    *,
    nmax: int | None = None,
    parity: Parity | None = None,
    keep_16bit: bool = False,
    verify: bool = True,
    legacy_order: bool = False,
) -> Eigenvectors:
    """Loads compressed eigenvectors of any format, in single precision. Collective.

    Args:
        path: A cevec set, GPT's container, either of Hadrons' local-coherence packs, or their STEM[.TRAJ].
        lattice: It has the set's extents, and for vectors of one parity a checkerboard on x, y, z and t.
        nmax: Only the first so many eigenvectors. Of a cevec set, also only so many basis vectors.
        parity: That of the vectors. Hadrons does not record it, and by default they are then odd.
        keep_16bit, verify, legacy_order: As for `load_cevec`.
    """
    chosen = flags(keep_16bit=keep_16bit, no_verify=not verify, legacy_order=legacy_order)
    fine = handle_of(lattice)
    with reported("loading", lattice.rank == 0):
        handle = _core.eigen_load(encoded(path), fine, count_or_all("nmax", nmax), _stored_sites(parity), chosen)
    return Eigenvectors(handle, lattice)


def _file_options(
    format: Format | None, layout: Iterable[int] | None, nsingle: int | None, bits: int = 0, folders: bool = False
) -> _core.EigenFiles:
    number = _number_of("format", format, _FORMATS)
    files = per_axis("layout", layout, 4)
    return _core.EigenFiles(number, files, count_or_all("nsingle", nsingle), integer("bits", bits), bool(folders))


def check_savable(
    lattice: Lattice,
    *,
    block: Iterable[int],
    nbasis: int,
    vectors: int,
    components: int = 12,
    parity: Parity | None = None,
    format: Format | None = None,
    layout: Iterable[int] | None = None,
    nsingle: int | None = None,
) -> Format:
    """The format in which such a set would be saved, to be asked before the work of compressing it. Collective.

    It raises what `save_eigenvectors` would, naming a format that would do, and logs which programs could not read
    the set.

    Args:
        lattice, block, nbasis, parity: As for `compress_eigenvectors`.
        vectors: The number of eigenvectors.
        components: The complex numbers at each site.
        format, layout, nsingle: As for `save_eigenvectors`.
    """
    fine = handle_of(lattice)
    sizes = [integer("components", components), integer("nbasis", nbasis), integer("vectors", vectors)]
    sites = _stored_sites(_parity_in_memory(parity, lattice))
    files = _file_options(format, layout, nsingle)
    with reported("checking", lattice.rank == 0):
        number = _core.eigen_check_savable(fine, _block_of(block, lattice), sites, sizes, files)
    return _FORMATS[number] or "cevec"


def save_eigenvectors(
    path: PathLike,
    eigen: Eigenvectors,
    *,
    format: Format | None = None,
    layout: Iterable[int] | None = None,
    nsingle: int | None = None,
    bits: int = 32,
    file_per_vector: bool = False,
    overwrite: bool = True,
    sync: bool = True,
) -> Format:
    """Saves any set, and returns its format. Whenever it stops, the old set or the whole new one is there. Collective.

    Args:
        path: The set's folder; for "hadrons-lc", the STEM[.TRAJ] of the two packs.
        eigen: The set.
        format: By default "cevec" if that holds the set, which needs spinors on odd sites, and otherwise "gpt-lc".
        layout: For "cevec" and "gpt-lc": the files along x, y, z and t.
        nsingle: For "cevec": as for `save_cevec`.
        bits: Of each real number in the files: 32, or except for "cevec" 64.
        file_per_vector: For "hadrons-lc": each pack is a folder.
        overwrite, sync: As for `save_cevec`.
    """
    files = _file_options(format, layout, nsingle, bits, file_per_vector)
    chosen = flags(no_overwrite=not overwrite, no_sync=not sync)
    with reported("saving", eigen.lattice.rank == 0):
        number = _core.eigen_save(encoded(path), eigen._handle, files, chosen)
    return _FORMATS[number] or "cevec"


def compress_eigenvectors(
    vectors: Array | PathLike,
    eigenvalues: ArrayLike | None,
    lattice: Lattice,
    *,
    block: Iterable[int],
    nbasis: int,
    optimal: bool = False,
    parity: Parity | None = None,
    nmax: int | None = None,
    buffer_mib: int = 1024,
) -> Eigenvectors:
    """Compresses fine eigenvectors. The result's `errors` say what each has lost. Collective.

    Args:
        vectors: A stack or a list of fine vectors, the most important first. Or the path of a field file that holds
            them, which is read a few vectors at a time.
        eigenvalues: One for each vector. With a path, None takes the file's.
        lattice: It has four or five axes, and for vectors of one parity a checkerboard.
        block: The extents of a block, along each of the lattice's axes.
        nbasis: The size of the basis. GPT reads multiples of 4 or of 10.
        optimal: Fit the basis to all vectors, and do not take their first `nbasis`.
        parity: The sites of the vectors. By default arrays have the odd ones, or all without a checkerboard, and a
            file's vectors those that are stored, or MILC's the even ones.
        nmax: Take only the first so many vectors.
        buffer_mib: With a path, the memory of each rank for the vectors that it holds at a time.
    """
    fine = handle_of(lattice)
    extents, size = _block_of(block, lattice), integer("nbasis", nbasis)
    chosen = flags(optimal_basis=optimal)
    if count_or_all("nmax", nmax) == 0:
        raise UsageError("there are no vectors to compress")
    values = np.asarray([] if eigenvalues is None else eigenvalues, dtype=np.float64)
    if isinstance(vectors, str | bytes | os.PathLike):
        if values.ndim != 1:
            raise UsageError(f"the eigenvalues have the shape {values.shape}, but must be a list")
        given = [float(value) for value in values]
        room = integer("buffer_mib", buffer_mib) << 20
        with reported("compressing", lattice.rank == 0):
            handle = _core.eigen_compress_file(
                encoded(vectors), fine, extents, _stored_sites(parity), size, nmax or 0, given, room, chosen
            )
        return Eigenvectors(handle, lattice)
    parity = _parity_in_memory(parity, lattice)
    sites = _stored_sites(parity)
    local = [lattice.sites, lattice.sites - lattice.odd_sites, lattice.odd_sites][sites]
    fields = _listed(vectors, _arrays.readable, local)
    if values.shape != (len(fields),):
        raise UsageError(f"there are {len(fields)} vectors, but the eigenvalues have the shape {values.shape}")
    kept = [float(value) for value in values[:nmax]]
    return Eigenvectors(_core.eigen_compress_sites(fine, extents, sites, size, fields[:nmax], kept, chosen), lattice)
