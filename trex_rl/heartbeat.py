"""Ends a process that stops making progress, and tells why a process died.

The timer and the report are `faulthandler`'s, so both also work while C code holds the interpreter.
"""

import faulthandler
import os
import re
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from trex_rl.runtime.user_code import is_own

LIMIT = "TREX_RL_MAX_SILENCE"
"""Hands the limit to a child process that does a part of the work."""
REARM_SECONDS = 0.5
"""Setting the timer starts a thread, which would be too slow for every step."""
_FRAME = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
Frame = tuple[Path, int | None, str]

_limit = float(os.environ.get(LIMIT, 0))
_report: IO[str] | None = None
_armed_at = -REARM_SECONDS


def beat() -> None:
    """A sign of life. Long loops call it; it does nothing in a process that is not watched."""
    global _armed_at
    if _limit and (now := time.monotonic()) - _armed_at >= REARM_SECONDS:
        _armed_at = now
        seconds = min(_limit + REARM_SECONDS, 1e9)  # The most that the timer takes.
        faulthandler.dump_traceback_later(seconds, exit=True, file=_report or sys.stderr)


@contextmanager
def watched(limit: float, report: Path) -> Iterator[None]:
    """Exits after `limit` seconds without a beat. That, or a crash, leaves its stack in a file."""
    global _report
    with report.open("w") as _report:
        faulthandler.enable(_report)
        _set_limit(limit)
        try:
            yield
        finally:
            _set_limit(0)
            faulthandler.enable(sys.__stderr__ or 2)
            _report = None
            report.unlink(missing_ok=True)


@contextmanager
def delegated() -> Iterator[None]:
    """While this process waits for another. A child that beats is held to the same limit."""
    limit = _limit
    _set_limit(0)
    if limit:
        os.environ[LIMIT] = str(limit)
    try:
        yield
    finally:
        os.environ.pop(LIMIT, None)
        _set_limit(limit)


def cause_of_death(report: str) -> str:
    """A sentence made from `faulthandler`'s report, or nothing if the text holds none."""
    if silence := re.search(r"^Timeout \(", report, re.MULTILINE):
        # The main thread does the work, and is listed last.
        place = _place(_frames(report[silence.start() :].rpartition("\nThread 0x")[2]))
        return f"It was silent for longer than resources.max_silence{place}."
    if crash := re.search(r"^Fatal Python error: (.*)", report, re.MULTILINE):
        threads = report[crash.end() :].strip().split("\n\n")
        current = [stack for stack in threads if stack.startswith("Current thread")]
        return f"It crashed ({crash[1]}){_place(_frames(''.join(current)))}."
    return ""


def was_silent(cause: str) -> bool:
    return cause.startswith("It was silent")


def place_of(error: BaseException) -> str:
    stack = reversed(traceback.extract_tb(error.__traceback__))
    return _place([(Path(frame.filename), frame.lineno, frame.name) for frame in stack])


def _frames(stack: str) -> list[Frame]:
    return [
        (Path(file.encode().decode("unicode_escape")), int(line), function)
        for file, line, function in _FRAME.findall(stack)
    ]


def _place(frames: Sequence[Frame]) -> str:
    """The innermost line of the user's own code, or else of any."""
    for file, line, function in [frame for frame in frames if is_own(frame[0])] or frames:
        return f" at {file.name}, line {line}, in {function}"
    return ""


def _set_limit(limit: float) -> None:
    global _limit, _armed_at
    if _limit:
        faulthandler.cancel_dump_traceback_later()
    _limit, _armed_at = limit, -REARM_SECONDS
    beat()
