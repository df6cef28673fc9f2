"""Kills a trial, the driver or everything at random moments, and checks that no work is lost."""

import argparse
import math
import random
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from typing import Any

import psutil

from benchmarks.driving import family, start
from benchmarks.s3_server import s3_server
from trex_rl.experiment.storage.records import MANIFEST, read_metrics
from trex_rl.experiment.storage.results import load_results
from trex_rl.files.store import Store
from trex_rl.training.checkpoints import read_checkpoint

INTERVAL = 0.5
SWEEP = [
    "train",
    "-m",
    "algorithm=ppo,sac,td3",
    "stage=balance,locomotion",
    "gates=report",
    "timesteps=40960",
    f"checkpoint_every={INTERVAL}",
    "evaluation={episodes:2,during:0}",
    "video.enabled=false",
    "retries=100",
]


class Ledger:
    """What was safely stored at any moment must still be there at the end."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.saved: dict[str, list[dict[str, Any]]] = {}
        self.finished: dict[str, float | None] = {}

    def steps(self) -> int:
        if not self.store.exists(MANIFEST):
            return 0
        return sum(result.state.saved_timesteps for result in load_results(self.store))

    def check(self) -> None:
        for result in load_results(self.store):
            key, checkpoint = result.record.id, read_checkpoint(result.folder)
            rows, kept = read_metrics(result.folder), self.saved.get(key, [])
            steps = [row["timesteps"] for row in rows]
            assert steps == sorted(set(steps)), f"{key}: metrics are out of order"
            assert rows[: len(kept)] == kept, f"{key}: saved work was redone"
            if checkpoint:
                self.saved[key] = [row for row in rows if row["timesteps"] <= checkpoint.timesteps]
            if result.status == "done" or key in self.finished:
                written = result.folder.modified("policy.onnx")
                assert self.finished.setdefault(key, written) == written, f"{key}: finished twice"


def kill(driver: "subprocess.Popen[Any]", target: str) -> None:
    trials = family(driver, "ray::TrialActor")
    own = psutil.Process(driver.pid)
    for process in {"trial": trials[:1], "driver": [own], "everything": [own, *family(driver)]}[
        target
    ]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    if target != "trial":
        driver.wait()


def soak(kills: int, seed: int, store: Store, overrides: list[str]) -> None:
    chance, ledger, done = random.Random(seed), Ledger(store), Counter[str]()
    seeds, driver = 1, None
    while done.total() < kills:
        if driver is None or driver.poll() is not None:
            assert driver is None or driver.returncode <= 0, "the sweep stopped by itself"
            seeds += (
                driver is not None and driver.returncode == 0
            )  # It finished: give it more to do.
            driver = start(*SWEEP, *overrides, f"seed=range({seeds})", f"output={store.location}")
        # Most kills wait for a new checkpoint; one in five lands in the start-up before one.
        before = ledger.steps()
        patience = chance.uniform(0, 10) if before and chance.random() < 0.2 else math.inf
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline and ledger.steps() == before and driver.poll() is None:
            time.sleep(0.1 if store.local else 1)
        time.sleep(chance.uniform(0, 2))
        target = chance.choice(["trial", "trial", "driver", "everything"])
        if driver.poll() is None and (target != "trial" or family(driver, "ray::TrialActor")):
            kill(driver, target)
            done[target] += 1
            ledger.check()
            print(
                f"{done.total():3} killed {target:11} {ledger.steps():9,} steps saved", flush=True
            )
    if driver and driver.poll() is None:
        driver.wait()
    assert start(*SWEEP, *overrides, f"seed=range({seeds})", f"output={store.location}").wait() == 0
    ledger.check()
    results = load_results(store)
    assert all(
        result.status == "done" and result.state.timesteps == result.record.budget
        for result in results
    )
    print(
        f"Kills: {dict(done)}. All {len(results)} trials are done at their budget; nothing saved "
        "was redone."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--s3", action="store_true", help="on S3, where one request in 20 fails")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        proxy = stack.enter_context(s3_server(fail_one_in=20)) if arguments.s3 else None
        output = proxy.uri if proxy else stack.enter_context(tempfile.TemporaryDirectory())
        soak(arguments.kills, arguments.seed, Store(output), arguments.overrides)
        if proxy:
            print(f"{proxy.failed:,} of {len(proxy.requests):,} requests were made to fail.")
