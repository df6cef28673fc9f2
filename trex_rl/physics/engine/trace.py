"""Numbers that record what is done with them, as LLVM's IR.

A `Value` stands for one float32 of every robot in a group, a robot to a lane of the CPU's vectors.
It mixes freely with Python's floats, which hold the model's constants. Most of those are 0 or 1,
and arithmetic with them records nothing.
"""

import math
import struct
from typing import Any

import numpy as np

Scalar = Any
"""A `Value`, or a float that is known while tracing."""
Condition = Any
"""A `Mask`, or a bool that is known while tracing."""

ROUNDING = 1e-12
"""A constant this close to 0 or 1 is taken for it."""


class Tape:
    """The instructions so far. The same expression is recorded only once."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.floats, self.bools, self.ints = (f"<{lanes} x {t}>" for t in ("float", "i1", "i32"))
        self.lines: list[str] = []
        self.known: dict[str, str] = {}
        self.value_names: set[str] = set()

    def emit(self, expression: str, reuse: bool = True) -> str:
        if expression in self.known:
            return self.known[expression]
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {expression}")
        if reuse:
            self.known[expression] = name
        return name

    def value(self, expression: str, reuse: bool = True) -> "Value":
        name = self.emit(expression, reuse)
        self.value_names.add(name)
        return Value(self, name)


class Mask:
    """A truth for each lane."""

    def __init__(self, tape: Tape, name: str) -> None:
        self.tape, self.name = tape, name

    def __bool__(self) -> bool:
        raise TypeError("Lanes cannot branch on their own. Use `where`.")

    def __and__(self, other: Condition) -> Condition:
        return self._join("and", other.name) if isinstance(other, Mask) else other and self

    def __or__(self, other: Condition) -> Condition:
        return self._join("or", other.name) if isinstance(other, Mask) else other or self

    def __invert__(self) -> "Mask":
        return self._join("xor", "splat (i1 true)")

    __rand__, __ror__ = __and__, __or__

    def _join(self, operation: str, other: str) -> "Mask":
        tape = self.tape
        return Mask(tape, tape.emit(f"{operation} {tape.bools} {self.name}, {other}"))


class Value:
    def __init__(self, tape: Tape, name: str) -> None:
        self.tape, self.name = tape, name

    def __add__(self, other: Scalar) -> Scalar:
        return self if _equals(other, 0) else self._arithmetic("fadd", self, other)

    def __sub__(self, other: Scalar) -> Scalar:
        if other is self:
            return 0.0
        return self if _equals(other, 0) else self._arithmetic("fsub", self, other)

    def __rsub__(self, other: Scalar) -> Scalar:
        return -self if _equals(other, 0) else self._arithmetic("fsub", other, self)

    def __mul__(self, other: Scalar) -> Scalar:
        if _equals(other, 0):
            return 0.0
        if _equals(other, 1):
            return self
        return -self if _equals(other, -1) else self._arithmetic("fmul", self, other)

    def __truediv__(self, other: Scalar) -> Scalar:
        if isinstance(other, Value):
            return self._arithmetic("fdiv", self, other)
        return self * (1 / other)

    def __rtruediv__(self, other: Scalar) -> Scalar:
        return self._arithmetic("fdiv", other, self)

    def __neg__(self) -> "Value":
        return self.tape.value(f"fneg {self.tape.floats} {self.name}")

    def __abs__(self) -> "Value":
        return self.call("fabs")

    def __lt__(self, other: Scalar) -> Mask:
        """False for a NaN, as is `>`."""
        return self._compare("olt", other)

    def __gt__(self, other: Scalar) -> Mask:
        return self._compare("ogt", other)

    __radd__, __rmul__ = __add__, __mul__

    def call(self, intrinsic: str) -> "Value":
        tape = self.tape
        function = f"@llvm.{intrinsic}.v{tape.lanes}f32"
        return tape.value(f"call {tape.floats} {function}({tape.floats} {self.name})")

    def whole(self) -> str:
        return self.tape.emit(f"fptosi {self.tape.floats} {self.name} to {self.tape.ints}")

    def has_bit(self, bit: int) -> Mask:
        tape = self.tape
        masked = tape.emit(f"and {tape.ints} {self.whole()}, splat (i32 {1 << bit})")
        return Mask(tape, tape.emit(f"icmp ne {tape.ints} {masked}, zeroinitializer"))

    def _compare(self, relation: str, other: Scalar) -> Mask:
        tape = self.tape
        return Mask(tape, tape.emit(f"fcmp {relation} {tape.floats} {self.name}, {text(other)}"))

    def _arithmetic(self, operation: str, left: Scalar, right: Scalar) -> Scalar:
        if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
            return NotImplemented  # NumPy then applies it to each element.
        operands = [text(left), text(right)]
        if operation in ("fadd", "fmul"):
            operands.sort()
        return self.tape.value(f"{operation} contract nsz {self.tape.floats} {', '.join(operands)}")


def _equals(number: Scalar, constant: float) -> bool:
    return not isinstance(number, Value | np.ndarray) and abs(number - constant) < ROUNDING


def is_zero(number: Scalar) -> bool:
    return _equals(number, 0)


def text(number: Scalar) -> str:
    if isinstance(number, Value):
        return number.name
    return f"splat (float 0x{struct.pack('>d', float(np.float32(number))).hex()})"


def where(condition: Condition, then: Scalar, otherwise: Scalar) -> Scalar:
    """For scalars, or element by element for vectors."""
    if not isinstance(condition, Mask):
        return then if condition else otherwise
    if isinstance(then, np.ndarray):
        pairs = zip(then, otherwise, strict=True)
        return np.array([where(condition, *pair) for pair in pairs], object)
    if text(then) == text(otherwise):
        return then
    tape = condition.tape
    choices = f"{tape.floats} {text(then)}, {tape.floats} {text(otherwise)}"
    return tape.value(f"select {tape.bools} {condition.name}, {choices}")


def minimum(number: Scalar, bound: Scalar) -> Scalar:
    """The bound, if the number is NaN."""
    return where(number < bound, number, bound)


def maximum(number: Scalar, bound: Scalar) -> Scalar:
    """The bound, if the number is NaN."""
    return where(number > bound, number, bound)


def clip(number: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return minimum(maximum(number, low), high)


def sign(number: Scalar) -> Scalar:
    """1 for zero."""
    return where(number < 0, -1.0, 1.0)


def sqrt(number: Scalar) -> Scalar:
    return number.call("sqrt") if isinstance(number, Value) else math.sqrt(number)


def floor(number: Value) -> Value:
    return number.call("floor")
