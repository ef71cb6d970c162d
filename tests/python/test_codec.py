"""The codec, against its bounds."""

import pickle

import latkit
import numpy as np
import pytest
from arrays import REALS, alone, far_from_zero, largest_error, psnr, smooth
from support import GOLDEN, OnlyDlpack, on_root


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("shape", [(5000,), (40, 50, 60), (3, 4, 5, 6, 17)])
def test_relative_bound(dtype, shape):
    array = smooth(shape, dtype)
    stream = latkit.compress(array, rel=1e-4)
    back = latkit.decompress(stream)
    assert (back.shape, back.dtype) == (shape, array.dtype)
    parts = array.view(array.real.dtype)
    assert np.abs(back.view(parts.dtype) - parts).max() <= 1e-4 * np.ptp(parts)
    assert len(stream) < array.nbytes / 2


def test_other_bounds():
    array = smooth((30, 40, 50))
    noise = latkit.decompress(latkit.compress(array, psnr=60, preset="best")) - array
    assert 20 * np.log10(np.ptp(array) / np.sqrt(np.mean(noise**2))) >= 60
    array[1, 2, 3:6] = np.nan, np.inf, -999
    assert latkit.decompress(latkit.compress(array, abs=0)).tobytes() == array.tobytes()
    back = latkit.decompress(latkit.compress(array, abs=0.01, fill=-999))
    np.testing.assert_allclose(back, array, rtol=0, atol=0.01)
    assert back[1, 2, 5] == -999


def test_boxes_views_and_outputs():
    array = smooth((70, 40, 50))
    stream = latkit.compress(array, abs=1e-3)
    whole = latkit.decompress(stream)
    assert np.array_equal(latkit.decompress(bytearray(stream), np.s_[60:, :, 3:-9]), whole[60:, :, 3:-9])
    assert latkit.compress(OnlyDlpack(array), abs=1e-3) == stream
    assert np.array_equal(latkit.decompress(latkit.compress(array[::2].T, abs=0)), array[::2].T)
    out = np.empty_like(array)
    latkit.decompress(stream, out=OnlyDlpack(out))
    assert np.array_equal(out, whole)


def test_a_stream_is_a_file(folder):
    on_root(lambda: (folder / "a.lkb").write_bytes(latkit.compress(smooth((20, 30)), abs=1e-3)))
    assert latkit.verify(folder / "a.lkb")["ok"]
    assert latkit.info(folder / "a.lkb")["format"] == latkit.info(GOLDEN / "bricks/exact-v1.lkb")["format"]


def test_errors():
    array = smooth((40, 40))
    for bounds in [{}, {"rel": 1, "abs": 1}, {"abs": -1}, {"rel": float("nan")}]:
        with pytest.raises(latkit.UsageError):
            latkit.compress(array, **bounds)
    with pytest.raises(latkit.UsageError):
        latkit.compress(np.arange(10) > 3, abs=1)
    stream = latkit.compress(array, abs=1e-3)
    for damaged in [b"", stream[:-1], stream[:-9] + bytes([stream[-9] ^ 1]) + stream[-8:]]:
        with pytest.raises(latkit.Error):
            latkit.decompress(damaged)


@alone
@pytest.mark.parametrize("dtype", REALS)
def test_each_real_type(dtype):
    array = far_from_zero((20, 30, 40), dtype)
    assert latkit.decompress(latkit.compress(array, abs=0)).tobytes() == array.tobytes()
    stream = latkit.compress(array.astype(array.dtype.newbyteorder()), abs=2)
    back = latkit.decompress(stream)
    info = latkit.stream_info(stream)
    assert back.dtype == info.dtype == array.dtype
    assert 0 < largest_error(back, array) <= 2
    assert info.largest_error == pytest.approx(largest_error(back, array), rel=1e-2)


@alone
def test_pointwise_and_ratio_targets():
    array = smooth((20, 30, 40), "f8") * np.exp(-np.arange(40.0))
    back = latkit.decompress(latkit.compress(array, pwrel=1e-2))
    assert np.all(np.abs(back - array) <= 1e-2 * np.abs(array))
    assert not np.array_equal(back, array)
    stream = latkit.compress(smooth((20, 30, 40)), ratio=25)
    assert 25 <= latkit.stream_info(stream).ratio < 30


@alone
def test_bounds_for_components_and_the_modulus():
    array = smooth((30, 40, 3), "f8")
    stream = latkit.compress(array, abs=[1e-6, 1e-1, 0])
    info = latkit.stream_info(stream)
    assert (info.shape, info.components, info.bound) == (array.shape, 3, (1e-6, 1e-1, 0))
    errors = np.abs(latkit.decompress(stream) - array).max(axis=(0, 1))
    assert errors[2] == 0 < errors[0] <= 1e-6 < errors[1] <= 1e-1
    assert latkit.decompress(latkit.compress(array[..., :1], abs=[0])).shape == (30, 40, 1)
    waves = smooth((30, 40), "c16")
    assert np.abs(latkit.decompress(latkit.compress(waves, abs=1e-3, bound_modulus=True)) - waves).max() <= 1e-3


@alone
def test_the_header_tells_the_options_and_the_errors():
    array = smooth((20, 3, 40, 50))
    stream = latkit.compress(array, rel=1e-3, range=10, axes=[-1, 0], brick=[16, 8], lanes=8, fill=-999, threads=1)
    info = latkit.stream_info(stream)
    assert (info.axes, info.brick, info.lanes, info.fill) == ((0, 3), (8, 16), 8, -999)
    assert (info.target, info.bound, info.stream_bytes, info.raw_bytes) == ("rel", 1e-3, len(stream), array.nbytes)
    assert largest_error(latkit.decompress(stream), array) <= info.absolute_bound == pytest.approx(1e-2, rel=1e-2)
    stream = latkit.compress(array, psnr=70)
    assert latkit.stream_info(stream).reached == pytest.approx(psnr(latkit.decompress(stream), array), abs=0.05)
    old = latkit.stream_info((GOLDEN / "bricks/psnr-v1.lkb").read_bytes())
    assert (old.version, old.target, old.largest_error) == (1, "psnr", None)


@alone
def test_a_notice_is_a_warning():
    array = smooth((40, 50))
    array[3, 4:9] = 1e35
    with pytest.warns(latkit.CodecWarning, match="fill") as caught:
        latkit.compress(array, rel=1e-3)
    assert caught[0].filename == __file__


@alone
def test_presets_and_a_shipped_decoder():
    array = smooth((8, 16, 16))
    for options, model in [({"preset": "fast"}, "none"), ({"ship_decoder": True}, "program")]:
        stream = latkit.compress(array, abs=1e-3, **options)
        assert latkit.stream_info(stream).entropy_model == model
        assert largest_error(latkit.decompress(stream), array) <= 1e-3
    for model in ["builtin", "fitted", "neural"]:
        assert largest_error(latkit.decompress(latkit.compress(array, abs=1e-3, model=model)), array) <= 1e-3


@alone
@pytest.mark.parametrize("neural", [False, True])
def test_pretrained_models(folder, neural):
    array = smooth((8, 16, 20)) + np.random.default_rng(1).normal(0, 0.01, (8, 16, 20)).astype("f4")
    trained = latkit.train_model([array[:4], array[4:]], neural=neural, abs=1e-3)
    trained.save(folder / "ours.lkm")
    model = pickle.loads(pickle.dumps(latkit.load_model(folder / "ours.lkm")))
    assert (bytes(model), model.is_neural) == ((folder / "ours.lkm").read_bytes(), neural)
    stream = latkit.compress(array, abs=1e-3, model=trained)
    assert latkit.stream_info(stream).model_hash == model.hash
    with pytest.raises(latkit.UsageError, match="needs the pretrained model"):
        latkit.decompress(stream)
    assert largest_error(latkit.decompress(stream, model=model), array) <= 1e-3
    assert (
        largest_error(latkit.decompress(latkit.compress(array, abs=1e-3, model=model, embed_model=True)), array) <= 1e-3
    )


@alone
@pytest.mark.parametrize(
    "options",
    [
        {"abs": [1, 2]},
        {"abs": []},
        {"psnr": [60] * 40},
        {"abs": 1, "axes": [2]},
        {"abs": 1, "axes": [0, -2]},
        {"abs": 1, "axes": [0], "brick": [8, 8]},
        {"abs": 1, "brick": [2, 2]},
        {"abs": 1, "lanes": 5},
        {"abs": 1, "model": "ours.lkm"},
        {"abs": 1, "preset": "quick"},
        {"abs": 1, "fill": 2**63 - 1},
    ],
)
def test_wrong_options(options):
    with pytest.raises(latkit.UsageError):
        latkit.compress(smooth((40, 40)), **options)
