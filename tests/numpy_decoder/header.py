"""A stream's header."""
from typing import NamedTuple

import numpy as np

from .basics import Reader, require
from .hashes import brick_hash, xxh3
from .model import built_in_model, read_model, read_model_file

RELATIVE, POINTWISE = 1, 3
WAVELET, INTERPOLATION, FAST = 0, 8, 9


class Scale(NamedTuple):
    """U, where a unit is 2^U, and the step S."""

    unit: int
    step: int


class Header:
    """The fields of a header, read and checked. Extents and edges list x first."""

    def __init__(self, stream: bytes, model_file: bytes | None) -> None:
        start = Reader(stream)
        require(start.take(4) == b"LKBR", "not a brick stream")
        self.version = start.uint(1)
        require(self.version in (1, 2), "an unknown version")
        self.length = start.uint(2)
        data = Reader(stream).take(self.length)
        require(xxh3(data[:-4]) % 2**32 == int.from_bytes(data[-4:], "little"), "the header's checksum differs")
        tail = 24 if self.version == 2 else 12
        self.hash = brick_hash if self.version == 2 else xxh3
        self.seed = xxh3(data[:-tail])
        self.hash_of_values = Reader(data[-tail:]).uint(8)

        fields = Reader(data[start.at:-tail])
        flags = fields.number()
        first_flag, has_fill, names_model, self.complex, self.fortran = (bool(flags >> bit & 1) for bit in range(5))
        self.target = flags >> 5
        if self.version == 2:
            code = fields.number()
            self.dtype = np.dtype(f"<{'fiu'[code >> 3]}{1 << (code & 3)}")
            spans = fields.number()
        else:
            self.dtype = np.dtype("<f8" if first_flag else "<f4")
            spans = 0b111
        self.spanned = [axis for axis in range(8) if spans >> axis & 1]
        self.extents = [fields.number() for _ in range(fields.number())]
        self.components = fields.number()
        self.edges = [fields.number() for _ in range(3)]
        self.lanes = fields.number()
        self.transform = fields.number()
        self.scales = self.read_scales(fields, own_bounds=first_flag and self.version == 2)
        self.fill = fields.array(self.dtype, 1) if has_fill else None
        base = built_in_model()
        if names_model:
            require(model_file, "the stream names a model")
            base = read_model_file(model_file or b"", fields.uint(8))
        self.model = read_model(fields, self.version, base if self.transform == WAVELET else base.without_taps())
        require(not fields.rest(), "the header has bytes left over")

    def read_scales(self, fields: Reader, own_bounds: bool) -> list[Scale]:
        """Each component's scale. Decoding needs none of the bounds."""
        common = Scale(fields.signed(), fields.number())
        fields.float64()
        if self.version == 2 and self.target == RELATIVE:
            fields.float64()
        if not own_bounds:
            return [common] * self.components
        scales: list[Scale] = []
        while len(scales) < self.components:
            scales += [Scale(fields.signed(), fields.number())] * (2 if self.complex else 1)
            fields.float64()
        return scales

    @property
    def mapped(self) -> bool:
        """Whether the values are not their own reals."""
        return self.dtype.kind != "f" or self.dtype.itemsize == 2 or self.target == POINTWISE
