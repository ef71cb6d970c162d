"""The all-to-all calls, against NumPy on whole fields."""

import tracemalloc

import latkit
import numpy as np
import pytest
from support import FOUR_AXES, WORLD, OnlyDlpack, random_complex

EXTENTS = [2, 4, 2, 12, 2]
EIGENVALUES = np.linspace(0.1, 1.0, 10)
GAMMA5 = np.repeat([1, 1, -1, -1], 3)
# From (site, sink's spin, sink's colour, source's spin, source's colour).
TRANSPOSITIONS = {"sink_outermost": (0, 1, 2, 3, 4), "spins_outermost": (0, 1, 3, 2, 4)}
TRANSPOSITIONS["source_outermost"] = (0, 3, 4, 1, 2)


class Sites:
    """The sites of a parity: `points` has all of them, and `own` takes this rank's part of whole fields."""

    def __init__(self, lattice, parity="all"):
        every = np.indices(lattice.extents[::-1]).reshape(len(lattice.extents), -1)[::-1].T
        if parity != "all":
            every = every[every @ lattice.checkerboard % 2 == (parity == "odd")]
        self.lattice, self.points = lattice, every
        place = every - lattice.origin
        self._is_own = ((place >= 0) & (place < lattice.local_extents)).all(axis=1)

    def own(self, fields):
        return np.ascontiguousarray(fields[..., self._is_own, :])

    def random(self, seed, *stack, components=12):
        return random_complex(seed, *stack, len(self.points), components)

    def weights(self, momentum, time_axis=3):
        """exp(-i p x) on each time slice, as (time, site)."""
        phases = np.exp(-2j * np.pi * self.points @ (np.array(momentum) / self.lattice.extents))
        return phases * (self.points[:, time_axis] == np.arange(self.lattice.extents[time_axis])[:, None])

    def mesons(self, left, right, gamma, momentum, time_axis=3):
        matrix = np.kron(gamma, np.eye(left.shape[-1] // len(gamma)))
        products = np.einsum("ixa,jxa->xij", left.conj(), right @ matrix.T)
        return np.tensordot(self.weights(momentum, time_axis), products, 1)


def modes_on(sites, parity, components):
    """A set that loses nothing, and its vectors as (vector, site, component)."""
    columns, _ = np.linalg.qr(random_complex(1, len(sites.points) * components, len(EIGENVALUES)))
    modes = columns.T.reshape(len(EIGENVALUES), -1, components)
    block = [2, 2, 2, 4, 2][: len(sites.lattice.extents)]
    made = latkit.compress_eigenvectors(
        sites.own(modes), EIGENVALUES, sites.lattice, block=block, nbasis=len(modes), parity=parity
    )
    return made, modes


@pytest.fixture(scope="module")
def odd():
    return Sites(latkit.Lattice(EXTENTS, checkerboard=FOUR_AXES), "odd")


@pytest.fixture(scope="module")
def spinor_set(odd):
    return modes_on(odd, "odd", 12)


def propagator_of(columns, order):
    """From (source, site, sink)."""
    indices = np.moveaxis(columns, 0, -1).reshape(-1, 4, 3, 4, 3)
    return latkit.Columns(np.ascontiguousarray(indices.transpose(TRANSPOSITIONS[order])), order)


def assert_close(found, expected, tolerance=1e-5):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max(initial=0))


@pytest.mark.parametrize("stack", [(), (2, 3)])
@pytest.mark.parametrize("chosen", [None, 4, range(3, 8), slice(-2, None), range(5, 5)])
def test_amplitudes_and_sums_of_modes(odd, spinor_set, stack, chosen):
    eigen, modes = spinor_set
    used = modes[:chosen] if chosen is None or isinstance(chosen, int) else modes[chosen]
    b = odd.random(2, *stack)
    found = eigen.amplitudes(odd.own(b), modes=chosen)
    assert_close(found, np.einsum("jxc,...xc->...j", used.conj(), b))
    assert_close(eigen.combine(found, modes=chosen), odd.own(np.tensordot(found, used, 1)))


def test_lists_other_libraries_and_real_coefficients(odd, spinor_set):
    eigen, modes = spinor_set
    b = odd.own(odd.random(3, 2)).astype(np.complex64)
    assert_close(eigen.amplitudes([OnlyDlpack(b[0]), b[1].reshape(-1, 4, 3)]), eigen.amplitudes(b))
    eigen.combine([[1, 0, 0], [0, 0, -2]], out=[b[0], OnlyDlpack(b[1])])
    assert_close(b, odd.own(np.array([modes[0], -2 * modes[2]])))


def test_spectral_functions_and_the_preconditioner(odd, spinor_set):
    eigen, modes = spinor_set
    r = odd.random(4, 2)

    def weighted(weights):
        return odd.own(np.tensordot(np.einsum("jxc,rxc->rj", modes.conj(), r) * weights, modes, 1))

    assert_close(eigen.apply_spectral(odd.own(r), lambda value: np.exp(1j * value)), weighted(np.exp(1j * EIGENVALUES)))
    assert_close(eigen.precondition(odd.own(r)), odd.own(r) + weighted(1 / EIGENVALUES - 1))
    lifted = np.maximum(0.45 / EIGENVALUES - 1, 0) * (np.arange(10) < 3)
    assert_close(eigen.precondition(odd.own(r), ceiling=0.45, modes=3), odd.own(r) + weighted(lifted))


@pytest.mark.parametrize("order", TRANSPOSITIONS)
def test_a_propagator_is_twelve_sources(odd, spinor_set, order):
    eigen, _ = spinor_set
    b = odd.own(odd.random(5, 12))
    columns = propagator_of(b, order)
    tracemalloc.start()
    found = eigen.amplitudes(columns)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < b.nbytes / 4
    assert_close(found, eigen.amplitudes(b))
    assert_close(eigen.precondition(columns).propagator, propagator_of(eigen.precondition(b), order).propagator)
    assert_close(latkit.meson_fields(columns, eigen), latkit.meson_fields(b, eigen))
    eigen.deflate(columns, out=columns)
    assert_close(columns.propagator, propagator_of(eigen.deflate(b), order).propagator)


def test_gamma_matrices():
    x, y, z, t = map(latkit.gamma_matrix, "xyzt")
    assert x[0, 3] == 1j
    assert np.array_equal(x @ y @ z @ t, np.diag(GAMMA5[::3]))
    assert np.array_equal(latkit.gamma_matrix("x5"), x @ np.diag(GAMMA5[::3]))
    assert np.array_equal(latkit.gamma_matrix("t", "ukqcd"), np.diag([1, 1, -1, -1]))


@pytest.mark.parametrize("parity", ["all", "even"])
@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("names", [["5"], ["1", "x", "yt", "z5", "t"]])
def test_meson_fields(parity, dtype, names):
    sites = Sites(latkit.Lattice(EXTENTS[:4], checkerboard=[1, 1, 1, 1]), parity)
    left, right = sites.random(6, 3), sites.random(7, 2)
    gammas = [*map(latkit.gamma_matrix, names), random_complex(8, 4, 4)]
    momenta = [[0, 0, 0], [1, -1, 0.5]]
    found = latkit.meson_fields(
        sites.own(left).astype(np.complex64),
        list(sites.own(right).astype(dtype)),
        sites.lattice,
        gammas=[*names, gammas[-1]],
        momenta=momenta,
        parity=parity,
    )
    assert_close(found, [[sites.mesons(left, right, gamma, [*p, 0]) for gamma in gammas] for p in momenta])


def test_single_arguments_have_no_axis_and_the_fifth_axis_may_be_first():
    sites = Sites(latkit.Lattice([2, 2, 4, 2, 6], checkerboard=[0, 1, 1, 1, 1]))
    fields = sites.random(9, 2)
    left, right = sites.own(fields)
    found = latkit.meson_fields(left, right, sites.lattice, gammas="t", basis="ukqcd", momenta=[0, 1, 0])
    expected = sites.mesons(fields[:1], fields[1:], np.diag([1, 1, -1, -1]), [0, 0, 1, 0, 0], time_axis=4)
    assert_close(found, expected[:, 0, 0], 1e-12)


def test_meson_fields_of_compressed_eigenvectors(odd, spinor_set):
    eigen, modes = spinor_set
    gamma5, high = np.diag(GAMMA5[::3]), odd.random(10, 2)
    found = latkit.meson_fields(eigen, eigen.modes(range(2, 9)), gammas="5", momenta=[0, 1, 0], batch=3)
    assert_close(found, odd.mesons(modes, modes[2:9], gamma5, [0, 1, 0, 0, 0]))
    found = latkit.meson_fields(odd.own(high), eigen.modes(4))
    assert_close(found, odd.mesons(high, modes[:4], np.eye(4), [0] * 5))


def test_a_staggered_set_on_even_sites_of_four_axes():
    even = Sites(latkit.Lattice(EXTENTS[:4], checkerboard=[1, 1, 1, 1]), "even")
    eigen, modes = modes_on(even, "even", 3)
    b = even.random(11, 2, components=3)
    assert_close(eigen.amplitudes(even.own(b)), np.einsum("jxc,rxc->rj", modes.conj(), b))
    assert_close(eigen.combine([0, 2j]), even.own(2j * modes[1]))
    assert_close(latkit.meson_fields(eigen, even.own(b), momenta=[0, 1, 0]), even.mesons(modes, b, [[1]], [0, 1, 0, 0]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_slice_sums(odd, dtype):
    values = odd.random(12, 2, components=6)
    values = (values if np.dtype(dtype).kind == "c" else values.real).astype(dtype)
    own = [field.reshape(-1, 2, 3) for field in odd.own(values)]
    found = latkit.slice_sums(own, odd.lattice, momenta=[[1, 0, 0, 2, 0]], parity="odd", time_axis=1)
    assert_close(found, (odd.weights([1, 0, 0, 2, 0], 1) @ values).reshape(2, 1, 4, 2, 3), 1e-12)
    found = latkit.slice_sums(own[0][:, 0, 0], odd.lattice, parity="odd")
    assert_close(found, odd.weights([0] * 5) @ values[0, :, 0], 1e-12)


@pytest.mark.parametrize("split_axis", [3, 4])
@pytest.mark.parametrize("parity", ["all", "odd"])
def test_walls(split_axis, parity):
    ranks = [WORLD.size if axis == split_axis else 1 for axis in range(5)]
    bulk = Sites(latkit.Lattice([2, 2, 2, 6, 4], checkerboard=FOUR_AXES, ranks=ranks), parity)
    wall = Sites(latkit.wall_lattice(bulk.lattice))
    assert wall.lattice.local_extents == bulk.lattice.local_extents[:4]
    below = np.ravel_multi_index(bulk.points[:, :4].T, wall.lattice.extents, order="F")
    s = bulk.points[:, 4:]

    quarks = wall.random(13, 12)
    found = latkit.to_walls(propagator_of(wall.own(quarks), "spins_outermost"), bulk.lattice, parity=parity)
    assert np.array_equal(found, bulk.own(quarks[:, below] * (s == np.where(GAMMA5 > 0, 0, 3))))

    solutions = bulk.random(14, 12)
    for swapped in (False, True):
        expected = np.zeros_like(quarks)
        np.add.at(expected, (slice(None), below), solutions * (s == np.where((GAMMA5 > 0) == swapped, 0, 3)))
        options = {"parity": parity, "swap_chiralities": swapped}
        assert np.array_equal(latkit.from_walls(bulk.own(solutions), bulk.lattice, **options), wall.own(expected))
    out = propagator_of(wall.own(np.zeros_like(quarks, np.complex64)), "sink_outermost")
    latkit.from_walls(bulk.own(solutions), bulk.lattice, out=out, **options)
    assert_close(out.propagator, propagator_of(wall.own(expected), "sink_outermost").propagator, 1e-6)


def test_what_does_not_fit_is_refused(odd, spinor_set):
    eigen, _ = spinor_set
    b, lattice = odd.own(odd.random(15)), odd.lattice
    quark = np.zeros((latkit.wall_lattice(lattice).sites, 12), complex)
    refusals = {
        "not among the 10": lambda: eigen.amplitudes(b, modes=range(8, 11)),
        "consecutive": lambda: eigen.modes(slice(0, 6, 2)),
        "3 coefficients for 2 modes": lambda: eigen.combine([1, 2, 3], modes=2),
        "room for 1 vectors": lambda: eigen.combine([[1], [2]], out=b),
        "ceiling must be positive": lambda: eigen.precondition(b, ceiling=0),
        "eigenvalue 0 is 0.1, and its weight": lambda: eigen.apply_spectral(b, lambda value: 1 / (value - 0.1)),
        "has 12 components, not 144": lambda: eigen.amplitudes(latkit.Columns(b, "sink_outermost")),
        "order is one of": lambda: latkit.Columns(b, "grid"),
        "either arrays, or Columns": lambda: eigen.amplitudes([b, latkit.Columns(b, "sink_outermost")]),
        "sites, but this rank has": lambda: latkit.meson_fields(b, b, lattice),
        "need their lattice": lambda: latkit.meson_fields(b, b),
        "the right ones 3": lambda: latkit.meson_fields(eigen, b[:, :3]),
        "names no gamma matrix": lambda: latkit.meson_fields(eigen, b, gammas=["g5"]),
        "4 by 4 matrices": lambda: latkit.meson_fields(eigen, b, gammas=np.eye(3)),
        "momenta have the shape": lambda: latkit.meson_fields(eigen, b, momenta=[1, 2]),
        "not finite": lambda: latkit.meson_fields(eigen, b, momenta=[0, np.nan, 0]),
        "has no fields": lambda: latkit.meson_fields(eigen, []),
        "differ in their components": lambda: latkit.slice_sums([b, b[:, :3]], lattice, parity="odd"),
        "floating-point": lambda: latkit.slice_sums(np.ones(lattice.sites, int), lattice),
        "1 fields on five axes, but 2": lambda: latkit.to_walls([quark, quark], lattice, parity="odd", out=b),
        "a lattice of 5 axes": lambda: latkit.from_walls(b, latkit.wall_lattice(lattice)),
    }
    if latkit.backend == "cpu":  # a GPU works on copies of host arrays, which do not overlap
        refusals["aliases another"] = lambda: eigen.combine([[1], [2]], out=[b, b])
        refusals["aliases the input"] = lambda: eigen.precondition(b, out=b)
    for message, call in refusals.items():
        with pytest.raises(latkit.UsageError, match=message):
            call()


def test_an_error_on_one_rank_reaches_all(odd, spinor_set):
    eigen, _ = spinor_set
    b = odd.own(odd.random(16))
    short = b[1:] if WORLD.rank == WORLD.size - 1 else b
    for call in (eigen.amplitudes, eigen.precondition, lambda field: latkit.meson_fields(eigen, field)):
        with pytest.raises(latkit.UsageError, match="sites, but this rank has"):
            call(short)
