"""From a traced program to machine code for this CPU, and from that to a function."""

import ctypes
from functools import cache
from string import Template
from typing import NamedTuple

import llvmlite
import llvmlite.binding as llvm

from trex_rl.physics.engine.pieces import in_pieces
from trex_rl.physics.engine.program import Program

# `run` takes the robots in `%ids` a group at a time. It copies the rows in `%reads` to the scratch,
# steps there, and copies the rows in `%writes` back. The caller fills up a last group.
_MODULE = Template("""
declare $floats @llvm.fabs.v${lanes}f32($floats)
declare $floats @llvm.sqrt.v${lanes}f32($floats)
declare $floats @llvm.rint.v${lanes}f32($floats)
declare $floats @llvm.floor.v${lanes}f32($floats)
declare i1 @llvm.vector.reduce.or.v${lanes}i1($bools)
declare $floats @llvm.masked.gather.v${lanes}f32.v${lanes}p0($pointers, i32, $bools, $floats)
declare void @llvm.masked.scatter.v${lanes}f32.v${lanes}p0($floats, $pointers, i32, $bools)
; Unless the stack is aligned, most vectors that are spilled to it straddle two lines of the cache.
attributes #0 = { nounwind alignstack=64 "frame-pointer"="all" "min-legal-vector-width"="512"
    "probe-stack"="inline-asm" }

define internal void @steps(
    ptr noalias %scratch, ptr noalias %constants, i64 %substeps, i1 %poses, i1 %always) #0 {
$body
  br label %return
return:
  ret void
}

define internal void @copy(
    ptr %memory, i64 %stride, $ints %robots, ptr %scratch, ptr %rows, i1 %back) #0 {
start:
  %first = extractelement $ints %robots, i64 0
  %one = insertelement $ints poison, i32 %first, i64 0
  %firsts = shufflevector $ints %one, $ints poison, $ints zeroinitializer
  %in_order = add $ints %firsts, $counting
  %differ = icmp ne $ints %robots, %in_order
  %scattered = call i1 @llvm.vector.reduce.or.v${lanes}i1($bools %differ)
  br label %test
test:
  %entry = phi ptr [%rows, %start],
      [%next, %load], [%next, %gather], [%next, %store], [%next, %scatter]
  %next = getelementptr i64, ptr %entry, i64 1
  %row = load i64, ptr %entry
  %ended = icmp slt i64 %row, 0
  br i1 %ended, label %end, label %find
find:
  %slot = getelementptr $floats, ptr %scratch, i64 %row
  %offset = mul i64 %row, %stride
  %line = getelementptr float, ptr %memory, i64 %offset
  %together = getelementptr float, ptr %line, i32 %first
  br i1 %back, label %write, label %read
read:
  br i1 %scattered, label %gather, label %load
load:
  %loaded = load $floats, ptr %together, align 4
  store $floats %loaded, ptr %slot
  br label %test
gather:
  %sources = getelementptr float, ptr %line, $ints %robots
  %gathered = call $floats @llvm.masked.gather.v${lanes}f32.v${lanes}p0(
      $pointers %sources, i32 4, $bools splat (i1 true), $floats zeroinitializer)
  store $floats %gathered, ptr %slot
  br label %test
write:
  %result = load $floats, ptr %slot
  br i1 %scattered, label %scatter, label %store
store:
  store $floats %result, ptr %together, align 4
  br label %test
scatter:
  %sinks = getelementptr float, ptr %line, $ints %robots
  call void @llvm.masked.scatter.v${lanes}f32.v${lanes}p0(
      $floats %result, $pointers %sinks, i32 4, $bools splat (i1 true))
  br label %test
end:
  ret void
}

define void @run(ptr %memory, i64 %stride, ptr %scratch, ptr %constants, ptr %reads, ptr %writes,
    i64 %poses, ptr %ids, i64 %count, i64 %substeps) #0 {
start:
  %with_poses = icmp ne i64 %poses, 0
  br label %test
test:
  %done = phi i64 [0, %start], [%next, %group]
  %more = icmp slt i64 %done, %count
  br i1 %more, label %group, label %end
group:
  %place = getelementptr i32, ptr %ids, i64 %done
  %robots = load $ints, ptr %place, align 4
  call void @copy(ptr %memory, i64 %stride, $ints %robots, ptr %scratch, ptr %reads, i1 false)
  call void @steps(ptr %scratch, ptr %constants, i64 %substeps, i1 %with_poses, i1 true)
  call void @copy(ptr %memory, i64 %stride, $ints %robots, ptr %scratch, ptr %writes, i1 true)
  %next = add i64 %done, $lanes
  br label %test
end:
  ret void
}
""")
_POINTER, _INTEGER = ctypes.c_void_p, ctypes.c_int64
_SIGNATURE = ctypes.CFUNCTYPE(
    None, _POINTER, _INTEGER, *[_POINTER] * 4, _INTEGER, _POINTER, _INTEGER, _INTEGER
)


class Processor(NamedTuple):
    """All that machine code depends on besides its source."""

    triple: str
    name: str
    features: str
    compiler: str = llvmlite.__version__

    @property
    def lanes(self) -> int:
        """Eight are one vector of AVX2, or two of NEON."""
        return 16 if "+avx512f" in self.features.split(",") else 8

    def machine(self) -> llvm.TargetMachine:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        target = llvm.Target.from_triple(self.triple)
        return target.create_target_machine(self.name, self.features, opt=1, jit=True)


@cache
def this_processor() -> Processor:
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # Where LLVM cannot list them, the CPU's name implies them.
        features = ""
    return Processor(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def machine_code(program: Program, processor: Processor) -> bytes:
    source = _MODULE.substitute(
        lanes=program.lanes,
        floats=program.floats,
        ints=program.ints,
        bools=program.bools,
        pointers=f"<{program.lanes} x ptr>",
        counting=f"<{', '.join(f'i32 {lane}' for lane in range(program.lanes))}>",
        body="\n".join(in_pieces(program)),
    )
    machine = processor.machine()
    with llvm.create_context() as context, llvm.parse_assembly(source, context) as module:
        module.triple, module.data_layout = processor.triple, str(machine.target_data)
        module.verify()
        return machine.emit_object(module)


class Function:
    """`run` is valid for as long as this lives."""

    def __init__(self, code: bytes, processor: Processor) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), processor.machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.run = _SIGNATURE(self._engine.get_function_address("run"))
