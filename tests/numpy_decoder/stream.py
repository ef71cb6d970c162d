"""Whole streams: the index, each brick's box, and the checksums."""
import itertools
import math

import numpy as np

from .basics import Array, Reader, Shape, ceil_div, require
from .cells import Cells
from .exact import decode_exact
from .header import Header, Scale
from .lossy import decode_lossy
from .values import words_of

AXES = 8
CONSTANT, RAW, EXACT, LOSSY = range(4)


class Grid:
    """How an array is cut into bricks."""

    def __init__(self, header: Header) -> None:
        # Three more axes of extent 1 complete a brick's own.
        self.extents = header.extents + [1] * (AXES + 3 - len(header.extents))
        edge = dict(zip(header.spanned, header.edges, strict=False))
        self.cuts = [self.cut(extent, edge.get(axis, 1)) for axis, extent in enumerate(self.extents)]
        lengths = {axis: min(self.extents[axis], edge.get(axis, 1))
                   for axis in [*header.spanned, AXES, AXES + 1][:3]}
        self.own_axes = sorted(lengths, key=lambda axis: (lengths[axis] < 16) + (lengths[axis] < 2))

    @staticmethod
    def cut(extent: int, edge: int) -> list[slice]:
        """The bricks along an axis."""
        count = max(1, (extent + edge // 2) // edge) if extent else 0
        return [slice(i * edge, (i + 1) * edge if i + 1 < count else extent) for i in range(count)]

    def boxes(self) -> list[tuple[slice, ...]]:
        """The boxes of one component's bricks in order, with x first."""
        return [box[::-1] for box in itertools.product(*reversed(self.cuts))]

    def own_view(self, values: Array) -> Array:
        """A box that is indexed x first, as [z, y, x] of the brick's own axes."""
        return np.moveaxis(values, self.own_axes[::-1], (0, 1, 2)).squeeze(tuple(range(3, values.ndim)))


def coded_bytes(header: Header, brick: bytes, number: int, level: int) -> bytes:
    """The coded bytes that a level needs, checked."""
    def check(data: bytes, checksum: int) -> None:
        require(header.hash(data, header.seed + number) % 2**32 == checksum, f"a checksum of brick {number} differs")

    reader = Reader(brick[:-4])
    parts: list[tuple[int, int]] = []
    length = len(brick) if header.version == 2 else 0
    while len(parts) < 3 and length >= 1024:
        length = reader.number()
        if length:
            parts.append((length, reader.uint(4)))
    coded = reader.rest()
    if level and parts:
        length, checksum = parts[:level][-1]
        check(coded[:length], checksum)
        return coded[:length]
    check(brick[:-4], int.from_bytes(brick[-4:], "little"))
    for length, checksum in parts:
        check(coded[:length], checksum)
    return coded


def decode_brick(header: Header, coded: bytes, shape: Shape, scale: Scale, level: int) -> Array:
    """A brick's values in its own order."""
    reader = Reader(coded)
    planes, mode = divmod(reader.number(), 4)
    size = math.prod(shape)
    if mode in (CONSTANT, RAW):
        values = reader.array(header.dtype, size if mode == RAW else 1)
        require(not reader.rest(), "bytes follow the values")
        return values if mode == RAW else values.repeat(size)
    folded = shape[:2] == (1, 1)
    if folded:
        rows = ceil_div(size, 512)
        shape = (1, rows, ceil_div(size, rows))
    cells = Cells(shape, header.lanes, folded)
    if mode == EXACT:
        return decode_exact(header, reader, planes, cells).ravel()[:size]
    return decode_lossy(header, reader, planes, cells, scale, level).ravel()[:size]


def decode(stream: bytes, level: int = 0, model_file: bytes | None = None) -> Array:
    """A stream's array, or its preview at a level, indexed by axis with x last and then by component.

    Raises Damaged if a checksum differs or, at level 0, the hash of the decoded values.
    """
    header = Header(stream, model_file)
    grid = Grid(header)
    array = np.zeros((header.components, *grid.extents), header.dtype)
    bricks = list(itertools.product(grid.boxes(), range(header.components)))

    reader = Reader(stream[header.length:])
    most_bytes = array.nbytes + (29 if header.version == 2 else 5) * len(bricks)
    ends = [reader.uint(ceil_div(most_bytes.bit_length(), 8)) for _ in bricks]
    first = reader.at
    hash_of_values = 0
    for number, (box, component) in enumerate(bricks):
        coded = coded_bytes(header, reader.take(first + ends[number] - reader.at), number, level)
        target = grid.own_view(array[component][box])
        values = decode_brick(header, coded, target.shape, header.scales[component], level)
        hash_of_values += header.hash(words_of(header, values), number)
        target[...] = values.reshape(target.shape)
    require(not reader.rest(), "bytes follow the last brick")
    require(level or hash_of_values % 2**64 == header.hash_of_values, "the hash of the decoded values differs")

    array = array.reshape(header.components, *header.extents).T
    points = (slice(None, None, 2**level),) * len(header.extents)
    result = np.ascontiguousarray(array[points])
    return result.view(f"<c{2 * result.itemsize}") if header.complex else result
