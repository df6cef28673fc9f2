"""The process behind `Tracker`: news of trials comes in on stdin, and trouble goes out on stdout.

TensorBoard and W&B each have a thread and a backlog, so that neither waits for the other.
"""

import os
import pickle
import resource
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from trex_rl.config.schema import WandbSettings
from trex_rl.experiment.storage.results import Result, load_results
from trex_rl.experiment.tracking.tensorboard_files import TensorBoardFiles
from trex_rl.experiment.tracking.updates import Backlog
from trex_rl.files.store import Store
from trex_rl.runtime.processes import descendants, end_processes

OPEN_FILES = 4096
"""Each live W&B run holds one, and a shell often allows only 1,024 or 256."""


def main() -> None:
    location, settings = pickle.load(sys.stdin.buffer)
    store, curves, runs = Store(location), Backlog(), Backlog()
    threading.Thread(target=_read, args=(store, [curves, runs]), daemon=True).start()
    written = ThreadPoolExecutor(1).submit(_write_tensorboard, store, curves)
    try:
        if settings.wanted_mode != "disabled":
            _log_wandb(store, settings, runs, written.result)
    except Exception as error:  # Whatever it is, it costs one warning.
        _say("problem", f"W&B failed: {str(error).rstrip('.')}.")
    if trouble := written.exception():
        _say("tensorboard", trouble)
    _exit()


def _read(store: Store, backlogs: list[Backlog]) -> None:
    try:
        while news := pickle.load(sys.stdin.buffer):
            for backlog in backlogs:
                backlog.put(news.result(store))
    except (EOFError, pickle.UnpicklingError):
        # The driver has died. Its successor logs what is missing, and must not find this at work.
        _exit()
    for backlog in backlogs:
        backlog.put(None)


def _write_tensorboard(store: Store, backlog: Backlog) -> list[Result]:
    """Returns all the output's trials, which may include those of other commands."""
    files = TensorBoardFiles(store)

    def log(result: Result) -> None:
        try:
            files.log_trial(result)
        except Exception as error:  # Whatever it is, it costs this trial's curves.
            _say("tensorboard", f"{result.record.id}: {error}")

    for result in backlog:
        log(result)
    results = load_results(store)
    for result in results:
        if result.state.run_id:
            log(result)
    with suppress(OSError):  # The next command then compares the files instead.
        files.save_receipts()
    return results


def _log_wandb(
    store: Store, settings: WandbSettings, backlog: Backlog, results: Callable[[], list[Result]]
) -> None:
    from trex_rl.experiment.tracking.wandb_runs import WandbRuns

    with suppress(ValueError):  # The hard limit is lower.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, OPEN_FILES), hard))
    with WandbRuns(store, settings, _skipped) as runs:
        if runs.disabled:
            return
        for result in backlog:
            runs.log_trial(result)
            _say("where", runs.where)
        runs.log_summary(results())


def _say(kind: str, text: object) -> None:
    os.write(sys.stdout.fileno(), f"{kind} {' '.join(str(text).split())}\n".encode())


def _skipped(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
    _say("skipped", message)


def _exit() -> None:
    """At once, since W&B's client would wait for a server that has been given up."""
    end_processes(descendants())
    os._exit(0)


if __name__ == "__main__":
    main()
