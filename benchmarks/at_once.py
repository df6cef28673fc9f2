"""How busy the driver keeps 1,000 trials at once, and what each asks of the storage.

The command, the driver, the schedule, Tune's controller, Ray's calls and every file that a trial
writes are real. The nodes are not: a worker is a thread in one of a few Ray actors, and its
trainer sleeps in place of sampling and learning.
"""

import argparse
import itertools
import os
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.s3_server import s3_server
from trex_rl.cli.main import main as command
from trex_rl.config.schema import Config
from trex_rl.evaluation.episodes import Evaluation
from trex_rl.experiment.storage.results import load_results
from trex_rl.files.store import Store
from trex_rl.runtime.ray_startup import keep_ray_local
from trex_rl.training.checkpoints import Checkpoint
from trex_rl.training.iteration import Iteration

THREADS_PER_HOST = 500
WAKINGS_PER_SECOND = 70
"""Of all the simulated trainers together, which share this machine's cores with the driver."""


class SleepingTrainer:
    """Takes a second a step, and has about PPO's size on the disk."""

    iteration_seconds = 1

    def __init__(self, config: Config) -> None:
        self.budget, self.timesteps, self.seconds, self.seconds_aside = config.timesteps, 0, 0, 0
        self.agent = SimpleNamespace(is_waiting=False)

    @property
    def progress(self) -> float:
        return self.timesteps / self.budget

    def iterate(self) -> Iteration:
        steps = min(self.iteration_seconds, self.budget - self.timesteps)
        time.sleep(steps)
        self.timesteps = self.seconds = self.timesteps + steps
        sums = {"steps": steps, "episodes": 0.0, "episode_return": 0.0, "episode_length": 0.0}
        return Iteration(self.timesteps, self.seconds, sums, {}, np.zeros((2, 0)))

    def checkpoint(self, complete: bool) -> Checkpoint:
        return Checkpoint({"weights": np.zeros(50_000)}, self.timesteps, self.seconds, complete)

    def export(self, **metadata: str) -> bytes:
        return bytes(100_000)

    def inherit(self, tensors: Any) -> None:
        pass

    def close(self) -> None:
        pass


class Host:
    def __init__(self, slots: int) -> None:
        from trex_rl.experiment.execution import trial_run

        # By default, each of the threads that wait for the interpreter wakes 200 times a second.
        sys.setswitchinterval(5)
        SleepingTrainer.iteration_seconds = 1 + slots // WAKINGS_PER_SECOND
        scores = Evaluation([{"episode_return": 1, "episode_length": 1}], {})
        mock.patch.object(trial_run, "Trainer", SleepingTrainer).start()
        mock.patch.object(trial_run.Assessment, "evaluate", return_value=scores).start()
        nothing: dict[str, Any] = {"spreads": {}, "footfalls": {}}
        mock.patch.object(trial_run.Assessment, "episodes_record", return_value=nothing).start()

    def train(self, attempt: Any) -> dict[str, Any]:
        from trex_rl.experiment.execution.trainable import carry_out

        return carry_out(attempt)

    def answer(self) -> dict[str, bool]:
        return {"alive": True}


class Worker:
    """Stands where Tune expects the handle of an actor."""

    def __init__(self, host: Any, config: dict[str, Any]) -> None:
        self._host, self._attempt = host, config["attempt"]
        self.train = SimpleNamespace(remote=lambda: host.train.remote(self._attempt))
        self.reset = SimpleNamespace(remote=self._reset)
        self.get_auto_filled_metrics = SimpleNamespace(remote=lambda **_: host.answer.remote())
        self.stop = self.__ray_ready__ = SimpleNamespace(remote=host.answer.remote)

    def _reset(self, new_config: dict[str, Any], **options: Any) -> Any:
        self._attempt = new_config["attempt"]
        return self._host.answer.remote()


class Slots:
    """Stands where Tune expects Ray's placement groups."""

    def __init__(self, count: int) -> None:
        import ray

        host: Any = ray.remote(Host).options(num_cpus=0, max_concurrency=2 * THREADS_PER_HOST)
        hosts = [host.remote(count) for _ in range(0, count, THREADS_PER_HOST)]
        ray.get([each.answer.remote() for each in hosts])
        self._hosts, self._free, self.ready_at = itertools.cycle(hosts), count, time.time()

    def has_resources_ready(self, resource_request: Any) -> bool:
        return self._free > 0

    def acquire_resources(self, resource_request: Any) -> Any:
        self._free -= 1
        actor = SimpleNamespace(remote=lambda config, **_: Worker(next(self._hosts), config))
        return SimpleNamespace(
            resource_request=resource_request, annotate_remote_entities=lambda _: [actor]
        )

    def free_resources(self, acquired_resource: Any) -> None:
        self._free += 1

    def __getattr__(self, name: str) -> Any:
        """Requests and their cancelling need no record, and there is nothing to wait for."""
        return lambda *arguments, **options: []


def sweep(slots: int, seconds: int, output: str) -> None:
    """Chains of two trials, so that every slot changes hands, and all at about the same time."""
    keep_ray_local()
    os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112
    made: list[Slots] = []

    def make_slots() -> Slots:
        made.append(Slots(slots))
        return made[-1]

    with (
        mock.patch("ray.tune.execution.tune_controller.PlacementGroupResourceManager", make_slots),
        mock.patch("trex_rl.experiment.execution.capacity.slots_on", return_value=slots),
        mock.patch("trex_rl.experiment.execution.cluster.slots_on", return_value=slots),
    ):
        arguments = [
            "train", "-m", "stage=balance,locomotion", "gates=report", f"seed=range({slots})",
            f"timesteps={seconds}", "evaluation={episodes:1,during:0}", "video.enabled=false",
            "wandb.mode=disabled", f"output={output}",
        ]  # fmt: skip
        assert command(arguments) == 0
    states = [result.state for result in load_results(Store(output))]
    assert [state.status for state in states] == ["done"] * 2 * slots
    wall = max(state.seen_at for state in states) - made[-1].ready_at
    events = sorted([(s.began_at, 1) for s in states] + [(s.seen_at, -1) for s in states])
    print(f"{len(states):,} trials of {seconds} s took {wall:.0f} s.")
    print(f"At once: {max(itertools.accumulate(change for _, change in events)):,}")
    held = sum(state.seen_at - state.began_at for state in states)
    print(f"The slots held a running trial for {held / slots / wall:.1%} of that time,")
    print(f"and were training for {sum(state.seconds for state in states) / slots / wall:.1%}.")


def count_requests(proxy: Any) -> Counter[tuple[str, int]]:
    """Fills with the requests of the trials and the driver, by what they are for and by minute."""
    counts, started = Counter[tuple[str, int]](), time.monotonic()

    def count(method: str, path: str) -> None:
        stage = re.search(r"trials(?:/|%2F)ppo-([a-z]+)", path)
        subject = f"the folder of each {stage[1]} trial" if stage else "the rest, per slot"
        counts[subject, int(time.monotonic() - started) // 60] += 1

    proxy.fault = count
    return counts


def show_requests(counts: Counter[tuple[str, int]], slots: int) -> None:
    minutes = range(1 + max(minute for _, minute in counts))
    for subject in sorted({subject for subject, _ in counts}):
        print(f"Requests a minute for {subject}:", *(counts[subject, m] // slots for m in minutes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=240, help="of training per trial")
    parser.add_argument("--s3", action="store_true", help="store on S3, and count the requests")
    chosen = parser.parse_args()
    with ExitStack() as stack:
        if chosen.s3:
            proxy = stack.enter_context(s3_server())
            counts = count_requests(proxy)
            sweep(chosen.slots, chosen.seconds, proxy.uri)
            show_requests(counts, chosen.slots)
        else:
            sweep(chosen.slots, chosen.seconds, stack.enter_context(tempfile.TemporaryDirectory()))
