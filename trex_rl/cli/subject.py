"""The policy and stage that `eval` and `view` are asked about."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from trex_rl.envs.stage import Stage
from trex_rl.envs.walk.model_file import model_warnings, unpacked_model
from trex_rl.errors import BadInputError
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.experiment.aims import Aimed, configure
from trex_rl.experiment.config import Config
from trex_rl.experiment.groups import Groups
from trex_rl.experiment.overrides import parse_override
from trex_rl.experiment.policies import MODEL, read_policy, read_trial_config, trial_folder


@contextmanager
def subject(
    source: str | None, arguments: Sequence[str], config_dirs: Sequence[Path]
) -> Iterator[tuple[Config, bytes | None]]:
    """A trial's own config, or a stage's, with the overrides applied, and the policy if any."""
    groups, overrides = Groups(config_dirs), [parse_override(argument) for argument in arguments]
    if varying := next((override for override in overrides if override.varies), None):
        raise BadInputError(f"{varying.key} takes one value here.")
    values = {override.key: override.values[0] for override in overrides}  # type: ignore[index]
    folder, archive = trial_folder(source) if source else None, None
    if folder:
        base = read_trial_config(folder)
        if values.get("stage", base["stage"]["name"]) != base["stage"]["name"]:
            base["stage"] = groups.compose("ppo", str(values["stage"]), "laptop")["stage"]
        elif folder.exists(MODEL) and "stage.model" not in values:
            archive = folder.read(MODEL)
    elif source and "stage" not in values:
        raise BadInputError(
            f"Say which stage to run {source} in: stage={'|'.join(groups.options['stage'])}."
        )
    else:
        base = groups.compose("ppo", str(values.get("stage", "balance")), "laptop")
    changes = {
        Aimed.resolve(override, (), [base["stage"]["name"]]): values[override.key]
        for override in overrides
        if override.key not in ("stage", "algorithm", "resources")
    }
    config = configure(base, changes)
    if "stage.model" in values:
        warn_about_model(config.stage.model_file)
    with unpacked_model(archive) as path:
        config = config.model_copy(update={"stage": config.stage.with_model(path)})
        if source is None:
            config.stage.outline()  # A body or task that cannot be made is refused here.
        yield config, fitting_policy(source, config.stage) if source else None


def fitting_policy(source: str, stage: Stage) -> bytes:
    policy = read_policy(source, stage.task)
    OnnxPolicy(policy, source).check_fits(stage.name, *stage.outline().sizes)
    return policy


def warn_about_model(path: str | None) -> None:
    for warning in model_warnings(path):
        print(f"Warning: {warning}", file=sys.stderr)
