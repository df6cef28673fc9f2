"""RLlib's `Algorithm` around a `Trainer`. Its episodes, connectors and learners are bypassed."""

import copy
import math
import tempfile
from collections import deque
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.callbacks.utils import make_callback
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.utils import force_list
from ray.rllib.utils.checkpoints import Checkpointable
from ray.tune import Trainable

from trex_rl.rllib.config import ArrayConfig, PPOConfig, SACConfig, TD3Config
from trex_rl.rllib.env_runner import EnvRunners
from trex_rl.rllib.module import PolicyModule
from trex_rl.runtime.ray_startup import loopback_only, start_ray
from trex_rl.training.checkpoints import Checkpoint
from trex_rl.training.iteration import Iteration, metrics_row, summed
from trex_rl.training.rollout_worker import RolloutWorker
from trex_rl.training.trainer import Trainer

MAX_ROLLOUTS_TO_FIRST_EPISODE = 100
_STEPS, _LIFETIME_STEPS = "num_env_steps_sampled", "num_env_steps_sampled_lifetime"


class ArrayAlgorithm(Algorithm):
    config_class: ClassVar[type[ArrayConfig]] = ArrayConfig
    config: Any
    metrics: Any
    _logdir: Any

    def __init__(self, config: Any = None, *arguments: Any, **options: Any) -> None:
        with loopback_only():  # Without a running Ray, Tune would probe for an outer address.
            super().__init__(config, *arguments, **options)

    @classmethod
    def get_default_config(cls) -> ArrayConfig:
        return cls.config_class(cls)

    def setup(self, config: Any) -> None:
        trial = self.config.to_trial(self.env_creator)
        self.trainer = Trainer(config=trial)
        self.callbacks = [kind() for kind in force_list(self.config.callbacks_class)]
        self._recent: deque[np.ndarray] = deque(
            maxlen=self.config.metrics_num_episodes_for_smoothing
        )
        self.env_runner_group = None
        if trial.resources.env_runners:
            start_ray()
            runners = EnvRunners(trial, self.config.num_cpus_per_env_runner)
            self.trainer.remote_workers, self.env_runner_group = runners, runners.group
        self._call("on_algorithm_init", metrics_logger=self.metrics)

    @property
    def env_runner(self) -> RolloutWorker:
        return self.trainer.worker

    def step(self) -> dict[str, Any]:
        result = self.training_step()
        interval = self.config.evaluation_interval
        if interval and (self.iteration + 1) % interval == 0:
            result["evaluation"] = self.evaluate()
        return {**self.metrics.compile(), **result, "done": self.trainer.progress >= 1}

    def training_step(self) -> dict[str, Any]:  # type: ignore[override]
        trainer, iterations = self.trainer, list[Iteration]()
        enough = trainer.timesteps + self.config.min_sample_timesteps_per_iteration
        while not iterations or trainer.timesteps < enough or self._awaits_an_episode(iterations):
            iterations.append(trainer.iterate())
            self._recent.extend(iterations[-1].episodes.T)
        sums, row = summed([each.sums for each in iterations]), metrics_row(iterations)
        return {
            "env_runners": {
                **_episode_results(*np.reshape(self._recent, (-1, 2)).T),
                "num_episodes": sums["episodes"],
                _STEPS: sums["steps"],
                _LIFETIME_STEPS: trainer.timesteps,
                **{name: value for name, value in row.items() if name.startswith("reward/")},
            },
            "learners": {DEFAULT_MODULE_ID: iterations[-1].learner},
            _LIFETIME_STEPS: trainer.timesteps,
        }

    def evaluate(self, parallel_train_future: Any = None) -> dict[str, Any]:
        self._call("on_evaluate_start", metrics_logger=self.metrics)
        found = self.trainer.evaluation(self.config.evaluation_duration)
        episodes = _episode_results(found.column("episode_return"), found.column("episode_length"))
        metrics = {name: value for name, value in found.means().items() if value is not None}
        result = {"env_runners": {**metrics, **episodes, "num_episodes": len(found)}}
        self._call("on_evaluate_end", metrics_logger=self.metrics, evaluation_metrics=result)
        return result

    def get_module(self, module_id: str = DEFAULT_MODULE_ID) -> PolicyModule:
        spec = self.trainer.env_spec
        return PolicyModule(
            observation_space=spec.observation_space,
            action_space=spec.action_space,
            model_config={"policy": self.trainer.agent.policy},
        )

    def get_weights(self, policies: Any = None) -> dict[str, Any]:
        tensors = self.trainer.agent.snapshot(with_replay=False).items()
        return {DEFAULT_MODULE_ID: {name: tensor.cpu().numpy().copy() for name, tensor in tensors}}

    def set_weights(self, weights: dict[str, Any]) -> None:
        trainer = self.trainer
        trainer.resume(weights[DEFAULT_MODULE_ID], trainer.timesteps, trainer.seconds)

    def get_state(self, *_: Any, **__: Any) -> dict[str, Any]:
        state = {"trainer": self.trainer.checkpoint()._asdict(), "recent": self._recent}
        return {**copy.deepcopy(state), "training_iteration": self.iteration}

    def set_state(self, state: dict[str, Any]) -> None:
        saved = Checkpoint(**state["trainer"])
        self.trainer.resume(saved.tensors, saved.timesteps, saved.seconds)
        self._recent.extend(state["recent"])
        super().set_state({"training_iteration": state["training_iteration"]})

    def get_checkpointable_components(self) -> list[Any]:
        return []

    def save_to_path(self, path: Any = None, **options: Any) -> str:
        local = path and "://" not in str(path) and not options.get("filesystem")
        return super().save_to_path(Path(path).absolute() if local else path, **options)

    def restore_from_path(self, path: Any, *arguments: Any, **options: Any) -> None:
        # Past `Algorithm`'s own, which goes on to update learners and connectors.
        Checkpointable.restore_from_path(self, path, *arguments, **options)
        self._call("on_checkpoint_loaded")

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        self.save_to_path(checkpoint_dir)

    def load_checkpoint(self, checkpoint_dir: str) -> None:  # type: ignore[override]
        self.restore_from_path(checkpoint_dir)

    def log_result(self, result: dict[str, Any]) -> None:
        self._call("on_train_result", metrics_logger=self.metrics, result=result)
        Trainable.log_result(self, result)

    def cleanup(self) -> None:
        self.trainer.close()

    def _awaits_an_episode(self, iterations: list[Iteration]) -> bool:
        """Unless the user has sized it, an iteration lasts until there is a return to report."""
        waited = len(iterations) >= MAX_ROLLOUTS_TO_FIRST_EPISODE or self.trainer.progress >= 1
        return not (self._recent or waited or self.config.states_its_batch)

    def _call(self, name: str, **arguments: Any) -> None:
        functions = getattr(self.config, f"callbacks_{name}")
        make_callback(name, self.callbacks, functions, kwargs={"algorithm": self, **arguments})

    def _setup_logdir(self) -> None:
        # Nothing is logged, and Tune has no public way to keep its folders out of ~/ray_results.
        self._logdir = tempfile.gettempdir()


class PPO(ArrayAlgorithm):
    """Proximal policy optimisation."""

    config_class = PPOConfig


class SAC(ArrayAlgorithm):
    """Soft actor-critic."""

    config_class = SACConfig


class TD3(ArrayAlgorithm):
    """Twin delayed deep deterministic policy gradient."""

    config_class = TD3Config


ArrayConfig.algorithms.update(ppo=PPO, sac=SAC, td3=TD3)


def _episode_results(returns: np.ndarray, lengths: np.ndarray) -> dict[str, float]:
    return {
        f"episode_{name}_{kind}": float(getattr(values, kind)()) if len(values) else math.nan
        for name, values in (("return", returns), ("len", lengths))
        for kind in ("mean", "min", "max")
    }
