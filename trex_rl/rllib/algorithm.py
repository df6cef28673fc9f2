"""PPO, SAC and TD3 as RLlib algorithms that pass arrays from runners to learner."""

import math
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import ray
import torch
from ray.rllib.algorithms.algorithm import Algorithm

from trex_rl.agents.agent import Agent, Progress
from trex_rl.agents.rollout import Rollout
from trex_rl.envs.streams import Purpose, generator
from trex_rl.errors import DivergedError
from trex_rl.rllib.config import ArrayConfig
from trex_rl.rllib.job import Job

RUNNER_PATIENCE = 300
"""Seconds to wait while no rollout worker answers."""


class ArrayAlgorithm(Algorithm):
    """Each `train()` samples one rollout and learns from it."""

    config: Any
    _logdir: Any
    env_runner_group: Any
    learner_group: Any

    @classmethod
    def get_default_config(cls) -> ArrayConfig:
        return ArrayConfig(cls)

    def setup(self, config: Any) -> None:
        self.job: Job = self.config.job
        self.timesteps, self.seconds = 0, 0.0
        self.seconds_aside = 0.0
        """Spent between steps, on checkpoints and videos. A time limit counts them too."""
        self._last_step_seconds = 0.0
        torch.set_num_threads(max(1, int(self.config.num_cpus_for_main_process)))
        self._seed_learner()
        super().setup(config)
        (learner,) = self.learner_group.foreach_learner(lambda learner: learner)
        self.learner = learner.get()
        self.agent: Agent = self.learner.agent
        self._shared = not self.config.num_env_runners and self.agent.device.type == "cpu"
        if self._shared:
            self.env_runner_group.local_env_runner.policy = self.agent.policy

    @property
    def share(self) -> float:
        """How much of the budget is used: of steps, or of time if that runs out first."""
        # Room for one more step, and for writing the policy.
        ahead = self.seconds + self.seconds_aside + 2 * self._last_step_seconds
        return min(
            1, max(self.timesteps / self.job.timesteps, ahead / (self.job.time_limit or math.inf))
        )

    def resume(self, tensors: Mapping[str, torch.Tensor], timesteps: int, seconds: float) -> None:
        self.agent.resume(tensors)
        self.timesteps, self.seconds = timesteps, seconds
        self._seed_learner()

    def runner_nodes(self) -> list[str]:
        """Where the remote rollout workers are."""
        return list(
            self.env_runner_group.foreach_env_runner(
                lambda _: ray.get_runtime_context().get_node_id(), local_env_runner=False
            )
        )

    def step(self) -> dict[str, Any]:
        # RLlib's own step spends milliseconds on connectors and metrics that are empty here.
        started = time.perf_counter()
        torch.set_flush_denormal(True)  # Adam's moments decay into denormals, which are slow.
        try:
            result = self.training_step()
        finally:
            torch.set_flush_denormal(False)
        self._last_step_seconds = time.perf_counter() - started
        self.seconds += self._last_step_seconds
        return {**result, "timesteps": self.timesteps, "done": self.share >= 1}

    def cleanup(self) -> None:
        # RLlib's objects form cycles, which would keep a reused actor's buffers for many trials.
        super().cleanup()
        self.agent.release()

    def training_step(self) -> dict[str, Any]:  # type: ignore[override]
        rollouts, counts = zip(*self._sample(), strict=True)
        rollout, sums = Rollout.join(rollouts), Counter[str]()
        for count in counts:
            sums.update(count)
        for name in ("rewards", "next_observations"):
            if not np.isfinite(getattr(rollout, name)).all():
                what = name.removeprefix("next_")
                raise DivergedError(
                    f"The environment's {what} are not finite at step {self.timesteps:,}."
                )
        share = self.share
        self.timesteps += rollout.rewards.size
        figures = self.learner.update(rollout, Progress(share, self.timesteps, self.job.timesteps))
        if broken := [name for name, value in figures.items() if not math.isfinite(value)]:
            raise DivergedError(
                f"Learning diverged at step {self.timesteps:,}: {broken[0]} is not finite. "
                "Try a lower algorithm.lr."
            )
        return {"sums": dict(sums), "figures": figures}

    def _sample(self) -> list[tuple[Rollout, dict[str, float]]]:
        settings, group = self.job.agent, self.env_runner_group
        left = math.ceil((self.job.timesteps - self.timesteps) / settings.num_envs)
        length = min(settings.rollout_length, left) if left > 0 else settings.rollout_length
        request: dict[str, Any] = {
            "length": length,
            "timesteps": self.timesteps,
            "share": self.share,
        }
        if not self._shared:
            weights = self.agent.policy.state_dict()
            request["weights"] = {key: value.cpu().numpy() for key, value in weights.items()}
        if not self.config.num_env_runners:
            return [group.local_env_runner.sample(**request)]
        deadline = time.monotonic() + RUNNER_PATIENCE
        while time.monotonic() < deadline:
            if group.num_healthy_remote_workers() < self.config.num_env_runners:
                group.probe_unhealthy_env_runners()
            answers = group.foreach_env_runner(
                lambda runner: _sample_or_error(runner, request), local_env_runner=False
            )
            for answer in answers:
                if isinstance(answer, Exception):
                    raise answer
            if answers:
                return list(answers)
        raise RuntimeError(f"No rollout worker has answered for {RUNNER_PATIENCE} s.")

    def _seed_learner(self) -> None:
        random = generator(self.job.seed, Purpose.LEARNING, self.timesteps)
        torch.manual_seed(int(random.integers(2**63)))

    def _setup_logdir(self) -> None:
        self._logdir = tempfile.gettempdir()  # Nothing is logged; RLlib would fill ~/ray_results.


def _sample_or_error(runner: Any, request: dict[str, Any]) -> Any:
    """RLlib restarts a runner that raises, which would hide an environment's own error for ever."""
    try:
        return runner.sample(**request)
    except Exception as error:
        return RuntimeError(f"{type(error).__name__} in a rollout worker: {error}")


class PPO(ArrayAlgorithm):
    """Proximal policy optimisation."""


class SAC(ArrayAlgorithm):
    """Soft actor-critic."""


class TD3(ArrayAlgorithm):
    """Twin delayed deep deterministic policy gradient."""


def build_algorithm(
    job: Job, env_runners: int = 0, cpus: int = 1, gpus: float = 0
) -> ArrayAlgorithm:
    """Ray must be running. `cpus` and `gpus` are the learner's; each remote runner takes a CPU."""
    algorithm = {"ppo": PPO, "sac": SAC, "td3": TD3}[job.agent.name]
    if gpus and not torch.cuda.is_available():
        raise RuntimeError(
            f"resources.gpus={gpus}, but torch {torch.__version__} finds no CUDA device."
        )
    config = algorithm.get_default_config().for_job(job)
    config.env_runners(num_env_runners=env_runners)
    config.resources(num_cpus_for_main_process=cpus)
    config.learners(num_gpus_per_learner=gpus)
    return algorithm(config)
