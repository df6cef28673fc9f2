"""Loops, branches and memory for traced code.

All lanes take a branch if one of them needs it. So that a robot's result does not depend on its
neighbours, a branch must change nothing in the lanes that did not need it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from trex_rl.physics.engine.trace import Condition, Mask, Scalar, Tape, Value, text

Index = int | str
"""A whole number that all lanes share: known while tracing, or the name of an i64."""


@dataclass
class Loop:
    again: Condition = True
    """The loop ends early once this holds for no lane."""


class Program(Tape):
    """The body of a function of `%scratch`, an array of vectors, and `%constants`, of floats."""

    def __init__(self, lanes: int) -> None:
        super().__init__(lanes)
        self.scratch_size = 0
        self.constants: list[float] = []

    def reserve(self, slots: int) -> int:
        self.scratch_size += slots
        return self.scratch_size - slots

    def add_constants(self, numbers: Any) -> int:
        start = len(self.constants)
        self.constants.extend(np.ravel(numbers).tolist())
        return start

    def address(self, slot: int, row: Index = 0, width: int = 1) -> str:
        base = "%scratch"
        if isinstance(row, str):
            base = self.emit(f"getelementptr [{width} x {self.floats}], ptr %scratch, i64 {row}")
        else:
            slot += row * width
        return self.emit(f"getelementptr {self.floats}, ptr {base}, i64 {slot}", reuse=False)

    def load(self, address: str) -> Value:
        return self.value(f"load {self.floats}, ptr {address}", reuse=False)

    def store(self, address: str, number: Scalar) -> None:
        self.lines.append(f"store {self.floats} {text(number)}, ptr {address}")

    def load_index(self, address: str) -> str:
        return self.emit(f"load i64, ptr {address}", reuse=False)

    def store_index(self, address: str, index: Index) -> None:
        self.lines.append(f"store i64 {index}, ptr {address}")

    def unknown(self, number: float) -> Value:
        """A constant that is not folded away, as the first value of something that changes."""
        return Value(self, text(number))

    def broadcast(self, scalar: str) -> Value:
        first = self.emit(f"insertelement {self.floats} poison, float {scalar}, i64 0")
        vectors = f"{self.floats} {first}, {self.floats} poison"
        return self.value(f"shufflevector {vectors}, {self.ints} zeroinitializer")

    def gather(self, start: int, places: Value) -> Value:
        """A constant for each lane. The places must be in range in every lane."""
        base = self.emit(f"getelementptr float, ptr %constants, i64 {start}")
        pointers = self.emit(f"getelementptr float, ptr {base}, {self.ints} {places.whole()}")
        return self.value(
            f"call {self.floats} @llvm.masked.gather.v{self.lanes}f32.v{self.lanes}p0("
            f"<{self.lanes} x ptr> {pointers}, i32 4, {self.bools} splat (i1 true), "
            f"{self.floats} zeroinitializer)"
        )

    @contextmanager
    def when(self, condition: Mask | str) -> Iterator[None]:
        """Runs the block if the condition holds in any lane. Results leave it through memory."""
        test = self._any(condition) if isinstance(condition, Mask) else condition
        label, outer = f"when{len(self.lines)}", len(self.known)
        self.lines += [f"br i1 {test}, label %{label}, label %{label}.end", f"{label}:"]
        yield
        self.lines += [f"br label %{label}.end", f"{label}.end:"]
        while len(self.known) > outer:
            self.known.popitem()

    @contextmanager
    def each(self, start: Index, stop: Index) -> Iterator[str]:
        some = self.emit(f"icmp slt i64 {start}, {stop}")
        with self.when(some), self._count(start, stop, Loop()) as index:
            yield index

    @contextmanager
    def repeat(self, limit: Index) -> Iterator[Loop]:
        """Runs the block at least once, so its last results may be used after it."""
        loop = Loop()
        with self._count(0, limit, loop):
            yield loop

    @contextmanager
    def _count(self, start: Index, stop: Index, loop: Loop) -> Iterator[str]:
        label = f"loop{len(self.lines)}"
        index = f"%{label}.index"
        self.lines += [f"br label %{label}.start", f"{label}.start:", f"br label %{label}"]
        self.lines += [
            f"{label}:",
            f"{index} = phi i64 [{start}, %{label}.start], [{index}.next, %{label}.test]",
        ]
        yield index
        self.lines += [f"br label %{label}.test", f"{label}.test:"]
        self.lines.append(f"{index}.next = add i64 {index}, 1")
        more = self.emit(f"icmp slt i64 {index}.next, {stop}")
        if isinstance(loop.again, Mask):
            more = self.emit(f"and i1 {more}, {self._any(loop.again)}")
        elif not loop.again:
            more = "false"
        self.lines += [f"br i1 {more}, label %{label}, label %{label}.end", f"{label}.end:"]

    def _any(self, mask: Mask) -> str:
        return self.emit(
            f"call i1 @llvm.vector.reduce.or.v{self.lanes}i1({self.bools} {mask.name})"
        )


class Array:
    """Rows of values in scratch memory."""

    def __init__(self, program: Program, rows: int, width: int) -> None:
        self._program, self._width = program, width
        self._start = program.reserve(rows * width)

    def __getitem__(self, row: Index) -> np.ndarray:
        loads = [self._program.load(self._address(row, i)) for i in range(self._width)]
        return np.array(loads, object)

    def __setitem__(self, row: Index, numbers: Any) -> None:
        for column, number in enumerate(numbers):
            self._program.store(self._address(row, column), number)

    def add(self, row: Index, numbers: Any) -> None:
        for column, number in enumerate(numbers):
            address = self._address(row, column)
            self._program.store(address, self._program.load(address) + number)

    def _address(self, row: Index, column: int) -> str:
        return self._program.address(self._start + column, row, self._width)


class Variable:
    """A value that a loop or a branch changes."""

    def __init__(self, program: Program, initial: Scalar = 0.0) -> None:
        self._array = Array(program, 1, 1)
        self.set(initial)

    def get(self) -> Value:
        return self._array[0][0]

    def set(self, number: Scalar) -> None:
        self._array[0] = [number]

    def add(self, number: Scalar) -> None:
        self._array.add(0, [number])


class Table:
    """Constants for the rounds of a loop, a row each. A column of equal numbers folds away."""

    def __init__(self, program: Program, rows: Sequence[dict[str, float]]) -> None:
        self._program, self._rows = program, rows
        self._starts: dict[str, int] = {}

    def number(self, column: str, row: Index) -> Scalar:
        found = self._look_up(column, row)
        return self._program.broadcast(found) if isinstance(found, str) else found

    def index(self, column: str, row: Index) -> Index:
        found = self._look_up(column, row)
        if isinstance(found, str):
            return self._program.emit(f"fptosi float {found} to i64")
        return int(found)

    def _look_up(self, column: str, row: Index) -> str | float:
        program, numbers = self._program, [float(entry[column]) for entry in self._rows]
        if len(set(numbers)) == 1:
            return numbers[0]
        if column not in self._starts:
            self._starts[column] = program.add_constants(numbers)
        place = program.emit(f"add i64 {row}, {self._starts[column]}")
        address = program.emit(f"getelementptr float, ptr %constants, i64 {place}")
        return program.emit(f"load float, ptr {address}")


class Records:
    """A list that grows while the program runs. It has one `append` in the program's text.

    Fields are scalars or vectors. What is constant at that `append` is not stored.
    """

    def __init__(self, program: Program, capacity: int) -> None:
        self.program, self._capacity = program, capacity
        self._count = program.reserve(1)
        program.store_index(program.address(self._count), 0)
        self._start = self._width = 0
        self._fields: dict[str, tuple[int, Any]] = {}

    def append(self, key: Index, **fields: Any) -> None:
        program, self._width = self.program, 1
        for name, field in fields.items():
            self._fields[name] = self._width, field
            self._width += np.size(field)
        self._start = program.reserve(self._capacity * self._width)
        row = self.count()
        program.store_index(program.address(self._start, row, self._width), key)
        for name, field in fields.items():
            self.set(row, name, field)
        program.store_index(program.address(self._count), program.emit(f"add i64 {row}, 1"))

    def count(self) -> str:
        return self.program.load_index(self.program.address(self._count))

    def key(self, row: Index) -> str:
        return self.program.load_index(self.program.address(self._start, row, self._width))

    def get(self, row: Index, name: str) -> Any:
        field = self._fields[name][1]
        parts = np.array(field, object, ndmin=1)
        for part, address in self._addresses(row, name):
            parts[part] = self.program.load(address)
        return parts if np.ndim(field) else parts[0]

    def set(self, row: Index, name: str, field: Any) -> None:
        for part, address in self._addresses(row, name):
            self.program.store(address, np.ravel(field)[part])

    def _addresses(self, row: Index, name: str) -> Iterator[tuple[int, str]]:
        offset, field = self._fields[name]
        for part, number in enumerate(np.ravel(field)):
            if isinstance(number, Value):
                yield part, self.program.address(self._start + offset + part, row, self._width)
