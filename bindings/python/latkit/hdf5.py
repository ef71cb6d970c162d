"""The brick codec as a filter of HDF5 and netCDF-4, for h5py, netCDF4 and xarray."""

import ctypes
import decimal
import importlib
import importlib.util
import os
import struct
from pathlib import Path
from typing import Any

from ._chunks import configuration_of
from ._stream_info import TARGETS
from .errors import IoError, UsageError

__all__ = ["FILTER", "PLUGIN_PATH", "options", "parameters", "register"]

#: The filter's number, from HDF5's range for private use.
FILTER = 52299
#: The folder of the plug-in, for the HDF5_PLUGIN_PATH of other programs. `latkit-hdf5-path` prints it.
PLUGIN_PATH = str(Path(__file__).resolve().with_name("_hdf5_plugin"))

# As in latkit_hdf5.h.
_VERSION = 1
_FLAGS = {"best": 1, "fast": 2, "builtin": 4, "fitted": 8, "neural": 16, "bound_modulus": 32, "ship_decoder": 64}
_FILL_FLAG = 128
_AXIS_FLAG = 256

# Each package may bring an HDF5 of its own, which this one of its modules links with.
_HOSTS = {"h5py": "h5py.defs", "netCDF4": "netCDF4._netCDF4"}
_registered: set[str] = set()


def register() -> None:
    """Lets h5py and netCDF4 read and write the filter's datasets. It imports whichever of them are installed."""
    for package in _HOSTS:
        if importlib.util.find_spec(package) is not None:
            _register_with(package)


def _register_with(package: str) -> None:
    if package in _registered:
        return
    if not os.path.isdir(PLUGIN_PATH):
        raise UsageError("this latkit was built without its HDF5 filter")
    library = ctypes.PyDLL(importlib.import_module(_HOSTS[package]).__file__)
    # Some versions of HDF5 stop their search at a folder that is missing, as its default often is.
    if not hasattr(library, "H5PLprepend") or library.H5PLprepend(os.fsencode(PLUGIN_PATH)) < 0:
        raise IoError(f"{package}'s HDF5 takes no folder of plug-ins; set HDF5_PLUGIN_PATH to {PLUGIN_PATH}")
    _registered.add(package)


def parameters(**keywords: Any) -> tuple[int, ...]:
    """The filter's parameters, as `h5repack`, `nccopy` and `H5Pset_filter` take them after its number.

    It takes these keywords of `latkit.compress`: rel, abs, psnr, pwrel, ratio, fill, bound_modulus, preset, axes
    (not negative), model (by name) and ship_decoder. The target is kept to 9 digits, and never loosened.
    """
    chosen = configuration_of(keywords)
    target = next(name for name in TARGETS if name in chosen)
    rounding = decimal.ROUND_CEILING if target in ("psnr", "ratio") else decimal.ROUND_FLOOR
    context = decimal.Context(prec=9, rounding=rounding)
    value = context.normalize(context.create_decimal(repr(chosen[target])))
    places = -int(value.as_tuple().exponent)
    if value < 10**9:
        places = max(0, places)
    axes = chosen.get("axes", [])
    if len(set(axes)) != len(axes) or not all(0 <= axis < 8 for axis in axes):
        raise UsageError(f"the filter's axes are different numbers from 0 to 7, not {axes}")
    flags = sum(flag for name, flag in _FLAGS.items() if name in chosen or name in chosen.values())
    flags += sum(_AXIS_FLAG << axis for axis in axes)
    words = (_VERSION, TARGETS.index(target), int(context.scaleb(value, places)), places % 2**32)
    if "fill" in chosen:
        return (*words, flags + _FILL_FLAG, *struct.unpack("<II", struct.pack("<d", chosen["fill"])))
    return (*words, flags) if flags else words


def options(**keywords: Any) -> dict[str, Any]:
    """For h5py's `create_dataset(name, data=array, **options(rel=1e-4))`, or an `encoding` of xarray with h5netcdf.

    It takes the keywords of `parameters`, and lets h5py find the filter. A target holds for each chunk. Rewriting
    part of a chunk adds to the error of the rest.
    """
    chosen = {"compression": FILTER, "compression_opts": parameters(**keywords)}
    _register_with("h5py")
    return chosen
