"""The interleaved rANS decoders."""
import numpy as np

from .basics import Array, Bits, Reader, require, unzigzag
from .cells import raw_bits

FLOOR = 1 << 16
ESCAPE = 28


class Lanes:
    """The states and words of a brick. In each method `lanes` lists, in order, those that take part."""

    def __init__(self, data: bytes, count: int, version: int, slots: Array) -> None:
        self.count, self.slots = count, slots
        reader = Reader(data)
        if not data:
            states = [FLOOR] * count
        elif version == 1:
            states = [reader.uint(4) for _ in range(count)]
        else:
            bits = Bits(reader)
            lengths = [16 + bits.take(4) for _ in range(count)]
            states = [2**length + bits.take(length) for length in lengths]
        self.states = np.array(states, np.int64)
        self.words = reader

    def finish(self) -> None:
        """Check that all symbols have been read."""
        require((self.states == FLOOR).all() and not self.words.rest(), "symbols are left over")

    def refill(self, lanes: Array, states: Array) -> None:
        """Give the lanes new states, and a word to each that is too low."""
        low = np.flatnonzero(states < FLOOR)
        if low.size:
            states[low] = states[low] << 16 | self.words.array("<u2", low.size)
        self.states[lanes] = states

    def take(self, lanes: Array, count: Array | int) -> Array:
        """Raw bits."""
        states = self.states[lanes]
        self.refill(lanes, states >> count)
        bits: Array = states & ((1 << count) - 1)
        return bits

    def choose(self, lanes: Array, firsts: Array, precision: int) -> Array:
        """One symbol for each lane, whose row of `firsts` has the first slots of all symbols and then their end."""
        states = self.states[lanes]
        slot = states & ((1 << precision) - 1)
        symbol: Array = (firsts > slot[:, None]).argmax(axis=1) - 1
        rows = np.arange(len(lanes))
        first, end = firsts[rows, symbol], firsts[rows, symbol + 1]
        self.refill(lanes, (end - first) * (states >> precision) + slot - first)
        return symbol

    def escaped(self, lanes: Array) -> Array:
        """The residuals that follow escapes."""
        n = self.take(lanes, 5)
        low = self.take(lanes, np.minimum(n, 16))
        high = self.take(lanes, np.maximum(n - 16, 0))
        return unzigzag((1 << n) + (high << 16 | low) - 1)

    def residuals(self, lanes: Array, context: Array, in_plane: bool) -> Array:
        """The four steps of a symbol."""
        table = np.minimum(context, 40 + (context & 3)) + 44 * in_plane
        k, a = raw_bits(context)
        token = self.choose(lanes, self.slots[table], 12)
        escapes = token == ESCAPE
        e = np.maximum((token >> 2) - 1, 0)
        bits = self.take(lanes, np.where(escapes | (token < a), 0, np.minimum(e + k, 16)))
        residual = unzigzag(np.maximum(((token - 4 * e) << (e + k)) + bits - a, 0))
        if escapes.any():
            residual[escapes] = self.escaped(lanes[escapes])
        return residual
