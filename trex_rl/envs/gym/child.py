"""An object that lives in a process of its own.

`multiprocessing` would either fork a process that has threads, or run the user's script again.
An executor such as loky's sends each call through queues and a thread, which slows every step.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle

from trex_rl.errors import BadInputError

GRACE_SECONDS = 5
"""For the object to close."""
_SERVE = f"import sys, {__name__} as child; child.serve(int(sys.argv[1]))"


class ChildError(RuntimeError):
    """The object raised an error, or its process ended."""


class Child:
    """Making it and each `ask` have an `answer`, which comes apart so that several can work."""

    def __init__(self, make: Callable[[], Any], quiet: bool = False) -> None:
        try:
            request = cloudpickle.dumps(make)
        except (pickle.PicklingError, TypeError) as error:
            raise BadInputError(f"Cannot send the environment to a process: {error}.") from None
        self._line, far_end = Pipe()
        output = subprocess.DEVNULL if quiet else None
        with far_end:
            self._process = subprocess.Popen(
                [sys.executable, "-X", "faulthandler", "-c", _SERVE, str(far_end.fileno())],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[far_end.fileno()],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            )
        self._line.send_bytes(request)

    def ask(self, method: str, *arguments: Any) -> None:
        with suppress(ConnectionError):  # `answer` says how it ended.
            self._line.send((method, arguments))

    def answer(self, seconds: float | None = None) -> Any:
        if seconds is not None and not self._line.poll(seconds):
            self._process.kill()
            raise TimeoutError
        try:
            result = self._line.recv()
        except (EOFError, ConnectionError):
            status = self._process.wait()
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise ChildError(f"The environment's process ended: {how}.") from None
        if isinstance(result, BadInputError | ChildError):
            raise result
        return result

    def dismiss(self) -> None:
        """Tells it to end, without waiting."""
        self._line.close()

    def close(self) -> None:
        self.dismiss()
        try:
            self._process.communicate(timeout=GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def serve(descriptor: int) -> None:
    line = Connection(descriptor)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C ends.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    held: Any = None
    with suppress(EOFError, ConnectionError):
        request = line.recv_bytes()
        made = _tried(lambda: pickle.loads(request)())
        held = None if isinstance(made, Exception) else made
        line.send(made if held is None else None)
        while held is not None:
            method, arguments = line.recv()
            line.send(_tried(getattr(held, method), *arguments))
    if hasattr(held, "close"):
        held.close()


def _tried(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except BadInputError as error:
        return error
    except (Exception, SystemExit) as error:  # The user's own kinds may not survive pickling.
        failure = ChildError(f"{type(error).__name__}: {error}")
        failure.add_note(traceback.format_exc())
        return failure


def _end_with_parent() -> None:
    """Also if the object hangs. The parent holds the other end of the standard input."""
    os.read(0, 1)
    time.sleep(GRACE_SECONDS)
    os._exit(1)
