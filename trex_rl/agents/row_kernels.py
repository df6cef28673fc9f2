"""Builds a loop over the rows of matrices in LLVM's IR, with a whole row as one float32 vector."""

import ctypes
from collections.abc import Callable, Sequence

from llvmlite import binding, ir

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(64)
_FIRST_LANE = ir.Constant(ir.IntType(32), 0)


def machine_code(module: ir.Module, arguments: Sequence[type]) -> Callable[..., None]:
    """The module's function `kernel`, compiled for this CPU."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), jit=True
    )
    parsed, passes = binding.parse_assembly(str(module)), binding.create_new_module_pass_manager()
    passes.add_sroa_pass()  # Puts local variables in registers.
    passes.run(parsed, binding.create_pass_builder(machine, binding.PipelineTuningOptions()))
    engine = binding.create_mcjit_compiler(parsed, machine)
    engine.finalize_object()
    function = ctypes.CFUNCTYPE(None, *arguments)(engine.get_function_address("kernel"))
    vars(function)["engine"] = engine  # It owns the machine code.
    return function


class RowKernel:
    """Its function takes the number of rows, the rows in a group, and each array's address."""

    def __init__(self, width: int, arrays: int) -> None:
        self._width, self._module = width, ir.Module()
        self._floats, self._words = (
            ir.VectorType(kind, width) for kind in (_FLOAT, ir.IntType(32))
        )
        pointers = [ir.PointerType()] * arrays
        signature = ir.FunctionType(ir.VoidType(), [_INDEX, _INDEX, *pointers])
        function = ir.Function(self._module, signature, "kernel")
        self._count, group_size, *self.arrays = function.args
        entry, loop = function.append_basic_block(), function.append_basic_block()
        ir.IRBuilder(entry).branch(loop)
        self.builder = ir.IRBuilder(loop)
        self.row = self.builder.phi(_INDEX)
        self.row.add_incoming(_INDEX(0), entry)
        self.group = self.builder.udiv(self.row, group_size)

    def load(self, array: ir.Value, row: ir.Value) -> ir.Value:
        return self.builder.load(self._address(array, row), align=4, typ=self._floats)

    def store(self, array: ir.Value, row: ir.Value, values: ir.Value) -> None:
        self.builder.store(values, self._address(array, row), align=4)

    def mean(self, values: ir.Value) -> ir.Value:
        """In every lane."""
        name = f"llvm.vector.reduce.fadd.v{self._width}f32"
        total = self._call(name, _FLOAT(0), values)
        return self._everywhere(self.builder.fmul(total, _FLOAT(1 / self._width)))

    def inverse_root(self, mean: ir.Value, epsilon: float) -> ir.Value:
        square = self.builder.fadd(self.builder.extract_element(mean, _FIRST_LANE), _FLOAT(epsilon))
        return self._everywhere(self.builder.fdiv(_FLOAT(1), self._call("llvm.sqrt.f32", square)))

    def where_positive(self, tested: ir.Value, values: ir.Value) -> ir.Value:
        """Zero elsewhere. A NaN passes, so that a divergence shows."""
        zeros = self._floats(None)
        return self.builder.select(self.builder.fcmp_unordered(">", tested, zeros), values, zeros)

    def compiled(self) -> Callable[..., None]:
        self._close_loop()
        arguments = [ctypes.c_int64] * 2 + [ctypes.c_void_p] * len(self.arrays)
        return machine_code(self._module, arguments)

    def _close_loop(self) -> None:
        builder = self.builder
        loop, end = builder.block, builder.append_basic_block()
        following = builder.add(self.row, _INDEX(1))
        self.row.add_incoming(following, loop)
        builder.cbranch(builder.icmp_signed("<", following, self._count), loop, end)
        ir.IRBuilder(end).ret_void()

    def _address(self, array: ir.Value, row: ir.Value) -> ir.Value:
        start = self.builder.mul(row, _INDEX(self._width))
        return self.builder.gep(array, [start], source_etype=_FLOAT)

    def _everywhere(self, scalar: ir.Value) -> ir.Value:
        first = self.builder.insert_element(self._floats(None), scalar, _FIRST_LANE)
        return self.builder.shuffle_vector(first, first, self._words(None))

    def _call(self, name: str, *arguments: ir.Value) -> ir.Value:
        signature = ir.FunctionType(_FLOAT, [argument.type for argument in arguments])
        function = self._module.globals.get(name) or ir.Function(self._module, signature, name)
        return self.builder.call(function, arguments, fastmath=["reassoc"])
