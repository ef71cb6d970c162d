"""Lists of fields as the all-to-all calls take them: arrays, stacks, lists, and the columns of propagators."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from . import _arrays, _core
from ._arrays import SPINOR, Array
from ._records import Parity, parity_number, site_count
from .errors import UsageError
from .lattice import Lattice

#: For sink spin a and colour i, and source spin b and colour k: [a, b, i, k] as in Grid and GPT, [a, i, b, k] as in
#: Qlattice, or [b, k, a, i].
PropagatorOrder = Literal["spins_outermost", "sink_outermost", "source_outermost"]


def number_of(name: str, choice: str, choices: object) -> int:
    """Its place in the Literal `choices`, whose order is that of latkit.h."""
    names = get_args(choices)
    if choice not in names:
        raise UsageError(f"{name} is one of {', '.join(map(repr, names))}, not {choice!r}")
    return names.index(choice)


@dataclass(frozen=True, eq=False)
class Columns:
    """A propagator as a stack of 12 spinor fields, without a copy. Number `3 * spin + colour` is that source's.

    Args:
        propagator: A complex array whose first axis is the site, and whose others hold 144 components.
        order: That of the components.
    """

    propagator: Array
    order: PropagatorOrder

    def __post_init__(self) -> None:
        number_of("order", self.order, PropagatorOrder)


def has_columns(given: object) -> bool:
    return any(isinstance(item, Columns) for item in (given if isinstance(given, list | tuple) else [given]))


class Listed:
    """A caller's fields, ready for _core.

    Args:
        given: An array of (..., site, component) or (..., site, 4, 3), `Columns`, or a list of either.
        array_of: `_arrays.readable` or `_arrays.writable`.
        lattice, parity: Those of the fields.
        components: Of each field, if it is known.
    """

    #: The axes that number the fields: none for a single one.
    stack: tuple[int, ...]
    #: The axes of one site.
    site_shape: tuple[int, ...] = ()

    def __init__(
        self,
        given: Array,
        array_of: Callable[[Array], _core.Array],
        lattice: Lattice,
        parity: Parity,
        components: int | None = None,
    ) -> None:
        self._given = given
        self._items = list(given) if isinstance(given, list | tuple) else [given]
        orders = {item.order if isinstance(item, Columns) else None for item in self._items} or {None}
        if len(orders) > 1:
            raise UsageError("a list holds either arrays, or Columns of one order")
        self._order = orders.pop()
        self._values = [item.propagator if self._order else item for item in self._items]
        self._arrays = [array_of(values) for values in self._values]
        self._sites = site_count(lattice, parity)
        self._components = components
        self._fields: list[_core.Field] = []
        stacks = [self._add(array) for array in self._arrays]
        if not isinstance(given, list | tuple):
            self.stack = stacks[0]
        elif len(set(stacks)) == 1:
            self.stack = (len(stacks), *stacks[0])
        else:
            self.stack = (sum(map(math.prod, stacks)),)
        columns = 1 + number_of("order", self._order, PropagatorOrder) if self._order else 0
        self.vectors = _core.Vectors(self._fields, columns, parity_number(parity))

    def __len__(self) -> int:
        return math.prod(self.stack)

    def _add(self, array: _core.Array) -> tuple[int, ...]:
        """Returns its stack."""
        if self._order:
            self._fields.append(_arrays.field(array))
            self.site_shape = (SPINOR,)
            return (SPINOR,)
        shape = tuple(array.shape)
        has_spin_axis = shape[-3:] == (self._sites, 4, 3) and self._components in (None, SPINOR)
        site_axis = len(shape) - (3 if has_spin_axis else 2)
        if site_axis < 0:
            raise UsageError(f"fields have the shape (..., site, component), not {shape}")
        self.site_shape = shape[site_axis + 1 :]
        for number in range(math.prod(shape[:site_axis])):
            self._fields.append(_core.make_field([array], number, shape[site_axis], math.prod(self.site_shape), None))
        return shape[:site_axis]

    def empty_like(self) -> Array:
        """New arrays in the same form."""
        made = [_arrays.empty_like(values, array) for values, array in zip(self._values, self._arrays, strict=True)]
        if self._order:
            made = [Columns(propagator, self._order) for propagator in made]
        return made if isinstance(self._given, list | tuple) else made[0]

    def empty_stack(self, sites: int) -> Array:
        """One new array for as many fields on another number of sites."""
        if not self._arrays:
            raise UsageError("a list has no fields")
        return _arrays.empty_like(self._values[0], self._arrays[0], [*self.stack, sites, *self.site_shape])
