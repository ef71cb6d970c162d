"""The HDF5 filter, in the programs that load it. `tools/dev test-containers` installs them all."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import latkit
import numpy as np
import pytest
from arrays import TYPES, alone, far_from_zero, golden_values, largest_error, parts, psnr
from support import GOLDEN

h5py = pytest.importorskip("h5py")
pytestmark = alone

ROOT = Path(__file__).parents[2]
SHAPE = (21, 30, 25)
CHUNKS = (16, 16, 16)


@pytest.fixture
def file():
    """Without a cache of chunks, so that each read has passed through the filter."""
    latkit.hdf5.register()
    with h5py.File("in memory", "w", driver="core", backing_store=False, rdcc_nbytes=0) as opened:
        yield opened


@pytest.fixture
def run(folder):
    """Runs a program that knows nothing of latkit but the plug-in's folder."""

    def run_program(*words):
        if shutil.which(words[0]) is None:
            pytest.skip(f"{words[0]} is not installed")
        environment = os.environ | {"HDF5_PLUGIN_PATH": latkit.hdf5.PLUGIN_PATH}
        done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run_program


def stored(file, array, options, **more):
    return file.create_dataset(None, data=array, **({"chunks": CHUNKS} | latkit.hdf5.options(**options) | more))


def words(**options):
    return ",".join(map(str, latkit.hdf5.parameters(**options)))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", TYPES)
def test_each_type_in_each_byte_order(file, dtype, order):
    array = far_from_zero(SHAPE, order + dtype)
    dataset = stored(file, array, {"rel": 0.05})
    assert 0 < largest_error(dataset[...], array) <= 0.05 * np.ptp(parts(array))
    assert dataset.id.get_storage_size() < array.nbytes / 2
    assert stored(file, array[:5, :9], {"abs": 0}, chunks=(4, 4, 16))[...].tobytes() == array[:5, :9].tobytes()


@pytest.mark.parametrize("fill_time", ["ifset", "never"])
@pytest.mark.parametrize("fill", [None, -999, 9.96921e36, np.nan])
def test_padding_and_unwritten_parts_spoil_no_target(file, fill, fill_time):
    array = far_from_zero(SHAPE)
    filling = {"fillvalue": fill, "fill_time": fill_time}
    dataset = stored(file, array, {"psnr": 60}, **filling)
    for chunk in dataset.iter_chunks():
        assert psnr(dataset[chunk], array[chunk]) >= 60
    # An edge chunk is an ordinary stream, without the padding.
    assert np.array_equal(latkit.decompress(dataset.id.read_direct_chunk((16, 16, 16))[1]), dataset[16:, 16:, 16:])

    dataset = stored(file, None, {"rel": 1e-3}, shape=SHAPE, dtype="f4", **filling)
    dataset[3:, 5:20] = array[3:, 5:20]
    assert 0 < largest_error(dataset[3:, 5:20], array[3:, 5:20]) <= 1e-3 * np.ptp(array)
    if fill_time == "ifset":
        np.testing.assert_array_equal(dataset[:3], np.float32(fill or 0))


@pytest.mark.parametrize(
    ("dtype", "marker", "options", "fillvalue"),
    [
        ("f4", 70, {"fill": 70}, None),
        ("f4", 70, {"fill": 70}, -5000),
        (">i2", 70, {}, 70),
        ("f2", -9999, {"fill": -9999}, None),
        ("c8", -999, {}, -999),
        ("i8", -(2**63) + 2, {}, -(2**63) + 2),
        # As after nccopy, which hides a variable's _FillValue.
        ("f4", -999, {}, None),
    ],
)
def test_markers_are_exact_and_beside_the_range(file, dtype, marker, options, fillvalue):
    array = far_from_zero(SHAPE, dtype)
    bound = 0.05 * np.ptp(parts(array))
    missing = np.random.default_rng(3).random(SHAPE) < 0.1
    array[missing] = marker
    fillvalue = None if fillvalue is None else np.array(fillvalue, dtype)
    dataset = stored(file, None, {"rel": 0.05} | options, shape=SHAPE, dtype=dtype, fillvalue=fillvalue)
    dataset[1:] = array[1:]
    back = dataset[1:]
    assert np.array_equal(back.real == array.real[missing][0], missing[1:])
    assert largest_error(back, array[1:]) <= bound


def test_options_reach_the_codec(file):
    array = far_from_zero((8, 8, 16), "c8")
    for options in [
        {"pwrel": 1e-3, "axes": [0, 2]},
        {"ratio": 10, "model": "builtin"},
        {"abs": 0.025, "preset": "fast", "bound_modulus": True},
        {"psnr": 61.5, "preset": "best", "model": "fitted"},
        {"rel": 1e-3, "model": "neural", "ship_decoder": True, "fill": -1e-7},
    ]:
        assert stored(file, array, options, chunks=array.shape).id.read_direct_chunk((0, 0, 0))[1] == latkit.compress(
            array, **options
        )


def test_a_ratio_spares_slivers_and_tiny_chunks(file):
    array = far_from_zero((33, 34, 35))
    dataset = stored(file, array, {"ratio": 20}, chunks=(32, 32, 32))
    assert dataset.id.get_storage_size() <= array.nbytes / 20 + 7 * 256
    assert largest_error(dataset[32:, 32:], array[32:, 32:]) < 1
    tiny = stored(file, array[:2, :2, :2], {"ratio": 20}, chunks=(2, 2, 2))
    assert latkit.decompress(tiny.id.read_direct_chunk((0, 0, 0))[1]).tobytes() == array[:2, :2, :2].tobytes()


def test_parameters():
    assert latkit.hdf5.parameters(rel=25e-4) == (1, 1, 25, 4)
    assert latkit.hdf5.parameters(psnr=80, preset="best", axes=[1]) == (1, 2, 80, 0, 513)
    assert latkit.hdf5.parameters(abs=2e12, fill=-1) == (1, 0, 2, 2**32 - 12, 128, 0, 0xBFF00000)
    assert latkit.hdf5.parameters(abs=2 / 3)[2:] == (666666666, 9)
    assert latkit.hdf5.parameters(ratio=10 / 3)[2:] == (333333334, 8)
    for options in [{"abs": [1, 2]}, {"abs": 1, "lanes": 8}, {"abs": 1, "axes": [-1]}]:
        with pytest.raises(latkit.UsageError):
            latkit.hdf5.parameters(**options)


def test_many_axes_growth_and_a_checksum_behind(file):
    array = far_from_zero((3, 2, 2, 1, 2, 2, 1, 3, 9, 10))
    dataset = stored(file, array, {"abs": 0}, chunks=(2, *array.shape[1:]), maxshape=(None, *array.shape[1:]))
    dataset.resize(5, 0)
    dataset[4] = array[0]
    assert np.array_equal(dataset[...], [*array, 0 * array[0], array[0]])
    assert largest_error(stored(file, array[0], {"abs": 1}, chunks=True, fletcher32=True)[...], array[0]) <= 1


@pytest.mark.parametrize(
    ("dtype", "given", "message"),
    [
        ("S4", {}, "type"),
        ("?", {}, "type"),
        ("g", {}, "type"),
        ("f4,i4", {}, "type"),
        ("f4", {"shuffle": True}, "must come first"),
        ("f4", {"compression_opts": (2, 1, 1, 4)}, "version"),
        ("f4", {"compression_opts": (1, 1)}, "needs 4 parameters"),
        ("f4", {"compression_opts": (1, 1, 1, 4, 128)}, "needs 7 parameters"),
        ("f4", {"compression_opts": (1, 5, 1, 4)}, "target"),
        ("f4", {"compression_opts": (1, 0, 1, 400)}, "range of a double"),
        ("f4", {"compression_opts": (1, 1, 1, 4, 3)}, "two presets"),
        ("f4", {"compression_opts": (1, 1, 1, 4, 2048)}, "axis"),
    ],
)
def test_refusals_are_on_the_error_stack(file, dtype, given, message):
    with pytest.raises(ValueError, match=f"latkit: .*{message}"):
        stored(file, None, {"abs": 1}, shape=SHAPE, dtype=dtype, **given)


def test_damaged_and_foreign_chunks(file):
    array = far_from_zero(CHUNKS)
    dataset = stored(file, array, {"abs": 1e-3})
    sound = dataset.id.read_direct_chunk((0, 0, 0))[1]
    foreign = [latkit.compress(other, abs=1) for other in (array.astype("i4"), far_from_zero((17, 16, 16)))]
    for chunk in [sound[:-1], sound[:-9] + bytes([sound[-9] ^ 1]) + sound[-8:], b"no stream", *foreign]:
        dataset.id.write_direct_chunk((0, 0, 0), chunk)
        with pytest.raises(OSError, match="latkit: "):
            dataset[...]


def test_the_golden_file():
    latkit.hdf5.register()
    values = golden_values()
    with h5py.File(GOLDEN / "chunks/hdf5-filter-v1.h5") as golden:
        assert 0 < largest_error(golden["relative"], values) <= 1e-3 * np.ptp(values)
        assert 0 < largest_error(golden["complex"], values - 2j * values) <= 0.025
        values[2, 3] = -1
        assert 0 < largest_error(golden["zero-padded"], values) <= 0.05
        assert golden["zero-padded"][2, 3] == -1


def test_a_host_that_forks_and_never_closes_its_file(run, folder):
    """It is not started through `latkit-python`, and does not import latkit."""
    script = f"""if True:
        import h5py, numpy, os
        os.environ["LATKIT_HDF5_THREADS"] = "2"
        def write(name):
            file = h5py.File(name, "w")
            data = numpy.arange(1e5).reshape(40, 50, 50)
            return file, file.create_dataset("a", data=data, chunks=data.shape, **{latkit.hdf5.options(abs=0.5)})
        write("first.h5")[0].close()
        if os.fork() == 0:
            write("child.h5")[0].close()
            os._exit(0)
        os.wait()
        left_open = write("last.h5")
    """
    run(sys.executable, "-c", script)
    for name in ["first.h5", "child.h5", "last.h5"]:
        with h5py.File(folder / name) as written:
            assert 0 < largest_error(written["a"][...].ravel(), np.arange(1e5)) <= 0.5
    command = "import _latkit_launch; _latkit_launch.hdf5_plugin_path()"
    assert Path(run(sys.executable, "-c", command).strip()).samefile(latkit.hdf5.PLUGIN_PATH)


def test_h5repack(run, folder):
    latkit.hdf5.register()
    array = far_from_zero(SHAPE)
    with h5py.File(folder / "plain.h5", "w") as plain:
        plain.update({"a": array, "names": np.array([b"text"] * 999)})
    run("h5repack", "-l", "a:CHUNK=16x16x16", "-f", f"UD=52299,0,4,{words(rel=1e-3)}", "plain.h5", "small.h5")
    assert "latkit bricks" in run("h5dump", "-p", "-H", "small.h5")
    run("h5diff", "-d", "0.04", "plain.h5", "small.h5")
    # The copy inherits the filter, whose parameters must then describe the new chunks.
    run("h5repack", "-l", "a:CHUNK=21x10x25", "small.h5", "rechunked.h5")
    run("h5repack", "-f", "NONE", "small.h5", "back.h5")
    with h5py.File(folder / "back.h5") as back, h5py.File(folder / "rechunked.h5") as rechunked:
        assert back["a"].compression is None
        assert 0 < largest_error(back["a"], array) <= 1e-3 * np.ptp(array)
        assert rechunked["a"].id.get_create_plist().get_filter(0)[2][-3:] == (21, 10, 25)
        assert largest_error(rechunked["a"], array) <= 2e-3 * np.ptp(array)


def test_the_guides_c_program_which_leaves_its_file_to_the_exit(run, folder):
    if subprocess.run(["sh", "-c", "pkg-config --exists hdf5"]).returncode != 0:
        pytest.skip("HDF5's headers are not installed")
    program = re.search(r"```c\n(.*?)```", (ROOT / "docs/guide/hdf5-and-zarr.md").read_text(), re.DOTALL)[1]
    # The plug-in is built without those headers, so its constants are compared with them here.
    constants = re.findall(r"= (\w+); +// (H5\w+)\n", (ROOT / "bindings/hdf5/host_library.hpp").read_text())
    assert len(constants) > 10
    checks = "".join(f'_Static_assert({name} == {value}, "");\n' for value, name in constants)
    (folder / "guide.c").write_text(re.sub(r".*H5[DF]close.*", "", program) + checks)
    flags = run("pkg-config", "--cflags", "--libs", "hdf5").split()
    run("cc", "-std=c11", "-Wall", "-Werror", f"-I{ROOT}/bindings/hdf5", "guide.c", *flags, "-o", "guide")
    run(str(folder / "guide"))
    latkit.hdf5.register()
    with h5py.File(folder / "ramp.h5") as written:
        assert 0 < largest_error(written["ramp"], np.prod(np.indices((300, 400)), axis=0)) <= 1e-4 * 299 * 399


def test_netcdf(run, folder):
    netcdf = pytest.importorskip("netCDF4")
    latkit.hdf5.register()
    array = np.ma.masked_greater(far_from_zero(SHAPE), 115)
    with netcdf.Dataset(folder / "plain.nc", "w") as plain:
        axes = [plain.createDimension(name, extent) for name, extent in zip("tyx", (None, *SHAPE[1:]), strict=True)]
        plain.createVariable("a", "f4", axes, fill_value=-999, chunksizes=CHUNKS)[:] = array
    run("nccopy", "-F", f"a,52299,{words(rel=1e-3)}", "plain.nc", "small.nc")
    assert '_Filter = "52299,' in run("ncdump", "-s", "small.nc")
    with netcdf.Dataset(folder / "small.nc", "a") as small:
        small["a"][32:48] = array[:16]
    with netcdf.Dataset(folder / "small.nc") as small:
        for back, original in [(small["a"][:21], array), (small["a"][32:], array[:16])]:
            assert np.array_equal(back.mask, original.mask)
            assert 0 < np.abs(back - original).max() <= 1e-3 * np.ptp(array.compressed())


def test_xarray(folder):
    xarray = pytest.importorskip("xarray")
    latkit.hdf5.register()
    array = far_from_zero(SHAPE)
    array[array > 115] = np.nan
    encoding = {"a": latkit.hdf5.options(abs=0.01) | {"chunksizes": CHUNKS}}
    xarray.Dataset({"a": (("t", "y", "x"), array)}).to_netcdf(folder / "a.nc", engine="h5netcdf", encoding=encoding)
    for engine in ["h5netcdf", "netcdf4"]:
        back = xarray.load_dataset(folder / "a.nc", engine=engine)["a"].values
        np.testing.assert_allclose(back, array, rtol=0, atol=0.01)
        assert np.nanmax(np.abs(back - array)) > 0
