"""Tables, point lists, values at points, and archives."""

import os

import latkit
import numpy as np
import pytest
from support import WORLD, flip_bit, on_root, random_complex, site_numbers

DIMS = (4, 2, 3, 6)


@pytest.mark.parametrize("dtype", ["float64", "float32", "int32", "int64", "complex128", "complex64", ">f8"])
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 2)])
def test_any_array_comes_back(folder, dtype, shape):
    values = np.arange(np.prod(shape), dtype=dtype).reshape(shape).T
    latkit.save_table(folder / "t", values, sync=False)
    loaded = latkit.load_table(folder / "t").values
    assert loaded.dtype.name == values.dtype.name and np.array_equal(loaded, values)


def test_names_labels_and_damage(folder):
    path = folder / "pion.lat"
    latkit.save_table(path, latkit.Table(random_complex(1, 2, 3), ["op", "t"], {"op": ["π", 2]}))
    table = latkit.load_table(path)
    assert (table.axes, table.labels) == (("op", "t"), (("π", "2"), ()))
    assert np.array_equal(table, random_complex(1, 2, 3))
    assert [axis["name"] for axis in latkit.info(path)["axes"]] == ["op", "t", "re-im"]
    with pytest.raises(latkit.UsageError, match="double quote"):
        latkit.save_table(path, latkit.Table([1.0], ['"']))
    with pytest.raises(latkit.UsageError, match="not bool"):
        latkit.save_table(path, [True])
    flip_bit(path, -1)
    for read in (latkit.load_table, latkit.verify):
        with pytest.raises(latkit.CorruptError, match="CRC"):
            read(path)
    assert latkit.load_table(path, verify=False).values.shape == (2, 3)


@pytest.mark.parametrize("points", [[], [[3, 1, 0, 5], [-1, -1, -1, 2], [3, 1, 0, 5]]])
def test_point_lists(folder, points):
    for name, extents in (("p.lati", DIMS), ("p.txt", None)):
        latkit.save_points(folder / name, points, DIMS)
        loaded = latkit.load_points(folder / name)
        assert (loaded.points.tolist(), loaded.extents) == (points, extents)
    with pytest.raises(latkit.UsageError, match="32 bits"):
        latkit.PointList([[2**32, 0, 0, 0]])


@pytest.mark.parametrize("dtype", ["complex64", "int64"])
def test_values_at_points(dtype):
    lattice = latkit.Lattice(DIMS)
    whole = np.arange(144 * 6).reshape(144, 2, 3).astype(dtype)
    numbers = [143, 0, 77, 0]
    points = np.transpose(np.unravel_index(numbers, DIMS, order="F"))
    field = whole[site_numbers(lattice)]
    table = latkit.values_at_points(field, lattice, points, multiplicity=2)
    assert table.axes == ("idx", "m", "v") and np.array_equal(table, whole[numbers])
    assert latkit.values_at_points(field, lattice, []).values.shape == (0, 1, 6)
    whole[numbers] *= -1
    latkit.set_values_at_points(field, lattice, points, -table.values)
    assert np.array_equal(field, whole[site_numbers(lattice)])
    with pytest.raises(latkit.UsageError, match="do not fit"):
        latkit.set_values_at_points(field, lattice, points[1:], table)
    with pytest.raises(latkit.UsageError, match="on the lattice"):
        latkit.values_at_points(field, lattice, latkit.PointList(points, (8, 8, 8, 8)))


def test_an_archive_appears_only_when_it_is_closed(folder):
    with pytest.raises(KeyError), latkit.TableArchiveWriter(folder / "job.qar") as archive:
        archive.add("a.lat", [1.0])
        raise KeyError
    WORLD.Barrier()
    assert not list(folder.iterdir())
    with latkit.TableArchiveWriter(folder / "job.qar") as archive:
        archive.add("a.lat", [1.0])
        archive.add("p.lati", latkit.PointList([[0, 1, 2, 3]], DIMS))
        archive.add("note.txt", "ü")
    members = latkit.verify(folder / "job.qar")["members"]
    assert [member["name"] for member in members] == ["a.lat", "p.lati", "note.txt", "checkpoint.txt"]
    assert latkit.load_points(folder / "job" / "p.lati").points.tolist() == [[0, 1, 2, 3]]
    tables = latkit.TableArchive(folder / "job.qar")
    assert list(tables) == ["a.lat", "p.lati"] and tables["a.lat"].values.tolist() == [1.0]
    assert tables.get("note.txt") is None
    on_root(lambda: os.truncate(folder / "job.qar", 200))
    with pytest.raises(latkit.CorruptError, match="truncated"):
        latkit.TableArchive(folder / "job")
    assert list(latkit.TableArchive(folder / "job", verify=False)) == ["a.lat"]


def test_qlattice_archive_is_written_again(folder, fixtures):
    real = fixtures / "qlattice-files"
    with latkit.TableArchiveWriter(folder / "psel-prop.qar") as archive:
        for member in latkit.info(real / "psel-prop.qar")["members"][:-1]:
            rows = latkit.load_table(real / "psel-prop" / member["name"]).values.reshape(-1, 12, 12)
            archive.add(member["name"], latkit.point_table(rows))
    for name in ("psel-prop.qar", "psel-prop.qar.idx"):
        assert (folder / name).read_bytes() == (real / name).read_bytes()
