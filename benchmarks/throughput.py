"""`make bench`: steps per CPU-second on one core, ours beside the peers', in one run."""

import argparse
import logging
import time

import numpy as np
import torch

from benchmarks.peers import Round, stable_baselines, stock_rllib
from trex_rl.envs.mujoco_task import MujocoTask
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


def sampling(trainer: Trainer) -> Round:
    length = trainer.config.algorithm.rollout_length
    return lambda: int(trainer.worker.sample(length=length, timesteps=0)[1]["steps"])


def bare_physics(trainer: Trainer) -> Round:
    """Nothing but `Batch.step`, on states and controls recorded from sampling."""
    task, noise = training_task(trainer), trainer.config.algorithm.noise
    assert isinstance(task, MujocoTask)
    task.reset(np.arange(task.num_envs))
    random, recorded = np.random.default_rng(0), []

    def draw() -> np.ndarray:
        return np.asarray(random.normal(0, noise, task.actions.shape))

    for step in range(256):
        outcome = task.step(draw())
        if outcome.terminated.any():
            task.reset(np.flatnonzero(outcome.terminated))
        if step % 16 == 15:
            recorded.append((task.sim.state.copy(), draw()))
    for state, actions in recorded:
        task.sim.state[:], task.actions = state, actions
        task.control()
        state[:] = task.sim.state

    def replay() -> int:
        for state, _ in recorded:
            task.sim.state[:] = state
            task.sim.step(nstep=task.substeps)
        return len(recorded) * task.num_envs

    return replay


def show(title: str, found: dict[str, float]) -> None:
    print(f"\n{title:58}{'rate':>8}  ours / this")
    for name, rate in found.items():
        print(f"  {name:56}{rate:8,.0f}  {found['ours'] / rate:6.2f}", flush=True)


def show_shares(title: str, trainer: Trainer, seconds: float) -> None:
    """Where training's time goes, from the rates of its parts."""
    parts = {part.__name__: part(trainer) for part in (bare_physics, sampling, training)}
    physics, sampled, trained = rates(parts, seconds).values()
    print(
        f"{title}: {trained:,.0f} steps/s; physics takes {trained / physics:.0%}, "
        f"the rest of sampling {trained / sampled - trained / physics:.0%}, "
        f"learning {1 - trained / sampled:.0%}. "
        f"Sampling is at {sampled / physics:.0%} of bare physics.",
        flush=True,
    )


def main(seconds: float) -> None:
    from trex_rl.experiment.execution.cluster import connection

    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    with connection(None, ()):
        for name in ("ppo", "sac", "td3"):
            show_shares(name.upper(), ours(f"algorithm={name}"), seconds)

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
