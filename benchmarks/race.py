"""CPU time from nothing to the published 3.47 m/s: our PPO against Stable-Baselines3's.

The peer runs at its best: on our batched task with its coarse physics and phased-in reward, with
normalised observations and rewards, and with our settings as far as it has them, at each of several
learning rates. It also runs on its defaults. All take turns on one thread, so a busy machine slows
them alike. Evaluations are on the unchanged task, and are not timed.
"""

import argparse
import logging
import time
from dataclasses import dataclass

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.peers import ENV, BatchedVecEnv, Round
from benchmarks.throughput import training
from trex_rl.agents.settings import PPOSettings
from trex_rl.config.schema import Config
from trex_rl.envs.engines import training_task
from trex_rl.envs.stage import Stage
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.evaluation.episodes import Act, evaluate
from trex_rl.training.trainer import Trainer

SPEED = 3.47
EPISODE_STEPS = 750
"""The gate's, so that a lunge does not count."""
EPISODES = 10
TURN_SECONDS = 2
NO_WALK = [
    "timesteps=1200000", "stage.training.speed=[3,5]", "stage.training.bearing=30",
    "stage.training.swerve=10",
]  # fmt: skip
"""The race is only for a runner, so neither side learns to walk or to turn sharply."""


@dataclass
class Runner:
    name: str
    work: Round
    act: Act
    seconds: float = 0
    steps: int = 0
    arrived: bool = False
    patience: float = 1
    """How long it may take, in multiples of our time."""

    def take_turn(self) -> None:
        started = time.process_time()
        while (spent := time.process_time() - started) < TURN_SECONDS:
            self.steps += self.work()
        self.seconds += spent
        means = evaluate(self.act, Stage.bundled("locomotion"), EPISODES).means()
        speed, length = means["mean_forward_velocity"] or 0, means["episode_length"] or 0
        self.arrived = speed >= SPEED and length >= EPISODE_STEPS
        state = f"{self.steps:,} steps, {speed:.2f} m/s for {length:.0f} steps"
        print(f"{self.name}: {self.seconds:.0f} s, {state}", flush=True)


def tuned_peer(config: Config, rate: float, budget: int) -> Runner:
    ours, stage = config.algorithm, config.stage
    assert isinstance(ours, PPOSettings)
    task = training_task(stage, Streams.spawn(range(ours.num_envs), config.seed, Purpose.TRAINING))
    env = VecNormalize(BatchedVecEnv(task), gamma=ours.gamma)

    def progress() -> float:
        return min(1, model.num_timesteps / budget)

    model: PPO = PPO(
        "MlpPolicy",
        env,
        learning_rate=rate,
        n_steps=ours.rollout_length,
        batch_size=ours.minibatch_size,
        n_epochs=ours.epochs,
        gamma=ours.gamma,
        gae_lambda=ours.gae_lambda,
        clip_range=ours.clip,
        ent_coef=ours.entropy,
        max_grad_norm=ours.max_grad_norm,
        target_kl=ours.target_kl,
        policy_kwargs={
            "net_arch": {"pi": list(ours.hidden), "vf": list(ours.critic_hidden)},
            "activation_fn": torch.nn.ReLU,
            "log_std_init": np.log(ours.noise),
        },
        seed=config.seed,
        device="cpu",
    )
    model.lr_schedule = lambda _: rate * (1 - progress() * (1 - ours.final_lr_fraction))

    def work() -> int:
        task.weights = stage.weights_at(progress())
        return _rollout(model)

    def act(seen: np.ndarray) -> np.ndarray:
        return model.predict(env.normalize_obs(seen), deterministic=True)[0]

    return Runner(f"Stable-Baselines3 at its best, lr={rate:g}", work, act)


def default_peer(seed: int) -> Runner:
    env = gymnasium.make(ENV, **Stage.bundled("locomotion").training)
    model = PPO("MlpPolicy", env, seed=seed, device="cpu")
    return Runner(
        "Stable-Baselines3 on its defaults",
        lambda: _rollout(model),
        lambda seen: model.predict(seen, deterministic=True)[0],
    )


def _rollout(model: PPO) -> int:
    model.learn(model.n_steps, reset_num_timesteps=False)
    return model.n_steps * model.n_envs


def main(overrides: list[str], seed: int, rates: list[float], patience: float) -> None:
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    trainer = Trainer("algorithm=ppo", "stage=locomotion", f"seed={seed}", *overrides)
    ours, config = Runner("Ours", training(trainer), trainer.predict), trainer.config
    # A peer's schedules span the steps that it has time for.
    peers = [tuned_peer(config, rate, 3 * config.timesteps) for rate in rates]
    untuned = default_peer(seed)
    untuned.patience = 1  # It makes a fifteenth of the steps, so waiting longer tells nothing.
    for peer in peers:
        peer.patience = patience
    runners = [ours, *peers, untuned]
    while racing := [
        runner
        for runner in runners
        if not runner.arrived
        and (not ours.arrived or runner.seconds < runner.patience * ours.seconds)
    ]:
        if trainer.progress >= 1 and not ours.arrived:
            raise SystemExit("Ours did not get there.")
        for runner in racing:
            runner.take_turn()
    for runner in runners:
        outcome = "there" if runner.arrived else "not there"
        ratio = runner.seconds / ours.seconds
        print(f"{runner.name}: {outcome} after {runner.seconds:.0f} s, {ratio:.1f} times ours")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", default=NO_WALK, help="for both sides")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rates", type=float, nargs="+", default=[1e-3, 3e-3], help="the peer's")
    parser.add_argument("--patience", type=float, default=5, help="in multiples of our time")
    main(**vars(parser.parse_args()))
