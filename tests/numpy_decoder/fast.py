"""The samples and corrections of brick-fast.md."""
import numpy as np

from .basics import Array, Reader, Shape, ceil_div, require, unzigzag, wrap
from .transforms import shifted

CHUNK = 128


class Axis:
    """The band, index, level and weight of each place along an axis."""

    def __init__(self, places: int, may_split: bool = True) -> None:
        self.splits = 0
        while may_split and self.splits < 8 and ceil_div(places, 2**self.splits) > 8:
            self.splits += 1
        place = np.arange(places)
        self.band = np.zeros(places, np.int64)
        for band in range(1, self.splits + 1):
            self.band[::2**band] = band
        self.index = place >> np.minimum(self.band + 1, self.splits)
        lowest = self.band == self.splits
        self.level = np.where(lowest, 8, self.band)
        column = np.where(self.band == 0, 0, 2 - self.band % 2)
        self.weight = np.array([[5061, 4300, 6100], [4096, 3236, 4577]])[lowest * 1, column] >> self.band // 2

    def undo_splits(self, samples: Array) -> None:
        """The inverse wavelet along the first index, in place."""
        def v(other: Array, first: int, count: int) -> Array:
            a, b, c, d = (shifted(other, first + by, count) for by in range(4))
            total: Array = b + c + (wrap(b + c - a - d) >> 3)
            return total

        for k in reversed(range(self.splits)):
            low, high = samples[::2 << k], samples[1 << k::2 << k]
            low[:] = wrap(low - (wrap(v(high, -2, len(low)) + 2) >> 2))
            high[:] = wrap(high + (wrap(v(low, -1, len(high)) + 1) >> 1))


def read_group(reader: Reader, width: int) -> list[int]:
    """Eight numbers."""
    require(width <= 25, "a group is too wide")
    bits = reader.uint(width)
    return [bits >> i * width & (2**width - 1) for i in range(8)]


def read_section(reader: Reader, tiles: int) -> Array:
    """Numbers by tile, group and place in the group."""
    flags = reader.uint(ceil_div(tiles, 8))
    heads = [reader.uint(1) if flags >> tile & 1 else 0 for tile in range(tiles)]
    widths = [head % 32 + excess for head in heads for excess in read_group(reader, head // 32)]
    return np.array([read_group(reader, width) for width in widths], np.int64).reshape(tiles, 8, 8)


def read_corrections(reader: Reader, counts: Array, shape: Shape) -> Array:
    """The sum of each sample's corrections."""
    chunks = np.repeat(np.arange(len(counts)), counts)
    entries = reader.array(np.uint8, len(chunks)).astype(np.int64)
    require(not reader.rest(), "bytes follow the corrections")
    corrections = np.zeros(len(counts) * CHUNK, np.int64)
    np.add.at(corrections, chunks * CHUNK + entries // 2, 1 - entries % 2 * 2)
    return corrections[:np.prod(shape)].reshape(shape)


def decode_fast(reader: Reader, shape: Shape, folded: bool, step: int, preview: int) -> tuple[Array, Array]:
    """A brick's samples and corrections."""
    depth, height, width = shape
    rows = depth * height
    cuts, length = (8, 8 * ceil_div(width, 64)) if rows % 8 and width >= 16 * rows else (1, width)
    x_axis, y_axis, z_axis = Axis(length), Axis(height, may_split=not folded), Axis(depth)
    top = max(x_axis.splits, y_axis.splits, z_axis.splits)

    z, y, cut = np.indices((depth, height, cuts)).reshape(3, -1)
    line_level = np.minimum(y_axis.level[y], z_axis.level[z])
    line_order = np.lexsort([cut, z, y, z_axis.index[z] // 4, -y_axis.band[y], -z_axis.band[z], -line_level])
    x_order = np.argsort(-x_axis.band, kind="stable")
    tile_level = np.minimum.outer(line_level[line_order[::8]], x_axis.level[x_order[::8]]).clip(0, top)

    chunks = ceil_div(rows * width, CHUNK)
    tiles = np.zeros((*tile_level.shape, 8, 8), np.int64)
    corrections = np.zeros(shape, np.int64)
    for level in range(top, min(preview, top) - 1, -1):
        chosen = tile_level == level
        count = int(chosen.sum())
        section = read_section(reader, count + (0 if level else ceil_div(chunks, 64)))
        tiles[chosen] = section[:count]
        if preview == level == 0:
            corrections = read_corrections(reader, section[count:].ravel()[:chunks], shape)

    numbers = np.empty((len(z), length), np.int64)
    numbers[np.ix_(line_order, x_order)] = tiles.transpose(0, 3, 1, 2).reshape(8 * len(tiles), -1)[:len(z), :length]
    line_step = (y_axis.weight[y] * z_axis.weight[z] >> 12) * step >> 12
    lines = wrap(unzigzag(numbers) * np.maximum(1, (np.outer(line_step, x_axis.weight) + 2**15) >> 16))
    x_axis.undo_splits(lines.T)
    samples = lines.reshape(depth, height, -1)[:, :, :width]
    z_axis.undo_splits(samples)
    y_axis.undo_splits(samples.swapaxes(0, 1))
    return samples, corrections
