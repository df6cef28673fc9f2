"""A matrix product for small networks, in LLVM's IR.

A tile of the result stays in registers while the inner dimension is summed, and the bias and the
ReLU need no passes of their own. Each entry is summed in one order, so a row's result does not
depend on the rows around it.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from llvmlite import ir

from trex_rl.agents.row_kernels import machine_code

_FLOAT, _INDEX, _POINTER = ir.FloatType(), ir.IntType(64), ir.PointerType()
_LANE = ir.IntType(32)
TILES = {16: (6, 4), 8: (6, 2)}
"""For each number of lanes, the rows and the vectors of a tile that just fits the registers."""
PANEL_FLOATS = 4096
"""Of the right matrix, copied side by side so that they stay in the first cache."""
CACHED_ROWS = 240
"""Of the left matrix, which stay in the second cache while every panel passes."""
Masks = list[ir.Value | None]
"""For each vector of a tile's row, the lanes that are within the matrix, or None for all."""


class _Span(NamedTuple):
    start: ir.Value
    size: ir.Value


@cache
def product_kernel(lanes: int) -> Callable[..., None]:
    """Its arguments are those that `_Product` unpacks. Matrices but `left` lie row by row."""
    product = _Product(lanes)
    return machine_code(product.module, [ctypes.c_int64] * 7 + [ctypes.c_void_p] * 5)


class _Product:
    def __init__(self, lanes: int) -> None:
        self.module, self._lanes, self._vector = ir.Module(), lanes, ir.VectorType(_FLOAT, lanes)
        signature = ir.FunctionType(ir.VoidType(), [_INDEX] * 7 + [_POINTER] * 5)
        function = ir.Function(self.module, signature, "kernel")
        self._rows, self._columns, self._depth, self._rectify, *others = function.args
        self._left_down, self._left_along, self._right_down, *matrices = others
        self._left, self._right, self._result, self._bias, self._gate = matrices
        """A `bias` may be null. So may the `gate`, which zeroes the result where it is zero."""
        self._ir = builder = ir.IRBuilder(function.append_basic_block())
        self._height, self._widest = TILES[lanes]
        depth = PANEL_FLOATS // (self._widest * lanes)
        self._panel = builder.alloca(self._vector, depth * self._widest)
        with (
            self._spans(self._depth, depth) as steps,
            self._spans(self._rows, CACHED_ROWS) as rows,
            self._spans(self._columns, self._widest * lanes) as columns,
        ):
            needed = builder.udiv(builder.add(columns.size, _INDEX(lanes - 1)), _INDEX(lanes))
            for width in range(1, self._widest + 1):
                with builder.if_then(builder.icmp_signed("==", needed, _INDEX(width))):
                    in_last = builder.sub(columns.size, _INDEX((width - 1) * lanes))
                    masks = [None] * (width - 1) + [self._first_lanes(in_last)]
                    self._pack(steps, columns.start, masks)
                    with self._loop(rows.size, self._height) as row:
                        self._tile(builder.add(rows.start, row), steps, columns.start, masks)
        builder.ret_void()

    def _pack(self, steps: _Span, column: ir.Value, masks: Masks) -> None:
        with self._loop(steps.size, 1) as step:
            row = self._ir.add(steps.start, step)
            places = self._places(self._right, row, self._right_down, column, len(masks))
            for index, values in enumerate(map(self._load, places, masks)):
                self._ir.store(values, self._in_panel(step, index))

    def _tile(self, row: ir.Value, steps: _Span, column: ir.Value, masks: Masks) -> None:
        """Past the last row, that row is worked out again."""
        builder, zero, width = self._ir, self._vector(None), len(masks)
        last = builder.sub(self._rows, _INDEX(1))
        rows = [self._least(builder.add(row, _INDEX(each)), last) for each in range(self._height)]
        with builder.goto_entry_block():
            sums = [[builder.alloca(self._vector) for _ in masks] for _ in rows]

        def places(matrix: ir.Value, row: ir.Value) -> list[ir.Value]:
            return self._places(matrix, row, self._columns, column, width)

        def update(how: Callable[..., ir.Value], matrix: ir.Value = None, row: Any = None) -> None:
            """Each sum, with the matrix's entry in its place or in the given row."""
            for own, each in zip(sums, rows, strict=True):
                others = [map(self._load, places(matrix, row or each), masks)] if matrix else []
                for total, *values in zip(own, *others, strict=True):
                    builder.store(how(builder.load(total), *values), total)

        def where_positive(values: ir.Value, tested: ir.Value | None = None) -> ir.Value:
            """A NaN passes, so that a divergence shows."""
            return builder.select(builder.fcmp_unordered(">", tested or values, zero), values, zero)

        update(lambda _: zero)
        with builder.if_else(builder.icmp_signed("==", steps.start, _INDEX(0))) as (first, later):
            with first, builder.if_then(builder.icmp_unsigned("!=", self._bias, _POINTER(None))):
                update(lambda _, bias: bias, self._bias, _INDEX(0))
            with later:
                update(lambda _, so_far: so_far, self._result)
        left = self._at(self._left, builder.mul(steps.start, self._left_along))
        starts = [self._at(left, builder.mul(each, self._left_down)) for each in rows]
        with self._loop(steps.size, 1) as step:
            rights = [builder.load(self._in_panel(step, index)) for index in range(width)]
            along = builder.mul(step, self._left_along)
            for own, start in zip(sums, starts, strict=True):
                left = self._everywhere(builder.load(self._at(start, along), typ=_FLOAT))
                for total, right in zip(own, rights, strict=True):
                    builder.store(self._add_product(builder.load(total), left, right), total)
        is_done = builder.icmp_signed("==", builder.add(steps.start, steps.size), self._depth)
        with builder.if_then(is_done):
            with builder.if_then(builder.icmp_signed("!=", self._rectify, _INDEX(0))):
                update(where_positive)
            with builder.if_then(builder.icmp_unsigned("!=", self._gate, _POINTER(None))):
                update(where_positive, self._gate)
        for own, each in zip(sums, rows, strict=True):
            for total, target, lanes in zip(own, places(self._result, each), masks, strict=True):
                self._store(builder.load(total), target, lanes)

    def _places(
        self, matrix: ir.Value, row: ir.Value, stride: ir.Value, column: ir.Value, width: int
    ) -> list[ir.Value]:
        start = self._at(matrix, self._ir.add(self._ir.mul(row, stride), column))
        return [self._at(start, _INDEX(each * self._lanes)) for each in range(width)]

    def _in_panel(self, step: ir.Value, index: int) -> ir.Value:
        place = self._ir.add(self._ir.mul(step, _INDEX(self._widest)), _INDEX(index))
        return self._ir.gep(self._panel, [place])

    @contextmanager
    def _spans(self, end: ir.Value, size: int) -> Iterator[_Span]:
        with self._loop(end, size) as start:
            yield _Span(start, self._least(self._ir.sub(end, start), _INDEX(size)))

    @contextmanager
    def _loop(self, end: ir.Value, stride: int) -> Iterator[ir.Value]:
        """From zero, and at least once."""
        builder = self._ir
        before, body = builder.block, builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        index = builder.phi(_INDEX)
        index.add_incoming(_INDEX(0), before)
        yield index
        following, after = builder.add(index, _INDEX(stride)), builder.append_basic_block()
        index.add_incoming(following, builder.block)
        builder.cbranch(builder.icmp_signed("<", following, end), body, after)
        builder.position_at_end(after)

    def _at(self, address: ir.Value, offset: ir.Value) -> ir.Value:
        return self._ir.gep(address, [offset], source_etype=_FLOAT)

    def _least(self, first: ir.Value, second: ir.Value) -> ir.Value:
        return self._ir.select(self._ir.icmp_signed("<", first, second), first, second)

    def _everywhere(self, scalar: ir.Value) -> ir.Value:
        blank = ir.VectorType(scalar.type, self._lanes)(None)
        first = self._ir.insert_element(blank, scalar, _LANE(0))
        return self._ir.shuffle_vector(first, first, ir.VectorType(_LANE, self._lanes)(None))

    def _first_lanes(self, count: ir.Value) -> ir.Value:
        lanes = ir.VectorType(_LANE, self._lanes)(list(range(self._lanes)))
        return self._ir.icmp_signed("<", lanes, self._everywhere(self._ir.trunc(count, _LANE)))

    def _add_product(self, total: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
        return self._call("llvm.fma.v{}f32", self._vector, left, right, total)

    def _load(self, address: ir.Value, mask: ir.Value | None) -> ir.Value:
        if mask is None:
            return self._ir.load(address, align=4, typ=self._vector)
        arguments = address, _LANE(4), mask, self._vector(None)
        return self._call("llvm.masked.load.v{}f32.p0", self._vector, *arguments)

    def _store(self, values: ir.Value, address: ir.Value, mask: ir.Value | None) -> None:
        if mask is None:
            self._ir.store(values, address, align=4)
        else:
            self._call(
                "llvm.masked.store.v{}f32.p0", ir.VoidType(), values, address, _LANE(4), mask
            )

    def _call(self, name: str, returned: ir.Type, *arguments: ir.Value) -> ir.Value:
        name = name.format(self._lanes)
        signature = ir.FunctionType(returned, [argument.type for argument in arguments])
        function = self.module.globals.get(name) or ir.Function(self.module, signature, name)
        return self._ir.call(function, arguments)
