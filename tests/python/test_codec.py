"""The codec, against its bounds."""

import latkit
import numpy as np
import pytest
from support import GOLDEN, OnlyDlpack, on_root


def smooth(shape, dtype=np.float32):
    values = np.sin(sum(axis * 0.1 * (number + 1) for number, axis in enumerate(np.indices(shape))))
    return (values + 1j * values**2 if np.dtype(dtype).kind == "c" else values).astype(dtype)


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
        latkit.compress(np.arange(10), abs=1)
    stream = latkit.compress(array, abs=1e-3)
    for damaged in [b"", stream[:-1], stream[:-9] + bytes([stream[-9] ^ 1]) + stream[-8:]]:
        with pytest.raises(latkit.Error):
            latkit.decompress(damaged)
