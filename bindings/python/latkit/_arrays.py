"""Arrays of any library as fields, without a copy where they are contiguous."""

import math
import sys
from typing import Any

import numpy as np

from . import _core
from .errors import UsageError

#: Anything with the buffer protocol or DLPack.
Array = Any

SPINOR = 12


def _on_our_device(array: _core.Array) -> _core.Array:
    if array.device is None:
        return array
    if _core.backend == "cpu":
        raise UsageError("the array is on a GPU, but this latkit was built for CPUs")
    if array.device != _core.device_number():
        raise UsageError(f"the array is on GPU {array.device}, but latkit uses GPU {_core.device_number()}")
    return array


def _is_plain(array: _core.Array) -> bool:
    return array.is_contiguous and array.address % min(array.itemsize, 16) == 0


def _has_pending_sign(values: Array) -> bool:
    """PyTorch's `conj()` only marks a tensor, and leaves its memory as it was. Some views negate in that way."""
    return hasattr(values, "resolve_conj") and (values.is_conj() or values.is_neg())


def readable(values: Array) -> _core.Array:
    """Host values that are not a contiguous, aligned array in this machine's byte order are copied."""
    if _has_pending_sign(values):
        values = values.resolve_conj().resolve_neg()
    try:
        array = _on_our_device(_core.Array.readable(values))
    except TypeError:
        pass
    else:
        if _is_plain(array):
            return array
        if array.device is not None:
            raise UsageError("an array on a GPU must be contiguous")
    found = np.from_dlpack(values) if _has_only_dlpack(values) else np.asarray(values)
    if found.dtype.kind not in "biufc":
        raise TypeError(f"expected an array of numbers, not {type(values).__name__} of {found.dtype}")
    return _core.Array.readable(np.array(found, dtype=found.dtype.newbyteorder("="), order="C"))


def _has_only_dlpack(values: Array) -> bool:
    return hasattr(values, "__dlpack__") and not hasattr(values, "__array__")


def writable(values: Array) -> _core.Array:
    if _has_pending_sign(values):
        raise UsageError("an output cannot be a conjugated or negated view of a tensor")
    try:
        array = _on_our_device(_core.Array.writable(values))
    except TypeError:
        raise TypeError(f"an output must be a writable array of numbers, unlike this {type(values).__name__}") from None
    if not _is_plain(array):
        raise UsageError("an output must be contiguous, with its last axis fastest, and aligned to its elements")
    return array


def empty_like(values: Array, array: _core.Array, shape: list[int] | None = None) -> Array:
    """A contiguous array for results: of PyTorch or CuPy if `values` is, and otherwise of NumPy."""
    shape = array.shape if shape is None else shape
    library = type(values).__module__.partition(".")[0]
    if library == "torch":
        return values.new_empty(shape)
    if library == "cupy":
        return sys.modules["cupy"].empty(shape, values.dtype)
    if array.device is not None:
        raise UsageError(f"give `out` for the GPU arrays of {library}")
    return np.empty(shape, np.complex64 if array.itemsize <= 8 else np.complex128)


def field(array: _core.Array) -> _core.Field:
    """The first axis is the site, and all others are components."""
    if not array.shape:
        raise UsageError("a field needs an axis of sites")
    return _core.make_field([array], 0, array.shape[0], math.prod(array.shape[1:]), None)


def spinors(array: _core.Array) -> list[_core.Field]:
    """From an array of (..., site, 12) or (..., site, 4, 3)."""
    shape = array.shape
    if shape[-2:] == [4, 3]:
        shape = [*shape[:-2], SPINOR]
    if len(shape) < 2:
        raise UsageError(f"fine vectors have the shape (odd sites, {SPINOR}), not {tuple(shape)}")
    *stack, sites, components = shape
    return [_core.make_field([array], number, sites, components, None) for number in range(math.prod(stack))]
