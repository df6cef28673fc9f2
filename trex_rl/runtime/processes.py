"""The driver as a process: where its noise goes, and how it ends."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

GRACE_SECONDS = 11
"""For trials to save after a signal, so that the command is gone within 15."""
LOG_BYTES = 5 * 2**20
"""A longer log moves to `NAME.1`, which keeps this much of its end."""


@contextmanager
def output_to(log: Path) -> Iterator[None]:
    """Sends all that is printed, also by C code and by child processes, to a file."""
    log.parent.mkdir(parents=True, exist_ok=True)
    streams = {1: sys.stdout, 2: sys.stderr}
    saved = {number: os.dup(number) for number in streams}
    with log.open("ab") as file:
        for number, stream in streams.items():
            stream.flush()
            os.dup2(file.fileno(), number)
    try:
        with repeating(lambda: _rotate(log), 0.5):
            yield
    finally:
        _rotate(log)
        for number, stream in streams.items():
            with suppress(OSError):
                stream.flush()
            os.dup2(saved[number], number)
            os.close(saved[number])


def _rotate(log: Path) -> None:
    """By copying and emptying it, since other processes hold it open."""
    with suppress(OSError), log.open("r+b") as file:
        if file.seek(0, os.SEEK_END) > LOG_BYTES:
            file.seek(-LOG_BYTES, os.SEEK_END)
            end = file.read(LOG_BYTES)
            file.truncate(0)
            log.with_name(f"{log.name}.1").write_bytes(end)


class Interruption:
    """Turns Ctrl-C and SIGTERM into a request to stop, with a deadline."""

    def __init__(self, last_words: Callable[[], None]) -> None:
        self.signal = 0
        self._last_words = last_words
        self._deadline = threading.Timer(GRACE_SECONDS, self._end_now)
        self._deadline.daemon = True
        self._counting = threading.Lock()

    def listen(self) -> None:
        """Call again after starting Ray, which installs a handler of its own."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)

    def start_deadline(self) -> None:
        """The process ends within the grace period, whatever its main thread is stuck in."""
        if self._counting.acquire(blocking=False):
            self._deadline.start()

    def _on_signal(self, number: int, frame: object) -> None:
        self.signal = self.signal or number
        self.start_deadline()

    def _end_now(self) -> None:
        end_processes(descendants())
        self._last_words()
        os._exit(128 + self.signal if self.signal else 1)


# A shell can hand down children, such as the tee of a redirection, which are not ours to end.
_INHERITED = set(psutil.Process().children(recursive=True))


def descendants() -> list[psutil.Process]:
    return list(set(psutil.Process().children(recursive=True)) - _INHERITED)


def end_processes(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def find_process(pid: int, started: float) -> psutil.Process | None:
    """If it still runs. Ids are reused, so the time at which it started must match too."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        if abs(process.create_time() - started) < 2 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


@contextmanager
def repeating(work: Callable[[], float | None], pause: float) -> Iterator[None]:
    """Calls `work` in a thread, after each pause. It may ask for a longer one by returning it."""
    ended = threading.Event()

    def loop() -> None:
        wanted = 0.0
        while not ended.wait(max(pause, wanted)):
            wanted = work() or 0

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
