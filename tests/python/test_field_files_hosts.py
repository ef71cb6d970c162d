"""Field files to and from GPT and Qlattice themselves. They are skipped where those are not installed."""

import latkit
import numpy as np
import pytest
from support import WORLD, random_complex

EXTENTS = [8, 4, 4, 4 * WORLD.size]


def rows_of(whole, points):
    return whole[tuple(points.T)].reshape(len(points), -1)


def our_points(lattice, parity):
    """With a fifth axis first, as GPT has it."""
    points = lattice.coordinates()
    if parity != "all":
        points = points[points[:, :4].sum(1) % 2 == (parity == "odd")]
    return np.roll(points, len(lattice.extents) - 4, axis=1)


@pytest.mark.parametrize("format", ["gpt", "gpt-lime"])
@pytest.mark.parametrize(
    ("kind", "ls", "parity", "precision"),
    [
        ("vspincolor", 4, "odd", "single"),
        ("vspincolor", 4, "all", "double"),
        ("vcolor", 0, "even", "double"),
        ("mspincolor", 0, "all", "single"),
        ("mcolor", 0, "all", "double"),
        ("complex", 0, "all", "single"),
        ("vcomplex", 2, "all", "single"),
    ],
)
def test_gpt_both_ways(g, folder, format, kind, ls, parity, precision):
    if format == "gpt-lime" and not hasattr(g.format, "lime"):
        pytest.skip("this GPT has no LIME format")
    grid = g.grid([ls] * (ls > 0) + EXTENTS, getattr(g, precision), g.full if parity == "all" else g.redblack)
    fields = [g.vcomplex(grid, 30) if kind == "vcomplex" else getattr(g, kind)(grid) for _ in range(2)]
    wholes = random_complex(1, 2, *grid.fdimensions, *fields[0].otype.shape).astype(grid.precision.complex_dtype)
    for field, whole in zip(fields, wholes, strict=True):
        if parity != "all":
            field.checkerboard(getattr(g, parity))
        field[g.coordinates(field)] = np.ascontiguousarray(whole[tuple(g.coordinates(field).T)])
    eigenvalues = [0.001, 0.25] if format == "gpt" else None
    if format == "gpt":
        g.save(str(folder / "theirs"), (fields, np.array(eigenvalues) if ls else eigenvalues))
    else:
        g.save(str(folder / "theirs"), fields, g.format.lime())
    WORLD.Barrier()

    file = latkit.FieldFile(folder / "theirs")
    lattice = file.lattice_of(file.vector)
    vectors = file.read_vectors()
    assert (file.format, file.vector.parity, list(file.eigenvalues)) == (format, parity, eigenvalues or [])
    assert np.array_equal(vectors, [rows_of(whole, our_points(lattice, parity)) for whole in wholes])

    layout = [2, 1, 1, 2] if format == "gpt" else []
    with latkit.FieldFileWriter(folder / "ours", format, lattice, eigenvalues=eigenvalues, layout=layout) as writer:
        writer.write(vectors, parity=parity, stacked=True)
    loaded = g.load(str(folder / "ours"))
    if format == "gpt":
        loaded, values = loaded
        assert values == eigenvalues
    for field, original, whole in zip(loaded, fields, wholes, strict=True):
        points = g.coordinates(field)
        assert field.describe() == original.describe()
        assert np.array_equal(field[points].reshape(len(points), -1), rows_of(whole, points))


def test_gpt_tree(g, folder):
    field = g.complex(g.grid(EXTENTS, g.double))
    field[:] = 2
    tensor = g.vcolor([1, 2, 3j])
    tree = {"é\n": [field, {"n": 3, "s": "a b "}], "grid": field.grid, "t": tensor, "flags": np.array([True, False])}
    g.save(str(folder / "theirs"), tree)
    WORLD.Barrier()
    file = latkit.FieldFile(folder / "theirs")
    assert [record.name for record in file.records] == ["/é\n/0", "/t", "/flags"]
    assert (list(file.read("/t")), list(file.read("/flags"))) == ([1, 2, 3j], [True, False])
    with latkit.FieldFileWriter(folder / "ours", "gpt", file.lattice_of(file.records[0])) as writer:
        writer.write(file.read(0), name="/é\n/0")
    assert g.norm2(g.load(str(folder / "ours"))["é\n"][0]) == 4 * np.prod(EXTENTS)


def test_qlattice_both_ways(q, folder):
    geo = q.Geometry(q.Coordinate(EXTENTS))
    lattice = latkit.Lattice(EXTENTS, ranks=[1, 1, 1, WORLD.size])
    prop = q.Prop(geo)
    prop.set_rand(q.RngState("a"))
    fsel = q.FieldSelection()
    fsel.set_rand(geo.total_site, 8, q.RngState("b"))
    selected = q.SelProp(fsel)
    selected @= prop
    prop.save_double(str(folder / "a.field"))
    prop.save_float_from_double(str(folder / "b.field"), new_size_node=q.Coordinate([2, 1, 1, 2]))
    fsel.save(str(folder / "c.field"))
    selected.save_double(str(folder / "d.sfield"))
    WORLD.Barrier()

    values = latkit.load_field(folder / "a.field", lattice, np.complex128)
    sites, ranks = latkit.load_selection(folder / "c.field", lattice)
    assert np.array_equal(values, np.asarray(prop).reshape(-1, 144))
    assert np.array_equal(latkit.load_field(folder / "b.field", lattice, np.complex64), values.astype(np.complex64))
    assert np.array_equal(latkit.load_field(folder / "d.sfield", lattice, np.complex128, sites=sites), values[sites])

    latkit.save_field(folder / "A.field", values, lattice, "qlat-field", layout=[1, 2, 2, 1])
    latkit.save_selection(folder / "C.field", lattice, sites, ranks)
    latkit.save_field(folder / "D.sfield", values[sites], lattice, "qlat-sfield", sites=sites, items=1)
    loaded = q.Prop()
    loaded.load_double(str(folder / "A.field"))
    assert np.array_equal(np.asarray(loaded), np.asarray(prop))
    for name in ("c.field", "d.sfield"):
        assert (folder / name).read_bytes() == (folder / name.capitalize()).read_bytes()
