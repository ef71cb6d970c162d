"""GPT's compressed eigenvectors: loading, deflating, making and saving them."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arrays, _core
from ._arguments import PathLike, count_or_all, encoded, flags, integer, per_axis
from ._arrays import Array
from ._runtime import reported
from .errors import UsageError
from .lattice import Lattice, handle_of


def _spinors(vectors: Array, array_of: Callable[[Array], _core.Array]) -> list[_core.Field]:
    """From one array, or from a list of them."""
    arrays = vectors if isinstance(vectors, list | tuple) else [vectors]
    return [field for array in arrays for field in _arrays.spinors(array_of(array))]


class Eigenvectors:
    """Eigenvectors in compressed form, from `load_cevec` or `compress_eigenvectors`. `len` counts them.

    They lie in the GPU's memory if latkit was built for one. A fine vector is a complex64 or complex128 array of
    (odd site, 12) or (odd site, 4, 3), with this rank's sites in the order of `lattice.coordinates(odd=True)`.
    """

    #: The fine lattice.
    lattice: Lattice
    #: The extents of a block.
    block: tuple[int, ...]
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
        self.block = tuple(block)
        self.eigenvalues = np.array(eigenvalues)
        self.eigenvalues.flags.writeable = False

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"<{len(self)} eigenvectors in a basis of {self.nbasis}, blocks {list(self.block)}, {self.lattice}>"

    def deflate(self, b: Array, *, out: Array | None = None, modes: int | None = None) -> Array:
        """The sum of v (v† b) / eigenvalue over the eigenvectors v: the low modes' part of a solution. Collective.

        Args:
            b: A fine vector, a stack of them along leading axes, or a list. Several at once are much faster.
            out: Gets the results, and may be `b`. By default it is new, and like `b`.
            modes: Use only so many eigenvectors, the first ones.
        """
        is_list = isinstance(b, list | tuple)
        given = list(b) if is_list else [b]
        arrays = [_arrays.readable(values) for values in given]
        if out is None:
            made = [_arrays.empty_like(values, array) for values, array in zip(given, arrays, strict=True)]
            out = made if is_list else made[0]
        sources = [field for array in arrays for field in _arrays.spinors(array)]
        results = _spinors(out, _arrays.writable)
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
            out = np.empty((self.lattice.odd_sites, _arrays.SPINOR), dtype)
        first = integer("number", number + len(self) if -len(self) <= number < 0 else number)
        _core.eigen_reconstruct(self._handle, _spinors(out, _arrays.writable), first)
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


def compress_eigenvectors(
    vectors: Array,
    eigenvalues: ArrayLike,
    lattice: Lattice,
    *,
    block: Iterable[int],
    nbasis: int,
    optimal: bool = False,
) -> Eigenvectors:
    """Compresses fine eigenvectors. The result's `errors` say what each has lost. Collective.

    Args:
        vectors: A stack or a list of fine vectors, the most important first.
        eigenvalues: One for each vector.
        lattice: It has a checkerboard on x, y, z and t.
        block: The extents of a block, along each of the lattice's axes.
        nbasis: The size of the basis. GPT reads multiples of 4 or of 10.
        optimal: Fit the basis to all vectors, and do not take their first `nbasis`.
    """
    fields = _spinors(vectors, _arrays.readable)
    values = np.asarray(eigenvalues, dtype=np.float64)
    if values.shape != (len(fields),):
        raise UsageError(f"there are {len(fields)} vectors, but the eigenvalues have the shape {values.shape}")
    handle, errors = _core.eigen_compress(
        handle_of(lattice),
        per_axis("block", block, len(lattice.extents)),
        fields,
        [float(value) for value in values],
        integer("nbasis", nbasis),
        flags(optimal_basis=optimal),
    )
    eigen = Eigenvectors(handle, lattice)
    eigen.errors = np.array(errors)
    return eigen
