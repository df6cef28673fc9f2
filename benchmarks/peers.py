"""Stable-Baselines3 and stock RLlib on the T-Rex, with the networks and updates that ours use."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO, SAC, TD3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecEnv

from trex_rl.agents.settings import OffPolicySettings, PPOSettings
from trex_rl.envs.task import Task

ENV = "trex_rl:TRexRL/Locomotion-v0"
Round = Callable[[], int]
"""Does some work and returns the environment steps taken."""


class BatchedVecEnv(VecEnv):
    """Our batched task for Stable-Baselines3, to show how much of the gain is the physics'."""

    render_mode = None

    def __init__(self, task: Task) -> None:
        self.task = task
        super().__init__(task.num_envs, task.observation_space, task.action_space)

    def reset(self) -> np.ndarray:
        self.task.reset(np.arange(self.num_envs))
        return self.task.observe()

    def step_async(self, actions: np.ndarray) -> None:
        self.outcome = self.task.step(actions)

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        outcome, seen = self.outcome, self.task.observe()
        over = outcome.terminated | outcome.truncated
        infos: list[dict[str, Any]] = [{} for _ in over]
        if over.any():
            for env in np.flatnonzero(over):
                infos[env] = {
                    "terminal_observation": seen[env],
                    "TimeLimit.truncated": outcome.truncated[env],
                }
            self.task.reset(np.flatnonzero(over))
            seen = self.task.observe()
        return seen, outcome.rewards, over, infos

    def get_attr(self, *_: Any, **__: Any) -> list[Any]:
        return [None] * self.num_envs

    def close(self) -> None:
        self.task.close()

    set_attr = env_method = env_is_wrapped = get_attr  # type: ignore[assignment]


def stable_baselines(settings: Any, envs: int, task: Task | None = None) -> Round:
    env = BatchedVecEnv(task) if task else make_vec_env(lambda: gymnasium.make(ENV), envs)
    critic = "vf" if settings.name == "ppo" else "qf"
    networks = {
        "net_arch": {"pi": list(settings.hidden), critic: list(settings.critic_hidden)},
        "activation_fn": torch.nn.ReLU,
    }
    steps = settings.num_envs * settings.rollout_length
    model: Any
    if isinstance(settings, PPOSettings):
        networks["log_std_init"] = np.log(settings.noise)  # Wilder actions make costlier contacts.
        model = PPO(
            "MlpPolicy",
            env,
            n_steps=steps // envs,
            batch_size=settings.minibatch_size,
            n_epochs=settings.epochs,
            policy_kwargs=networks,
            device="cpu",
        )
    else:
        model = {"sac": SAC, "td3": TD3}[settings.name](
            "MlpPolicy",
            env,
            batch_size=settings.batch_size,
            buffer_size=settings.replay_size,
            learning_starts=0,
            train_freq=steps // envs,
            gradient_steps=steps,
            policy_kwargs=networks,
            device="cpu",
        )

    def learn() -> int:
        before = model.num_timesteps
        return int(model.learn(steps, reset_num_timesteps=False).num_timesteps - before)

    return learn


def stock_rllib(settings: Any, envs: int) -> Round:
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.algorithms.sac import SACConfig
    from ray.tune import register_env

    register_env("trex", lambda _: gymnasium.make(ENV))
    config: Any
    if isinstance(settings, OffPolicySettings):
        # A ratio of one batch per step is one update per step.
        config = SACConfig().training(
            train_batch_size_per_learner=settings.batch_size,
            training_intensity=settings.batch_size,
            num_steps_sampled_before_learning_starts=0,
        )
        config.reporting(min_time_s_per_iteration=0, min_sample_timesteps_per_iteration=envs)
    else:
        config = PPOConfig().training(
            train_batch_size_per_learner=settings.num_envs * settings.rollout_length,
            minibatch_size=settings.minibatch_size,
            num_epochs=settings.epochs,
        )
    config.environment("trex").env_runners(num_env_runners=0, num_envs_per_env_runner=envs)
    config.rl_module(
        model_config={
            "fcnet_hiddens": list(settings.hidden),
            "fcnet_activation": "relu",
            "head_fcnet_hiddens": [],
            "vf_share_layers": False,
        }
    )
    algorithm = config.build_algo()
    return lambda: int(algorithm.train()["env_runners"]["num_env_steps_sampled"])
