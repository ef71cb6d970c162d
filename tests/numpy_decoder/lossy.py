"""Lossy bricks."""
import numpy as np

from .basics import Array, Reader, ceil_div, require
from .cells import Cells
from .fast import decode_fast
from .header import FAST, INTERPOLATION, Header, Scale
from .levels import decode_samples
from .planes import decode_digits, decode_plane, decode_smooth, read_starts
from .symbols import Lanes
from .values import avoid_fill, real_type, values_of

LABELS, SIGNS = 0, 5


def listed_corrections(coder: Lanes, cells: Cells, start: int | None, count: int) -> Array:
    """The sum of each sample's corrections, from a list."""
    corrections = np.zeros(cells.size, np.int64)
    if count:
        rows = Cells((1, cells.lanes, ceil_div(count, cells.lanes)), cells.lanes, unrelated_rows=True)
        position, sign = -1, 0
        for entry in decode_plane(coder, rows, start).ravel()[:count].tolist():
            position += abs(entry)
            sign = np.sign(entry) or sign
            require(0 <= position < cells.size, "a correction lies outside its brick")
            corrections[position] += sign
    return corrections.reshape(cells.shape)


def decode_labels(coder: Lanes, cells: Cells, start: int | None, version: int) -> Array:
    """Plane 0."""
    if version == 2:
        return decode_smooth(coder, cells, start)
    labels: Array = decode_plane(coder, cells, start).cumsum(0).cumsum(1).cumsum(2)
    return labels


def decode_lossy(header: Header, reader: Reader, coded: int, cells: Cells, scale: Scale, preview: int) -> Array:
    """A brick's values, with the padding of a folded one."""
    fast = header.transform == FAST
    centre = reader.signed()
    falls, shift = divmod(reader.number(), 32)
    starts = read_starts(reader, coded)
    bands_start = 0 if fast else reader.number()
    width = 2 * reader.number() + 1
    symbol_bytes = reader.number() if fast and starts else 0
    count = reader.number() if not fast and 1 in starts else 0
    zero_bands = 0 if fast else reader.number()
    specials = reader.array(header.dtype, reader.number() if LABELS in starts else 0)
    coder = Lanes(reader.take(symbol_bytes) if fast else reader.rest(), header.lanes, header.version,
                  header.model.slots)

    labels = decode_labels(coder, cells, starts.get(LABELS), header.version)
    negative = decode_smooth(coder, cells, starts.get(SIGNS))
    step = scale.step if shift else min(scale.step, (16 if header.transform == INTERPOLATION else 20) * width)
    if fast:
        samples, corrections = decode_fast(reader, cells.shape, cells.unrelated_rows, step, preview)
    else:
        samples = decode_samples(header, coder, cells, step, bands_start, zero_bands, preview)
        corrections = np.zeros_like(samples)
    if not preview:
        m = np.finfo(real_type(header)).maxexp - 1
        if shift or scale.unit <= 10 - m or scale.unit + (abs(centre) + 2**31).bit_length() >= m:
            corrections = decode_digits(coder, cells, starts, range(1, 5))
        elif not fast:
            corrections = listed_corrections(coder, cells, starts.get(1), count)
        coder.finish()

    values = values_of(header, centre + (samples << shift) + corrections * width, scale.unit, negative != 0)
    if header.version == 2 and header.fill is not None:
        values = avoid_fill(values, header.fill, bool(falls))
    require(((labels >= 0) & (labels <= len(specials))).all(), "a label has no special value")
    values[labels > 0] = specials[labels[labels > 0] - 1]
    return values
