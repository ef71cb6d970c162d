"""Models, in a header or a file."""
import re
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from .basics import Array, Reader, require
from .hashes import xxh3
from .network import Network, read_layers
from .program import Program
from .weights import SETS, read_rows

BUILT_IN = Path(__file__).resolve().parents[2] / "include/latkit/codec/bricks/detail/built_in_model.hpp"
TABLES, TOKENS = 88, 29
PLAIN, BASE_NETWORK, NETWORK, PROGRAM = range(4)


@dataclass
class Model:
    """Taps, the bytes of the tables, and what takes over the distributions in bands."""

    taps: Array
    tables: Array
    learned: Network | Program | None = None

    def without_taps(self) -> "Model":
        """This model as the base for any transform but the wavelet."""
        return replace(self, taps=np.zeros_like(self.taps))

    @cached_property
    def slots(self) -> Array:
        """The first slot of each table's tokens, and then 4096."""
        weights = np.where(self.tables == 0, 0, (16 + self.tables % 16) << (self.tables // 16))
        totals = np.maximum(weights.sum(axis=1, keepdims=True), 1)
        counts = np.maximum(1, (weights * (2**44 // totals) + 2**31) >> 32)
        counts[:, :-1] *= weights[:, :-1] > 0
        counts[np.arange(TABLES), counts.argmax(axis=1)] += 4096 - counts.sum(axis=1)
        return np.pad(counts.cumsum(axis=1), [(0, 0), (1, 0)])


ZEROS = Model(np.zeros((SETS, 7), np.int64), np.zeros((TABLES, TOKENS), np.int64))


def read_changes(reader: Reader, base: Model) -> Model:
    """The base's taps and tables, with those that change replaced."""
    taps, tables = base.taps.copy(), base.tables.copy()
    changed = reader.number()
    for index in range(SETS):
        if changed >> index & 1:
            taps[index] = reader.array(np.int8, 7)
    for half in (tables[:TABLES // 2], tables[TABLES // 2:]):
        changed = reader.number()
        for index, table in enumerate(half):
            if changed >> index & 1:
                count = reader.number()
                table[:] = 0
                table[:count] = reader.array(np.uint8, count)
                table[-1] = reader.uint(1)
    return Model(taps, tables)


def read_model(reader: Reader, version: int, base: Model) -> Model:
    """A model of any kind."""
    kind = reader.number() if version == 2 else PLAIN
    require(kind <= PROGRAM, "an unknown kind of model")
    model = read_changes(reader, ZEROS if kind == PROGRAM else base)
    if kind == PROGRAM:
        model.learned = Program(reader.take(reader.number()))
    elif kind == NETWORK:
        model.learned = Network(read_rows(reader, SETS, 18), read_layers(reader))
    elif kind == BASE_NETWORK:
        wide_taps = read_rows(reader, SETS, 18)
        if isinstance(base.learned, Network):
            model.learned = Network(wide_taps, base.learned.layers)
        require(model.learned, "the base has no network")
    return model


def read_model_file(data: bytes, wanted_hash: int) -> Model:
    """The model of a file, which must be the one that a header names."""
    require(data[:8] in (b"LKBMODL1", b"LKBMODL2"), "not a model file")
    body = data[8:-8]
    require(xxh3(body) == int.from_bytes(data[-8:], "little") == wanted_hash, "the model's hash differs")
    return read_model(Reader(body), int(data[7:8]), ZEROS)


@cache
def built_in_model() -> Model:
    """The model whose bytes the library's header lists."""
    (listed,) = re.findall(r"\{([\d,\s]+)\}", BUILT_IN.read_text(encoding="utf-8"))
    return read_changes(Reader(bytes(int(byte) for byte in listed.split(","))), ZEROS)
