"""What compressed eigenvectors offer beyond deflation: amplitudes, sums of modes, and a preconditioner."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arrays, _core
from ._arguments import count_or_all
from ._arrays import Array
from ._records import Parity
from .errors import UsageError
from .lattice import Lattice
from .vectors import Listed

#: Consecutive eigenvectors: a range, a slice, so many from the first on, or None for all.
ModeRange = range | slice | int | None


@dataclass(frozen=True, eq=False)
class Modes:
    """Consecutive eigenvectors, still compressed, as a list for `meson_fields`; see `Eigenvectors.modes`."""

    #: The set that has them.
    eigen: "ModeSums"
    #: Their numbers in it.
    numbers: range

    def __len__(self) -> int:
        return len(self.numbers)


class ModeSums(ABC):
    """The methods of `Eigenvectors` that work on a range of modes. None of them expands the set.

    Their fine vectors are one array, a stack along leading axes, a propagator's `Columns`, or a list of any of these.
    """

    _handle: _core.Eigen
    lattice: Lattice
    parity: Parity
    sites: int
    components: int
    eigenvalues: NDArray[np.float64]

    @abstractmethod
    def __len__(self) -> int: ...

    def modes(self, modes: ModeRange = None) -> Modes:
        """Some of the eigenvectors, for `meson_fields`. Local."""
        if modes is None or isinstance(modes, slice):
            numbers = range(len(self))[modes or slice(None)]
        else:
            numbers = modes if isinstance(modes, range) else range(count_or_all("modes", modes))
        if numbers.step != 1:
            raise UsageError(f"modes must be consecutive and ascending, unlike {modes}")
        if numbers.start < 0 or max(numbers.start, numbers.stop) > len(self):
            raise UsageError(f"the modes {numbers} are not among the {len(self)} eigenvectors")
        return Modes(self, numbers)

    def amplitudes(self, b: Array, *, modes: ModeRange = None) -> NDArray[np.complex128]:
        """v† b for each source b and eigenvector v, as (..., mode), on all ranks. Collective.

        Args:
            b: One source or several. Several at once are much faster.
            modes: By default all.
        """
        numbers = self.modes(modes).numbers
        sources = self._listed(b, _arrays.readable)
        found = np.empty((*sources.stack, len(numbers)), np.complex128)
        _core.eigen_amplitudes(self._handle, sources.vectors, numbers.start, len(numbers), _arrays.writable(found))
        return found

    def combine(
        self,
        coefficients: ArrayLike,
        *,
        modes: ModeRange = None,
        out: Array | None = None,
        dtype: DTypeLike = np.complex128,
    ) -> Array:
        """Sums of eigenvectors with the caller's coefficients, as (..., site, component). Collective.

        Args:
            coefficients: As (..., mode), on the host, and the same on all ranks.
            modes: By default the first ones, one for each coefficient.
            out: Gets the results.
            dtype: That of a new result. The sums have single precision either way.
        """
        factors = np.asarray(coefficients, np.complex128)
        if factors.ndim == 0:
            raise UsageError("the coefficients need an axis of modes")
        *stack, count = factors.shape
        numbers = self.modes(count if modes is None else modes).numbers
        if len(numbers) != count:
            raise UsageError(f"there are {count} coefficients for {len(numbers)} modes")
        if out is None:
            out = np.empty((*stack, self.sites, self.components), dtype)
        results = self._listed(out, _arrays.writable)
        if len(results) != math.prod(stack):
            raise UsageError(f"out has room for {len(results)} vectors, but the coefficients are for {tuple(stack)}")
        _core.eigen_combine(self._handle, results.vectors, numbers.start, count, _arrays.readable(factors))
        return out

    def apply_spectral(
        self,
        b: Array,
        function: Callable[[NDArray[np.float64]], ArrayLike],
        *,
        modes: ModeRange = None,
        out: Array | None = None,
    ) -> Array:
        """The sum of v function(eigenvalue) (v† b) over the eigenvectors v. Collective.

        Args:
            b: One source or several.
            function: Gets the array of the modes' eigenvalues, and gives their real or complex weights.
            modes: By default all.
            out: Gets the results, and may be `b`. By default it is new, and like `b`.
        """
        numbers = self.modes(modes).numbers
        if numbers.stop > len(self.eigenvalues):
            raise UsageError(f"there are {len(self.eigenvalues)} eigenvalues for {numbers.stop} eigenvectors")
        with np.errstate(all="ignore"):
            weights = np.broadcast_to(function(self.eigenvalues[numbers.start : numbers.stop]), len(numbers))
        if not np.isfinite(weights).all():
            number = numbers[int(np.argmin(np.isfinite(weights)))]
            raise UsageError(f"eigenvalue {number} is {self.eigenvalues[number]}, and its weight is not finite")
        if out is None:
            out = self._listed(b, _arrays.readable).empty_like()
        return self.combine(self.amplitudes(b, modes=numbers) * weights, modes=numbers, out=out)

    def precondition(
        self, r: Array, *, ceiling: float | None = None, modes: int | None = None, out: Array | None = None
    ) -> Array:
        """r plus the sum of v (ceiling / eigenvalue - 1) (v† r): a preconditioner for conjugate gradients. Collective.

        It is positive however inexact the eigenvectors are, so it keeps helping where a deflated guess has stopped.

        Args:
            r: One residual or several.
            ceiling: Eigenvalues below it are lifted to it. By default it is the largest that is used.
            modes: Use only so many eigenvectors, the first ones.
            out: Gets the results. It must be like `r`, but not `r` itself. By default it is new.
        """
        if ceiling is not None and not ceiling > 0:
            raise UsageError(f"the ceiling must be positive, but is {ceiling}")
        residuals = self._listed(r, _arrays.readable)
        if out is None:
            out = residuals.empty_like()
        results = self._listed(out, _arrays.writable)
        count = count_or_all("modes", modes)
        _core.eigen_precondition(self._handle, results.vectors, residuals.vectors, count, float(ceiling or 0))
        return out

    def _listed(self, vectors: Array, array_of: Callable[[Array], _core.Array]) -> Listed:
        return Listed(vectors, array_of, self.lattice, self.parity, self.components)
