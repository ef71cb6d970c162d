"""Field sets, against the hashes of Qlattice's own and against the arrays that were written."""

import hashlib
import json

import latkit
import numpy as np
import pytest
from support import flip_bit, gathered, random_complex, site_numbers

EXTENTS = [4, 2, 2, 6]
WHOLE = random_complex(1, np.prod(EXTENTS), 3)


@pytest.fixture(scope="module")
def lattice():
    return latkit.Lattice(EXTENTS)


@pytest.fixture
def field(lattice):
    return WHOLE[site_numbers(lattice)]


@pytest.mark.parametrize(
    "case", ["dense_12files", "two_lattices", "odd_names", "sparse", "sparse_empty", "duplicates", "packed_nested"]
)
def test_qlattice_sets(fixtures, case):
    expected = json.loads((fixtures / "fields" / case / "expected.json").read_text(encoding="utf-8"))
    with latkit.open_fields(fixtures / "fields" / case / expected["set"]) as fields:
        assert list(fields) == expected["names"]
        assert list(fields.layout) == expected["layout"]
        for name, number in expected["should_read"].items():
            record = expected["records"][number]
            assert fields.info(name)[:3] == (tuple(record["lattice"]), record["sparse"], record["sites"])
            sites, values = fields.read_sparse(name)
            whole = gathered(site_numbers(fields.lattice_of(name))[sites], values)
            assert hashlib.sha256(whole.tobytes()).hexdigest() == record["sha256"]
            dense = fields.read(name)
            assert np.array_equal(dense[sites], values)
            assert not np.delete(dense, sites, axis=0).any()


def test_write_append_and_read(lattice, field, folder):
    chosen = np.flatnonzero(site_numbers(lattice) % 5 == 0)
    with latkit.open_fields(folder / "set", "w", lattice=lattice, layout=[2, 1, 1, 2], sync=False) as fields:
        fields.write("prop ; ψ=\"1\"\n", field)
        fields.write("float", field, as_float=True)
        assert "float" in fields
    with latkit.open_fields(folder / "set", "a", lattice=lattice, sync=False) as fields:
        fields.write("sparse", field[chosen], sites=chosen)
        fields.write("numbers", site_numbers(lattice).astype(np.int16))
    with latkit.open_fields(folder / "set") as fields:
        assert list(fields) == ['prop ; ψ="1"\n', "float", "sparse", "numbers"]
        assert fields.layout == (2, 1, 1, 2)
        assert "other" not in fields
        assert np.array_equal(fields.read('prop ; ψ="1"\n', dtype="complex128"), field)
        assert np.array_equal(fields.read("float", "complex128", as_float=True), field.astype(np.complex64))
        assert np.array_equal(fields.read("numbers", np.int16)[:, 0], site_numbers(lattice))
        sites, values = fields.read_sparse("sparse", "complex128")
        assert np.array_equal(sites, chosen)
        assert np.array_equal(values, field[chosen])
    assert latkit.info(folder / "set")["format"] == "fields"
    assert latkit.verify(folder / "set")["ok"]


def test_an_exception_replaces_no_set(lattice, field, folder):
    with latkit.open_fields(folder / "set", "x", lattice=lattice, sync=False) as fields:
        fields.write("old", field)
    with pytest.raises(ZeroDivisionError), latkit.open_fields(folder / "set", "w", lattice=lattice) as fields:
        fields.write("new", field)
        raise ZeroDivisionError
    with latkit.open_fields(folder / "set") as fields:
        assert list(fields) == ["old"]


def test_errors(lattice, field, folder):
    with latkit.open_fields(folder / "set", "w", lattice=lattice, layout=[1, 1, 1, 1], sync=False) as writer:
        writer.write("field", field)
        with pytest.raises(latkit.UsageError):
            writer.write("short", field[1:])
        with pytest.raises(latkit.UsageError):
            writer.write("unordered", field[:2], sites=[1, 0])
    with pytest.raises(latkit.UsageError, match="closed"):
        writer.write("late", field)
    with pytest.raises(latkit.Error, match="set"):
        latkit.open_fields(folder / "set", "x", lattice=lattice)
    flip_bit(folder / "set/00/0000000000", -1)
    with latkit.open_fields(folder / "set") as reader:
        with pytest.raises(latkit.UnknownFieldError, match="'absent'"):
            reader.read("absent")
        with pytest.raises(latkit.UsageError):
            reader.write("field", field, lattice=lattice)
        with pytest.raises(latkit.UsageError):
            reader.read("field", out=np.empty((lattice.sites, 5)))
        with pytest.raises(latkit.CorruptError, match="0000000000"):
            reader.read("field")
