"""A matrix product for small networks, in LLVM's IR.

A tile of the result stays in registers while the inner dimension is summed. Nothing is packed
first, and the bias and the ReLU need no passes of their own. Each entry is summed in one order, so
a row's result does not depend on the rows around it.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from llvmlite import ir

from trex_rl.agents.row_kernels import machine_code

_FLOAT, _INDEX, _POINTER = ir.FloatType(), ir.IntType(64), ir.PointerType()
_LANE = ir.IntType(32)
TILES = {16: (6, 4), 8: (6, 2)}
"""For each number of lanes, the rows and the vectors of a tile that just fits the registers."""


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
        height, widest = TILES[lanes]
        with self._loop(self._columns, widest * lanes) as column:
            left_over = builder.sub(self._columns, column)
            needed = builder.udiv(builder.add(left_over, _INDEX(lanes - 1)), _INDEX(lanes))
            needed = self._least(needed, _INDEX(widest))
            for vectors in range(1, widest + 1):
                with builder.if_then(builder.icmp_signed("==", needed, _INDEX(vectors))):
                    in_last = builder.sub(left_over, _INDEX((vectors - 1) * lanes))
                    with self._loop(self._rows, height) as row:
                        self._tile(row, height, column, vectors, self._first_lanes(in_last))
        builder.ret_void()

    def _tile(
        self, row: ir.Value, height: int, column: ir.Value, width: int, mask: ir.Value
    ) -> None:
        """Past the last row, that row is worked out again."""
        builder, zero = self._ir, self._vector(None)
        last = builder.sub(self._rows, _INDEX(1))
        rows = [self._least(builder.add(row, _INDEX(each)), last) for each in range(height)]
        masks = [None] * (width - 1) + [mask]
        with builder.goto_entry_block():
            sums = [[builder.alloca(self._vector) for _ in masks] for _ in rows]

        def places(matrix: ir.Value, row: ir.Value, stride: ir.Value) -> list[ir.Value]:
            start = self._at(matrix, builder.add(builder.mul(row, stride), column))
            return [self._at(start, _INDEX(each * self._lanes)) for each in range(width)]

        def load(matrix: ir.Value, row: ir.Value, stride: ir.Value) -> list[ir.Value]:
            return list(map(self._load, places(matrix, row, stride), masks))

        def update(
            row: list[ir.Value], how: Callable[..., ir.Value], *others: list[ir.Value]
        ) -> None:
            for total, *values in zip(row, *others, strict=True):
                builder.store(how(builder.load(total), *values), total)

        def where_positive(values: ir.Value, tested: ir.Value | None = None) -> ir.Value:
            """A NaN passes, so that a divergence shows."""
            return builder.select(builder.fcmp_unordered(">", tested or values, zero), values, zero)

        for own in sums:
            update(own, lambda _: zero)
        with builder.if_then(builder.icmp_unsigned("!=", self._bias, _POINTER(None))):
            for own in sums:
                update(own, lambda _, bias: bias, load(self._bias, _INDEX(0), _INDEX(0)))
        starts = [self._at(self._left, builder.mul(each, self._left_down)) for each in rows]
        with self._loop(self._depth, 1) as step:
            rights, along = (
                load(self._right, step, self._right_down),
                builder.mul(step, self._left_along),
            )
            for own, start in zip(sums, starts, strict=True):
                left = self._everywhere(builder.load(self._at(start, along), typ=_FLOAT))
                update(own, self._add_product, [left] * width, rights)
        with builder.if_then(builder.icmp_signed("!=", self._rectify, _INDEX(0))):
            for own in sums:
                update(own, where_positive)
        with builder.if_then(builder.icmp_unsigned("!=", self._gate, _POINTER(None))):
            for own, each in zip(sums, rows, strict=True):
                update(own, where_positive, load(self._gate, each, self._columns))
        for own, each in zip(sums, rows, strict=True):
            targets = places(self._result, each, self._columns)
            for total, target, lanes in zip(own, targets, masks, strict=True):
                self._store(builder.load(total), target, lanes)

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
