"""Scores every chain of a T-Rex sweep on the tests of docs/results.md, 100 episodes each."""

import argparse
from collections import defaultdict

from trex_rl.cli.policy_source import policy_source
from trex_rl.evaluation.episodes import evaluate
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.experiment.storage.results import load_results
from trex_rl.files.store import Store
from trex_rl.report.wording import duration, figure

EPISODES = 100
GAIT = ("alternation", "gait_symmetry", "stride_frequency", "cost_of_transport")
TESTS: dict[str, dict[str, tuple[str, ...]]] = {
    "balance": {
        "stage.pushes=false": ("episode_length", "mean_forward_velocity"),
        "": ("survival_rate",),
    },
    "locomotion": {
        "": ("mean_forward_velocity", "episode_length", *GAIT, "airborne_share"),
        "stage.speed=1": ("mean_forward_velocity", "episode_length", "airborne_share"),
    },
    "hunting": {
        "": ("success_rate", "episode_length"),
        "stage.prey=fleeing": ("success_rate", "episode_length"),
    },
}


def main(output: str) -> None:
    seconds: defaultdict[tuple[str, int], float] = defaultdict(float)
    for result in load_results(Store(output)):
        record = result.record
        if result.status != "done":
            continue
        seconds[record.algorithm, record.seed] += result.state.seconds
        for change, names in TESTS[record.stage].items():
            means = result.metrics
            if change or result.state.episodes != EPISODES:
                config, policy = policy_source(result.folder.location, change.split(), [])
                assert policy
                means = evaluate(OnnxPolicy(policy), config.stage, EPISODES, config.seed).means()
            print(
                record.id, change, *(f"{name}={figure(means[name])}" for name in names), flush=True
            )
    for (algorithm, seed), total in seconds.items():
        print(f"{algorithm} seed {seed}: {duration(total)} of training")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    main(parser.parse_args().output)
