"""RLlib's configuration of one training run."""

from typing import Any

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec

from trex_rl.rllib.env_runner import ArrayEnvRunner
from trex_rl.rllib.job import Job
from trex_rl.rllib.learner import ArrayLearner
from trex_rl.rllib.module import PolicyModule


class ArrayConfig(AlgorithmConfig):
    """RLlib's `env_runners`, `learners` and `resources` apply; the rest is in `job`."""

    job: Job
    env: Any

    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class)
        self.env_runners(env_runner_cls=ArrayEnvRunner, num_env_runners=0)
        self.fault_tolerance(restart_failed_env_runners=True, env_runner_health_probe_timeout_s=1)
        self.log_sys_usage = False

    def for_job(self, job: Job) -> "ArrayConfig":
        self.job = job
        self.env = job.stage.name
        return self

    def get_default_learner_class(self) -> type[ArrayLearner]:
        return ArrayLearner

    def get_default_rl_module_spec(self) -> RLModuleSpec:
        return RLModuleSpec(module_class=PolicyModule)

    @property
    def _model_config_auto_includes(self) -> dict[str, Any]:
        return {"job": self.job}
