"""examples/08_measurement_job.py, against dense matrices on a tiny lattice."""

import itertools
import runpy
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import latkit
import numpy as np
import pytest
from mpi4py import MPI
from support import FOUR_AXES, WORLD, gathered, on_root, random_complex, site_numbers

JOB = Path(__file__).parents[2] / "examples" / "08_measurement_job.py"
EXTENTS, LS, MASS, HEIGHT = [2, 2, 2, 6], 3, 0.1, 1.8
SITES, TIMES = np.prod(EXTENTS), EXTENTS[3]
COORDINATES = np.indices(EXTENTS[::-1]).reshape(4, -1)[::-1].T
POINTS = [[0, 0, 0, 0], [1, 0, 1, 5]]
IS_SINK = np.arange(SITES) % 5 < 2
MODES, BASIS = 18, 12

SIGMA = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
# DeGrand and Rossi's.
GAMMA = [np.kron([[0, 1j], [-1j, 0]], sign * sigma) for sign, sigma in zip([1, -1, 1], SIGMA, strict=True)]
GAMMA.append(np.kron([[0, 1], [1, 0]], np.eye(2)))
PLUS, MINUS = np.diag([1, 1, 0, 0]), np.diag([0, 0, 1, 1])


def number_of(point):
    return np.ravel_multi_index(point, EXTENTS, mode="wrap", order="F")


def random_links():
    """Unitary, and near the unit matrix."""
    noise = random_complex(1, SITES, 4, 3, 3)
    values, vectors = np.linalg.eigh(0.2 * (noise + noise.conj().swapaxes(-1, -2)))
    return vectors * np.exp(1j * values)[..., None, :] @ vectors.conj().swapaxes(-1, -2)


def dense_operator(links):
    """D, entry by entry, on the index (s, site, spin, colour)."""
    matrix = np.zeros((LS, SITES, 12, LS, SITES, 12), complex)
    for s, x in itertools.product(range(LS), range(SITES)):
        matrix[s, x, :, s, x] += (5 - HEIGHT) * np.eye(12)
        matrix[s, x, :, (s + 1) % LS, x] += (MASS if s == LS - 1 else -1) * np.kron(MINUS, np.eye(3))
        matrix[s, x, :, s - 1, x] += (MASS if s == 0 else -1) * np.kron(PLUS, np.eye(3))
        for mu, step in enumerate(np.eye(4, dtype=int)):
            y = number_of(COORDINATES[x] + step)
            link = links[x, mu] * (-1 if mu == 3 and COORDINATES[x, 3] == TIMES - 1 else 1)
            matrix[s, x, :, s, y] -= np.kron(np.eye(4) - GAMMA[mu], link) / 2
            matrix[s, y, :, s, x] -= np.kron(np.eye(4) + GAMMA[mu], link.conj().T) / 2
    return matrix.reshape(LS * SITES * 12, -1)


def on_walls(first, last):
    """From a quark field to five axes, with these projectors at the two ends."""
    ends = np.eye(LS)[:, :1], np.eye(LS)[:, -1:]
    spins = (np.kron(np.eye(SITES), np.kron(projector, np.eye(3))) for projector in (first, last))
    return sum(np.kron(end, spin) for end, spin in zip(ends, spins, strict=True))


def pions(propagator):
    """tr S(x, y) gamma_5 S(y, x) gamma_5, in the form |S|², as (source point, distance in time)."""
    by_time = (np.abs(propagator) ** 2).reshape(TIMES, -1, SITES, 12).sum(axis=(1, 3))
    return np.array([np.roll(by_time[:, y], -COORDINATES[y, 3]) for y in range(SITES)])


def prepare(folder):
    """Writes the job's inputs, and returns the quark's propagator and its low modes' part as dense matrices."""
    alone = MPI.COMM_SELF
    lattice = latkit.Lattice([*EXTENTS, LS], checkerboard=FOUR_AXES, comm=alone)
    walls = latkit.Lattice(EXTENTS, comm=alone)
    links = random_links()
    latkit.save_gauge(folder / "links", links, walls, sync=False)
    latkit.save_points(folder / "points.lati", POINTS, EXTENTS, comm=alone, sync=False)
    latkit.save_selection(folder / "sinks.field", walls, np.flatnonzero(IS_SINK), sync=False)

    whole = dense_operator(links)
    odd = np.tile(np.repeat(COORDINATES.sum(axis=1) % 2 == 1, 12), LS)
    even_inverse = np.linalg.inv(whole[~odd][:, ~odd])
    up, down = even_inverse @ whole[~odd][:, odd], whole[odd][:, ~odd] @ even_inverse
    schur = whole[odd][:, odd] - whole[odd][:, ~odd] @ up
    values, vectors = np.linalg.eigh(schur.conj().T @ schur)
    modes = vectors.T[:MODES].reshape(MODES, -1, 12)
    made = latkit.compress_eigenvectors(modes, values[:MODES], lattice, block=[2, 2, 2, 2, LS], nbasis=BASIS)
    assert made.errors.max() > 0.1, "the correction must also make up for the compression"
    latkit.save_cevec(folder / "modes", made, nsingle=2, sync=False)
    stored = latkit.load_cevec(folder / "modes", lattice)
    kept = np.array([stored.vector(j, dtype=complex).ravel() for j in range(MODES)]).T

    source, sink = on_walls(PLUS, MINUS), on_walls(MINUS, PLUS).T
    at_sink = (sink[:, odd] @ kept - sink[:, ~odd] @ (up @ kept)) / values[:MODES]
    adjoint = (schur @ kept).conj().T
    return sink @ np.linalg.solve(whole, source), at_sink @ (adjoint @ source[odd] - adjoint @ down @ source[~odd])


def arguments(folder, out):
    paths = {"gauge": "links", "modes": "modes", "points": "points.lati", "sinks": "sinks.field", "out": out}
    return [str(JOB), f"--mass={MASS}", f"--ls={LS}", *(f"--{name}={folder / path}" for name, path in paths.items())]


@pytest.fixture(scope="module")
def job():
    """Runs it on the ranks that run the tests."""
    if WORLD.size > TIMES // 2:
        pytest.skip("the lattice has fewer blocks than there are ranks")
    folder = Path(WORLD.bcast(tempfile.mkdtemp(prefix="latkit ") if WORLD.rank == 0 else None))
    exact, low = WORLD.bcast(prepare(folder) if WORLD.rank == 0 else None)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(JOB.parent)
        patch.setattr(sys, "argv", arguments(folder, "out"))
        patch.setattr(sys, "dont_write_bytecode", True)
        runpy.run_path(str(JOB), run_name="__main__")
    yield SimpleNamespace(folder=folder, out=folder / "out", exact=exact, low=low)
    on_root(lambda: shutil.rmtree(folder))


def tag_of(point):
    return "xg=({},{},{},{})".format(*point)


def column_of(propagator, point):
    """As (site, sink's component, source's component)."""
    return propagator.reshape(SITES, 12, SITES, 12)[:, :, number_of(point)]


def expected_parts(job):
    sources = [number_of(point) for point in POINTS]
    low = pions(job.low).mean(axis=0)
    correction = (pions(job.exact) - pions(job.low))[sources].mean(axis=0)
    return np.array([low + correction, low, correction])


def test_the_dense_propagator_is_gamma5_hermitian(job):
    gamma5 = np.tile(np.repeat([1, 1, -1, -1], 3), SITES)
    np.testing.assert_allclose(gamma5[:, None] * job.exact * gamma5, job.exact.conj().T, atol=1e-12)


def test_the_correlator_is_that_of_the_dense_inverse(job):
    expected = expected_parts(job)
    table = latkit.load_table(job.out / "pion.lat")
    assert (table.axes, table.labels[0]) == (("part", "t"), ("total", "low", "correction"))
    np.testing.assert_allclose(table.values, expected, rtol=2e-5)
    # The tolerance must tell the average from that over the solved points, and each part from nothing.
    at_points = pions(job.low)[[number_of(point) for point in POINTS]].mean(axis=0)
    assert np.abs(at_points / expected[1] - 1).max() > 0.01
    assert np.abs(expected[1:] / expected[0]).max(axis=1).min() > 0.1


def test_each_source_has_its_tables(job):
    tables = latkit.TableArchive(job.out / "sources.qar")
    for point in POINTS:
        parts = [pions(propagator)[number_of(point)] for propagator in (job.exact, job.low)]
        np.testing.assert_allclose(tables[f"{tag_of(point)} ; pion.lat"].values, parts, rtol=2e-5)
        expected = column_of(job.exact, point)[[number_of(sink) for sink in POINTS]]
        found = tables[f"{tag_of(point)} ; propagator.lat"].values
        np.testing.assert_allclose(found.reshape(-1, 12, 12), expected, atol=1e-6)


def test_the_sparse_propagators_are_columns_of_the_dense_inverse(job):
    with latkit.open_fields(job.out / "propagators") as fields:
        assert list(fields) == [tag_of(point) for point in POINTS]
        for point in POINTS:
            sites, rows = fields.read_sparse(tag_of(point), np.complex128, as_float=True)
            found = gathered(site_numbers(fields.lattice_of(tag_of(point)))[sites], rows)
            np.testing.assert_allclose(found.reshape(-1, 12, 12), column_of(job.exact, point)[IS_SINK], atol=1e-6)


def test_three_ranks_find_the_same(job, run_python):
    script = f"""import runpy, sys
sys.argv = {arguments(job.folder, "three")!r}
sys.path.insert(0, {str(JOB.parent)!r})
sys.dont_write_bytecode = True
runpy.run_path(sys.argv[0], run_name="__main__")"""
    done = run_python(script, ranks=3)
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(latkit.load_table(job.folder / "three/pion.lat").values, expected_parts(job), rtol=2e-5)


def test_qlattice_reads_the_results(job, run_python, folder):
    pytest.importorskip("qlat", reason="Qlattice is not installed")
    tag = tag_of(POINTS[1])
    script = f"""import numpy as np, qlat as q
q.begin_with_mpi([[1, 1, 1, 1]])
pion = q.load_lat_data({str(job.out / "pion.lat")!r})
assert pion.dim_indices(0) == ["total", "low", "correction"]

sinks = q.FieldSelection()
sinks.load({str(job.folder / "sinks.field")!r})
sparse = q.SelProp(sinks)
fields = q.open_fields({str(job.out / "propagators")!r}, "r")
sparse.load_double_from_float(fields, {tag!r})
fields.close()

points = q.PointsSelection()
points.load({str(job.folder / "points.lati")!r})
at_points = q.PselProp(points)
at_points.load({str(job.out / "sources" / f"{tag} ; propagator.lat")!r})
np.savez("read.npz", pion=pion.to_numpy(), sparse=np.asarray(sparse), at_points=np.asarray(at_points))
q.end_with_mpi()"""
    done = run_python(script)
    assert done.returncode == 0, done.stdout + done.stderr
    read, column = np.load(folder / "read.npz"), column_of(job.exact, POINTS[1])
    np.testing.assert_allclose(read["pion"], expected_parts(job), rtol=2e-5)
    np.testing.assert_allclose(read["sparse"][:, 0], column[IS_SINK], atol=1e-6)
    np.testing.assert_allclose(read["at_points"][:, 0], column[[number_of(point) for point in POINTS]], atol=1e-6)
