"""Hydra's `--help`, `--cfg` and `--info`: views of the config that train nothing."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from trex_rl.cli.options import add_config_dirs
from trex_rl.config.files import group_files, sweep_files
from trex_rl.config.groups import Groups
from trex_rl.config.request import Request
from trex_rl.config.schema import Config
from trex_rl.errors import BadInputError, unknown
from trex_rl.files.paths import CONF

INFO = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


class Help(argparse.Action):
    """The groups with their options, then the config."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        parser.print_help()
        config_dirs = early_config_dirs(sys.argv[1:])
        print("\n== Configuration groups ==")
        for group, options in group_options(config_dirs).items():
            print(f"{group}: {', '.join(options)}")
        print("\n== Config ==\nOverride anything in it (foo.bar=value)\n")
        print(as_yaml(Groups(config_dirs).compose("ppo", "balance", "laptop")))
        parser.exit()


def early_config_dirs(arguments: Sequence[str]) -> list[Path]:
    """From a command line that may be incomplete."""
    early = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    add_config_dirs(early)
    return list(early.parse_known_args(arguments)[0].config_dir)


def group_options(config_dirs: Sequence[Path]) -> dict[str, list[str]]:
    groups = Groups(config_dirs)
    experiments = sorted(group_files("experiment", groups.config_dirs))
    options = {**groups.options, "sweep": sorted(sweep_files(groups.config_dirs))}
    return options | ({"experiment": experiments} if experiments else {})


def config_view(config: Config, key: str | None) -> str:
    values = config.model_dump(mode="json")
    for name in key.split(".") if key else ():
        if not isinstance(values, dict) or name not in values:
            raise BadInputError(unknown("key", name, values if isinstance(values, dict) else ()))
        values = values[name]
    return as_yaml(values)


def info_view(request: Request, config: Config, part: str) -> str:
    groups = Groups(request.config_dirs)
    chosen = {
        "algorithm": request.algorithms,
        "stage": request.stages,
        "resources": [request.resources],
    }
    files = [CONF / "config.yaml"]
    files += [groups.files[group][name] for group, names in chosen.items() for name in names]
    sections = {
        "searchpath": "\n".join(map(str, [CONF, *request.config_dirs])) + "\n",
        "defaults": "\n".join(map(str, [*files, *request.files])) + "\n",
        "plugins": "Hydra's launchers and sweepers are not used: Ray Tune runs the trials.\n",
        "config": config_view(config, None),
    }
    shown = sections if part == "all" else [part.removesuffix("-tree")]
    return "\n".join(f"== {name} ==\n{sections[name]}" for name in shown)


def as_yaml(values: Any) -> str:
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True)
