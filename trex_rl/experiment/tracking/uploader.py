"""The process behind `Tracker`: news of trials comes in on stdin, and progress goes out on stdout.

TensorBoard and W&B each have a thread and a backlog, so that neither waits for the other.
"""

import os
import sys
import threading
from collections.abc import Callable
from functools import cache

from trex_rl.config.schema import WandbSettings
from trex_rl.experiment.storage.results import Result, load_results
from trex_rl.experiment.tracking.tensorboard_files import TensorBoardFiles
from trex_rl.experiment.tracking.tracker import LIVE_SECONDS
from trex_rl.experiment.tracking.updates import END, Backlog
from trex_rl.files.store import Store
from trex_rl.runtime.processes import descendants, end_processes, repeating

OPEN_FILES = 4096
"""Each live W&B run holds one, and a shell often allows only 1,024 or 256."""
Results = Callable[[], list[Result]]


def _say(kind: str, text: object = "") -> None:
    os.write(sys.stdout.fileno(), f"{kind} {' '.join(str(text).split())}\n".encode())


def _skipped(error: Exception) -> None:
    print(error, file=sys.stderr, flush=True)
    _say("skipped", error)


def _read(backlogs: list[Backlog]) -> None:
    for line in sys.stdin:
        if not line.endswith("\n"):
            break
        for backlog in backlogs:
            backlog.put(line.strip())
        if line.strip() == END:
            return
    # The driver has died. Its successor logs what is missing, and must not find this one at work.
    _exit()


def _exit() -> None:
    end_processes(descendants())
    os._exit(0)


def _load(store: Store) -> list[Result]:
    """Thousands of trials on S3 take minutes, which the driver must not take for a hang."""
    with repeating(lambda: _say("alive"), LIVE_SECONDS):
        return load_results(store)


def _write_tensorboard(store: Store, backlog: Backlog, all_results: Results) -> None:
    def log(result: Result) -> None:
        try:
            files.log_trial(result)
        except Exception as error:  # Whatever it is, it costs this trial's curves.
            _say("tensorboard", f"{result.record.id}: {error}")
        _say("alive")

    try:
        files = TensorBoardFiles(store)
        for result in backlog:
            log(result)
        # The output may also hold trials of other commands, from before it had these files.
        for result in all_results():
            if result.state.run_id:
                log(result)
        files.save_receipts()
    except Exception as error:
        _say("tensorboard", error)


def _allow_open_files() -> None:
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    if 0 <= soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


def _log_wandb(store: Store, settings: WandbSettings, backlog: Backlog, results: Results) -> None:
    from trex_rl.experiment.tracking.wandb_runs import UploadError, WandbRuns

    if sys.platform != "win32":
        _allow_open_files()
    with WandbRuns(store, settings) as runs:
        if runs.disabled:
            return
        for result in backlog:
            try:
                runs.log_trial(result)
            except UploadError as error:
                _skipped(error)
            _say("where", runs.where)
        try:
            runs.log_summary(results())
        except UploadError as error:
            _skipped(error)


def main(store: Store, settings: WandbSettings) -> None:
    curves, runs = Backlog(store), Backlog(store)
    results = cache(lambda: _load(store))
    threading.Thread(target=_read, args=([curves, runs],), daemon=True).start()
    writer = threading.Thread(target=_write_tensorboard, args=(store, curves, results))
    writer.start()

    def results_when_written() -> list[Result]:
        writer.join()
        return results()

    try:
        if settings.wanted_mode != "disabled":
            _log_wandb(store, settings, runs, results_when_written)
    except Exception as error:  # Whatever it is, it costs one warning.
        _say("problem", f"W&B failed: {str(error).rstrip('.')}.")
        end_processes(descendants())
        writer.join()
        _exit()  # The client would wait for its server.
    writer.join()


if __name__ == "__main__":
    main(Store(sys.argv[1]), WandbSettings.model_validate_json(sys.argv[2]))
