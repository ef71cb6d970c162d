"""Between domain-wall fermions on five axes and the quark fields on their two walls."""

from . import _arrays, _core
from ._arguments import integer
from ._arrays import Array
from ._records import Parity, site_count
from .contractions import GammaBasis
from .errors import UsageError
from .lattice import Lattice, handle_of
from .vectors import Listed, number_of


def _fifth_axis(lattice: Lattice, given: int | None) -> int:
    handle_of(lattice)
    if len(lattice.extents) != 5:
        raise UsageError(f"domain walls need a lattice of 5 axes, not {lattice}")
    if given is None:
        return 0 if lattice.checkerboard == (0, 1, 1, 1, 1) else 4
    if integer("fifth_axis", given) not in (0, 4):
        raise UsageError(f"the fifth axis is 0 or 4, not {given}")
    return given


def wall_lattice(lattice: Lattice, fifth_axis: int | None = None) -> Lattice:
    """The lattice of the walls: the four other axes, with the same boxes and checkerboard. Collective.

    If the fifth axis is split over ranks, those along it each hold a copy of the walls, in separate communicators.

    Args:
        lattice: Of five axes.
        fifth_axis: 0 or 4. By default it is 0 where the checkerboard is [0, 1, 1, 1, 1], and otherwise 4.
    """
    axis = _fifth_axis(lattice, fifth_axis)
    if axis not in lattice._walls:
        extents = lattice.extents[:axis] + lattice.extents[axis + 1 :]
        lattice._walls[axis] = Lattice._adopt(*_core.wall_lattice(handle_of(lattice), axis), extents)
    return lattice._walls[axis]


def _results(given: Listed, out: Array | None, lattice: Lattice, parity: Parity, is_filled: bool) -> Array:
    if out is None:
        out = given.empty_stack(site_count(lattice, parity))
        if not is_filled:
            out[...] = 0
    return out


def to_walls(
    quarks: Array,
    lattice: Lattice,
    *,
    parity: Parity = "all",
    wall_parity: Parity = "all",
    basis: GammaBasis = "degrand_rossi",
    swap_chiralities: bool = False,
    fifth_axis: int | None = None,
    out: Array | None = None,
) -> Array:
    """A quark's source on five axes: P+ quark at s = 0, P- quark at the last s, and zero between. Collective.

    Only the sites that both fields have are written. The others stay as they are in `out`, or are zero.

    Args:
        quarks: Fields on `wall_lattice(lattice)` with 4 spins times some colours, spin slowest: an array of
            (..., site, component) or (..., site, 4, 3), a propagator's `Columns`, or a list of either.
        lattice: Of five axes.
        parity, wall_parity: The sites of the fields on five axes, and of those on four.
        basis: That of both fields. It decides P+ and P-, which are (1 ± gamma_5) / 2.
        swap_chiralities: Exchanges P+ and P-, which makes this the adjoint of `from_walls`.
        fifth_axis: As for `wall_lattice`.
        out: Gets the results, in any of the forms of `quarks`. By default it is one new array.
    """
    given = Listed(quarks, _arrays.readable, wall_lattice(lattice, fifth_axis), wall_parity)
    out = _results(given, out, lattice, parity, wall_parity in ("all", parity))
    results = Listed(out, _arrays.writable, lattice, parity)
    options = number_of("basis", basis, GammaBasis), bool(swap_chiralities), _fifth_axis(lattice, fifth_axis)
    _core.to_walls(handle_of(lattice), results.vectors, given.vectors, *options)
    return out


def from_walls(
    solutions: Array,
    lattice: Lattice,
    *,
    parity: Parity = "all",
    wall_parity: Parity = "all",
    basis: GammaBasis = "degrand_rossi",
    swap_chiralities: bool = False,
    fifth_axis: int | None = None,
    out: Array | None = None,
) -> Array:
    """The quark field of a solution on five axes: P- solution at s = 0, plus P+ solution at the last s. Collective.

    The arguments are those of `to_walls`. With `out=Columns(...)`, 12 solutions go straight into a propagator.
    """
    walls = wall_lattice(lattice, fifth_axis)
    given = Listed(solutions, _arrays.readable, lattice, parity)
    out = _results(given, out, walls, wall_parity, parity in ("all", wall_parity))
    results = Listed(out, _arrays.writable, walls, wall_parity)
    options = number_of("basis", basis, GammaBasis), bool(swap_chiralities), _fifth_axis(lattice, fifth_axis)
    _core.from_walls(handle_of(lattice), results.vectors, given.vectors, *options)
    return out
