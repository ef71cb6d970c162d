"""latkit.qlat against Qlattice's own calls. They are skipped where Qlattice is not installed."""

import hashlib
import json

import latkit
import numpy as np
import pytest
from support import WORLD, flip_bit

EXTENTS = [6, 2, 3, 2 * WORLD.size]
# A file of the second layout has 18 sites for each rank, so its bitset is padded.
LAYOUTS = [[1, 1, 1, WORLD.size], [2, 1, 1, 2], [1, 1, 1, 1]]
ELEMENTS = ["WilsonMatrix", "ColorMatrix", "WilsonVector", "ComplexD", "ComplexF", "RealD", "RealF", "Long", "Char"]


@pytest.fixture
def geo(q):
    return q.Geometry(q.Coordinate(EXTENTS))


def selection(q, geo, is_selected):
    """`is_selected` gets the global numbers of the sites."""
    fsel = q.FieldSelection(geo)
    numbers = np.ravel_multi_index(geo.xg_arr().T, geo.total_site.to_list(), order="F")
    np.asarray(fsel)[is_selected(numbers)] = 0
    fsel.update()
    return fsel


@pytest.fixture
def fsel(q, geo):
    return selection(q, geo, lambda site: site % 5 < 2)


def filled(field, seed=0):
    values = np.asarray(field)
    parts = values.view(values.real.dtype)
    parts[...] = np.random.default_rng([seed, WORLD.rank]).uniform(-100, 100, parts.shape)
    return field


def assert_same(q, ours, theirs):
    assert type(ours) is type(theirs)
    assert (ours.geo == theirs.geo, ours.multiplicity) == (True, theirs.multiplicity)
    assert np.array_equal(np.asarray(ours).view(np.uint8), np.asarray(theirs).view(np.uint8))
    if isinstance(ours, q.SelectedFieldBase):
        assert np.array_equal(np.asarray(ours.fsel), np.asarray(theirs.fsel))


def files_of(path):
    """Without the note in which latkit records its last flush."""
    WORLD.Barrier()
    files = [file for file in path.rglob("*") if file.is_file() and file.name != "latkit.flushed"]
    return {file.relative_to(path): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def written_by_qlattice(q, path, **named):
    writer = q.open_fields(str(path), "w", q.Coordinate(LAYOUTS[1]))
    for name, field in named.items():
        writer.write(name, field)
    writer.close()
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("element", ELEMENTS)
def test_sets_and_reads_equal_qlattices(q, geo, fsel, folder, element, layout):
    ctype = getattr(q, f"ElemType{element}")
    first_site = selection(q, geo, lambda site: site == 0)
    written = {
        "dense": filled(q.Field(ctype, geo, 3)),
        "sparse": filled(q.SelectedField(ctype, fsel, 2), 1),
        "one site": filled(q.SelectedField(ctype, first_site, 1), 2),
    }
    theirs = q.open_fields(str(folder / "theirs"), "w", q.Coordinate(layout))
    with latkit.qlat.open_fields(folder / "ours", "w", q.Coordinate(layout)) as ours:
        for name, field in written.items():
            assert ours.write(name, field) == theirs.write(name, field)
        assert (ours.flush(), ours.list()) == (theirs.flush(), theirs.list())
    theirs.close()
    assert files_of(folder / "ours") == files_of(folder / "theirs")

    theirs = q.open_fields(str(folder / "ours"), "r")
    with latkit.qlat.open_fields(folder / "theirs", "r") as ours:
        subset = selection(q, geo, lambda site: site % 5 == 1)
        for name, target in [
            ("dense", lambda: q.Field(ctype)),
            ("dense", lambda: filled(q.Field(ctype, geo, 3), 9)),
            ("sparse", lambda: filled(q.Field(ctype, geo, 2), 9)),
            ("sparse", lambda: q.SelectedField(ctype, None)),
            ("sparse", lambda: q.SelectedField(ctype, fsel)),
            ("sparse", lambda: filled(q.SelectedField(ctype, subset, 2), 9)),
            ("one site", lambda: q.SelectedField(ctype, None)),
        ]:
            mine, other = target(), target()
            assert ours.read(name, mine) == theirs.read(name, other)
            assert_same(q, mine, other)
    theirs.close()


def test_floats_equal_qlattices(q, geo, fsel, folder):
    written = {"dense": filled(q.Prop(geo)), "sparse": filled(q.SelProp(fsel)), "links": filled(q.GaugeField(geo))}
    theirs = q.open_fields(str(folder / "theirs"), "w", q.Coordinate(LAYOUTS[1]))
    with latkit.qlat.open_fields(folder / "ours", "w", LAYOUTS[1]) as ours:
        for name, field in written.items():
            assert ours.write(name, field, as_float=True) == field.save_float_from_double(theirs, name)
    theirs.close()
    assert files_of(folder / "ours") == files_of(folder / "theirs")

    theirs = q.open_fields(str(folder / "ours"), "r")
    with latkit.qlat.open_fields(folder / "theirs", "r") as ours:
        for name, target in [
            ("dense", q.Prop),
            ("links", q.GaugeField),
            ("sparse", lambda: q.SelProp(fsel)),
            ("sparse", lambda: q.SelProp(None)),
        ]:
            mine, other = target(), target()
            assert ours.read(name, mine, as_float=True) == other.load_double_from_float(theirs, name)
            assert_same(q, mine, other)
    theirs.close()


def test_both_append_to_one_set(q, geo, folder):
    first, second, third = (filled(q.Prop(geo), seed) for seed in range(3))
    path = written_by_qlattice(q, folder / "set", a=first)
    with latkit.qlat.open_fields(path, "a", LAYOUTS[2]) as ours:
        assert ours.new_size_node() == q.Coordinate(LAYOUTS[1])
        assert ours.write("a", second, skip_if_exist=True) == 0
        assert not ours.has_duplicates()
        ours.write("a", second)
    theirs = q.open_fields(str(path), "a")
    theirs.write("b", third)
    theirs.close()
    with latkit.qlat.open_fields(path, "r") as ours:
        assert (ours.list(), ours.has_duplicates(), ours.path()) == (["a", "a", "b"], True, str(path))
        for name, expected in [("a", second), ("b", third)]:
            found = q.Prop()
            ours.read(name, found)
            assert_same(q, found, expected)


def test_a_selection_that_changes_on_one_rank_is_noticed(q, geo, fsel, folder):
    with latkit.qlat.open_fields(folder / "set", "w") as ours:
        assert ours.new_size_node() == q.get_size_node()
        ours.write("before", filled(q.SelProp(fsel)))
        if WORLD.rank == 0:
            np.asarray(fsel)[:] = np.roll(np.asarray(fsel), 1)
        fsel.update()
        after = filled(q.SelProp(fsel))
        ours.write("after", after)
    theirs, found = q.open_fields(str(folder / "set"), "r"), q.SelProp(None)
    theirs.read("after", found)
    theirs.close()
    assert_same(q, found, after)


def test_a_field_without_sites(q, geo, folder):
    """Qlattice writes one, but cannot read it."""
    path = written_by_qlattice(q, folder / "set", none=q.SelProp(q.FieldSelection(geo)))
    with latkit.qlat.open_fields(folder / "ours", "w", LAYOUTS[1]) as ours:
        stored_bytes = ours.write("none", q.SelProp(q.FieldSelection(geo)))
    assert files_of(folder / "ours") == files_of(path)
    sparse, dense = q.SelProp(None), filled(q.Prop(geo))
    with latkit.qlat.open_fields(path, "r") as ours:
        assert ours.read("none", sparse) == ours.read("none", dense) == stored_bytes
    assert sparse.fsel.n_elems == 0
    assert not np.asarray(dense).any()


@pytest.mark.parametrize(
    "case",
    ["dense_12files", "two_lattices", "odd_names", "sparse", "duplicates", "files_72_packed", "packed_nested"],
)
def test_real_sets_read_as_in_qlattice(q, fixtures, case):
    facts = json.loads((fixtures / "fields" / case / "expected.json").read_text())
    if any(record["lattice"][3] % WORLD.size != 0 for record in facts["records"]):
        pytest.skip("Qlattice cannot share this set's lattice among the ranks")
    path = str(fixtures / "fields" / case / facts["set"])
    theirs = q.open_fields(path, "r")
    with latkit.qlat.open_fields(path, "r") as ours:
        for method in ("list", "has_duplicates", "new_size_node", "path"):
            assert getattr(ours, method)() == getattr(theirs, method)()
        for name in ours.list():
            assert ours.is_sparse_field(name) == theirs.is_sparse_field(name)
            assert_same(q, ours.read_as_char(name), theirs.read_as_char(name))
    theirs.close()


def test_what_is_not_there_reads_as_nothing(q, geo, fsel, folder):
    path = written_by_qlattice(q, folder / "set", dense=filled(q.Prop(geo)))
    with latkit.qlat.open_fields(path, "r") as ours:
        assert ("dense" in ours, ours.has("dense"), "other" in ours, ours.has("other")) == (True, True, False, False)
        assert (ours.read_as_char("other"), ours.is_sparse_field("other")) == (None, False)
        dense, sparse = filled(q.Prop(geo), 1), filled(q.SelProp(fsel), 1)
        assert ours.read("other", dense) == ours.read("dense", sparse) == 0
    assert_same(q, dense, filled(q.Prop(geo), 1))
    assert_same(q, sparse, filled(q.SelProp(fsel), 1))


def test_wrong_targets_are_refused(q, geo, fsel, folder):
    sparse = filled(q.SelectedField(q.ElemTypeRealD, fsel, 3))
    path = written_by_qlattice(q, folder / "set", dense=filled(q.Field(q.ElemTypeRealD, geo, 3)), sparse=sparse)
    larger = q.Geometry(q.Coordinate([2 * extent for extent in EXTENTS]))
    everywhere = selection(q, geo, lambda site: site >= 0)
    with latkit.qlat.open_fields(path, "r") as ours:
        for name, target, message in [
            ("dense", q.Field(q.ElemTypeRealD, geo, 2), "not 2 elements"),
            ("dense", q.Field(q.ElemTypeComplexD), "not whole elements"),
            ("dense", q.Field(q.ElemTypeRealD, larger, 3), "not on"),
            ("dense", q.Field(q.ElemTypeRealD, q.geo_eo(geo, 1), 3), "parity"),
            ("sparse", q.SelectedField(q.ElemTypeRealD, q.FieldSelection(larger)), "not on"),
            ("sparse", q.SelectedField(q.ElemTypeRealD, everywhere), "sparse"),
        ]:
            with pytest.raises(latkit.UsageError, match=message):
                ours.read(name, target)
        with pytest.raises(TypeError, match="ndarray"):
            ours.read("dense", np.zeros(3))
        with pytest.raises(latkit.UsageError, match="not open for writing"):
            ours.write("new", sparse)


def test_wrong_writes_are_refused(q, geo, folder):
    with latkit.qlat.open_fields(folder / "set", "w") as ours:
        for field, message in [
            (q.Field(q.ElemTypeRealD, q.geo_eo(geo, 1), 1), "parity"),
            (q.Prop(), "no values"),
        ]:
            with pytest.raises(latkit.UsageError, match=message):
                ours.write("wrong", field)
        with pytest.raises(latkit.UsageError):
            ours.write("wrong", filled(q.Field(q.ElemTypeLong, geo, 1)), as_float=True)
        ours.write("good", filled(q.Prop(geo)))
        assert ours.list() == ["good"]
    for mode in ("w", "x"):
        with pytest.raises(latkit.UsageError):
            latkit.qlat.open_fields(folder / "set", mode)


@pytest.mark.skipif(WORLD.size == 1, reason="Qlattice gives halos only to axes that are split")
def test_halos_are_refused(q, geo, folder):
    path = written_by_qlattice(q, folder / "set", dense=filled(q.Field(q.ElemTypeRealD, geo, 1)))
    with_halos = q.Field(q.ElemTypeRealD, q.geo_resize(geo, 1, 1), 1)
    for mode, method in [("r", "read"), ("a", "write")]:
        with latkit.qlat.open_fields(path, mode) as ours, pytest.raises(latkit.UsageError, match="halos"):
            getattr(ours, method)("dense", with_halos)


def test_a_damaged_field_raises_on_all_ranks(q, geo, folder):
    path = written_by_qlattice(q, folder / "set", damaged=filled(q.Prop(geo)), sound=filled(q.Prop(geo)))
    flip_bit(path / "00" / "0000000000", 1000)
    with latkit.qlat.open_fields(path, "r") as ours:
        with pytest.raises(latkit.CorruptError, match="damaged"):
            ours.read("damaged", q.Prop())
        assert ours.read("sound", q.Prop()) > 0


def test_a_script_exits_cleanly(q, run_python, folder):
    finished = run_python(
        "import latkit, qlat as q\n"
        "q.begin_with_mpi()\n"
        "prop = q.Prop(q.Geometry(q.Coordinate([2, 2, 2, 2])))\n"
        "with latkit.qlat.open_fields('set', 'w') as writer:\n"
        "    writer.write('prop', prop)\n"
        "reader = latkit.qlat.open_fields('set', 'r')\n"
        "reader.read('prop', prop)\n"
        "q.end_with_mpi()\n"
    )
    assert (finished.returncode, finished.stderr) == (0, "")
