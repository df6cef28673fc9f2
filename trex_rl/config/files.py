"""Files of overrides: sweep files, Hydra's experiment files and primary configs."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from trex_rl.config.limits import MAX_OVERRIDES, Includes, read_yaml_text
from trex_rl.config.overrides import AXES, Override, parse_override, spell
from trex_rl.config.schema import Config
from trex_rl.errors import BadInputError, unknown
from trex_rl.files.paths import CONF, SWEEPS

PRIMARY = "config"
_PACKAGE_HEADER = re.compile(r"\A(?:\s*#.*\n)*?\s*#\s*@package\s+(\S+)")


def sweep_files(config_dirs: Sequence[Path]) -> dict[str, Path]:
    """By name; the user's hide the bundled ones."""
    folders = [SWEEPS, *(folder / name for folder in config_dirs for name in ("sweep", "sweeps"))]
    return _by_name(folders)


def group_files(group: str, config_dirs: Sequence[Path]) -> dict[str, Path]:
    return _by_name([folder / group for folder in (CONF, *config_dirs)])


def primary_file(name: str, config_dirs: Sequence[Path]) -> str | None:
    """What `--config-name` names, as a sweep. None for the bundled config, which all start from."""
    named = sweep_files(config_dirs) | _by_name([CONF, *config_dirs])
    file = named.get(name.removesuffix(".yaml"))
    if file is None:
        raise BadInputError(f"{unknown('config', name, named)} Add folders with --config-dir.")
    return None if file == CONF / f"{PRIMARY}.yaml" else str(file)


def read_sweep(
    name: str, config_dirs: Sequence[Path], within: Includes | None = None
) -> list[Override]:
    """The overrides of a named sweep or a YAML file, after those of its `defaults`."""
    within = within or Includes()
    named = _by_name([file.parent for file in within.open[-1:]]) | sweep_files(config_dirs)
    file = named.get(name, Path(name).expanduser())
    if not file.is_file():
        raise BadInputError(unknown("sweep", name, named))
    return _read(file, "", config_dirs, within)


def with_files_read(
    overrides: Sequence[Override], config_dirs: Sequence[Path], within: Includes | None = None
) -> list[Override]:
    """Replaces `+experiment=NAME`, and the like for any folder, with what the file holds.

    As in Hydra, those files come first, so that single values win over them.
    """
    within = within or Includes()
    from_files, others = [], []
    for override in overrides:
        group = override.key
        options = {} if group in (*AXES, "resources") else group_files(group, config_dirs)
        if not (options or group == "experiment"):
            others.append(override)
            continue
        if override.varies:
            raise BadInputError(
                f"+{group} takes one name. Run each into the same output=FOLDER, whose report "
                "then compares them."
            )
        name = str(override.value)
        if name not in options:
            raise BadInputError(
                f"{unknown(group, name, options)} Put it in DIR/{group}/ and pass --config-dir DIR."
            )
        package = group if group in Config.model_fields else ""
        from_files += _read(options[name], package, config_dirs, within)
    return from_files + others


def _read(
    file: Path, package: str, config_dirs: Sequence[Path], within: Includes
) -> list[Override]:
    within.enter(file)
    text = read_yaml_text(file)
    try:
        content = OmegaConf.to_container(OmegaConf.load(io.StringIO(text)))
    except (yaml.YAMLError, OmegaConfBaseException, OSError) as error:
        raise BadInputError(f"Cannot read {file} as UTF-8 YAML: {error}") from None
    if not content or not isinstance(content, dict):
        raise BadInputError(f"{file} should hold lines of KEY: VALUE.")
    if header := _PACKAGE_HEADER.match(text):
        package = header[1].removeprefix("_global_").lstrip(".")
    bases, found = content.pop("defaults", None) or [], []
    for base in bases if isinstance(bases, list) else [bases]:
        if isinstance(base, dict):
            choices = [
                _override(group.split()[-1].lstrip("/"), option, file)
                for group, option in base.items()
                if option is not None
            ]
            found += with_files_read(choices, config_dirs, within)
        elif str(base).lstrip("/") not in ("_self_", PRIMARY):
            found += read_sweep(str(base), config_dirs, within)
    within.leave()
    own = list(_flatten(content, f"{package}." if package else ""))
    if len(found) + len(own) > MAX_OVERRIDES:
        raise BadInputError(f"{file} sets too many keys. The limit is {MAX_OVERRIDES:,}.")
    return found + [_override(key, value, file) for key, value in own]


def _override(key: str, value: Any, file: Path) -> Override:
    key = key.removeprefix("hydra.sweeper.params.")
    if key in AXES and isinstance(value, list):
        value = ",".join(map(str, value))
    return parse_override(f"{key}={value if isinstance(value, str) else spell(value)}", file)


def _flatten(content: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in content.items():
        if isinstance(value, Mapping) and value:
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _by_name(folders: Sequence[Path]) -> dict[str, Path]:
    return {file.stem: file for folder in folders for file in sorted(folder.glob("*.yaml"))}
