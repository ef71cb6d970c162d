"""latkit.gpt against GPT's own calls. They are skipped where GPT is not installed."""

import json
import sys

import latkit
import numpy as np
import pytest
from mpi4py import MPI
from support import WORLD, flip_bit, on_root, random_complex

# As GPT orders axes: s, x, y, z, t. The coarse grid has room for 16 lanes.
EXTENTS = [4, 8, 4, 4, 4 * WORLD.size]
BLOCK = [2, 2, 2, 2, 2]


@pytest.fixture(scope="session")
def grid(g):
    return g.grid(EXTENTS, g.single, g.redblack)


def filled(g, lattice, seed):
    """The values depend on the global site only."""
    grid = lattice.grid
    if grid.cb.n == 2:
        lattice.checkerboard(g.odd)
    whole = random_complex(seed, *grid.fdimensions, *lattice.otype.shape)
    sites = g.coordinates(lattice)
    lattice[sites] = np.ascontiguousarray(whole[tuple(sites.T)], grid.precision.complex_dtype)
    return lattice


def values(lattice):
    """`lattice[:]` goes wrong once two grids have the same extents and other ranks."""
    return lattice[sys.modules["gpt"].coordinates(lattice)]


def random_set(g, grid, nbasis=12, vectors=14):
    coarse = g.block.grid(grid, BLOCK)
    basis = [filled(g, g.vspincolor(grid), seed) for seed in range(nbasis)]
    cevec = [filled(g, g.vcomplex(coarse, nbasis), 100 + seed) for seed in range(vectors)]
    return basis, cevec, [(number + 1) / 7 for number in range(vectors)]


def cevec_format(g, **options):
    return g.format.cevec({"nsingle": 2, "max_read_blocks": 16} | options)


@pytest.fixture
def saved(g, grid, folder):
    """A set that GPT wrote."""
    path = str(folder / "saved")
    g.save(path, random_set(g, grid), cevec_format(g))
    return path


def assert_same_sets(ours, theirs):
    assert ours[2] == theirs[2]
    for mine, other in zip([*ours[0], *ours[1]], [*theirs[0], *theirs[1]], strict=True):
        assert mine.describe() == other.describe()
        assert mine.grid.describe() == other.grid.describe()
        assert np.array_equal(values(mine).view(np.uint32), values(other).view(np.uint32))


def assert_close(ours, theirs):
    assert ours.describe() == theirs.describe()
    assert np.linalg.norm(values(ours) - values(theirs)) < 1e-5 * np.linalg.norm(values(theirs))


def files_of(path):
    return {file.relative_to(path): file.read_bytes() for file in path.rglob("*") if file.is_file()}


def gpt_deflation(g, path, grid, **options):
    basis, cevec, evals = g.load(path, grids=grid, **options)
    return g.algorithms.inverter.coarse_deflate(cevec, basis, evals)


@pytest.mark.parametrize("nmax", [None, 5, 13, 100])
def test_load_equals_gpts(g, grid, saved, nmax):
    ours = latkit.gpt.load(saved, grids=grid, nmax=nmax)
    assert_same_sets(ours, g.load(saved, grids=grid, nmax=nmax))
    assert all(vector.grid is grid for vector in ours[0])


def test_only_the_eigenvalues_can_be_loaded(g, grid, saved):
    assert latkit.gpt.load(saved, grids=grid, nmax=0) == ([], [], g.load(saved, grids=grid)[2])


# A coarse vector of these sizes has 1, 2 and 2 pieces, of 4, 10 and 30 components.
@pytest.mark.parametrize(("nbasis", "nsingle"), [(4, 4), (20, 10), (60, 20)])
@pytest.mark.parametrize("files", [None, [1, 2, 1, 1, 1], [1, 1, 2, 2, WORLD.size]])
def test_save_writes_gpts_bytes_and_load_reads_them(g, grid, folder, nbasis, nsingle, files):
    eigen = random_set(g, grid, nbasis, 10)
    format = cevec_format(g, nsingle=nsingle, mpi=files)
    g.save(str(folder / "theirs"), eigen, format)
    latkit.gpt.save(folder / "ours", eigen, format)
    WORLD.Barrier()
    ours, theirs = files_of(folder / "ours"), files_of(folder / "theirs")
    assert [name for name in theirs if name.suffix == ".compressed" and ours.get(name) != theirs[name]] == []
    assert_same_sets(latkit.gpt.load(folder / "theirs", {"grids": grid}), g.load(str(folder / "ours"), grids=grid))


@pytest.mark.parametrize(
    "case",
    ["fp32_only", "mixed", "no_fp32", "files_2112", "files_72", "split_s", "wide_range", "orthonormal"],
)
def test_real_sets_load_as_in_gpt(g, fixtures, case):
    path = fixtures / "cevec" / case
    facts = json.loads((path / "case.json").read_text())
    if facts["dims"][3] // facts["block"][3] % (2 * WORLD.size) != 0:
        pytest.skip("Grid cannot share this set's coarse grid among the ranks")
    grid = g.grid([facts["dims"][4], *facts["dims"][:4]], g.single, g.redblack)
    assert_same_sets(latkit.gpt.load(path, grids=grid), g.load(str(path), grids=grid))


def test_an_optimal_basis_is_loaded_whole(g, grid, folder):
    latkit.gpt.save(folder / "set", random_set(g, grid), nsingle=2, optimal=True)
    assert_same_sets(latkit.gpt.load(folder / "set", grids=grid), g.load(str(folder / "set"), grids=grid))
    basis, cevec, _ = latkit.gpt.load(folder / "set", grids=grid, nmax=5)
    assert (len(basis), len(cevec)) == (12, 5)


def test_gpt_deflates_with_what_latkit_loaded(g, grid, saved):
    basis, cevec, evals = latkit.gpt.load(saved, grids=grid)
    source = filled(g, g.vspincolor(grid), 7)
    ours = g.algorithms.inverter.coarse_deflate(cevec, basis, evals)(None)(source)
    assert_close(ours, gpt_deflation(g, saved, grid)(None)(source))


@pytest.mark.parametrize("nmax", [None, 13])
def test_deflation_equals_gpts(g, grid, saved, nmax):
    ours = latkit.gpt.coarse_deflate(saved, grids=grid, nmax=nmax)(None)
    theirs = gpt_deflation(g, saved, grid, nmax=nmax)(None)
    sources = [filled(g, g.vspincolor(grid), 200 + seed) for seed in range(3)]
    expected = theirs(sources)
    for result, wanted in zip(ours(sources), expected, strict=True):
        assert_close(result, wanted)
    assert_close(g(ours * sources[0]), expected[0])
    unlabelled = g.vspincolor(grid)
    ours(unlabelled, sources[1])
    assert_close(unlabelled, expected[1])
    ours(sources[2], sources[2])
    assert_close(sources[2], expected[2])


def test_deflation_in_double_precision(g, grid, saved):
    double_grid = grid.converted(g.double)
    source = filled(g, g.vspincolor(double_grid), 7)
    expected = gpt_deflation(g, saved, grid)(None)(filled(g, g.vspincolor(grid), 7))
    result = latkit.gpt.coarse_deflate(saved, grids=double_grid)(None)(source)
    assert result.grid is double_grid
    assert_close(g.convert(result, g.single), expected)


def test_deflation_gives_a_solver_its_guess(g, grid, saved):
    def add_source(dst, src):
        g.axpy(dst, 1.0, src, dst)

    space = g.vector_space.explicit_lattice(filled(g, g.vspincolor(grid), 0))
    matrix = g.matrix_operator(add_source, vector_space=space, accept_guess=(True, False))
    source = filled(g, g.vspincolor(grid), 7)
    ours, theirs = (
        g.algorithms.inverter.sequence(deflation, lambda matrix: matrix)(matrix)(source)
        for deflation in (latkit.gpt.coarse_deflate(saved, grids=grid), gpt_deflation(g, saved, grid))
    )
    assert_close(ours, theirs)


def assert_holds_random_set(g, eigen):
    basis, cevec, _ = eigen
    for lattice, seed in [(basis[1], 1), (cevec[3], 103)]:
        assert np.array_equal(values(lattice), values(filled(g, g.lattice(lattice), seed)))


@pytest.mark.parametrize("kind", ["other ranks", "split"])
def test_grids_without_the_default_ranks(g, grid, folder, kind):
    if WORLD.size != 2:
        pytest.skip("it needs 2 ranks")
    g.save(str(folder / "saved"), random_set(g, grid), cevec_format(g, nsingle=12))
    if kind == "split":
        other = grid.split([1, 1, 1, 1, 1], EXTENTS)
    else:
        other = g.grid(EXTENTS, g.single, g.redblack, mpi=[1, 2, 1, 1, 1])
    eigen = latkit.gpt.load(folder / "saved", grids=other)
    assert_holds_random_set(g, eigen)

    latkit.gpt.save(folder / f"again{other.srank}", eigen)
    WORLD.Barrier()
    assert_holds_random_set(g, g.load(str(folder / "again0"), grids=grid))

    source = filled(g, g.vspincolor(other), 7)
    expected = g.algorithms.inverter.coarse_deflate(eigen[1], eigen[0], eigen[2])(None)(source)
    assert_close(latkit.gpt.coarse_deflate(folder / "saved", grids=other)(None)(source), expected)


@pytest.mark.skipif(WORLD.size != 2, reason="it needs 2 ranks")
def test_one_part_of_a_split_grid_deflates_and_saves_alone(g, grid, saved, folder):
    part = grid.split([1, 1, 1, 1, 1], EXTENTS)
    basis, cevec, evals = latkit.gpt.load(saved, grids=part, comm=MPI.COMM_SELF)
    if WORLD.rank == 1:
        expected = g.algorithms.inverter.coarse_deflate(cevec, basis, evals)(None)(basis[0])
        assert_close(latkit.gpt.coarse_deflate(saved, grids=part, comm=MPI.COMM_SELF)(None)(basis[0]), expected)
        latkit.gpt.save(folder / "alone", (basis, cevec, evals), comm=MPI.COMM_SELF)
    WORLD.Barrier()
    assert_same_sets(g.load(str(folder / "alone"), grids=grid), g.load(saved, grids=grid))


def test_a_damaged_set_raises_on_all_ranks(g, grid, saved, folder):
    flip_bit(folder / "saved" / "00" / "0000000000.compressed", 1000)
    for call in (latkit.gpt.load, latkit.gpt.coarse_deflate):
        with pytest.raises(latkit.CorruptError, match="0000000000.compressed"):
            call(saved, grids=grid)
    latkit.gpt.load(saved, grids=grid, verify=False)
    on_root((folder / "saved" / "metadata.txt").unlink)
    with pytest.raises(latkit.Error):
        latkit.gpt.load(saved, grids=grid)


def test_wrong_grids_and_options_are_refused(g, grid, saved):
    full = g.grid(EXTENTS, g.single)
    four_axes = g.grid(EXTENTS[1:], g.single, g.redblack)
    for wrong in (None, {grid.describe(): grid}, full, four_axes, grid.converted(g.double)):
        with pytest.raises(latkit.UsageError, match="grid"):
            latkit.gpt.load(saved, grids=wrong)
    for s in (3, 8):
        with pytest.raises(latkit.Error, match="saved"):
            latkit.gpt.load(saved, grids=g.grid([s, *EXTENTS[1:]], g.single, g.redblack))
    with pytest.raises(latkit.UsageError, match="n_max"):
        latkit.gpt.load(saved, grids=grid, n_max=3)


def test_wrong_vectors_are_refused(g, grid, saved, folder):
    deflate = latkit.gpt.coarse_deflate(saved, grids=grid)(None)
    even = filled(g, g.vspincolor(grid), 0)
    even.checkerboard(g.even)
    for wrong in (even, filled(g, g.vspincolor(grid.converted(g.double)), 0)):
        with pytest.raises(latkit.UsageError, match="a source"):
            deflate(wrong)

    basis, cevec, evals = random_set(g, grid)
    for eigen in [([even, *basis[1:]], cevec, evals), (basis[:8], cevec, evals), (cevec, basis, evals), ([], [], [])]:
        with pytest.raises(latkit.UsageError):
            latkit.gpt.save(folder / "refused", eigen)
    for format in (g.format.gpt(), {"mpi": [2, 1, 1, 1, 1]}):
        with pytest.raises(latkit.UsageError):
            latkit.gpt.save(folder / "refused", (basis, cevec, evals), format)
    assert not (folder / "refused").exists()


@pytest.mark.parametrize("imports", ["gpt as g, latkit", "latkit, gpt as g", "mpi4py.MPI, latkit, gpt as g"])
def test_a_script_exits_cleanly(saved, run_python, imports):
    finished = run_python(
        f"import {imports}\n"
        f"grid = g.grid({EXTENTS}, g.single, g.redblack)\n"
        "basis, cevec, evals = latkit.gpt.load('saved', grids=grid)\n"
        "deflate = latkit.gpt.coarse_deflate('saved', grids=grid)(None)\n"
        "guess = deflate(basis[0])\n"
    )
    assert (finished.returncode, finished.stderr) == (0, "")
