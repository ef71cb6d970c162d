"""NERSC, ILDG, MILC and openQCD gauge files, and the plaquette."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _arrays, _core
from ._arguments import PathLike, encoded, flags, integer
from ._arrays import Array
from ._runtime import Comm, ranks_of, reported
from .errors import UsageError
from .lattice import Lattice, handle_of

# The values of latkit_gauge_format that are written.
_FORMATS = {"nersc": 0, "ildg": 1, "milc": 3, "openqcd": 4}


class Links(np.ndarray[Any, np.dtype[np.complexfloating[Any, Any]]]):
    """A NumPy array of (site, direction, row, column) that knows its lattice, as do arrays made from it."""

    lattice: Lattice | None

    def __array_finalize__(self, source: object) -> None:
        self.lattice = getattr(source, "lattice", None)


def _lattice_of(links: Array, given: Lattice | None) -> Lattice:
    lattice = given or getattr(links, "lattice", None)
    if lattice is None:
        raise UsageError("these links do not come from load_gauge, so give their lattice")
    return lattice


def load_gauge(
    path: PathLike,
    lattice: Lattice | None = None,
    *,
    comm: Comm | None = None,
    dtype: DTypeLike = np.complex128,
    out: Array | None = None,
    configuration: int = 0,
    verify: bool = True,
) -> Array:
    """Loads a NERSC, ILDG, SciDAC, MILC or openQCD file, and returns this rank's `Links`. Collective.

    Args:
        path: The file.
        lattice: Gives each rank's box. By default one is made from the file's extents, on `comm`.
        comm: Without `lattice`, the ranks; by default all.
        dtype: complex128 or complex64.
        out: Gets the links and is returned, in place of a new array.
        configuration: Which of a LIME file's gauge fields, from 0.
        verify: Whether the checksum, the plaquette and the link trace must be as the file states them.
    """
    number = integer("configuration", configuration)
    if lattice is None:
        ranks = ranks_of(comm)
        lattice = Lattice(_core.gauge_extents(ranks, encoded(path), number), comm=ranks)
    handle = handle_of(lattice)
    if out is None:
        out = Links((lattice.sites, 4, 3, 3), dtype)
        out.lattice = lattice
    field = _arrays.field(_arrays.writable(out))
    with reported("loading", lattice.rank == 0):
        _core.gauge_load(encoded(path), handle, field, number, flags(no_verify=not verify))
    return out


def save_gauge(
    path: PathLike,
    links: Array,
    lattice: Lattice | None = None,
    *,
    format: str = "nersc",
    bits: int = 64,
    rows: int = 3,
    overwrite: bool = True,
    sync: bool = True,
) -> None:
    """Saves links. Whenever it stops, the path holds the old file or the whole new one. Collective.

    Args:
        path: The file.
        links: Complex, as (site, direction, row, column).
        lattice: Not needed for `Links`.
        format: "nersc", "ildg", "milc" or "openqcd". The last needs even extents.
        bits: Of each real number: 64 or 32. MILC always gets 32, and openQCD needs 64.
        rows: 2 leaves out each link's third row, which NERSC and ILDG 1.2 can.
        overwrite: Whether a file that exists is replaced.
        sync: Wait for the disk. Without it, the file survives a killed job but not a failed machine.
    """
    if format.lower() not in _FORMATS:
        raise UsageError(f"format must be 'nersc', 'ildg', 'milc' or 'openqcd', not {format!r}")
    lattice = _lattice_of(links, lattice)
    handle = handle_of(lattice)
    field = _arrays.field(_arrays.readable(links))
    form = _FORMATS[format.lower()], integer("bits", bits), integer("rows", rows)
    with reported("saving", lattice.rank == 0):
        _core.gauge_save(encoded(path), handle, field, *form, flags(no_overwrite=not overwrite, no_sync=not sync))


def plaquette(links: Array, lattice: Lattice | None = None) -> float:
    """The mean of Re tr / 3 over all plaquettes. `Links` need no `lattice`. Collective."""
    return _core.plaquette(handle_of(_lattice_of(links, lattice)), _arrays.field(_arrays.readable(links)))
