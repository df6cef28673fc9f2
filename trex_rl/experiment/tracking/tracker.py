"""Hands trials to a separate process that feeds TensorBoard and W&B, so neither hurts training."""

import os
import pickle
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

import psutil

from trex_rl.config.schema import WandbSettings
from trex_rl.experiment.storage.results import Result
from trex_rl.experiment.tracking.updates import LIVE_SECONDS, News
from trex_rl.files.store import Store
from trex_rl.runtime.processes import end_processes

LATER = "Training is not affected; upload later with:"
WARNINGS = {
    "problem": f"{{text}} {LATER} {{sync}}",
    "skipped": "{text}. The other runs go on; logs/ray.log names all that are left out.",
    "tensorboard": "TensorBoard's files are incomplete ({text}). Training is not affected.",
}
"""By the first word of the uploader's line. Each is given once."""


class Tracker:
    def __init__(self, store: Store, settings: WandbSettings, warn: Callable[[str], None]) -> None:
        self._store, self._settings, self._warn = store, settings, warn
        self._process: subprocess.Popen[bytes] | None = None
        self._messages: SimpleQueue[bytes] = SimpleQueue()
        self._sent: dict[str, float] = {}
        self._warned: set[str] = set()
        self.where = ""
        """Where the runs went, once that is known."""

    def update(self, result: Result) -> None:
        """Never blocks. A running trial is passed on every few seconds, an ended one at once."""
        key, now = result.record.id, time.monotonic()
        if not result.state.run_id:
            return
        running = result.state.activity and result.state.status == "unfinished"
        if running and now - self._sent.get(key, -LIVE_SECONDS) < LIVE_SECONDS:
            return
        self._sent[key] = now
        self._process = self._process or self._start()
        self._messages.put(pickle.dumps(News.of(result)))

    def processes(self) -> list[psutil.Process]:
        with suppress(psutil.NoSuchProcess):
            if self._process and self._process.poll() is None:
                process = psutil.Process(self._process.pid)
                return [process, *process.children(recursive=True)]
        return []

    def close(self, hurry: Callable[[], bool]) -> None:
        if self._process is None:
            return
        self._messages.put(pickle.dumps(None))
        self._messages.put(b"")
        # The uploader itself gives up on a server that is silent.
        while self._process.poll() is None and not hurry():
            time.sleep(0.1)
        end_processes(self.processes())
        self._listener.join(1)
        if self._process.wait() > 0:
            self._complain(
                "problem", "The logger for TensorBoard and W&B stopped; see logs/ray.log."
            )

    def _start(self) -> "subprocess.Popen[bytes]":
        # Not as arguments, which every user of the machine can see: a URI may hold keys.
        self._messages.put(pickle.dumps((self._store.location, self._settings)))
        process = subprocess.Popen(
            [sys.executable, "-m", "trex_rl.experiment.tracking.uploader"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is the driver's to handle.
        )
        threading.Thread(target=self._feed, args=(process,), daemon=True).start()
        self._listener = threading.Thread(target=self._listen, args=(process,), daemon=True)
        self._listener.start()
        return process

    def _feed(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        with suppress(OSError), process.stdin:
            while message := self._messages.get():
                process.stdin.write(message)
                process.stdin.flush()

    def _listen(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout
        for line in process.stdout:
            kind, _, text = line.decode(errors="replace").strip().partition(" ")
            if kind == "where":
                self.where = text
            elif kind in WARNINGS:
                self._complain(kind, text)

    def _complain(self, kind: str, text: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            sync = f"trex-rl sync {shlex.quote(str(self._store))}"
            self._warn(WARNINGS[kind].format(text=text, sync=sync))
