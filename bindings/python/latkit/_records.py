"""The records of field files, and arrays as the fields that they are read into or written from."""

import math
import os
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from .errors import UsageError
from .fields import _selection
from .lattice import Lattice, handle_of

Parity = Literal["all", "even", "odd"]

# In the order of latkit_sites, latkit_record_kind and latkit_number_type.
_PARITIES: tuple[Parity, ...] = ("all", "even", "odd")
_KINDS = ("lattice", "box", "selection", "array")
_TYPES = ("", "uint8", "int32", "int64", "float32", "float64", "complex64", "complex128")


class Record(NamedTuple):
    """One piece of data in a field file. Axes are x, y, z, t, and then a fifth one."""

    #: "lattice", "box" of a lattice, "selection" of sites that the file does not name, or "array".
    kind: str
    #: Its path in a GPT container, such as "/0/17".
    name: str
    #: Those of the whole lattice, or an array's shape.
    extents: tuple[int, ...]
    #: Which sites it has.
    parity: Parity
    #: Grid does not record which parity.
    parity_is_assumed: bool
    #: 1 on the axes that count towards the parity; empty if it has all sites.
    checkerboard: tuple[int, ...]
    #: The lowest corner of a box.
    box_origin: tuple[int, ...]
    #: The extents of a box.
    box_extents: tuple[int, ...]
    #: None if the file does not say, as Qlattice's do not.
    dtype: np.dtype[Any] | None
    #: How many sites it stores.
    sites: int
    #: The bytes of each.
    site_bytes: int
    #: A site is so many equal items.
    items: int
    #: The format's own name for an item.
    datatype: str
    #: The user's text that goes with it in a SciDAC file.
    text: str
    #: Of an eigenvector.
    eigenvalue: float | None
    #: The spin of the source, for a solution in a USQCD propagator.
    spin: int | None
    #: The colour of that source.
    colour: int | None


def record_of(facts: tuple[Any, ...]) -> Record:
    found = Record._make(tuple(fact) if isinstance(fact, list) else fact for fact in facts)
    kind, name, _, parity, *_, dtype, _, _, _, datatype, text, _, spin, colour = facts
    return found._replace(
        kind=_KINDS[kind],
        name=os.fsdecode(name),
        parity=_PARITIES[parity],
        dtype=np.dtype(_TYPES[dtype]) if dtype else None,
        datatype=os.fsdecode(datatype),
        text=os.fsdecode(text),
        spin=spin if spin >= 0 else None,
        colour=colour if colour >= 0 else None,
    )


def parity_number(parity: str) -> int:
    if parity not in _PARITIES:
        raise UsageError(f"parity must be 'all', 'even' or 'odd', not {parity!r}")
    return _PARITIES.index(parity)


def type_number(dtype: DTypeLike | None) -> int:
    name = "" if dtype is None else np.dtype(dtype).name
    if name not in _TYPES:
        raise UsageError(f"a field file holds {', '.join(_TYPES[1:])}, not {name}")
    return _TYPES.index(name)


def site_count(lattice: Lattice, parity: str) -> int:
    return (lattice.sites, lattice.sites - lattice.odd_sites, lattice.odd_sites)[parity_number(parity)]


def as_fields(
    array: _core.Array, count: int | None, lattice: Lattice, parity: str, sites: ArrayLike | None
) -> _core.RecordFields:
    """From (site, ...), or with a `count` from (vector, site, ...)."""
    shape = array.shape if count is None else array.shape[1:]
    if not shape:
        raise UsageError("a field needs an axis of sites")
    fields = [
        _core.make_field([array], number, shape[0], math.prod(shape[1:]), None)
        for number in range(1 if count is None else count)
    ]
    selection = None if sites is None else _selection(lattice, sites)
    return _core.RecordFields(fields, handle_of(lattice), parity_number(parity), selection, type_number(array.dtype))
