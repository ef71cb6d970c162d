"""The error-bounded codec for arrays of numbers, in memory. It is local, and starts no MPI."""

from collections.abc import Iterable, Sequence
from typing import Any

from . import _arrays, _core
from ._arguments import PathLike, encoded
from ._arrays import Array
from ._codec_options import Bounds, Model, Options
from ._indexing import Selection
from ._runtime import reported
from ._stream_info import StreamInfo, info_of
from .errors import UsageError


def compress(
    array: Array,
    *,
    rel: Bounds | None = None,
    abs: Bounds | None = None,
    psnr: float | None = None,
    pwrel: Bounds | None = None,
    ratio: float | None = None,
    fill: float | None = None,
    bound_modulus: bool = False,
    range: float | None = None,
    preset: str = "default",
    axes: Sequence[int] | None = None,
    brick: Sequence[int] | None = None,
    lanes: int | None = None,
    model: Model | str | None = None,
    embed_model: bool = False,
    ship_decoder: bool = False,
    threads: int | None = None,
) -> bytes:
    """Compresses an array to within one target. In a file, the result is a stream that `latkit` reads.

    A sequence of bounds makes the array's last axis its components, each with a bound of its own. The codec's
    notices are given as `CodecWarning`.

    Args:
        array: Integers, float16 to float64, complex64 or complex128, with 1 to 8 axes. NaN and infinities come back
            exactly.
        rel: The largest error, as a fraction of the range of the values.
        abs: The largest error; 0 is lossless.
        psnr: The least peak signal-to-noise ratio, in decibels.
        pwrel: The largest error, as a fraction of each value's magnitude. Signs and zeros are kept.
        ratio: The least size of the values, over that of the stream.
        fill: A marker for missing values, which comes back exactly.
        bound_modulus: `rel` or `abs` holds for the modulus of a complex error, and not just for each part.
        range: In place of the values' own, for `rel` and `psnr`.
        preset: "best" is smaller than "default", and much slower; "fast" is larger, and faster.
        axes: The 1 to 3 axes that a brick spans; by default those that compress best.
        brick: Its extents along them, or along the last axes.
        lanes: Interleaved entropy coders in a brick: 8, 16 or 32.
        model: The entropy model: "builtin", "fitted" to the array, "neural" with a fitted network, or a pretrained
            `Model`, which decoding then needs too.
        embed_model: Put that `Model` into the stream.
        ship_decoder: Put the entropy model into the stream as a program, which any reader can run.
        threads: The most that a CPU uses. It changes no result.
    """
    options = Options(**{name: value for name, value in locals().items() if name != "array"})
    values = _arrays.readable(array)
    with reported("compressing", warns=True):
        stream = _core.compress(options.values(values), options.encoding(values.shape))
    return _core.stream_bytes(stream)


def decompress(
    stream: Array,
    box: Any = None,
    *,
    out: Array | None = None,
    level: int = 0,
    model: Model | None = None,
    threads: int | None = None,
) -> Array:
    """Decodes a stream to an array of the shape and type that were compressed.

    Args:
        stream: Its bytes, in any buffer on the host.
        box: Integers and slices for the first axes, as `numpy.s_[10:20, 7, ::2]` gives them. Only the bricks that
            hold its points are decoded.
        out: Gets the values, in place of a new NumPy array.
        level: From 1 to 8, it gives a smoothed preview with every 2**level-th point of each axis, from part of the
            stream. `box` then counts the preview's points.
        model: The pretrained model, if the stream needs one.
        threads: The most that a CPU uses.
    """
    data = _arrays.readable(memoryview(stream))
    is_list_of_slices = isinstance(box, Sequence) and all(isinstance(part, slice) for part in box)
    index = () if box is None else tuple(box) if is_list_of_slices else box
    try:
        selection = Selection(info_of(_core.stream_describe(data)), index, level)
    except IndexError as error:
        raise UsageError(f"box is {box}: {error}") from None
    with reported("decompressing"):
        return selection.read(lambda options, values: _core.decompress(data, options, values), out, model, threads)


def stream_info(stream: Array) -> StreamInfo:
    """What the header says of a stream in memory, such as its absolute bound and the error that it reached."""
    return info_of(_core.stream_describe(_arrays.readable(memoryview(stream))))


def train_model(arrays: Iterable[Array], *, neural: bool = False, **options: Any) -> Model:
    """Trains an entropy model for data like these arrays.

    Args:
        arrays: They have one number of axes, and lie all on the host or all on the GPU.
        neural: Also train a network, for smaller streams that decode more slowly.
        options: Those of `compress` with which such arrays will be compressed, but no `model`.
    """
    chosen = Options(**options, model="neural" if neural else None)
    examples = [_arrays.readable(array) for array in arrays]
    if len({len(example.shape) for example in examples}) != 1:
        raise UsageError("training needs at least one array, and all with one number of axes")
    with reported("training", warns=True):
        handle = _core.model_train([chosen.values(example) for example in examples], chosen.encoding(examples[0].shape))
    return Model(handle)


def load_model(path: PathLike) -> Model:
    """Reads a model file, from `Model.save` or `latkit train`."""
    return Model(_core.model_load(encoded(path)))
