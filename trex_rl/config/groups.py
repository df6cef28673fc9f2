"""Hydra's config groups: the bundled ones and those of `--config-dir`."""

import copy
import posixpath
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from trex_rl.agents.settings import ALGORITHMS, settings_class
from trex_rl.config.files import group_files
from trex_rl.config.limits import Includes, read_yaml_text
from trex_rl.config.overrides import spell
from trex_rl.errors import BadInputError, unknown
from trex_rl.files.paths import CONF
from trex_rl.runtime.user_code import is_reference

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
        self.files = {group: group_files(group, self.config_dirs) for group in GROUPS}

    def check(self, group: str, name: Any) -> str:
        if str(name) not in self.options[group]:
            for file in (file for each in self.config_dirs for file in (each / group).glob("*")):
                if file.name.partition(".")[0] == str(name):
                    raise BadInputError(
                        f"Hydra reads only .yaml files. Rename {file} to {name}.yaml."
                    )
            raise BadInputError(unknown(group, str(name), self.options[group]))
        return str(name)

    def compose(self, algorithm: str, stage: str, resources: str) -> dict[str, Any]:
        """The config before overrides, with the stage's settings for this algorithm applied."""
        values = self._compose(algorithm, stage, resources)
        own = values["algorithm"]
        name = str(own.get("name"))
        family = settings_class(name).family if is_reference(name) else name
        tuned = (values["stage"].pop("tuned", None) or {}).get(family) or {}
        values["stage"]["name"] = stage
        if "timesteps" in tuned:
            values["stage"]["timesteps"] = tuned.pop("timesteps")
        stated = self._stated_keys(algorithm)
        own.update({key: value for key, value in tuned.items() if key not in stated})
        return values

    def _stated_keys(self, algorithm: str) -> set[str]:
        """What the user's own files set is theirs, whatever a stage has tuned."""
        file = self.files["algorithm"].get(algorithm)
        if file is None or algorithm in ALGORITHMS:
            return set()
        content: Any = yaml.safe_load(file.read_bytes()) or {}
        bases = (re.split("[/@]", str(base)) for base in content.get("defaults") or ())
        inherited = (self._stated_keys(part) for parts in bases for part in parts)
        return set(content.get("algorithm", content)).union(*inherited)

    def _compose(self, algorithm: str, stage: str, resources: str) -> dict[str, Any]:
        choices = dict(zip(GROUPS, (algorithm, stage, resources), strict=True))
        overrides = [f"{group}={spell(self.check(group, name))}" for group, name in choices.items()]
        for file in (self.files[group][name] for group, name in choices.items()):
            if re.match(rb"\xef\xbb\xbf\s*#.*@package", file.read_bytes(), re.DOTALL):
                raise BadInputError(
                    f"Hydra overlooks the @package line of {file}, which begins with a byte order "
                    "mark. Save it as UTF-8 without one."
                )
        if not self.config_dirs:
            return copy.deepcopy(_bundled_config(*overrides))
        for group, name in choices.items():
            self._check_size(f"{group}/{name}", Includes())
        search_path = spell([f"file://{path}" for path in self.config_dirs])
        return _hydra_config(*overrides, f"hydra.searchpath={search_path}")

    def _check_size(self, name: str, within: Includes) -> None:
        """Of a file and of those that its defaults name, before Hydra reads them."""
        name = posixpath.normpath(name).lstrip("/").removesuffix(".yaml")
        files = (folder / f"{name}.yaml" for folder in (CONF, *self.config_dirs))
        if file := next(filter(Path.is_file, files), None):
            within.enter(file)
            for base in _defaults(read_yaml_text(file)):
                self._check_size(posixpath.join(posixpath.dirname(name), base), within)
            within.leave()


def _defaults(text: str) -> Iterator[str]:
    """The configs that a defaults list includes, each from the file's group or from the root."""
    try:
        content = yaml.safe_load(text)
    except yaml.YAMLError:  # Hydra says what is wrong.
        return
    entries = content.get("defaults") if isinstance(content, dict) else None
    for entry in entries if isinstance(entries, list) else ():
        if not isinstance(entry, dict):
            yield str(entry).partition("@")[0]
            continue
        for key, options in entry.items():
            group = str(key).rpartition(" ")[2].partition("@")[0]
            for option in options if isinstance(options, list) else [options]:
                yield f"{group}/{option}"


def _hydra_config(*overrides: str) -> dict[str, Any]:
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            values: Any = OmegaConf.to_container(compose("config", list(overrides)))
    except (
        HydraException,
        OmegaConfBaseException,
        yaml.YAMLError,
        ValueError,
        OSError,
        RecursionError,
    ) as error:
        cause = str(error).split("\n\nConfig search path")[0]
        raise BadInputError(
            f"Cannot read the files of {' '.join(overrides[:3])}: {cause}"
        ) from None
    return {**{group: {} for group in GROUPS}, **values}


_bundled_config = cache(_hydra_config)


def _names(folder: Path) -> list[str]:
    return sorted(file.stem for file in folder.glob("[!.]*.yaml"))
