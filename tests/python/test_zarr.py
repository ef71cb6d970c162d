"""The codecs for Zarr 3 and numcodecs, in Zarr and xarray."""

import json
import pickle

import latkit
import numpy as np
import pytest
from arrays import TYPES, alone, far_from_zero, golden_values, largest_error, parts, psnr
from support import GOLDEN

zarr = pytest.importorskip("zarr")
numcodecs = pytest.importorskip("numcodecs")
pytestmark = alone

from latkit.numcodecs import Bricks  # noqa: E402
from latkit.zarr import BrickCodec  # noqa: E402

SHAPE = (21, 30, 25)
CHUNKS = (16, 16, 16)


def coding(zarr_format, **options):
    if zarr_format == 2:
        return {"compressors": [Bricks(**options)]}
    return {"serializer": BrickCodec(**options), "compressors": None}


def stored(array, zarr_format, options, **more):
    given = {"chunks": CHUNKS, "zarr_format": zarr_format} | coding(zarr_format, **options) | more
    return zarr.create_array({}, data=array, **given)


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("dtype", TYPES)
def test_each_type(dtype, zarr_format):
    array = far_from_zero(SHAPE, dtype)
    assert 0 < largest_error(stored(array, zarr_format, {"rel": 0.05})[...], array) <= 0.05 * np.ptp(parts(array))


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("fill", [0, -999, 70, np.nan])
def test_padding_spoils_no_target(fill, zarr_format):
    array = far_from_zero(SHAPE)
    back = stored(array, zarr_format, {"psnr": 60}, fill_value=fill)
    assert psnr(back[16:, 16:, 16:], array[16:, 16:, 16:]) >= 60
    back = stored(array, zarr_format, {"rel": 1e-3}, fill_value=fill, write_data=False)
    back[3:, 5:12] = array[3:, 5:12]
    assert 0 < largest_error(back[3:, 5:12], array[3:, 5:12]) <= 1e-3 * np.ptp(array)
    np.testing.assert_array_equal(back[:3], fill)


@pytest.mark.parametrize(
    ("zarr_format", "dtype", "layout"),
    [
        (2, "f4", {"order": "F"}),
        (3, ">f4", {}),
        (3, "f4", {"config": {"order": "F"}}),
        (3, "f4", {"shards": (32, 32, 16)}),
        (3, "f4", {"filters": [{"name": "transpose", "configuration": {"order": [2, 0, 1]}}]}),
    ],
)
def test_layouts(zarr_format, dtype, layout):
    array = far_from_zero(SHAPE, dtype)
    assert 0 < largest_error(stored(array, zarr_format, {"abs": 0.01, "axes": [0, 1]}, **layout)[...], array) <= 0.01


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("shape", [(), (2, 1, 3, 1, 2, 2, 1, 4, 5)])
def test_no_axes_and_many(shape, zarr_format):
    array = np.random.default_rng(1).normal(size=shape)
    assert np.array_equal(stored(array, zarr_format, {"abs": 0}, chunks=shape)[...], array)


def test_configurations_are_plain_json():
    options = {"pwrel": np.float32(0.5), "fill": -1, "axes": np.arange(2), "preset": "fast", "ship_decoder": False}
    plain = {"pwrel": 0.5, "fill": -1.0, "preset": "fast", "axes": [0, 1]}
    codec = pickle.loads(pickle.dumps(BrickCodec(**options)))
    assert json.loads(json.dumps(codec.to_dict())) == {"name": "latkit.bricks", "configuration": plain}
    assert codec == BrickCodec.from_dict(codec.to_dict()) != BrickCodec(abs=1)
    assert numcodecs.get_codec({"id": "latkit.bricks", **plain}) == Bricks(**options)
    out = np.empty(9)
    Bricks(abs=0).decode(Bricks(abs=0).encode(np.arange(9.0)), out)
    assert np.array_equal(out, np.arange(9.0))


def test_refusals():
    array = far_from_zero(SHAPE)
    for refused in [
        lambda: BrickCodec(),
        lambda: BrickCodec(abs=1, unheard_of=2),
        lambda: stored(array > 90, 3, {"abs": 0}),
        lambda: stored(array, 3, {"abs": 0, "axes": [3]}),
        lambda: stored(array.astype(">f4"), 2, {"abs": 1}),
        lambda: stored(array, 2, {"abs": 1}, filters=[numcodecs.Shuffle(4)]),
        lambda: Bricks(abs=1).encode(np.zeros(9, "M8[s]")),
    ]:
        with pytest.raises(latkit.UsageError):
            refused()


def test_a_damaged_chunk(folder):
    array = zarr.create_array(folder / "a", data=far_from_zero(CHUNKS), **coding(3, abs=1e-3))
    chunk = folder / "a/c/0/0/0"
    chunk.write_bytes(chunk.read_bytes()[:-1])
    with pytest.raises(latkit.CorruptError):
        array[...]


def test_a_reader_finds_both_codecs_by_itself(folder, run_python):
    zarr.create_array(folder / "two", data=golden_values(), zarr_format=2, **coding(2, abs=0))
    paths = ["two", str(GOLDEN / "chunks/zarr-v1")]
    done = run_python(f"import numpy, zarr; numpy.save('read', [zarr.open(path, mode='r')[...] for path in {paths}])")
    assert done.returncode == 0, done.stderr
    two, golden = np.load(folder / "read.npy")
    assert np.array_equal(two, golden_values())
    assert 0 < largest_error(golden, two) <= 1e-3 * np.ptp(two)


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_xarray_with_dask(folder, zarr_format):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip("dask")
    array = far_from_zero(SHAPE)
    array[array > 115] = np.nan
    dataset = xarray.Dataset({name: (("t", "y", "x"), array) for name in "ab"}).chunk(16)
    encoding = {"a": coding(zarr_format, rel=1e-3), "b": coding(zarr_format, rel=1e-3) | {"_FillValue": -999}}
    dataset.to_zarr(folder / "a", zarr_format=zarr_format, encoding=encoding, consolidated=False)
    back = xarray.open_zarr(folder / "a", consolidated=False)
    for name in "ab":
        np.testing.assert_allclose(back[name], array, rtol=0, atol=1e-3 * 35)
        assert np.nanmax(np.abs(back[name] - array)) > 0
