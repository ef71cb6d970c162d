"""Field files, against NumPy's own reading of their bytes and against other programs' files."""

import json

import latkit
import numpy as np
import pytest
from support import WORLD, flip_bit, gathered, random_complex, site_numbers

EXTENTS = [4, 2, 2, 4]


def test_qlattice_field_is_big_endian_in_the_order_of_the_sites(folder):
    lattice = latkit.Lattice(EXTENTS)
    whole = random_complex(1, 64, 2, 3)
    mine = whole[site_numbers(lattice)]
    latkit.save_field(folder / "a.field", mine, lattice, "qlat-field", bits=32)
    assert (folder / "a.field").read_bytes().endswith(b"END_HEADER\n" + whole.astype(">c8").tobytes())
    loaded = latkit.load_field(folder / "a.field", lattice, np.complex128)
    assert np.array_equal(loaded, mine.astype("c8").reshape(-1, 6))
    with pytest.raises(latkit.UsageError, match="give a dtype"):
        latkit.load_field(folder / "a.field")
    flip_bit(folder / "a.field", -1)
    with pytest.raises(latkit.CorruptError, match=r"a\.field"):
        latkit.load_field(folder / "a.field", lattice, np.float32)


def test_selection_and_selected_field(folder):
    lattice = latkit.Lattice(EXTENTS)
    numbers = site_numbers(lattice)
    sites = np.flatnonzero(numbers % 5 == 0)
    latkit.save_selection(folder / "s.field", lattice, sites, numbers[sites] + 2**50)
    ranks = np.where(np.arange(64) % 5 == 0, np.arange(64) + 2**50, -1)
    assert (folder / "s.field").read_bytes().endswith(ranks.astype(">i8").tobytes())
    assert np.array_equal(latkit.load_selection(folder / "s.field", lattice), [sites, numbers[sites] + 2**50])
    latkit.save_field(folder / "s.sfield", numbers[sites].astype(np.int32), lattice, "qlat-sfield", sites=sites)
    assert (folder / "s.sfield").read_bytes().endswith(np.arange(0, 64, 5, dtype=">i4").tobytes())
    assert np.array_equal(latkit.load_field(folder / "s.sfield", lattice, np.int32, sites=sites)[:, 0], numbers[sites])


@pytest.mark.parametrize("format", ["gpt", "gpt-lime", "hadrons", "quda-vectors"])
def test_vectors(folder, format):
    lattice = latkit.Lattice([*EXTENTS, 2], [1, 1, 1, 1, 0], ranks=[0, 0, 0, 0, 1])
    whole = random_complex(2, 3, 64, 12).astype(np.complex64)
    eigenvalues = [0.1, 0.2, 1 / 3] if format in ("gpt", "hadrons") else None
    with latkit.FieldFileWriter(folder / "v", format, lattice, eigenvalues=eigenvalues) as writer:
        writer.write(whole[:, site_numbers(lattice, odd=True)], parity="odd", stacked=True)
    file = latkit.FieldFile(folder / "v", ls=2)
    assert (file.format, file.vector_count, file.vector.extents) == (format, 3, (*EXTENTS, 2))
    assert list(file.eigenvalues) == (eigenvalues or [])
    numbers = site_numbers(file.lattice_of(file.vector), odd=True)
    assert np.array_equal(file.read_vectors(1, dtype=np.complex128), whole[1:, numbers])
    assert latkit.verify(folder / "v")["format"] == format


def test_an_exception_discards_the_draft(folder):
    lattice = latkit.Lattice(EXTENTS)
    writer = latkit.FieldFileWriter(folder / "f", "gpt", lattice)
    with pytest.raises(latkit.UsageError, match="complex"), writer:
        writer.write(np.zeros((lattice.sites, 2), np.complex64), name="/é")
        writer.write(np.zeros((lattice.sites, 2)))
    WORLD.Barrier()
    assert list(folder.iterdir()) == []


def test_propagator_of_usqcd(folder):
    lattice = latkit.Lattice(EXTENTS)
    with latkit.FieldFileWriter(folder / "p", "usqcd-propagator", lattice, text="<&>") as writer:
        writer.write(np.ones(lattice.sites, np.complex64), box=([0, 0, 0, 1], [4, 2, 2, 1]))
        for colour in range(3):
            writer.write(np.full((lattice.sites, 3), colour, np.complex64), colour=colour)
    file = latkit.FieldFile(folder / "p", lattice)
    assert "ThreeSink</type><info>&lt;&amp;&gt;" in file.text
    assert [record.colour for record in file.records] == [None, 0, 1, 2]
    assert np.array_equal(file.read(0)[:, 0], lattice.coordinates()[:, 3] == 1)


def test_real_propagator_gives_its_published_correlator(fixtures):
    lattice = latkit.Lattice([4, 4, 4, 8])
    propagator = latkit.load_field(fixtures / "qlattice-files" / "psrc-prop-0.field", lattice, np.complex128)
    sums = WORLD.allreduce(np.bincount(lattice.coordinates()[:, 3], (abs(propagator) ** 2).sum(1), 8))
    lines = (fixtures / "qlattice-files" / "pion-corr.txt").read_text().splitlines()
    assert sums == pytest.approx([float(line.split()[-1]) for line in lines if line.split()[1] == "re"], rel=1e-7)


def test_real_sparse_domain_and_array(fixtures):
    file = latkit.FieldFile(fixtures / "gpt-files" / "exact")
    numbers = site_numbers(file.lattice_of(file.records[0]))
    points = np.hstack([gathered(numbers, file.read(f"/header/sparse_domain/cl{axis}").real) for axis in range(4)])
    assert np.array_equal(points[:64], file.read("/header/all_positions"))
    stated = json.loads((fixtures / "gpt-files" / "expected.json").read_text())["exact"]["entries"]
    name = "/[0, 2, 2, 4]/propagator"
    assert WORLD.allreduce((abs(file.read(name)) ** 2).sum()) == pytest.approx(stated[name]["norm2"], rel=1e-12)
