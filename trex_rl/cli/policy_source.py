"""The policy and stage that `eval` and `view` are asked about."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from trex_rl.config.groups import GROUPS, Groups
from trex_rl.config.overrides import Override, parse_override
from trex_rl.config.request import Request
from trex_rl.config.schema import Config
from trex_rl.config.scopes import Scoped, configure
from trex_rl.envs.robots.model_file import model_warnings
from trex_rl.envs.stage import Stage
from trex_rl.errors import BadInputError
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.files.store import Store
from trex_rl.runtime.user_code import is_reference
from trex_rl.training.configs import stored_config
from trex_rl.training.policies import read_policy, trained_joints, trial_folder
from trex_rl.training.preflight import check_environment, check_own_code


def policy_source(
    source: str | None, arguments: Sequence[str], config_dirs: Sequence[Path]
) -> tuple[Config, bytes | None]:
    """A trial's own config, or a stage's, with the overrides applied, and the policy if any."""
    overrides = {override.key: override for override in map(parse_override, arguments)}
    folder = trial_folder(source) if source else None
    if folder:
        config = _trial_config(folder, overrides, Groups(config_dirs))
    elif source and not {"stage", "stage.task"} & set(overrides):
        stages = "|".join(Groups(config_dirs).options["stage"])
        raise BadInputError(f"Say which stage to run {source} in: stage={stages}.")
    else:
        config = Request(arguments, config_dirs).only_config()
    if "stage.model" in overrides:
        warn_about_model(config.stage.model_file)
    if source and config.stage.model_file and not (folder and config.stage.model_archive):
        stage, joints = config.stage, trained_joints(source, config.stage.shipped_policy)
        config = config.with_stage(stage.matched_to(stage.env_spec().joints, joints, source))
    for warning in check_environment(config.stage):
        print(f"Warning: {warning}", file=sys.stderr)
    check_own_code(config.stage)
    if source is None:
        config.stage.env_spec()  # A body or task that cannot be made is refused here.
    return config, fitting_policy(source, config.stage) if source else None


def _trial_config(folder: Store, overrides: Mapping[str, Override], groups: Groups) -> Config:
    def with_overrides(base: dict[str, Any]) -> Config:
        stage = str(overrides["stage"].value) if "stage" in overrides else base["stage"]["name"]
        if stage != base["stage"]["name"]:
            base["stage"] = groups.compose("ppo", stage, "laptop")["stage"]
        if is_reference(base["algorithm"]["name"]):  # Its policy runs without the agent's code.
            base["algorithm"] = groups.compose("ppo", "balance", "laptop")["algorithm"]
        changes = {
            Scoped.resolve(override, (), [stage]): override.value
            for key, override in overrides.items()
            if key not in GROUPS
        }
        return configure(base, changes, {})

    config = stored_config(folder, None, with_overrides)
    if {"stage.model", "stage.clip"} & set(overrides):  # As they are now, even by the same names.
        return config.with_stage(config.stage.with_archive(None))
    return config


def fitting_policy(source: str, stage: Stage) -> bytes:
    policy = read_policy(source, stage.shipped_policy)
    spec, in_onnx = stage.env_spec(), OnnxPolicy(policy, source)
    in_onnx.check_fits(stage.name, *spec.sizes)
    if stage.matched_to(spec.joints, in_onnx.joints, source) is not stage:
        raise BadInputError(f"{source} has the joints in another order than the first policy.")
    return policy


def warn_about_model(path: str | None) -> None:
    for warning in model_warnings(path):
        print(f"Warning: {warning}", file=sys.stderr)
