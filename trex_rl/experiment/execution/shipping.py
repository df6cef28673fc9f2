"""Gathers the code that a cluster's nodes do not have."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trex_rl.files.paths import CONF, PACKAGE, SWEEPS
from trex_rl.runtime.ray_startup import QUIET, metadata_choice
from trex_rl.runtime.user_code import own_location

_JUNK = shutil.ignore_patterns("__pycache__", ".*")


def runtime_env(folder: Path, modules: Iterable[str]) -> dict[str, Any]:
    """Fill `folder` with this package, laid out as in a wheel, and the user's own modules."""
    shutil.copytree(PACKAGE, folder / PACKAGE.name, ignore=_JUNK)
    for data in (CONF, SWEEPS):
        shutil.copytree(data, folder / PACKAGE.name / data.name, ignore=_JUNK, dirs_exist_ok=True)
    for source in filter(None, map(own_location, modules)):
        if source.is_dir():
            shutil.copytree(source, folder / source.name, ignore=_JUNK)
        else:
            shutil.copy(source, folder)
    # No credentials go here: Ray shows a job's environment in its dashboard and logs.
    return {"working_dir": str(folder), "env_vars": {**QUIET, **metadata_choice()}}
