"""Compressed eigenvectors, against NumPy and against the figures of GPT's own sets."""

import json
import shutil
import tracemalloc

import latkit
import numpy as np
import pytest
from support import FOUR_AXES, WORLD, OnlyDlpack, flip_bit, gathered, on_root, random_complex, site_numbers

EXTENTS = [4, 4, 4, 12, 2]
BLOCK = [2, 2, 2, 4, 2]
ODD_SITES = np.prod(EXTENTS) // 2
EIGENVALUES = np.linspace(0.1, 1.0, 10)


@pytest.fixture(scope="module")
def lattice():
    return latkit.Lattice(EXTENTS, checkerboard=FOUR_AXES)


@pytest.fixture(scope="module")
def modes():
    """Orthonormal, as (vector, site, component)."""
    columns, _ = np.linalg.qr(random_complex(1, ODD_SITES * 12, len(EIGENVALUES)))
    return np.ascontiguousarray(columns.T).reshape(-1, ODD_SITES, 12)


@pytest.fixture(scope="module")
def eigen(lattice, modes):
    return latkit.compress_eigenvectors(own(lattice, modes), EIGENVALUES, lattice, block=BLOCK, nbasis=len(modes))


def own(lattice, vectors):
    return np.ascontiguousarray(vectors[..., site_numbers(lattice, odd=True), :])


def deflated(modes, b):
    overlaps = np.einsum("jsc,...sc->...j", modes.conj(), b) / EIGENVALUES[: len(modes)]
    return np.einsum("...j,jsc->...sc", overlaps, modes)


def assert_close(found, expected, tolerance=1e-5):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def test_a_whole_basis_loses_nothing(eigen, lattice, modes):
    assert (len(eigen), eigen.nbasis, list(eigen.block)) == (10, 10, BLOCK)
    assert eigen.errors.max() < 1e-3
    assert_close(eigen.vector(3), own(lattice, modes[3]))
    assert_close(eigen.vector(-1, dtype="complex128"), own(lattice, modes[9]))
    stack = np.empty((4, lattice.odd_sites, 12), np.complex64)
    assert eigen.vector(5, out=stack) is stack
    assert_close(stack, own(lattice, modes[5:9]))


@pytest.mark.parametrize("optimal", [False, True])
def test_a_short_basis_reports_its_errors(lattice, modes, optimal):
    short = latkit.compress_eigenvectors(
        list(own(lattice, modes)), EIGENVALUES, lattice, block=BLOCK, nbasis=4, optimal=optimal
    )
    kept = [gathered(site_numbers(lattice, odd=True), short.vector(j)) for j in range(len(modes))]
    np.testing.assert_allclose(short.errors, np.linalg.norm((kept - modes).reshape(10, -1), axis=1), atol=1e-3)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("stack", [(), (3,), (2, 2)])
def test_deflate(eigen, lattice, modes, dtype, stack):
    b = random_complex(2, *stack, ODD_SITES, 12).astype(dtype)
    x = eigen.deflate(own(lattice, b))
    assert x.dtype == dtype
    assert_close(x, own(lattice, deflated(modes, b)))
    assert_close(eigen.deflate(own(lattice, b), modes=4), own(lattice, deflated(modes[:4], b)))


def test_deflate_takes_any_kind_of_array(eigen, lattice, modes):
    whole = random_complex(3, ODD_SITES, 12)
    b, expected = own(lattice, whole), own(lattice, deflated(modes, whole))
    for source in [OnlyDlpack(b), memoryview(b), np.asfortranarray(b), b.astype(">c16")]:
        assert_close(eigen.deflate(source), expected)
    assert_close(eigen.deflate(b.reshape(-1, 4, 3)), expected.reshape(-1, 4, 3))
    assert_close(eigen.deflate([b, 2 * b])[1], 2 * expected)
    eigen.deflate(b, out=OnlyDlpack(b))
    assert_close(b, expected)


def test_deflate_takes_torch_tensors(eigen, lattice, modes):
    torch = pytest.importorskip("torch")
    whole = random_complex(4, ODD_SITES, 12)
    b = torch.from_numpy(own(lattice, whole))
    assert_close(eigen.deflate(b).numpy(), own(lattice, deflated(modes, whole)))
    assert_close(eigen.deflate(b.conj()).numpy(), own(lattice, deflated(modes, whole.conj())))
    with pytest.raises(latkit.UsageError, match="conjugated"):
        eigen.deflate(b, out=torch.empty_like(b).conj())
    eigen.deflate(b, out=b)
    assert_close(b.numpy(), own(lattice, deflated(modes, whole)))


def test_deflate_makes_no_array(eigen, lattice):
    b = random_complex(5, 8, lattice.odd_sites, 12)
    tracemalloc.start()
    eigen.deflate(b, out=b)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < b[0].nbytes / 2


@pytest.mark.parametrize("keep_16bit", [False, True])
def test_save_and_load(eigen, lattice, modes, folder, keep_16bit):
    latkit.save_cevec(folder / "set", eigen, layout=[1, 2, 1, 1], nsingle=0, sync=False)
    loaded = latkit.load_cevec(folder / "set", lattice, keep_16bit=keep_16bit)
    np.testing.assert_allclose(loaded.eigenvalues, EIGENVALUES)
    b = random_complex(6, ODD_SITES, 12)
    assert_close(loaded.deflate(own(lattice, b)), own(lattice, deflated(modes, b)), 1e-3)
    assert len(latkit.load_cevec(folder / "set", lattice, nmax=3)) == 3
    assert latkit.verify(folder / "set", dims=EXTENTS, deep=True)["ok"]
    with pytest.raises(latkit.Error, match="set"):
        latkit.save_cevec(folder / "set", eigen, overwrite=False)


@pytest.mark.parametrize("case", ["mixed", "files_2112", "files_36", "odd_blocks", "split_s", "zipped"])
def test_gpt_sets(fixtures, case):
    path = fixtures / "cevec" / case
    facts = json.loads((path / "case.json").read_text())
    lattice = latkit.Lattice(facts["dims"], checkerboard=FOUR_AXES)
    eigen = latkit.load_cevec(path, lattice)
    assert (len(eigen), eigen.nbasis) == (facts["neig"], facts["nbasis"])
    np.testing.assert_allclose(eigen.eigenvalues, np.arange(1, len(eigen) + 1) ** 2 / 30000)
    for promoted in facts["promoted"]:
        vector = gathered(site_numbers(lattice, odd=True), eigen.vector(promoted["vector"]))
        assert np.sum(np.abs(vector) ** 2, dtype=float) == pytest.approx(promoted["norm2"], rel=1e-5)
        for spot in promoted["spots"]:
            assert vector[spot["site"], spot["component"]] == pytest.approx(complex(*spot["value"]), abs=1e-4)


def test_a_gpt_set_is_copied_byte_for_byte(fixtures, folder):
    path = fixtures / "cevec/files_2112"
    eigen = latkit.load_cevec(path, latkit.Lattice([8, 4, 4, 8, 2], FOUR_AXES), keep_16bit=True)
    latkit.save_cevec(folder / "copy", eigen, layout=[2, 1, 1, 2], nsingle=2, sync=False)
    # latkit appends the global lattice.
    assert (folder / "copy/metadata.txt").read_bytes().startswith((path / "metadata.txt").read_bytes())
    for name in ["eigen-values.txt", *(f"{n:02}/{n:010}.compressed" for n in range(4))]:
        assert (folder / "copy" / name).read_bytes() == (path / name).read_bytes()


def test_damage_is_named_on_every_rank(eigen, lattice, folder):
    latkit.save_cevec(folder / "set", eigen, layout=[1, 1, 1, 1], sync=False)
    data = folder / "set/00/0000000000.compressed"
    flip_bit(data, 100)
    for call in [lambda: latkit.load_cevec(folder / "set", lattice), lambda: latkit.verify(folder / "set")]:
        with pytest.raises(latkit.CorruptError, match=data.name) as raised:
            call()
        assert raised.value.path == str(data)
    assert not latkit.verify(folder / "set", check=False)["ok"]
    assert len(latkit.load_cevec(folder / "set", lattice, verify=False)) == 10
    on_root(lambda: (folder / "set/metadata.txt").write_text("s[0] = four\n"))
    with pytest.raises(latkit.FormatError, match="metadata.txt"):
        latkit.load_cevec(folder / "set", lattice)
    on_root(lambda: shutil.rmtree(folder / "set"))
    with pytest.raises(latkit.Error, match="set"):
        latkit.load_cevec(folder / "set", lattice)


def test_wrong_arguments(eigen, lattice):
    b = np.zeros((lattice.odd_sites, 12), np.complex64)
    for call in [
        lambda: eigen.deflate(b[:, :11]),
        lambda: eigen.deflate(b.real),
        lambda: eigen.deflate(b, out=b.astype(np.complex128)),
        lambda: eigen.deflate(b, out=np.asfortranarray(b)),
        lambda: eigen.deflate(b, modes=11),
        lambda: eigen.vector(10),
        lambda: latkit.compress_eigenvectors(b, [1.0], lattice, block=[3, 2, 2, 2, 2], nbasis=1),
        lambda: latkit.Lattice([4, 4, 4, 0]),
        lambda: latkit.Lattice([4, 4, 4, 4], ranks=[5, 5, 5, 5]),
    ]:
        with pytest.raises(latkit.UsageError):
            call()
    with pytest.raises(TypeError):
        eigen.deflate("b")


def test_one_ranks_wrong_array_fails_on_all(eigen, lattice):
    sites = lattice.odd_sites - (WORLD.rank == WORLD.size - 1)
    with pytest.raises(latkit.UsageError, match="sites"):
        eigen.deflate(np.zeros((sites, 12), np.complex64))


def test_each_part_of_a_split_communicator_has_its_own_set(modes, folder):
    colour = WORLD.rank % 2
    comm = WORLD.Split(colour)
    lattice = latkit.Lattice(EXTENTS, FOUR_AXES, comm=comm)
    comm.Free()
    vectors = own(lattice, modes[4 * colour :][:4])
    eigen = latkit.compress_eigenvectors(vectors, EIGENVALUES[:4], lattice, block=BLOCK, nbasis=4)
    latkit.save_cevec(folder / f"{colour}", eigen, layout=[1, 1, 1, 1], sync=False)
    assert_close(latkit.load_cevec(folder / f"{colour}", lattice).vector(1), vectors[1], 1e-3)
