"""Wall time to the published 3.47 m/s: our PPO and Stable-Baselines3's, each on its defaults.

Both start from nothing on the locomotion stage, on one thread. Evaluations are not timed.
"""

import argparse
import logging
import time

import gymnasium
import torch
from stable_baselines3 import PPO

from benchmarks.peers import ENV, Round
from trex_rl.envs.stage import Stage
from trex_rl.evaluation.episodes import Act, evaluate
from trex_rl.experiment.embedded import keep_ray_local
from trex_rl.experiment.plan import Planner

SPEED = 3.47
EPISODE_STEPS = 750
"""The gate's, so that a lunge does not count."""
EPISODES = 10


def race(name: str, work: Round, act: Act, look_every: float, limit: float) -> float | None:
    """Seconds of training until the policy is fast enough, or None if it is stopped first."""
    stage, seconds, steps = Stage.bundled("locomotion"), 0.0, 0
    while seconds < limit:
        started = time.perf_counter()
        while (spent := time.perf_counter() - started) < min(look_every, limit - seconds):
            steps += work()
        seconds += spent
        means = evaluate(act, stage, EPISODES).means()
        speed, length = means["mean_forward_velocity"] or 0, means["episode_length"] or 0
        print(f"{name}: {seconds:.0f} s, {steps:,} steps, {speed:.2f} m/s for {length:.0f} steps")
        if speed >= SPEED and length >= EPISODE_STEPS:
            return seconds
    return None


def ours(seed: int) -> float | None:
    from trex_rl.experiment.cluster import connection
    from trex_rl.rllib.algorithm import build_algorithm
    from trex_rl.rllib.job import Job

    (trial,) = Planner(["stage=locomotion"]).grid()
    config = trial.config
    with connection(None, ()):
        algorithm = build_algorithm(Job(config.algorithm, config.stage, seed, config.timesteps))
        return race(
            "ours",
            lambda: int(algorithm.train()["sums"]["steps"]),
            lambda seen: algorithm.agent.policy(torch.from_numpy(seen)).detach().numpy(),
            look_every=20,
            limit=900,
        )


def peer(seed: int, limit: float) -> float | None:
    stage = Stage.bundled("locomotion")
    model = PPO("MlpPolicy", gymnasium.make(ENV, **stage.training), seed=seed, device="cpu")

    def work() -> int:
        model.learn(model.n_steps, reset_num_timesteps=False)
        return model.n_steps

    act: Act = lambda seen: model.predict(seen, deterministic=True)[0]  # noqa: E731
    return race("Stable-Baselines3", work, act, look_every=120, limit=limit)


def main(seed: int) -> None:
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    seconds = ours(seed)
    if seconds is None:
        raise SystemExit("Ours did not get there.")
    theirs = peer(seed, 5 * seconds)
    print(f"Ours took {seconds:.0f} s, and Stable-Baselines3", end=" ")
    print(f"{theirs:.0f} s." if theirs else f"had not got there after {5 * seconds:.0f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    keep_ray_local()
    main(parser.parse_args().seed)
