"""The config of one training outside a sweep: from overrides, or from a folder that holds one."""

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import yaml
from gymnasium.spaces import Box

from trex_rl.config.limits import check_yaml
from trex_rl.config.request import Request
from trex_rl.config.schema import Config
from trex_rl.envs.gym_task import GymTask
from trex_rl.envs.robots.model_file import model_warnings
from trex_rl.envs.task import EnvSpec
from trex_rl.errors import BadInputError
from trex_rl.files import migrate
from trex_rl.files.store import FORMAT, Store
from trex_rl.runtime.user_code import import_from_current_folder
from trex_rl.training.preflight import check_body, check_environment, check_own_code

CONFIG = "config.yaml"
MODEL = "model.mjz"
SPACES = "spaces.json"
FUNCTION_STAGE = ("stage=gym", "stage.env_id=function")
"""The overrides for an environment that a function makes."""
_PACKED = ("name", "model", "clip")
"""The keys of a stage that its stored archive stands for."""


def training_config(
    overrides: Sequence[str], env: Callable[[], Any] | None, config_dirs: Sequence[str | Path] = ()
) -> Config:
    if env is not None and not callable(env):
        raise BadInputError("env must be a function that makes one, such as env=lambda: MyEnv().")
    arguments = [*(FUNCTION_STAGE if env else ()), "resources=laptop", *overrides]
    config = Request(arguments, [Path(folder) for folder in config_dirs]).only_config()
    if config.resources.env_runners:
        raise BadInputError(
            "resources.env_runners needs Ray. Use resources.cpus, trex_rl.sweep or trex_rl.rllib."
        )
    if env:
        config = with_env_function(config, env)
    found = check_environment(config.stage)
    if path := config.stage.model_file:
        found += [f"{path}: {warning}" for warning in model_warnings(path)]
        config = config.with_stage(config.stage.with_archive(config.stage.packed()[1]))
    check_own_code(config.stage)
    for warning in found + check_body(config.stage):
        warnings.warn(warning, stacklevel=3)
    return config


def with_env_function(config: Config, env: Callable[[], Any]) -> Config:
    if not issubclass(config.stage.task_class, GymTask):
        raise BadInputError(f"env replaces the stage, so it cannot go with {config.stage.name}.")
    return config.with_stage(config.stage.model_copy(update={"env_function": env}))


def is_function_stage(stage: Mapping[str, Any]) -> bool:
    return f"stage.env_id={stage.get('env_id')}" in FUNCTION_STAGE


def config_files(config: Config) -> dict[str, bytes]:
    values = config.model_dump(mode="json", exclude={"output"}) | {"output": None}
    values["format"] = FORMAT
    files = {CONFIG: yaml.safe_dump(values, sort_keys=False, allow_unicode=True).encode()}
    return files | ({MODEL: config.stage.model_archive} if config.stage.model_archive else {})


def spaces_file(spec: EnvSpec) -> dict[str, bytes]:
    """A function cannot be stored, and its spaces are all that predicting needs."""
    low, high = spec.action_space.low.tolist(), spec.action_space.high.tolist()
    return {SPACES: json.dumps({"observations": spec.sizes[0], "low": low, "high": high}).encode()}


def write_trial_config(folder: Store, config: Config) -> None:
    for name, content in config_files(config).items():
        folder.write(name, content)


def read_trial_config(folder: Store) -> dict[str, Any]:
    try:
        text = folder.read(CONFIG).decode()
        check_yaml(text, "it")
        return migrate.config(dict(yaml.safe_load(text)))
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise BadInputError(f"Cannot read {folder / CONFIG}: {error}") from None


def stored_config(
    folder: Store,
    env: Callable[[], Any] | None,
    parse: Callable[[dict[str, Any]], Config] = Config.parse,
) -> Config:
    """Of a trial or a save, to run in this process. `parse` may change the stored values."""
    import_from_current_folder()
    values = read_trial_config(folder)
    values["resources"] |= {"env_runners": 0}
    stored = [values["stage"].get(key) for key in _PACKED]
    config = parse(values)
    stage = config.stage.model_dump(mode="json")
    if config.stage.model_file and stored == [*map(stage.get, _PACKED)] and folder.exists(MODEL):
        config = config.with_stage(config.stage.with_archive(folder.read(MODEL)))
    if env is None and is_function_stage(stage):
        env = partial(_SpacesOnly, **folder.read_json(SPACES))
    return with_env_function(config, env) if env else config


class _SpacesOnly(gymnasium.Env):
    def __init__(self, observations: int, low: list[float], high: list[float]) -> None:
        self.observation_space = Box(-np.inf, np.inf, (observations,), np.float32)
        self.action_space = Box(np.array(low, np.float32), np.array(high, np.float32))

    def reset(self, **_: Any) -> Any:
        raise BadInputError("To go on, pass its environment again: Trainer.load(folder, env=...).")
