"""`make bench`: where a step's time goes on one core, and our steps per second beside peers'."""

import argparse
import logging
import time

import torch

from benchmarks.peers import Round, stable_baselines, stock_rllib
from benchmarks.step_time import show_step_time
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.envs.task import Task
from trex_rl.runtime.ray_startup import keep_ray_local
from trex_rl.training.trainer import Trainer

ONE_UPDATE_A_STEP = [
    "algorithm.updates_per_step=1", "algorithm.learning_starts=0", "algorithm.symmetry=false",
    "algorithm.num_envs=16", "algorithm.rollout_length=4",
]  # fmt: skip


def rates(contenders: dict[str, Round], seconds: float) -> dict[str, float]:
    """Contenders take turns, so that a slow spell of the machine hits them all."""
    steps, spent = dict.fromkeys(contenders, 0), dict.fromkeys(contenders, 0.0)
    for work in contenders.values():
        work()
    while min(spent.values()) < seconds:
        name = min(spent, key=lambda name: spent[name])
        started = time.process_time()
        steps[name] += contenders[name]()
        spent[name] += time.process_time() - started
    return {name: steps[name] / spent[name] for name in contenders}


def ours(*overrides: str) -> Trainer:
    return Trainer("stage=locomotion", "timesteps=1e9", *overrides)


def training_task(trainer: Trainer) -> Task:
    streams = Streams.spawn(range(trainer.config.algorithm.num_envs), 0, Purpose.TRAINING)
    return trainer.config.stage.make(streams, training=True)


def training(trainer: Trainer) -> Round:
    return lambda: int(trainer.iterate().sums["steps"])


def show(title: str, found: dict[str, float]) -> None:
    print(f"\n{title:58}{'rate':>8}  ours / this")
    for name, rate in found.items():
        print(f"  {name:56}{rate:8,.0f}  {found['ours'] / rate:6.2f}", flush=True)


def main(seconds: float) -> None:
    from trex_rl.experiment.execution.cluster import connection

    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    show_step_time(seconds)
    with connection(None, ()):
        ppo = ours()
        settings = ppo.config.algorithm
        batched = training_task(ppo)
        contenders = {"ours": training(ppo)}
        contenders |= {
            f"Stable-Baselines3, {envs} envs": stable_baselines(settings, envs)
            for envs in (16, 64, 256)
        }
        contenders["Stable-Baselines3 on our batched task"] = stable_baselines(
            settings, settings.num_envs, batched
        )
        contenders |= {
            f"stock RLlib, {envs} envs": stock_rllib(settings, envs) for envs in (16, 64)
        }
        show("PPO training, steps/s", rates(contenders, seconds))

        for name, as_peers in (("sac", "policy_delay=1"), ("td3", "both_critics=false")):
            trainer = ours(f"algorithm={name}", f"algorithm.{as_peers}", *ONE_UPDATE_A_STEP)
            settings = trainer.config.algorithm
            contenders = {"ours": training(trainer)}
            contenders |= {
                f"Stable-Baselines3, {envs} envs": stable_baselines(settings, envs)
                for envs in (16, 64)
            }
            if name == "sac":
                contenders |= {
                    f"stock RLlib, {envs} envs": stock_rllib(settings, envs) for envs in (1, 16)
                }
            show(f"{name.upper()} at one update a step, updates/s", rates(contenders, seconds))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="of CPU time per contender")
    keep_ray_local()
    main(parser.parse_args().seconds)
