"""Cuts a program into short pieces that pass their values on through memory.

A step has thousands of values alive at once. LLVM's time to find registers for them grows with the
square of that, although nearly all end up in memory anyway. In pieces, it grows linearly.
"""

import heapq
import re

from trex_rl.physics.engine.program import Program

LONGEST_PIECE = 1500
LONGEST_WHOLE = 50_000
"""A shorter program compiles no faster in pieces, and would run a tenth more slowly."""
_NAME = re.compile(r"%v\d+")


def in_pieces(program: Program) -> list[str]:
    """The program's lines. It gets more scratch."""
    if len(program.lines) <= LONGEST_WHOLE:
        return program.lines
    pieces = _cut(_without_unused(program.lines))
    slots = _assign_slots(program, pieces)
    lines: list[str] = []
    for index, piece in enumerate(pieces):
        lines += _through_memory(program, piece, slots, f"p{index}")
    return lines


def _defined(line: str) -> str | None:
    return line.partition(" ")[0] if line.startswith("%v") else None


def _without_unused(lines: list[str]) -> list[str]:
    used: set[str] = set()
    kept = []
    for line in reversed(lines):
        if (name := _defined(line)) is None or name in used:
            used.update(_NAME.findall(line))
            kept.append(line)
    return kept[::-1]


def _cut(lines: list[str]) -> list[list[str]]:
    """Each piece is a basic block. A branch that is never taken stops LLVM from joining them."""
    pieces: list[list[str]] = [[]]
    for line in lines:
        if line.endswith(":"):
            pieces.append([])
        elif len(pieces[-1]) >= LONGEST_PIECE:
            label = f"piece{len(pieces)}"
            pieces[-1].append(f"br i1 %always, label %{label}, label %return")
            pieces.append([f"{label}:"])
        pieces[-1].append(line)
    return pieces


def _lifetimes(program: Program, pieces: list[list[str]]) -> dict[str, tuple[int, int]]:
    """The first and last piece of each value that leaves its own."""
    labels = {piece[0]: index for index, piece in enumerate(pieces) if piece}
    loops = [
        (index, labels[label.replace(":", ".test:")])
        for label, index in labels.items()
        if re.fullmatch(r"loop\d+:", label)
    ]
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    for index, piece in enumerate(pieces):
        around = [(start, end) for start, end in loops if start <= index <= end]
        for name in program.value_names.intersection(_NAME.findall(" ".join(piece))):
            if (born := first.setdefault(name, index)) < index:
                # What comes from before a loop is needed again in its next round.
                last[name] = max([index, *(end for start, end in around if born < start)])
    return {name: (first[name], last[name]) for name in sorted(last)}


def _assign_slots(program: Program, pieces: list[list[str]]) -> dict[str, int]:
    """Slots are used again, to stay in the CPU's cache."""
    slots: dict[str, int] = {}
    taken: list[tuple[int, int]] = []
    free: list[int] = []
    for name, (first, last) in sorted(_lifetimes(program, pieces).items(), key=lambda x: x[1]):
        while taken and taken[0][0] < first:
            free.append(heapq.heappop(taken)[1])
        slots[name] = free.pop() if free else program.reserve(1)
        heapq.heappush(taken, (last, slots[name]))
    return slots


def _through_memory(
    program: Program, piece: list[str], slots: dict[str, int], suffix: str
) -> list[str]:
    floats, lines = program.floats, []
    local: dict[str, str] = {}

    def address(name: str) -> str:
        lines.append(
            f"{name}.{suffix}.slot = getelementptr {floats}, ptr %scratch, i64 {slots[name]}"
        )
        return f"{name}.{suffix}.slot"

    def operand(match: re.Match[str]) -> str:
        name = match[0]
        if name in slots and name not in local:
            local[name] = f"{name}.{suffix}"
            lines.append(f"{local[name]} = load {floats}, ptr {address(name)}")
        return local.get(name, name)

    for line in piece:
        if name := _defined(line):
            local[name] = name
        lines.append(_NAME.sub(operand, line))
        if name in slots:
            lines.append(f"store {floats} {name}, ptr {address(name)}")
    return lines
