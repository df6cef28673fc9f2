"""The rollout worker: one batch of environments, in the trial's process or in its own."""

from typing import Any

import numpy as np
import torch
from gymnasium import Space
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.env import INPUT_ENV_SPACES
from ray.rllib.env.env_runner import EnvRunner

from trex_rl.agents.policy import Policy
from trex_rl.agents.rollout import Rollout
from trex_rl.agents.threads import torch_threads
from trex_rl.envs.streams import Purpose, Streams, generator
from trex_rl.rllib.sampler import Sampler


class ArrayEnvRunner(EnvRunner):
    config: Any

    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        self.policy: Policy | None = None
        """Set to the learner's own when both share a process and a device."""
        self._sampler: Sampler | None = None
        remote = bool(self.worker_index)
        cpus = config.num_cpus_per_env_runner if remote else config.num_cpus_for_main_process
        self._threads = max(1, int(cpus))

    def assert_healthy(self) -> None:
        """A runner that answers is healthy: it is handed all its state with each request."""

    def get_spaces(self) -> dict[str, tuple[Space, Space]]:
        outline = self.config.job.outline
        spaces = (outline.observation_space, outline.action_space)
        return {INPUT_ENV_SPACES: spaces, DEFAULT_MODULE_ID: spaces}

    def sample(  # type: ignore[override]
        self,
        *,
        length: int,
        timesteps: int,
        share: float = 0,
        weights: dict[str, np.ndarray] | None = None,
    ) -> tuple[Rollout, dict[str, float]]:
        sampler = self._sampler = self._sampler or self._make_sampler(timesteps)
        if self.policy is None:
            self.policy = self.config.job.make_policy()
        if weights is not None:
            self.policy.load_state_dict(
                {key: torch.tensor(value) for key, value in weights.items()}
            )
        sampler.task.weights = self.config.job.stage.weights_at(share)
        with torch_threads(1):  # Its idle threads spin, on the cores that the physics needs.
            return sampler.sample(self.policy, length)

    def get_state(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {}

    def set_state(self, state: dict[str, Any]) -> None:
        pass

    def stop(self) -> None:
        if self._sampler:
            self._sampler.task.close()
            self._sampler = None

    def _make_sampler(self, timesteps: int) -> Sampler:
        """Streams are named by the step they start at, so a restart does not repeat episodes."""
        job = self.config.job
        envs = range(job.agent.num_envs)
        if self.worker_index:
            envs = envs[self.worker_index - 1 :: self.num_workers]
        task = job.make_task(
            Streams.spawn(envs, job.seed, Purpose.TRAINING, timesteps), self._threads
        )
        random = generator(job.seed, Purpose.EXPLORATION, timesteps, self.worker_index)
        return Sampler(task, random, job.agent.true_state)
