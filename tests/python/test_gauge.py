"""Gauge files, against their own bytes and a plaquette in NumPy."""

import resource

import latkit
import numpy as np
import pytest
from mpi4py.MPI import COMM_SELF
from support import GOLDEN, flip_bit, random_complex, site_numbers

EXTENTS = [2, 4, 2, 6]


def random_links():
    unitary, _ = np.linalg.qr(random_complex(1, np.prod(EXTENTS), 4, 3, 3))
    return unitary / (np.linalg.det(unitary) ** (1 / 3))[..., None, None]


def plain_plaquette(links):
    u = np.moveaxis(links.reshape(*EXTENTS[::-1], 4, 3, 3), 4, 0)

    def path(first, second):
        return u[first] @ np.roll(u[second], -1, axis=3 - first)

    planes = [(mu, nu) for mu in range(4) for nu in range(mu)]
    return np.mean([np.sum(path(mu, nu) * path(nu, mu).conj(), axis=(-2, -1)).real for mu, nu in planes]) / 3


@pytest.mark.parametrize(
    "form", [{}, {"format": "ILDG"}, {"bits": 32, "rows": 2}, {"format": "milc"}, {"format": "openQCD"}]
)
def test_save_and_load(folder, form):
    lattice = latkit.Lattice(EXTENTS)
    whole = random_links()
    latkit.save_gauge(folder / "links", whole[site_numbers(lattice)], lattice, sync=False, **form)
    links = latkit.load_gauge(folder / "links")
    info = latkit.info(folder / "links")
    assert info["format"] == form.get("format", "nersc").lower()
    tolerance = 1e-6 if info["precision"] == 32 else 0
    np.testing.assert_allclose(links, whole[site_numbers(links.lattice)], atol=tolerance)
    assert latkit.plaquette(links) == pytest.approx(plain_plaquette(whole), abs=1e-7)
    assert latkit.plaquette(links.astype(np.complex64)) == pytest.approx(plain_plaquette(whole), abs=1e-6)
    assert latkit.verify(folder / "links")["ok"]


def test_the_links_are_the_files_bytes():
    path = GOLDEN / "gauge/2x1x1x2.nersc"
    stored = np.frombuffer(path.read_bytes().partition(b"END_HEADER\n")[2], ">c8").reshape(4, 4, 3, 3)
    assert np.array_equal(latkit.load_gauge(path, comm=COMM_SELF, dtype="complex64"), stored)


@pytest.mark.parametrize(
    ("name", "plaquette"),
    [
        ("gauge-files/toolbox-8x8x8x4-3x3-f64be.nersc", 0.503866446950),
        ("gauge-files/chroma-4x4x4x8-f64.ildg", 0.994804132267),
        ("gauge-files/milc-4x4x4x8-f32.scidac", 0.569055724369),
        ("milc-openqcd/milc-4x4x4x4-le.milc", 0.594850158947),
        ("milc-openqcd/made-4x6x4x8-periodic.cnfg", 0.327500710171),
    ],
)
def test_real_files(fixtures, name, plaquette):
    assert latkit.plaquette(latkit.load_gauge(fixtures / name)) == pytest.approx(plaquette, abs=1e-10)


def test_errors(folder):
    lattice = latkit.Lattice(EXTENTS)
    links = random_links()[site_numbers(lattice)]
    with pytest.raises(latkit.UsageError, match="lattice"):
        latkit.plaquette(links)
    latkit.save_gauge(folder / "links", links, lattice, sync=False)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(latkit.IoError, match="too large"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
            latkit.save_gauge(folder / "other", links, lattice)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with pytest.raises(latkit.Error, match="links"):
        latkit.load_gauge(folder / "links", latkit.Lattice([4, 4, 4, 4]))
    flip_bit(folder / "links", -1)
    with pytest.raises(latkit.CorruptError, match="links"):
        latkit.load_gauge(folder / "links")
