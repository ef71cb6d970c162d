"""Compressed arrays in files, against NumPy's indexing of the whole decoded array."""

import os
import pickle

import latkit
import numpy as np
import pytest
from arrays import alone, largest_error, smooth

pytestmark = alone


def random_index(generator, shape):
    def entry(extent):
        if generator.random() < 0.3:
            return generator.integers(-extent, extent)
        ends = [None, None, *generator.integers(-extent - 2, extent + 2, 2).tolist()]
        return slice(ends[generator.integers(4)], ends[generator.integers(4)], generator.choice([1, 1, 2, 9, -1, -3]))

    index = [entry(extent) for extent in shape]
    if generator.random() < 0.5:
        first, end = sorted(generator.integers(len(shape) + 1, size=2))
        index[first:end] = [...]
    if generator.random() < 0.2:
        index.insert(generator.integers(len(index) + 1), None)
    return tuple(index)


@pytest.mark.parametrize("level", [0, 2])
@pytest.mark.parametrize(
    ("shape", "dtype", "bound"), [((70,), "f8", 1e-3), ((2, 17, 20, 25), "f4", 1e-3), ((30, 21, 2), "c8", [1e-2, 1e-3])]
)
def test_any_basic_index(folder, shape, dtype, bound, level):
    latkit.save_array(folder / "a.lkb", smooth(shape, dtype), abs=bound, brick=[8] * min(2, len(shape)), sync=False)
    whole = latkit.decompress((folder / "a.lkb").read_bytes(), level=level)
    opened = latkit.open_array(folder / "a.lkb", level=level)
    assert (opened.shape, opened.dtype, opened.nbytes, len(opened)) == (whole.shape, dtype, whole.nbytes, len(whole))
    assert np.array_equal(np.asarray(opened), whole)
    generator = np.random.default_rng(5)
    for index in [0, ..., None, (), *(random_index(generator, whole.shape) for _ in range(60))]:
        part = opened[index]
        assert type(part) is type(whole[index]), index
        assert np.array_equal(part, whole[index]), index


def test_it_reads_only_what_it_needs(folder):
    array = smooth((64, 64, 64)) + np.random.default_rng(2).normal(0, 0.01, (64, 64, 64)).astype("f4")
    info = latkit.save_array(folder / "a.lkb", array, abs=1e-4, brick=[16, 16, 16], sync=False)
    assert info.stream_bytes == (folder / "a.lkb").stat().st_size
    for index, bricks in [(np.s_[5, :16, ::2], 4), (np.s_[::48, ::48, ::48], 8)]:
        opened = latkit.open_array(folder / "a.lkb")
        assert largest_error(opened[index], array[index]) <= 1e-4
        assert opened.bytes_read == pytest.approx(bricks / 64 * info.stream_bytes, rel=0.2)
    preview = opened.preview(1)
    assert np.abs(preview[...] - array[::2, ::2, ::2]).mean() < 0.05
    assert preview.bytes_read < info.stream_bytes / 3


def test_outputs_and_wrong_indices(folder):
    array = smooth((20, 30))
    latkit.save_array(folder / "a.lkb", array, abs=0)
    opened = latkit.open_array(folder / "a.lkb")
    out = np.empty(15, "f4")
    assert opened.read(np.s_[3, ::2], out=out) is out
    assert np.array_equal(out, array[3, ::2])
    for index, wrong in [(np.s_[3, ::-2], out), (np.s_[3], out), (np.s_[3, ::2], out.view("i4"))]:
        with pytest.raises(latkit.UsageError):
            opened.read(index, out=wrong)
    for index in [20, (0, -31), (0, 0, 0), (..., ...), [1, 2], True, 1.0, array > 0]:
        with pytest.raises(IndexError):
            opened[index]
    with pytest.raises(latkit.UsageError):
        opened.preview(9)


def test_the_file_may_change_or_be_missing(folder, monkeypatch):
    array = smooth((20, 30))
    monkeypatch.chdir(folder)
    latkit.save_array("a.lkb", array, abs=0)
    opened = pickle.loads(pickle.dumps(latkit.open_array("a.lkb")))
    os.chdir("/")
    assert opened[3, 4] == array[3, 4]
    with pytest.raises(latkit.Error, match="exists"):
        latkit.save_array(folder / "a.lkb", array, abs=1, overwrite=False)
    for other in [-array, array[:2]]:
        latkit.save_array(folder / "a.lkb", other, abs=0)
        with pytest.raises(latkit.IoError, match="replaced"):
            opened[3, 4]
    with pytest.raises(latkit.UsageError, match="b.lkb"):
        latkit.open_array(folder / "b.lkb")


def test_dask_wraps_it(folder):
    dask_array = pytest.importorskip("dask.array")
    array = smooth((40, 50))
    latkit.save_array(folder / "a.lkb", array, abs=0)
    lazy = dask_array.from_array(latkit.open_array(folder / "a.lkb"), chunks=16)
    assert np.array_equal(lazy[::3].compute(), array[::3])


@pytest.mark.parametrize("options", [{"abs": [1e-2, 1e-3]}, {"psnr": 60}])
def test_slab_by_slab(folder, options):
    array = smooth((40, 30, 2))
    with latkit.ArrayWriter(folder / "a.lkb", array.shape, **options) as writer:
        writer.append(array[0])
        for wrong in [array[1:3, :9], array[1:3].astype("f8"), array]:
            with pytest.raises(latkit.UsageError):
                writer.append(wrong)
        writer.append(array[1:])
        assert not (folder / "a.lkb").exists()
    assert writer.info == latkit.open_array(folder / "a.lkb").info
    assert 0 < largest_error(latkit.open_array(folder / "a.lkb"), array) <= writer.info.absolute_bound < 0.05

    with pytest.raises(latkit.UsageError, match="planes"), latkit.ArrayWriter(folder / "a.lkb", [9], abs=0) as short:
        short.append(np.ones(8))
    assert latkit.open_array(folder / "a.lkb").info == writer.info
    assert not any("new" in name for name in os.listdir(folder))
