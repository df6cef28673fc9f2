"""Rollout workers as RLlib env runners, which RLlib places, watches and restarts."""

import time
from collections.abc import Callable
from typing import Any

import ray
from gymnasium import Space
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.env import INPUT_ENV_SPACES
from ray.rllib.env.env_runner import EnvRunner
from ray.rllib.env.env_runner_group import EnvRunnerGroup

from trex_rl.config.schema import Config
from trex_rl.errors import BadInputError
from trex_rl.runtime.user_code import check_code_is, loaded_code_digest
from trex_rl.training.rollout_worker import RolloutWorker, Sample

RUNNER_PATIENCE = 300
"""Seconds to wait while no rollout worker answers."""


class ArrayEnvRunner(EnvRunner):
    """Reads our own config from `config.trial`."""

    config: Any

    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        threads = max(1, int(config.num_cpus_per_env_runner))
        self.worker = RolloutWorker(config.trial, threads, self.worker_index or 0, self.num_workers)

    def assert_healthy(self) -> None:
        """A runner that answers is healthy: it is handed all its state with each request."""

    def get_spaces(self) -> dict[str, tuple[Space, Space]]:
        spec = self.config.trial.stage.env_spec()
        spaces = (spec.observation_space, spec.action_space)
        return {INPUT_ENV_SPACES: spaces, DEFAULT_MODULE_ID: spaces}

    def sample(self, **request: Any) -> Sample:  # type: ignore[override]
        return self.worker.sample(**request)

    def get_state(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {}

    def set_state(self, state: dict[str, Any]) -> None:
        pass

    def stop(self) -> None:
        self.worker.close()


def runner_config(trial: Config, cpus_each: float = 1) -> AlgorithmConfig:
    config: Any = AlgorithmConfig().env_runners(
        env_runner_cls=ArrayEnvRunner,
        num_env_runners=trial.resources.env_runners,
        num_cpus_per_env_runner=cpus_each,  # type: ignore[arg-type]
    )
    config.trial = trial
    return config.fault_tolerance(
        restart_failed_env_runners=True, env_runner_health_probe_timeout_s=1
    )


class EnvRunners:
    """A trainer's remote workers."""

    def __init__(self, trial: Config, cpus_each: float = 1) -> None:
        self._count, self._modules = trial.resources.env_runners, trial.modules
        self._code = loaded_code_digest(self._modules)
        self.group = EnvRunnerGroup(config=runner_config(trial, cpus_each), local_env_runner=False)

    def nodes(self) -> list[str]:
        return self._ask(lambda _: ray.get_runtime_context().get_node_id())

    def sample(self, **request: Any) -> list[Sample]:
        code, modules = self._code, self._modules

        def sample_or_error(runner: Any) -> Any:
            """RLlib restarts a runner that raises, which would hide the error for ever."""
            try:
                check_code_is(code, modules)
                return runner.sample(**request)
            except BadInputError as error:
                return error
            except Exception as error:
                return RuntimeError(f"{type(error).__name__} in a rollout worker: {error}")

        deadline = time.monotonic() + RUNNER_PATIENCE
        while time.monotonic() < deadline:
            if self.group.num_healthy_remote_workers() < self._count:
                self.group.probe_unhealthy_env_runners()
            answers = self._ask(sample_or_error)
            for answer in answers:
                if isinstance(answer, Exception):
                    raise answer
            if answers:
                return answers
        raise RuntimeError(f"No rollout worker has answered for {RUNNER_PATIENCE} s.")

    def close(self) -> None:
        self.group.stop()

    def _ask(self, question: Callable[[Any], Any]) -> list[Any]:
        return list(self.group.foreach_env_runner(question, local_env_runner=False))
