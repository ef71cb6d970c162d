"""Stand-ins for GPT's calls on compressed eigenvectors. GPT is imported only when one is used.

They read and write the memory of GPT's lattices in place, through its host views.
"""

import importlib
import math
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _core
from ._arguments import PathLike, count_or_all, encoded, flags, per_axis
from ._runtime import Comm, ranks_of, reported
from .eigen import load_cevec
from .errors import UsageError
from .lattice import Lattice

# GPT has no type annotations.
Grid = Any
GptLattice = Any

_AXES = [0, 1, 2, 3, 4]
_CHECKERBOARD = [0, 1, 1, 1, 1]

# By the grid itself and not by its shape, so that all of its ranks agree on whether to probe.
_lanes_by_grid: weakref.WeakKeyDictionary[Grid, list[int]] = weakref.WeakKeyDictionary()


def _gpt() -> Any:
    return importlib.import_module("gpt")


def _places(grid: Grid, sites: NDArray[np.intp]) -> NDArray[np.int64]:
    """Where Grid keeps the three colours of some of this rank's sites, counted in complex numbers. Collective."""
    g = _gpt()
    probe = g.vcolor(grid)
    if grid.cb.n == 2:
        probe.checkerboard(g.odd)
    # Each place holds its own number, in two parts that are exact in single precision.
    high, low = np.divmod(np.arange(3 * math.prod(grid.ldimensions)), 1 << 20)
    np.frombuffer(probe.mview()[0], grid.precision.complex_dtype)[:] = low + 1j * high
    found = probe[np.ascontiguousarray(g.coordinates(probe)[sites])]
    places: NDArray[np.int64] = found.real.astype(np.int64) + (found.imag.astype(np.int64) << 20)
    return places


def _probe_lanes(grid: Grid) -> list[int]:
    """Finds the lanes along each axis, and confirms Grid's layout on a sample of sites. Collective."""
    extents = np.array(grid.ldimensions)
    strides = np.cumprod([1, *extents])
    on_axes = [np.arange(extents[axis]) * strides[axis] for axis in _AXES]
    sites = np.unique(np.concatenate([*on_axes, np.random.default_rng(0).integers(strides[-1], size=256)]))
    places = _places(grid, sites)
    width = max(1, places[0, 1])
    lanes = [len(set(places[np.searchsorted(sites, on_axis), 0] % width)) for on_axis in on_axes]

    parts = extents // lanes
    lane_points, part_points = np.divmod(np.unravel_index(sites, extents, order="F"), parts[:, None])
    outer, lane = np.cumprod([1, *parts[:-1]]) @ part_points, np.cumprod([1, *lanes[:-1]]) @ lane_points
    expected = (3 * outer[:, None] + np.arange(3)) * math.prod(lanes) + lane[:, None]
    if not np.array_equal(places, expected):
        raise UsageError("this build of Grid has a memory layout that latkit does not know")
    return lanes


def _field(lattice: GptLattice) -> _core.Field:
    """It holds GPT's views, so drop it before GPT computes again."""
    grid = lattice.grid
    if grid not in _lanes_by_grid:
        _lanes_by_grid[grid] = _probe_lanes(grid)
    pieces = [_arrays.writable(np.frombuffer(view, grid.precision.complex_dtype)) for view in lattice.mview()]
    sites, components = math.prod(grid.ldimensions), math.prod(lattice.otype.shape)
    return _core.make_field(pieces, 0, sites, components, (_lanes_by_grid[grid], _AXES))


def _ranks_of_grid(grid: Grid, comm: Comm | None = None) -> _core.Ranks:
    """GPT exposes no communicator, so the world is split as the grid was."""
    if comm is not None or grid.parent is None:
        return ranks_of(comm)
    colour = 0
    while grid.parent is not None:
        colour = colour * grid.sranks + grid.srank
        grid = grid.parent
    return ranks_of(None, colour)


def _lattice(grid: Grid, ranks: _core.Ranks) -> Lattice:
    checkerboard = _CHECKERBOARD if grid.cb.n == 2 else None
    return Lattice(grid.fdimensions, checkerboard, comm=ranks, ranks=grid.mpi, position=grid.processor_coor)


def _coarse_grid(grid: Grid, block: Sequence[int]) -> Grid:
    """Unlike `g.block.grid`, it keeps the ranks of the fine grid, so it also serves a split one."""
    g = _gpt()
    extents = [extent // size for extent, size in zip(grid.fdimensions, block, strict=True)]
    return g.grid(extents, g.single, g.full, mpi=list(grid.mpi), parent=grid.parent)


def _check_fine_grid(grid: Grid, needs_single: bool = True) -> None:
    g = _gpt()
    if not isinstance(grid, g.grid) or grid.nd != 5 or grid.cb.n != 2 or list(grid.cb.cb_mask) != _CHECKERBOARD:
        raise UsageError("compressed eigenvectors need a five-dimensional grid of one parity, such as F_grid_eo")
    if needs_single and grid.precision is not g.single:
        raise UsageError("compressed eigenvectors need a grid of single precision")


def _check_odd_spinors(lattices: Sequence[GptLattice], grid: Grid, name: str) -> None:
    for lattice in lattices:
        if lattice.grid.describe() != grid.describe() or list(lattice.grid.mpi) != list(grid.mpi):
            raise UsageError(f"{name} is on the grid {lattice.grid.describe()}, not on {grid.describe()}")
        if lattice.checkerboard() is not _gpt().odd:
            raise UsageError(f"{name} must be on the odd sites")


def _options(given: Sequence[Mapping[str, Any]], named: Mapping[str, Any], **defaults: Any) -> dict[str, Any]:
    """GPT takes options in dictionaries, by name, or both."""
    merged = {key: value for options in (*given, named) for key, value in options.items()}
    if unknown := sorted(merged.keys() - defaults.keys()):
        raise UsageError(f"unknown options {unknown}; there are {sorted(defaults)}")
    return defaults | merged


def load(
    path: PathLike, *options: Mapping[str, Any], **named: Any
) -> tuple[list[GptLattice], list[GptLattice], list[float]]:
    """Stands in for `g.load` of compressed eigenvectors, and returns (basis, cevec, evals). Collective.

    The options, by name or in dictionaries:
        grids: The fine grid, such as a single-precision operator's `F_grid_eo`.
        nmax: Only the first so many vectors.
        verify, legacy_order: As for `latkit.load_cevec`.
        comm: For a split grid, the mpi4py communicator of its ranks. All parts must call at once even so, since
            Grid makes their coarse grids together.
    """
    g = _gpt()
    chosen = _options(options, named, grids=None, nmax=None, verify=True, legacy_order=False, comm=None)
    grid = chosen["grids"]
    _check_fine_grid(grid)
    ranks = _ranks_of_grid(grid, chosen["comm"])
    block, nbasis, vectors, eigenvalues, is_optimal = _core.cevec_describe(ranks, encoded(path))
    block = [block[4], *block[:4]]
    box = [extent // parts for extent, parts in zip(grid.fdimensions, grid.mpi, strict=True)]
    if any(extent % size != 0 for extent, size in zip(box, block, strict=True)):
        raise UsageError(f"{os.fsdecode(path)}: its blocks {block} do not divide a rank's box {box}")
    nmax = max(nbasis, vectors) if chosen["nmax"] is None else count_or_all("nmax", chosen["nmax"])

    coarse_grid = _coarse_grid(grid, block)
    basis = [g.vspincolor(grid) for _ in range(nbasis if is_optimal else min(nmax, nbasis))]
    for vector in basis:
        vector.checkerboard(g.odd)
    cevec = [g.vcomplex(coarse_grid, nbasis) for _ in range(min(nmax, vectors))]

    lattices = _lattice(grid, ranks)._handle, _lattice(coarse_grid, ranks)._handle
    fields = [_field(vector) for vector in basis], [_field(vector) for vector in cevec]
    checks = flags(no_verify=not chosen["verify"], legacy_order=chosen["legacy_order"])
    with reported("loading", ranks.rank == 0):
        evals = _core.cevec_load_fields(encoded(path), *lattices, *fields, eigenvalues, checks)
    return basis, cevec, evals


def save(path: PathLike, eigen: Sequence[Sequence[Any]], format: Any = None, **named: Any) -> None:
    """Stands in for `g.save` of compressed eigenvectors. A stop leaves the old set or the whole new one. Collective.

    Args:
        path: The set's folder.
        eigen: (basis, cevec, evals).
        format: `g.format.cevec(options)`, or its dictionary. The options may also be given by name:
            nsingle: How many basis vectors keep 32 bits; by default all.
            mpi: The files along s, x, y, z and t; by default one for each rank.
            max_read_blocks: Is accepted, and has no effect.
            sync: As for `latkit.save_cevec`.
            optimal: The basis is fitted to all vectors, which the set then records, so that `nmax` never cuts it.
            comm: For a split grid, the mpi4py communicator of its ranks. Without it, all parts must call at once.
    """
    if format is not None and not isinstance(format, Mapping | _gpt().format.cevec):
        raise UsageError("latkit.gpt.save writes only the format g.format.cevec")
    given = [] if format is None else [format if isinstance(format, Mapping) else format.params]
    chosen = _options(given, named, nsingle=None, mpi=None, max_read_blocks=None, sync=True, optimal=False, comm=None)
    basis, cevec, evals = eigen
    if not basis or not cevec:
        raise UsageError("a set needs at least one basis vector and one coarse vector")
    grid = basis[0].grid
    _check_fine_grid(grid)
    _check_odd_spinors(basis, grid, "a basis vector")
    if any(vector.grid.describe() != cevec[0].grid.describe() for vector in cevec):
        raise UsageError("the coarse vectors are on different grids")
    files = per_axis("mpi", chosen["mpi"], 5)
    if files and files[0] != 1:
        raise UsageError("the fifth axis cannot be split over files")

    ranks = _ranks_of_grid(grid, chosen["comm"])
    lattices = _lattice(grid, ranks)._handle, _lattice(cevec[0].grid, ranks)._handle
    fields = [_field(vector) for vector in basis], [_field(vector) for vector in cevec]
    values = [float(np.real(value)) for value in evals]
    nsingle = count_or_all("nsingle", chosen["nsingle"])
    manner = flags(no_sync=not chosen["sync"], optimal_basis=chosen["optimal"])
    with reported("saving", ranks.rank == 0):
        _core.cevec_save_fields(encoded(path), *lattices, *fields, values, files[1:], nsingle, manner)


def coarse_deflate(path: PathLike, *options: Mapping[str, Any], **named: Any) -> Callable[[Any], Any]:
    """Stands in for `g.load` and `inverter.coarse_deflate` together, and keeps the set in its 16-bit form.

    The result is an inverter, as `g.algorithms.inverter.sequence` takes them. The options are those of `load`,
    but `grids` may have either precision, and `comm` lets one part of a split grid call alone. Collective.
    """
    g = _gpt()
    chosen = _options(options, named, grids=None, nmax=None, verify=True, legacy_order=False, comm=None)
    grid = chosen.pop("grids")
    _check_fine_grid(grid, needs_single=False)
    lattice = _lattice(grid, _ranks_of_grid(grid, chosen.pop("comm")))
    eigen = load_cevec(path, lattice, keep_16bit=True, **chosen)

    def deflate(results: list[GptLattice], sources: list[GptLattice]) -> None:
        _check_odd_spinors(sources, grid, "a source")
        for result in results:
            result.checkerboard(g.odd)
        _check_odd_spinors(results, grid, "a result")
        if len(results) != len(sources):
            raise UsageError(f"there are {len(results)} results for {len(sources)} sources")
        _core.eigen_deflate(eigen._handle, [_field(x) for x in results], [_field(b) for b in sources], -1)

    example = g.vspincolor(grid)
    example.checkerboard(g.odd)
    operator = g.matrix_operator(deflate, vector_space=g.vector_space.explicit_lattice(example), accept_list=True)

    def inverter(matrix: Any = None) -> Any:
        return operator

    return inverter
