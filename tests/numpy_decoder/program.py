"""Programs that a stream ships. They are run as they are, without the verification."""
from collections.abc import Callable

import numpy as np

from .band import BEND, Band, Judge, log
from .basics import Array, Reader, clamp, require, round_shift
from .cells import Offset
from .weights import SETS, read_rows

TAPS, LAYER = 10, 11
# The count of operands, and the function, of each operation without weights.
PLAIN_OPERATIONS: list[tuple[int, Callable[..., Array]]] = [
    (2, np.add),
    (2, np.subtract),
    (3, lambda a, b, c: (a * b) >> c),
    (2, np.right_shift),
    (2, np.minimum),
    (2, np.maximum),
    (3, clamp),
    (2, lambda a, b: log(abs(a) + b)),
    (2, np.less),
    (3, np.where),
]


class Instruction:
    """One instruction, read from a program."""

    def __init__(self, reader: Reader) -> None:
        self.operation, self.results = reader.number(), reader.number()
        require(self.operation <= LAYER, "an unknown operation")
        weighted = self.operation >= TAPS
        self.operands = [reader.number() for _ in range(3 if weighted else PLAIN_OPERATIONS[self.operation][0])]
        if weighted:
            self.terms, self.shift = reader.number(), reader.number()
            shape = (SETS, self.terms) if self.operation == TAPS else (self.terms + 1, self.results)
            self.weights = read_rows(reader, *shape)

    def run(self, registers: Array, tap_set: int) -> Array:
        """The results, or one row that stands for them all."""
        span = self.results if self.operation < TAPS else self.terms
        operands = [registers[operand >> 1:][:span if operand & 1 else 1] for operand in self.operands]
        if self.operation < TAPS:
            return PLAIN_OPERATIONS[self.operation][1](*operands)
        terms, low, high = operands
        if self.operation == TAPS:
            total = self.weights[tap_set] @ terms
        else:
            total = self.weights[-1:].T + self.weights[:-1].T @ terms
        return clamp(round_shift(total, self.shift), low, high)


def read_input(reader: Reader) -> tuple[int, Offset, int]:
    """A source, its offset, and the axis of a bend."""
    source = reader.number()
    offset = reader.signed(), reader.signed(), reader.signed()
    return source, offset, reader.number() if source == BEND else 0


class Program:
    """Gives each sample a context or a mixture."""

    def __init__(self, data: bytes) -> None:
        reader = Reader(data)
        self.constants = np.array([reader.signed() for _ in range(reader.number())], np.int64)
        self.inputs = [read_input(reader) for _ in range(reader.number())]
        self.instructions = [Instruction(reader) for _ in range(reader.number())]
        self.outputs = [reader.number() for _ in range(5 if reader.number() else 1)]
        require(not reader.rest(), "the program has bytes left over")

    def judge(self, band: Band) -> Judge:
        """The program at work on a band."""
        inputs = [band.inputs(source, [offset], axis) for source, offset, axis in self.inputs]

        def outputs(at: Array, given: Array) -> Array:
            constants = np.repeat(self.constants[:, None], len(at), axis=1)
            registers = np.vstack([given, constants, *(read(at) for read in inputs)])
            for instruction in self.instructions:
                results = np.broadcast_to(instruction.run(registers, band.tap_set), (instruction.results, len(at)))
                registers = np.vstack([registers, results])
            return registers[self.outputs]

        return outputs
