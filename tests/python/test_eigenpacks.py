"""Eigenvectors of every kind and format, against NumPy and against Hadrons' and MILC's files."""

import latkit
import numpy as np
import pytest
from support import FOUR_AXES, WORLD, random_complex

KINDS = {
    "even spinors": ([4, 2, 4, 6, 2], FOUR_AXES, "even", 12),
    "staggered": ([4, 4, 2, 6], [1, 1, 1, 1], "even", 3),
    "all sites": ([4, 2, 2, 6], None, "all", 12),
    "odd spinors on four axes": ([4, 2, 4, 6], [1, 1, 1, 1], "odd", 12),
}
EIGENVALUES = np.arange(1, 6) / 7


def own_part(lattice, parity, whole):
    """From vectors on all sites of the whole lattice."""
    points = lattice.coordinates()
    if parity != "all":
        points = points[points[:, :4].sum(axis=1) % 2 == (parity == "odd")]
    return np.ascontiguousarray(whole[:, np.ravel_multi_index(points.T, lattice.extents, order="F")])


def expanded(eigen):
    return eigen.vector(0, out=np.empty((len(eigen), eigen.sites, eigen.components), np.complex64))


def overlaps(a, b):
    return WORLD.allreduce(np.einsum("isc,jsc->ij", a.conj(), b, dtype=complex))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("stored_as", [None, "hadrons-lc", "gpt-lc"])
def test_any_set_is_compressed_saved_and_loaded(kind, stored_as, folder):
    extents, checkerboard, parity, components = KINDS[kind]
    lattice = latkit.Lattice(extents, checkerboard)
    vectors = own_part(lattice, parity, random_complex(1, 5, np.prod(extents), components))
    shape = {"block": [2] * len(extents), "nbasis": 5, "parity": parity}
    made = latkit.compress_eigenvectors(vectors, EIGENVALUES, lattice, **shape)
    assert made.errors.max() < 1e-5
    written = latkit.save_eigenvectors(folder / "set", made, format=stored_as, sync=False)
    assert written == (stored_as or ("cevec" if parity == "odd" else "gpt-lc"))
    assert written == latkit.check_savable(lattice, vectors=5, components=components, format=stored_as, **shape)

    eigen = latkit.load_eigenvectors(folder / "set", lattice)
    assert (eigen.parity, eigen.components, eigen.block) == (parity, components, (2,) * len(extents))
    assert len(eigen.coordinates()) == eigen.sites == vectors.shape[1]
    np.testing.assert_array_equal(eigen.eigenvalues, EIGENVALUES)
    np.testing.assert_allclose(expanded(eigen), vectors, atol=1e-5)
    expected = np.einsum("j,jsc->sc", overlaps(vectors, vectors[:1])[:, 0] / EIGENVALUES, vectors)
    np.testing.assert_allclose(eigen.deflate(vectors[0]), expected, atol=1e-5 * np.abs(expected).max())


def test_the_limits_of_cevec_name_another_format():
    lattice = latkit.Lattice([4, 4, 4, 4], [1, 1, 1, 1])
    with pytest.raises(latkit.UsageError, match="not 3 on odd sites.*hadrons-lc"):
        latkit.check_savable(lattice, block=[2] * 4, nbasis=4, vectors=8, components=3, format="cevec")
    with pytest.raises(latkit.UsageError, match="format is one of"):
        latkit.check_savable(lattice, block=[2] * 4, nbasis=4, vectors=8, format="hadrons")


def test_hadrons_packs_give_grids_mode(fixtures):
    lattice = latkit.Lattice([6, 4, 4, 8, 4], FOUR_AXES)
    eigen = latkit.load_eigenvectors(fixtures / "scidac/hadrons-lc.1000", lattice)
    path = fixtures / "scidac/hadrons-lc_mode3.1000.bin"
    mode = latkit.compress_eigenvectors(path, None, lattice, block=[2] * 5, nbasis=1)
    np.testing.assert_allclose(eigen.vector(3), mode.vector(0), atol=1e-7)


def test_milcs_vectors_are_compressed_from_their_file(fixtures, folder):
    path = fixtures / "scidac/milc-eigenvectors-12.scidac"
    lattice = latkit.Lattice([4, 4, 4, 4], [1, 1, 1, 1])
    whole = latkit.compress_eigenvectors(path, None, lattice, block=[2] * 4, nbasis=10, nmax=10)
    assert (whole.parity, whole.eigenvalues[0]) == ("even", 0.9439834498040314)
    vectors = expanded(whole)
    np.testing.assert_allclose(overlaps(vectors, vectors), np.eye(10), atol=1e-5)

    facts = latkit.convert(path, folder / "set", to="hadrons-lc", block=[2] * 4, nbasis=4, nmax=10)
    lost = expanded(latkit.load_eigenvectors(folder / "set", lattice)) - vectors
    np.testing.assert_allclose(facts["errors"], np.sqrt(overlaps(lost, lost).diagonal().real), atol=1e-5)
    with pytest.raises(latkit.UsageError, match="overwriting"):
        latkit.convert(path, folder / "set", to="hadrons-lc", block=[2] * 4, nbasis=4)
