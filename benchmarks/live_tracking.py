"""Feeds TensorBoard, and W&B's stand-in, with 1,000 running copies of a sweep's first trial."""

import argparse
import importlib
import json
import os
import tempfile
import time
from pathlib import Path

from trex_rl.config.schema import WandbSettings
from trex_rl.experiment.storage.records import METRICS, Manifest, State, read_metrics
from trex_rl.experiment.storage.results import Result, load_results
from trex_rl.experiment.tracking.tracker import Tracker
from trex_rl.experiment.tracking.updates import LIVE_SECONDS
from trex_rl.files.store import Store
from trex_rl.training.configs import CONFIG

ROWS = 50
"""That each trial has before the round that is measured adds one."""


def copies(model: Result, store: Store, count: int) -> list[Result]:
    made = []
    for seed in range(count):
        record = model.record.model_copy(update={"id": f"copy-{seed}", "seed": seed})
        state = State(run_id=record.id, activity="on", saved_timesteps=ROWS)
        made.append(Result(record, store / record.path, state))
        made[-1].folder.write(CONFIG, model.folder.read(CONFIG))
    Manifest(name="copies", code="").write(store)
    return made


def measure(model: Result, folder: Path, count: int, mode: str) -> None:
    server = importlib.import_module("tests.support.wandb_server").WandbServer()
    os.environ.update(server.env)
    settings = WandbSettings.parse({"mode": mode, "project": "p", "entity": None, "timeout": 60})
    tracker, results = Tracker(Store(folder), settings, print), copies(model, Store(folder), count)
    row = read_metrics(model.folder)[0]

    def cpu_seconds() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in tracker.processes())

    def shown(rows: int, since: float) -> bool:
        written = sum(file.stat().st_mtime > since - 1 for file in folder.rglob("events.*"))
        sent = sum(len(history) == rows for history in list(server.history.values()))
        return written == count and (sent == count or mode == "disabled")

    for rows in (ROWS, ROWS + 1):
        text = "".join(json.dumps(row | {"timesteps": step}) + "\n" for step in range(rows))
        for result in results:
            result.folder.write(METRICS, text)
        time.sleep(LIVE_SECONDS)
        began, driver, uploader = time.time(), time.thread_time(), cpu_seconds()
        for result in results:
            tracker.update(result)
        driver = time.thread_time() - driver
        while not shown(rows, began):
            time.sleep(2)
    memory = sum(process.memory_info().rss for process in tracker.processes())
    print(
        f"wandb.mode={mode}: a round costs the driver {driver:.3f} and the uploader "
        f"{cpu_seconds() - uploader:.1f} CPU seconds, in {memory / 1e6:.0f} MB"
    )
    tracker.close(lambda: True)
    server.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="a sweep with a trial that has trained")
    parser.add_argument("--trials", type=int, default=1000)
    arguments = parser.parse_args()
    first = load_results(Store(arguments.output))[0]
    for wanted in ("disabled", "online"):
        with tempfile.TemporaryDirectory() as scratch:
            measure(first, Path(scratch), arguments.trials, wanted)
