"""Sums over time slices: meson fields between two lists of fields, and the sums of fields."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _core
from ._arguments import encoded, integer
from ._arrays import Array
from ._records import Parity, parity_number
from .amplitudes import Modes, ModeSums
from .errors import UsageError
from .lattice import Lattice, handle_of
from .vectors import Listed, number_of

#: That of Grid, GPT and Qlattice's propagators; of QUDA's native fields; of Qlattice's plain `gammas`; of openQCD.
GammaBasis = Literal["degrand_rossi", "ukqcd", "qlattice", "openqcd"]

_FIFTH_AXIS_FIRST = (0, 1, 1, 1, 1)


def gamma_matrix(name: str, basis: GammaBasis = "degrand_rossi") -> NDArray[np.complex128]:
    """A product of Euclidean gamma matrices, as a 4 by 4 array. Local.

    Args:
        name: The factors from left to right: x, y, z and t, 5 for their product, and 1 for the unit matrix.
        basis: That of the spinors on which it will act.
    """
    parts = _core.gamma_matrix(encoded(name), number_of("basis", basis, GammaBasis))
    return np.array(parts).view(np.complex128).reshape(4, 4)


def _spin_matrices(gammas: object, basis: GammaBasis) -> NDArray[np.complex128]:
    """With the names replaced, at any depth of lists."""
    if isinstance(gammas, str):
        return gamma_matrix(gammas, basis)
    if isinstance(gammas, list | tuple):
        gammas = [_spin_matrices(gamma, basis) for gamma in gammas]
    return np.array(gammas, np.complex128, order="C")


class _Slicing:
    """The momenta and the time axis, as _core takes them. `shape` is the momenta's own, and then the times."""

    def __init__(self, lattice: Lattice, momenta: ArrayLike | None, time_axis: int | None) -> None:
        axes = len(lattice.extents)
        first_space_axis = int(lattice.checkerboard == _FIFTH_AXIS_FIRST)
        self.time_axis = first_space_axis + 3 if time_axis is None else integer("time_axis", time_axis)
        if not 0 <= self.time_axis < axes:
            raise UsageError(f"the lattice has no axis {time_axis}")
        given = np.zeros(3) if momenta is None else np.asarray(momenta, np.float64)
        if given.size == 0 or given.shape[-1:] not in ((3,), (axes,)):
            raise UsageError(f"momenta have the shape (..., 3) or (..., {axes}), not {given.shape}")
        self.shape = (*given.shape[:-1], lattice.extents[self.time_axis])
        others = [axis for axis in range(first_space_axis, axes) if axis != self.time_axis]
        table = np.zeros((given[..., 0].size, 5))
        table[:, others[:3] if given.shape[-1] == 3 else slice(axes)] = given.reshape(len(table), -1)
        self.momenta = _arrays.readable(table)


def _meson_side(
    side: Array, lattice: Lattice, parity: Parity, components: int | None
) -> tuple[_core.Vectors, tuple[int, ...]]:
    """The list, and its axes in the result."""
    if isinstance(side, Modes):
        return _core.Vectors(side.eigen._handle, side.numbers.start, len(side)), (len(side),)
    listed = Listed(side, _arrays.readable, lattice, parity, components)
    return listed.vectors, listed.stack


def meson_fields(
    left: Array,
    right: Array,
    lattice: Lattice | None = None,
    *,
    gammas: str | ArrayLike | None = None,
    momenta: ArrayLike | None = None,
    basis: GammaBasis = "degrand_rossi",
    parity: Parity | None = None,
    time_axis: int | None = None,
    batch: int = 64,
) -> NDArray[np.complex128]:
    """The sum over each time slice of exp(-i p x) left(x)† gamma right(x), on all ranks. Collective.

    The result's axes are (momentum, gamma, time, left, right). Each but the time has the shape in which its argument
    is stacked, so a single momentum, matrix or field has none. Products are in single precision if both lists are,
    but their sums are in double.

    Args:
        left, right: Each is a field of (site, component) or (site, 4, 3), a stack of fields, a propagator's
            `Columns`, or a list of any of these; or `Eigenvectors`, or some of their `modes`.
        lattice: That of the fields. Eigenvectors bring their own.
        gammas: A 4 by 4 matrix or its name for `gamma_matrix`, or a list of them. Five or more cost as much as
            four. None gives the plain inner product, as staggered fields need.
        momenta: In units of 2 pi / extent, along the three space axes or along all. By default zero.
        basis: That of the named gamma matrices.
        parity: The sites of the fields: by default those of the eigenvectors, or all.
        time_axis: By default t.
        batch: How many left eigenvectors are expanded at a time. The right ones, at most 64 at a time, are expanded
            once for each such batch.
    """
    sides = [side.modes() if isinstance(side, ModeSums) else side for side in (left, right)]
    components = None
    for eigen in (side.eigen for side in sides if isinstance(side, Modes)):
        if lattice is not None and (lattice.extents, lattice.ranks) != (eigen.lattice.extents, eigen.lattice.ranks):
            raise UsageError(f"the eigenvectors are on {eigen.lattice}, not on {lattice}")
        lattice, parity, components = eigen.lattice, parity or eigen.parity, eigen.components
    if lattice is None:
        raise UsageError("meson fields of arrays need their lattice")
    handle = handle_of(lattice)
    if integer("batch", batch) < 1:
        raise UsageError(f"a batch needs at least one vector, not {batch}")
    matrices = np.empty((0, 4, 4), np.complex128) if gammas is None else _spin_matrices(gammas, basis)
    if gammas is not None and (matrices.shape[-2:] != (4, 4) or matrices.size == 0):
        raise UsageError(f"gammas are names or 4 by 4 matrices, but have the shape {matrices.shape}")
    slicing = _Slicing(lattice, momenta, time_axis)
    (rows, row_axes), (columns, column_axes) = (
        _meson_side(side, lattice, parity or "all", components) for side in sides
    )
    *momentum_axes, times = slicing.shape
    gamma_axes = () if gammas is None else matrices.shape[:-2]
    found = np.empty((*momentum_axes, *gamma_axes, times, *row_axes, *column_axes), np.complex128)
    spins = _arrays.readable(matrices.reshape(-1, 4, 4))
    _core.meson_fields(handle, rows, columns, spins, slicing.momenta, slicing.time_axis, batch, _arrays.writable(found))
    return found


def slice_sums(
    field: Array,
    lattice: Lattice,
    *,
    momenta: ArrayLike | None = None,
    parity: Parity = "all",
    time_axis: int | None = None,
) -> NDArray[np.complex128]:
    """The sum over each time slice of exp(-i p x) field(x), computed in double, on all ranks. Collective.

    The result's axes are (field, momentum, time, components...), without the first for a single field, and without
    the second for a single momentum.

    Args:
        field: Real or complex floats, with the site as the first axis; or a list of such arrays.
        lattice, momenta, parity, time_axis: As for `meson_fields`.
    """
    handle = handle_of(lattice)
    is_list = isinstance(field, list | tuple)
    arrays = [_arrays.readable(values) for values in (field if is_list else [field])]
    if not arrays:
        raise UsageError("a list has no fields")
    slicing = _Slicing(lattice, momenta, time_axis)
    fields = _core.Vectors([_arrays.field(array) for array in arrays], 0, parity_number(parity))
    found = np.empty((len(arrays), *slicing.shape, *arrays[0].shape[1:]), np.complex128)
    _core.slice_sums(handle, fields, slicing.momenta, slicing.time_axis, _arrays.writable(found))
    return found if is_list else found[0]
