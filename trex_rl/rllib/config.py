"""RLlib's configs for our algorithms. A setting either takes effect or raises."""

import re
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any, ClassVar, Self

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.env.env_context import EnvContext
from ray.rllib.utils import force_list

from trex_rl import STAGES_BY_ENV_ID
from trex_rl.agents.settings import ALGORITHMS
from trex_rl.config.groups import Groups
from trex_rl.config.overrides import spell
from trex_rl.config.schema import Config
from trex_rl.errors import BadInputError, unknown
from trex_rl.training.configs import training_config

_DROPPED = -1
"""RLlib marks deprecated settings with this value, and drops them as it copies a config."""
CALLBACKS = (
    "on_algorithm_init", "on_train_result", "on_evaluate_start", "on_evaluate_end",
    "on_checkpoint_loaded",
)  # fmt: skip
_HONOURED = {
    "env", "env_config", "seed", "num_env_runners", "num_envs_per_env_runner",
    "rollout_fragment_length", "num_cpus_per_env_runner", "num_cpus_for_main_process",
    "num_gpus_per_learner", "evaluation_interval", "evaluation_duration", "evaluation_config",
    "min_sample_timesteps_per_iteration", "metrics_num_episodes_for_smoothing", "_model_config",
    "log_sys_usage", "callbacks_class", *(f"callbacks_{name}" for name in CALLBACKS),
}  # fmt: skip
_ADDRESS = re.compile("0x[0-9a-f]+")
_BATCH_SIZES = ("train_batch_size", "train_batch_size_per_learner")
_OFF_POLICY_NAMES = {
    "replay_buffer_config": "replay_size",
    "num_steps_sampled_before_learning_starts": "learning_starts",
    **dict.fromkeys(_BATCH_SIZES, "batch_size"),
}


class ArrayConfig(AlgorithmConfig):
    """`training` takes the keys of `conf/algorithm/`, RLlib's names for them, and `timesteps`.

    A setting that is None has the value that `conf/` gives it for the environment.
    """

    family: ClassVar[str] = "ppo"
    algorithms: ClassVar[dict[str, type]] = {}
    """By family. As plain attributes they would close a circle, which Ray follows for ever."""
    rllib_names: ClassVar[dict[str, str]] = {}
    """Ours, by RLlib's."""
    trial: Config | None
    """A whole config of ours, which stands for all the settings that it holds."""
    env: Any
    _train_batch_size_per_learner: Any
    rollout_fragment_length: Any
    num_envs_per_env_runner: Any

    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class or self.algorithms.get(self.family))
        for name in self._training_names():
            setattr(self, name, None)
        self.trial = self.rollout_fragment_length = self.num_envs_per_env_runner = None
        self.log_sys_usage = False

    def training(self, **settings: Any) -> Self:  # type: ignore[override]
        for name, value in settings.items():
            # Tune passes these two through here; `validate` refuses any change to them.
            if name not in (*self._training_names(), "model", "optimizer"):
                raise BadInputError(unknown("training setting", name, self._training_names()))
            if value == _DROPPED:
                raise BadInputError(f"{name} cannot be {value}.")
            setattr(self, name, value)
        return self

    def validate(self) -> None:
        usual = vars(type(self)())
        free = {*_HONOURED, *self._training_names(), "trial", "algo_class", "class", "_is_frozen"}
        if not self.is_multi_agent:  # Copying a config rewrites its one policy.
            free.add("policies")
        for name, value in vars(self).items():
            known = free & {name, name.lstrip("_")} or name.startswith("__")  # Tune's own.
            if not known and (name not in usual or _differs(value, usual[name])):
                raise BadInputError(
                    f"{type(self).__name__} cannot honour {name.lstrip('_')}={value!r}."
                )
        if (self.evaluation_config or {}) not in ({}, {"explore": False}):
            raise BadInputError("Evaluation never explores, and takes no other evaluation_config.")
        if not isinstance(self.evaluation_duration, int):
            raise BadInputError("evaluation_duration must be a number of episodes.")
        for kind in force_list(self.callbacks_class):
            _check_callbacks(kind)

    def get_evaluation_config_object(self) -> Self:
        """Evaluation needs no workers of its own."""
        return self.copy(copy_frozen=False)

    def to_trial(self, env_creator: Callable[[EnvContext], Any]) -> Config:
        """`env_creator` is RLlib's for `env`."""
        trial = self.trial or self._compose(env_creator)
        if self.num_env_runners > trial.algorithm.num_envs:
            raise BadInputError(f"{self.num_env_runners} env runners need an environment each.")
        resources = {
            "env_runners": self.num_env_runners,
            "cpus": max(1, int(self.num_cpus_for_main_process)),
            "gpus": self.num_gpus_per_learner,
        }
        return trial.model_copy(update={"resources": trial.resources.model_copy(update=resources)})

    @property
    def states_its_batch(self) -> bool:
        stated = [getattr(self, name) for name in _BATCH_SIZES if name not in self.rllib_names]
        return any(
            [self.trial, self.rollout_fragment_length, vars(self)["rollout_length"], *stated]
        )

    @property  # type: ignore[override]
    def train_batch_size_per_learner(self) -> int | None:
        """RLlib's would divide `train_batch_size`, which may be unset here."""
        return self._train_batch_size_per_learner

    @train_batch_size_per_learner.setter
    def train_batch_size_per_learner(self, size: int | None) -> None:
        self._train_batch_size_per_learner = size

    def _training_names(self) -> list[str]:
        own = ALGORITHMS[self.family].model_fields
        return list(dict.fromkeys([*own, *self.rllib_names, *_BATCH_SIZES, "timesteps"]))

    def _compose(self, env_creator: Callable[[EnvContext], Any]) -> Config:
        overrides, make_env = self._environment_overrides(), None
        if not overrides:
            make_env = partial(env_creator, EnvContext(self.env_config, worker_index=0))
        values = {f"algorithm.{key}": value for key, value in self._algorithm_settings().items()}
        values |= {
            "algorithm": self.family,
            "timesteps": vars(self)["timesteps"],
            "seed": self.seed,
        }
        overrides += [f"{key}={spell(value)}" for key, value in values.items() if value is not None]
        return self._with_batch_size(training_config(overrides, make_env))

    def _environment_overrides(self) -> list[str]:
        """For one of our stages, which then runs batched. Empty for any other environment."""
        if self.env is None:
            raise BadInputError('Name the environment, as in .environment("Pendulum-v1").')
        stage = STAGES_BY_ENV_ID.get(str(self.env).removeprefix("trex_rl:"), self.env)
        if stage not in Groups().options["stage"]:
            return []
        changes = (f"++stage.{key}={spell(value)}" for key, value in self.env_config.items())
        return [f"stage={stage}", *changes]

    def _algorithm_settings(self) -> dict[str, Any]:
        model, runners = _model_settings(self), max(1, self.num_env_runners)
        layers = model.pop("fcnet_hiddens", None)
        if model.get("fcnet_activation") == "relu":
            del model["fcnet_activation"]
        if model:
            raise BadInputError(
                f"Of model_config, only fcnet_hiddens can be honoured, not {model}."
            )
        stated = [
            *((key, getattr(self, key)) for key in ALGORITHMS[self.family].model_fields),
            *((key, getattr(self, name)) for name, key in self.rllib_names.items()),
            ("num_envs", self.num_envs_per_env_runner and self.num_envs_per_env_runner * runners),
            ("rollout_length", self.rollout_fragment_length),
            ("hidden", layers),
            ("critic_hidden", layers),
        ]
        settings: dict[str, Any] = {}
        for key, value in stated:
            if value not in (None, "auto") and settings.setdefault(key, value) != value:
                raise BadInputError(f"{key} is set to both {settings[key]} and {value}.")
        if "replay_size" in settings and isinstance(buffer := settings["replay_size"], dict):
            if set(buffer) != {"capacity"}:
                raise BadInputError("Of replay_buffer_config, only capacity can be honoured.")
            settings["replay_size"] = buffer["capacity"]
        return settings

    def _with_batch_size(self, trial: Config) -> Config:
        """PPO's batch is its rollout."""
        size, settings = self.train_batch_size_per_learner or self.train_batch_size, trial.algorithm
        if not size or "train_batch_size" in self.rllib_names:
            return trial
        length, rest = divmod(size, settings.num_envs)
        if rest or self._algorithm_settings().get("rollout_length", length) != length:
            raise BadInputError(
                f"A train batch of {size} must be the {settings.num_envs} environments times the "
                "rollout's length. Set num_envs_per_env_runner to a divisor of it."
            )
        settings = settings.model_copy(update={"rollout_length": length})
        return trial.model_copy(update={"algorithm": settings})


class PPOConfig(ArrayConfig):
    family = "ppo"
    rllib_names = {
        "num_epochs": "epochs",
        "lambda_": "gae_lambda",
        "clip_param": "clip",
        "entropy_coeff": "entropy",
        "kl_target": "target_kl",
        "grad_clip": "max_grad_norm",
    }


class SACConfig(ArrayConfig):
    family = "sac"
    rllib_names = {**_OFF_POLICY_NAMES, "initial_alpha": "initial_temperature"}


class TD3Config(ArrayConfig):
    family = "td3"
    rllib_names = {
        **_OFF_POLICY_NAMES,
        "target_noise": "smoothing",
        "target_noise_clip": "smoothing_clip",
    }


def _model_settings(config: AlgorithmConfig) -> dict[str, Any]:
    """What the user has changed of RLlib's default model."""
    usual = asdict(DefaultModelConfig())
    return {
        key: value
        for key, value in config.model_config.items()
        if key == "fcnet_hiddens" or value != usual.get(key)
    }


def _differs(value: Any, usual: Any) -> bool:
    """RLlib's defaults hold functions and plain objects, which are never equal to their copies."""
    return value != usual and _ADDRESS.sub("", repr(value)) != _ADDRESS.sub("", repr(usual))


def _check_callbacks(kind: Any) -> None:
    for name in dir(RLlibCallback) if isinstance(kind, type) else ():
        unused = name.startswith("on_") and name not in CALLBACKS
        if unused and getattr(kind, name) is not getattr(RLlibCallback, name):
            raise BadInputError(
                f"{kind.__name__}.{name} would never be called: episodes are batched arrays here. "
                f"These are: {', '.join(CALLBACKS)}."
            )
