"""Fast files and deflation for lattice codes: GPT's eigenvectors, Qlattice's field sets, gauge files and a codec.

Each rank holds its own part of a field, as an array whose first axis is the site, with x fastest. A call that
takes a path or a lattice is collective over `comm`, by default all ranks, and raises the same error on each.
"""

from pathlib import Path as _Path

try:
    from . import _core
except ImportError as _error:
    if not any(_Path(__file__).with_name("_libraries").glob("ld-linux*")):
        raise
    raise ImportError(
        "this latkit was built with Debian's unpacked Kokkos, which needs a newer C runtime than this Python has. "
        "Start Python as `latkit-python ARGUMENTS`, or as `tools/dev python ARGUMENTS` in latkit's checkout. "
        "To do without that, reinstall with your own Kokkos in CMAKE_PREFIX_PATH, or with access to Kokkos's "
        "repository."
    ) from _error

from . import gpt, hdf5, qlat
from ._codec_options import Model
from ._records import Record
from ._stream_info import StreamInfo
from .amplitudes import Modes
from .array_files import ArrayWriter, CompressedArray, open_array, save_array
from .codec import compress, decompress, load_model, stream_info, train_model
from .contractions import gamma_matrix, meson_fields, slice_sums
from .conversion import convert
from .eigen import (
    Eigenvectors,
    check_savable,
    compress_eigenvectors,
    load_cevec,
    load_eigenvectors,
    save_cevec,
    save_eigenvectors,
)
from .errors import (
    CodecWarning,
    CorruptError,
    Error,
    FormatError,
    IoError,
    OutOfMemoryError,
    UnknownFieldError,
    UsageError,
)
from .field_files import FieldFile, FieldFileWriter, load_field, load_selection, save_field, save_selection
from .fields import FieldSet, StoredField, open_fields
from .gauge import Links, load_gauge, plaquette, save_gauge
from .inspection import info, verify
from .lattice import Lattice
from .tables import (
    PointList,
    Table,
    TableArchive,
    TableArchiveWriter,
    load_points,
    load_table,
    point_table,
    save_points,
    save_table,
    set_values_at_points,
    values_at_points,
)
from .vectors import Columns
from .walls import from_walls, to_walls, wall_lattice

__version__: str = _core.version
#: What this build computes on: "cpu", "cuda" or "hip".
backend: str = _core.backend

__all__ = [
    "ArrayWriter",
    "CodecWarning",
    "Columns",
    "CompressedArray",
    "CorruptError",
    "Eigenvectors",
    "Error",
    "FieldFile",
    "FieldFileWriter",
    "FieldSet",
    "FormatError",
    "IoError",
    "Lattice",
    "Links",
    "Model",
    "Modes",
    "OutOfMemoryError",
    "PointList",
    "Record",
    "StoredField",
    "StreamInfo",
    "Table",
    "TableArchive",
    "TableArchiveWriter",
    "UnknownFieldError",
    "UsageError",
    "backend",
    "check_savable",
    "compress",
    "compress_eigenvectors",
    "convert",
    "decompress",
    "from_walls",
    "gamma_matrix",
    "gpt",
    "hdf5",
    "info",
    "load_cevec",
    "load_eigenvectors",
    "load_field",
    "load_gauge",
    "load_model",
    "load_points",
    "load_selection",
    "load_table",
    "meson_fields",
    "open_array",
    "open_fields",
    "plaquette",
    "point_table",
    "qlat",
    "save_array",
    "save_cevec",
    "save_eigenvectors",
    "save_field",
    "save_gauge",
    "save_points",
    "save_selection",
    "save_table",
    "set_values_at_points",
    "slice_sums",
    "stream_info",
    "to_walls",
    "train_model",
    "values_at_points",
    "verify",
    "wall_lattice",
]
