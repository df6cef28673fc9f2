"""What a second core adds to a sweep and to one trial. Run it on an idle machine."""

import argparse
import tempfile

import psutil

from benchmarks.driving import start
from trex_rl.experiment.storage.records import State
from trex_rl.experiment.storage.results import load_results
from trex_rl.files.store import Store


def sweep(cores: list[int], seconds: float, *overrides: str) -> list[State]:
    psutil.Process().cpu_affinity(cores)  # Children inherit it.
    with tempfile.TemporaryDirectory() as output:
        start(
            "sweep", "algorithm=ppo", "stage=balance", f"time_limit={seconds}", f"output={output}",
            "evaluation.during=0", "evaluation.episodes=1", "video.enabled=false", *overrides,
        ).wait()  # fmt: skip
        states = [result.state for result in load_results(Store(output))]
    assert all(state.status == "done" for state in states)
    return sorted(states, key=lambda state: state.began_at)


def throughput(states: list[State]) -> float:
    """From the first trial's first step to the last one's end, so without starting Ray."""
    wall = max(state.seen_at for state in states) - states[0].began_at
    return sum(state.timesteps for state in states) / wall


def main(seconds: float) -> None:
    cores = (psutil.Process().cpu_affinity() or [])[:2]
    one = sweep(cores[:1], seconds, "seed=0,1")
    both = sweep(cores, seconds, "seed=range(4)")
    single = sweep(cores, seconds, "seed=0", "resources.cpus=2")
    print(f"A sweep on one core: {throughput(one):,.0f} steps/s")
    print(f"A sweep on two: {throughput(both) / throughput(one):.2f} times that")
    print(f"One trial on two: {single[0].rate / one[0].rate:.2f} times its rate on one")
    print(f"A further trial starts after {one[1].began_at - one[0].seen_at:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=25, help="of training per trial")
    main(parser.parse_args().seconds)
