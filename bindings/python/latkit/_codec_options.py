"""The codec's options, models and arrays, as the C interface takes them."""

import dataclasses
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _arrays, _core
from ._arguments import PathLike, encoded, flags, integer
from ._runtime import reported
from ._stream_info import DTYPES, TARGETS
from .errors import UsageError

#: One bound, or one for each component.
Bounds = float | Sequence[float]

# In the order of latkit_preset.
_PRESETS = ("default", "best", "fast")
# As latkit_fit.
_FITS = {"builtin": 1, "fitted": 3, "neural": 4}


class Model:
    """A pretrained entropy model, from `train_model` or `load_model`. `Model(bytes(model))` is a copy."""

    #: By this a stream names it, in `StreamInfo.model_hash`.
    hash: int
    #: Whether it has a network.
    is_neural: bool

    def __init__(self, contents: bytes | _core.Model) -> None:
        is_handle = isinstance(contents, _core.Model)
        self._handle: Any = contents if is_handle else _core.model_from_bytes(_arrays.readable(contents))
        self.hash, self.is_neural, self._contents = _core.model_describe(self._handle)

    def __bytes__(self) -> bytes:
        return self._contents

    def __reduce__(self) -> tuple[type["Model"], tuple[bytes]]:
        return Model, (self._contents,)

    def __repr__(self) -> str:
        return f"<latkit.Model {self.hash:016x}>"

    def save(self, path: PathLike, *, sync: bool = True, overwrite: bool = True) -> None:
        """Writes a model file, as `latkit train` does. The options are those of `save_array`."""
        with reported("saving", warns=True):
            _core.model_save(encoded(path), self._handle, flags(no_sync=not sync, no_overwrite=not overwrite))


def handle_of_model(model: Model | None) -> _core.Model | None:
    if model is not None and not isinstance(model, Model):
        raise TypeError(f"model must be a latkit.Model, as from load_model, not {model!r}")
    return None if model is None else model._handle


def type_number(dtype: np.dtype[Any]) -> int:
    for number, known in DTYPES.items():
        if known == dtype:
            return number
    raise UsageError(f"the codec takes integers, float16 to float64, complex64 and complex128, not {dtype}")


def codec_array(array: _core.Array, shape: Sequence[int], components: int = 1) -> _core.CodecArray:
    """`shape` is without the components."""
    return _core.CodecArray(array, type_number(np.dtype(array.dtype)), list(reversed(shape)), components)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `compress`. Making them checks all that does not depend on the array."""

    rel: Bounds | None = None
    abs: Bounds | None = None
    psnr: float | None = None
    pwrel: Bounds | None = None
    ratio: float | None = None
    fill: float | None = None
    bound_modulus: bool = False
    range: float | None = None
    preset: str = "default"
    axes: Sequence[int] | None = None
    brick: Sequence[int] | None = None
    lanes: int | None = None
    model: Model | str | None = None
    embed_model: bool = False
    ship_decoder: bool = False
    threads: int | None = None

    def __post_init__(self) -> None:
        if sum(getattr(self, name) is not None for name in TARGETS) != 1:
            raise UsageError("give one of rel, abs, psnr, pwrel and ratio")
        if self.has_components and (self.target in ("psnr", "ratio") or not self.bounds):
            raise UsageError(f"{self.target} cannot be {getattr(self, self.target)!r}")
        if not all(0 <= bound < np.inf for bound in self.bounds):
            raise UsageError("the error target must be finite and not negative")
        if self.preset not in _PRESETS:
            raise UsageError(f"preset must be 'default', 'best' or 'fast', not {self.preset!r}")
        if not isinstance(self.model, Model) and self.model not in (None, *_FITS):
            raise UsageError(f"model must be 'builtin', 'fitted', 'neural' or a latkit.Model, not {self.model!r}")
        if isinstance(self.fill, numbers.Integral) and float(self.fill) != int(self.fill):
            raise UsageError(f"fill must be a number that a double holds exactly, unlike {self.fill}")
        if self.axes is not None and not 1 <= len(self.axes) <= 3:
            raise UsageError(f"a brick spans 1 to 3 axes, not {self.axes}")

    @property
    def target(self) -> str:
        return next(name for name in TARGETS if getattr(self, name) is not None)

    @property
    def has_components(self) -> bool:
        return np.ndim(getattr(self, self.target)) > 0

    @property
    def bounds(self) -> list[float]:
        given = getattr(self, self.target)
        return [float(bound) for bound in (given if self.has_components else [given])]

    def split(self, shape: Sequence[int]) -> tuple[list[int], int]:
        """The shape of an array's points, and its components."""
        components = len(self.bounds)
        if self.has_components and (len(shape) < 2 or shape[-1] != components):
            raise UsageError(f"{components} bounds are for a last axis of as many components, unlike {tuple(shape)}")
        return list(shape[:-1] if components > 1 else shape), components

    def values(self, array: _core.Array) -> _core.CodecArray:
        return codec_array(array, *self.split(array.shape))

    def encoding(self, shape: Sequence[int]) -> _core.Encoding:
        """For an array of this shape. It is valid while these options are."""
        axes, brick = self._brick_geometry(len(self.split(shape)[0]))
        return _core.Encoding(
            bound=TARGETS.index(self.target),
            bounds=self.bounds,
            bound_modulus=bool(self.bound_modulus),
            fill=None if self.fill is None else float(self.fill),
            range=None if self.range is None else float(self.range),
            preset=_PRESETS.index(self.preset),
            axes=axes,
            brick=brick,
            lanes=integer("lanes", self.lanes or 0),
            fit=_FITS[self.model] if isinstance(self.model, str) else 0,
            model=handle_of_model(self.model) if isinstance(self.model, Model) else None,
            embed_model=bool(self.embed_model),
            ship_decoder=bool(self.ship_decoder),
            threads=integer("threads", self.threads or 0),
        )

    def _brick_geometry(self, count: int) -> tuple[list[int], list[int]]:
        """The axes and the extents of a brick, with the fastest of the array's `count` axes first."""
        brick = [] if self.brick is None else [integer("brick", edge) for edge in self.brick]
        given = list(range(-len(brick), 0)) if self.axes is None else [integer("axes", axis) for axis in self.axes]
        axes = [count - 1 - axis % count for axis in given if -count <= axis < count]
        if len(set(axes)) != len(given) or len(given) > 3:
            raise UsageError(f"a brick spans up to 3 different axes of the array's {count}, not {given}")
        if brick and len(brick) != len(axes):
            raise UsageError(f"brick needs an extent for each of the axes {given}, but is {brick}")
        return sorted(axes), [edge for _, edge in sorted(zip(axes, brick, strict=False))]
