"""Hydra's config groups: the bundled ones and those of `--config-dir`."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from trex_rl.errors import BadInputError, unknown
from trex_rl.experiment.overrides import spell
from trex_rl.paths import CONF

GROUPS = ("algorithm", "stage", "resources")


class Groups:
    def __init__(self, config_dirs: Sequence[Path] = ()) -> None:
        self.config_dirs = [folder.expanduser().resolve() for folder in config_dirs]
        self.options = {group: _names(CONF / group) for group in GROUPS}
        for folder in self.config_dirs:
            if not folder.is_dir():
                raise BadInputError(f"--config-dir {folder} is not a folder.")
            for group, options in self.options.items():
                for name in _names(folder / group):
                    if name in options:  # Hydra would silently read the first.
                        raise BadInputError(
                            f"{folder / group / name}.yaml has the name of another {group}. "
                            f"Rename it and begin it with 'defaults: [{name}, _self_]'."
                        )
                    options.append(name)

    def check(self, group: str, name: Any) -> str:
        if str(name) not in self.options[group]:
            raise BadInputError(unknown(group, str(name), self.options[group]))
        return str(name)

    def compose(self, algorithm: str, stage: str, resources: str) -> dict[str, Any]:
        """The config before overrides, with the stage's settings for this algorithm applied."""
        values = self._compose(algorithm, stage, resources)
        own = values["algorithm"]
        tuned = dict((values["stage"].pop("tuned", None) or {}).get(own.get("name")) or {})
        values["stage"]["name"] = stage
        if "timesteps" in tuned:
            values["stage"]["timesteps"] = tuned.pop("timesteps")
        if tuned and algorithm != own["name"]:  # What the user's own file changes is theirs.
            bundled = self._compose(own["name"], stage, resources)["algorithm"]
            tuned = {key: value for key, value in tuned.items() if own.get(key) == bundled.get(key)}
        own.update(tuned)
        return values

    def _compose(self, algorithm: str, stage: str, resources: str) -> dict[str, Any]:
        choices = dict(zip(GROUPS, (algorithm, stage, resources), strict=True))
        overrides = [f"{group}={spell(self.check(group, name))}" for group, name in choices.items()]
        overrides.append(
            f"hydra.searchpath={spell([f'file://{path}' for path in self.config_dirs])}"
        )
        try:
            with initialize_config_dir(str(CONF), version_base="1.3"), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                values: Any = OmegaConf.to_container(compose("config", overrides))
        except (
            HydraException,
            OmegaConfBaseException,
            yaml.YAMLError,
            ValueError,
            OSError,
        ) as error:
            cause = str(error).split("\n\nConfig search path")[0]
            raise BadInputError(
                f"Cannot read the files of {' '.join(overrides[:3])}: {cause}"
            ) from None
        return {**{group: {} for group in GROUPS}, **values}


def _names(folder: Path) -> list[str]:
    return sorted(file.stem for file in folder.glob("[!.]*.yaml"))
