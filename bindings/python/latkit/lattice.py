"""A lattice, and each rank's box of it."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import integer, per_axis
from ._runtime import Comm, ranks_of
from .errors import UsageError


class Lattice:
    """A lattice of 4 or 5 axes that is shared among ranks, each of which owns a box. Making one is collective.

    Args:
        extents: The sites along x, y, z and t, and for eigenvectors along s.
        checkerboard: 1 on the axes that count towards a site's parity.
        comm: An mpi4py communicator; by default all ranks. MPI is started if it is not running.
        ranks: The ranks along each axis. latkit chooses where an entry is 0.
        granularity: Boxes are cut at multiples of this, such as a set's block.
        position: This rank's place in the grid of ranks. By default ranks are numbered with x fastest.
    """

    #: The global number of sites along each axis.
    extents: tuple[int, ...]
    #: 1 on the axes that count towards parity.
    checkerboard: tuple[int, ...]
    #: The ranks along each axis.
    ranks: tuple[int, ...]
    #: The lowest corner of this rank's box.
    origin: tuple[int, ...]
    #: The extents of this rank's box.
    local_extents: tuple[int, ...]
    #: The number of sites in that box, and so the length of a field's first axis.
    sites: int
    #: The number of odd ones, which is that length for a fine vector; 0 without a checkerboard.
    odd_sites: int
    #: This process's rank in the communicator.
    rank: int

    def __init__(
        self,
        extents: Iterable[int],
        checkerboard: Iterable[int] | None = None,
        *,
        comm: Comm | _core.Ranks | None = None,
        ranks: Iterable[int] | None = None,
        granularity: Iterable[int] | None = None,
        position: Iterable[int] | None = None,
    ) -> None:
        self.extents = tuple(integer("an extent", extent) for extent in extents)
        axes = len(self.extents)
        if axes not in (4, 5):
            raise UsageError(f"a lattice has 4 or 5 axes, not {axes}")
        self._ranks = comm if isinstance(comm, _core.Ranks) else ranks_of(comm)
        self._handle = _core.lattice_create(
            self._ranks,
            list(self.extents),
            per_axis("checkerboard", checkerboard, axes),
            per_axis("ranks", ranks, axes),
            per_axis("granularity", granularity, axes),
            per_axis("position", position, axes),
        )
        self._describe()

    @classmethod
    def _adopt(cls, handle: _core.Lattice, ranks: _core.Ranks, extents: tuple[int, ...]) -> "Lattice":
        """One that the C interface has made."""
        lattice = cls.__new__(cls)
        lattice._handle, lattice._ranks, lattice.extents = handle, ranks, extents
        lattice._describe()
        return lattice

    def _describe(self) -> None:
        # The results of `wall_lattice`, by the fifth axis.
        self._walls: dict[int, Lattice] = {}
        *per_axis_facts, self.sites, self.odd_sites = _core.lattice_describe(self._handle)
        self.checkerboard, self.ranks, self.origin, self.local_extents = map(tuple, per_axis_facts)
        self.rank = self._ranks.rank

    def coordinates(self, odd: bool = False) -> NDArray[np.int32]:
        """The global coordinates of this rank's sites, or of its odd ones, as (site, axis). Local."""
        if odd and not any(self.checkerboard):
            raise UsageError("the lattice has no checkerboard, so no odd sites")
        slowest_first = np.indices(self.local_extents[::-1], dtype=np.int32).reshape(len(self.extents), self.sites)
        points: NDArray[np.int32] = slowest_first[::-1].T + np.array(self.origin, dtype=np.int32)
        return points[points @ self.checkerboard % 2 == 1] if odd else points

    def __repr__(self) -> str:
        return f"Lattice({list(self.extents)}, checkerboard={list(self.checkerboard)}, ranks={list(self.ranks)})"


def handle_of(lattice: Lattice) -> _core.Lattice:
    if not isinstance(lattice, Lattice):
        raise TypeError(f"expected a latkit.Lattice, not {lattice!r}")
    return lattice._handle
