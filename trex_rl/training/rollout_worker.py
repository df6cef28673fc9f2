"""One batch of environments with a policy, in the trainer's process or in one of its own."""

from typing import Any, Protocol

import numpy as np
import torch

from trex_rl.agents.build import build_policy
from trex_rl.agents.policy import Policy
from trex_rl.agents.rollout import Rollout
from trex_rl.agents.settings import AgentSettings
from trex_rl.agents.threads import torch_threads
from trex_rl.config.schema import Config
from trex_rl.envs.engines import training_task
from trex_rl.envs.streams import Purpose, Streams, generator
from trex_rl.envs.task import EnvSpec
from trex_rl.training.sampler import Sampler

Sample = tuple[Rollout, dict[str, float]]
"""Experience, and sums to log."""


class RemoteWorkers(Protocol):
    def sample(self, **request: Any) -> list[Sample]:
        """The answer of each to `RolloutWorker.sample`."""

    def close(self) -> None: ...


def policy_for(settings: AgentSettings, spec: EnvSpec) -> Policy:
    policy = build_policy(settings, spec.policy_inputs, spec.sizes[1], spec.privileged_observations)
    if not spec.known_units:
        policy.normaliser.find_units()
    return policy


class RolloutWorker:
    def __init__(self, config: Config, threads: int, index: int = 0, count: int = 0) -> None:
        """Remote workers, numbered from 1, share the environments among the `count` of them."""
        self._config, self._threads, self._index, self._count = config, threads, index, count
        self.policy: Policy | None = None
        """Set to the learner's own when both share a process and a device."""
        self.sampler: Sampler | None = None

    def sample(
        self,
        *,
        length: int,
        timesteps: int,
        progress: float = 0,
        weights: dict[str, np.ndarray] | None = None,
        curriculum: np.ndarray | None = None,
    ) -> Sample:
        """A worker that has just started, or started again, goes on from `curriculum`."""
        sampler = self.sampler = self.sampler or self._make_sampler(timesteps, progress, curriculum)
        if self.policy is None:
            settings = self._config.algorithm
            self.policy = policy_for(
                settings, sampler.task.env_spec(settings.privileged_observations)
            )
        if weights is not None:
            self.policy.load_state_dict(
                {key: torch.tensor(value) for key, value in weights.items()}
            )
        sampler.task.weights = self._config.stage.weights_at(progress)
        sampler.task.progress = progress
        with torch_threads(1):  # Its idle threads spin, on the cores that the physics needs.
            return sampler.sample(self.policy, length)

    def close(self) -> None:
        if self.sampler:
            self.sampler.task.close()
            self.sampler = None

    def _make_sampler(
        self, timesteps: int, progress: float, curriculum: np.ndarray | None
    ) -> Sampler:
        """Streams are named by the step they start at, so a restart does not repeat episodes."""
        config, total = self._config, self._config.algorithm.num_envs
        envs = range(total)
        if self._index:
            envs = envs[
                total * (self._index - 1) // self._count : total * self._index // self._count
            ]
        streams = Streams.spawn(envs, config.seed, Purpose.TRAINING, timesteps)
        task = training_task(config.stage, streams, self._threads)
        random = generator(config.seed, Purpose.EXPLORATION, timesteps, 0)
        task.progress = progress
        if curriculum is not None and curriculum.shape == (total, task.curriculum().shape[1]):
            task.restore_curriculum(curriculum[envs.start : envs.stop].copy())
        return Sampler(task, random, config.algorithm.privileged_observations, envs.start, total)
