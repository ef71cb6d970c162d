"""Shamir's domain-wall operator in NumPy, for 08_measurement_job.py. A real job puts its own solver here.

D is a diagonal part, which joins the sites of one x, y, z and t, plus a hopping part. M is its Schur complement on
the odd sites, and the eigenvectors are those of M† M. Fields are stacks of (field, site, 12).
"""

from collections.abc import Callable

import latkit
import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

Fields = NDArray[np.complex128]

WORLD = MPI.COMM_WORLD
UNIT, GAMMA5 = latkit.gamma_matrix("1"), latkit.gamma_matrix("5")
# Among the axes (t, z, y, x, ...) of a field that hops.
TIME = 0


def _spin_times_colour(spin: Fields, links: Fields) -> Fields:
    """A 12 by 12 matrix for each site, transposed so that it multiplies rows."""
    product: Fields = np.einsum("ab,...ij->...bjai", spin, links)
    return product.reshape(*links.shape[:-2], 12, 12)


def _from_neighbour(field: Fields, axis: int, step: int) -> Fields:
    """field(x + step), for a step of 1 or -1."""
    moved = np.roll(field, -step, axis)
    if axis == TIME:
        edge = -1 if step > 0 else 0
        received = np.ascontiguousarray(moved[edge])
        WORLD.Sendrecv_replace(received, (WORLD.rank - step) % WORLD.size, source=(WORLD.rank + step) % WORLD.size)
        moved[edge] = received
    return moved


class DomainWall:
    """The operator on a lattice x, y, z, t, s of which the ranks split only t. It is antiperiodic in t."""

    def __init__(self, lattice: latkit.Lattice, links: Fields, mass: float, height: float = 1.8) -> None:
        self._shape = lattice.local_extents[::-1]
        self._is_odd = lattice.coordinates() @ lattice.checkerboard % 2 == 1

        signed = np.array(links)
        signed[latkit.wall_lattice(lattice).coordinates()[:, 3] == lattice.extents[3] - 1, 3] *= -1
        signed = signed.reshape(*self._shape[1:], 4, 3, 3)
        # For the operator and its adjoint: each direction's axis, and its matrices from ahead and to ahead.
        self._hops = {
            adjoint: [
                (
                    3 - mu,
                    _spin_times_colour((sign * gamma - UNIT) / 2, signed[..., mu, :, :]),
                    _spin_times_colour((-sign * gamma - UNIT) / 2, signed[..., mu, :, :].conj().swapaxes(-1, -2)),
                )
                for mu, gamma in enumerate(map(latkit.gamma_matrix, "xyzt"))
            ]
            for adjoint, sign in ((False, 1), (True, -1))
        }

        # On the index (s, spin). P+ steps up in s and P- down, with the mass between the walls.
        ls = lattice.extents[4]
        up = np.eye(ls, k=-1) - mass * np.eye(ls, k=ls - 1)
        steps = np.kron(up, (UNIT + GAMMA5) / 2) + np.kron(up.T, (UNIT - GAMMA5) / 2)
        self._diagonal = (5 - height) * np.eye(4 * ls) - steps
        self._inverse = np.linalg.inv(self._diagonal)

    def completed(self, odd: Fields, adjoint: bool = False) -> Fields:
        """The fields with these odd sites on whose even sites D, or D†, gives zero."""
        whole = np.zeros((len(odd), len(self._is_odd), 12), np.complex128)
        whole[:, self._is_odd] = odd
        return whole - self._along_s(self._inverse, self._hop(whole, adjoint), adjoint)

    def schur(self, odd: Fields, adjoint: bool = False) -> Fields:
        """M, or M†."""
        whole = self.completed(odd, adjoint)
        return (self._along_s(self._diagonal, whole, adjoint) + self._hop(whole, adjoint))[:, self._is_odd]

    def normal(self, odd: Fields) -> Fields:
        """M† M."""
        return self.schur(self.schur(odd), adjoint=True)

    def even_part(self, source: Fields) -> Fields:
        """What the solution of D x = source has besides `completed` of its odd sites."""
        return self._along_s(self._inverse, source * ~self._is_odd[:, None], False)

    def normal_source(self, source: Fields) -> Fields:
        """The b for which M† M x = b gives the odd sites of that solution."""
        return self.schur((source - self._hop(self.even_part(source), False))[:, self._is_odd], adjoint=True)

    def _along_s(self, matrix: Fields, fields: Fields, adjoint: bool) -> Fields:
        ls = self._shape[0]
        factors = (matrix.conj().T if adjoint else matrix).reshape(ls, 4, ls, 4)
        product = np.tensordot(factors, fields.reshape(len(fields), ls, -1, 4, 3), ((2, 3), (1, 3)))
        return product.transpose(2, 0, 3, 1, 4).reshape(fields.shape)

    def _hop(self, fields: Fields, adjoint: bool) -> Fields:
        rows = np.ascontiguousarray(np.moveaxis(fields.reshape(-1, *self._shape[1:], 12), 0, -2))
        total = np.zeros_like(rows)
        for axis, from_ahead, to_ahead in self._hops[adjoint]:
            total += _from_neighbour(rows, axis, 1) @ from_ahead + _from_neighbour(rows @ to_ahead, axis, -1)
        return np.moveaxis(total, -2, 0).reshape(fields.shape)


def _dot(a: Fields, b: Fields) -> NDArray[np.float64]:
    """Re a† b for each field, in a shape that multiplies the stack."""
    total: NDArray[np.float64] = WORLD.allreduce((a.conj() * b).real.sum(axis=(1, 2), keepdims=True))
    return total


def conjugate_gradients(
    operator: Callable[[Fields], Fields],
    precondition: Callable[[Fields], Fields],
    b: Fields,
    guess: Fields,
    tolerance: float,
    most_iterations: int = 100_000,
) -> tuple[Fields, int]:
    """The solutions for a stack of sources, and the iterations that the slowest needed."""
    x, r = guess, b - operator(guess)
    goal = tolerance**2 * _dot(b, b)
    p, previous = np.zeros_like(b), np.ones_like(goal)
    for iteration in range(most_iterations):
        if np.all(_dot(r, r) <= goal):
            return x, iteration
        z = precondition(r)
        current = _dot(r, z)
        p, previous = z + current / previous * p, current
        image = operator(p)
        step = current / _dot(p, image)
        x, r = x + step * p, r - step * image
    raise ArithmeticError(f"conjugate gradients did not converge in {most_iterations} iterations")
