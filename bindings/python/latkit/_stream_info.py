"""What the header of a brick stream says, in NumPy's order of axes."""

import math
from typing import Any, NamedTuple

import numpy as np

#: The codec's types, by their latkit_type.
DTYPES: dict[int, np.dtype[Any]] = {
    number: np.dtype(code)
    for number, code in [*enumerate(["f4", "f8", "c8", "c16"], 1), *enumerate("f2 i1 i2 i4 i8 u1 u2 u4 u8".split(), 6)]
}
#: The options that give a target, in the order of latkit_bound.
TARGETS = ("abs", "rel", "psnr", "pwrel", "ratio")


class StreamInfo(NamedTuple):
    """What a stream's header says. One of version 1 does not record its errors, which are then None."""

    #: With a last axis for the components, if there are several.
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    #: The values at each point.
    components: int
    #: The option that gave the error target: "abs", "rel", "psnr", "pwrel" or "ratio".
    target: str
    #: Its value, or that of each component.
    bound: float | tuple[float, ...]
    #: The bound holds for the modulus of a complex error.
    bound_modulus: bool
    #: No value is off by more.
    absolute_bound: float | None
    #: The largest absolute error of a real value or part.
    largest_error: float | None
    #: What the stream reaches, in the measure of `target`.
    reached: float | None
    #: The marker that comes back exactly.
    fill: float | None
    #: The axes that a brick spans.
    axes: tuple[int, ...]
    #: Its extents along them.
    brick: tuple[int, ...]
    #: How many bricks there are.
    bricks: int
    #: Interleaved entropy coders in each.
    lanes: int
    #: Such as "wavelet" or "lossless".
    transform: str
    #: "tables", "neural", "program" for a shipped decoder, or "none".
    entropy_model: str
    #: `Model.hash` of the pretrained model that decoding needs.
    model_hash: int | None
    #: A hash of the decoded values.
    value_hash: int
    #: The size of the stream.
    stream_bytes: int
    #: The size of the values.
    raw_bytes: int
    #: Of the brick format.
    version: int

    @property
    def ratio(self) -> float:
        """The size of the values, over that of the stream."""
        return self.raw_bytes / self.stream_bytes


def info_of(facts: dict[str, Any]) -> StreamInfo:
    shape = tuple(reversed(facts["extents"]))
    numbers = ("absolute_bound", "largest_error", "reached", "fill")
    converted = {name: None if math.isnan(facts[name]) else facts[name] for name in numbers} | {
        "shape": (*shape, facts["components"]) if facts["components"] > 1 else shape,
        "dtype": DTYPES[facts["type"]],
        "target": TARGETS[facts["bound"]],
        "bound": tuple(facts["component_bounds"]) or facts["value"],
        "model_hash": facts["model_hash"] if facts["needs_model"] else None,
    }
    # Version 1 lists three axes, even if the array has fewer.
    pairs = zip(facts["axes"], facts["brick"], strict=True)
    spanned = sorted((len(shape) - 1 - axis, edge) for axis, edge in pairs if axis < len(shape))
    converted |= {"axes": tuple(axis for axis, _ in spanned), "brick": tuple(edge for _, edge in spanned)}
    return StreamInfo._make((facts | converted)[name] for name in StreamInfo._fields)
