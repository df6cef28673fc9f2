"""Gathers the code that a cluster's nodes do not have."""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trex_rl.errors import BadInputError
from trex_rl.files.paths import CONF, PACKAGE, SWEEPS
from trex_rl.runtime.ray_startup import JOB_CONFIG, NO_METADATA, QUIET
from trex_rl.runtime.user_code import own_location

_JUNK = shutil.ignore_patterns("__pycache__", ".*")


def runtime_env(folder: Path, modules: Iterable[str]) -> dict[str, Any]:
    """For a driver. Ray refuses whatever the job that runs the driver has set already."""
    job = _job_runtime_env()
    taken = job.get("env_vars", {})
    variables = {name: value for name, value in node_variables().items() if name not in taken}
    if "working_dir" in job:
        return {"env_vars": variables}
    copy_code(folder, modules)
    return {"working_dir": str(folder), "env_vars": variables}


def copy_code(folder: Path, modules: Iterable[str]) -> None:
    """This package, laid out as in a wheel but without sweep files, and the user's own modules."""
    package = folder / PACKAGE.name
    shutil.copytree(PACKAGE, package, ignore=_JUNK)
    shutil.copytree(CONF, package / CONF.name, ignore=_JUNK, dirs_exist_ok=True)
    shutil.rmtree(package / SWEEPS.name, ignore_errors=True)
    for source in filter(None, map(own_location, modules)):
        if source.is_dir():
            shutil.copytree(source, folder / source.name, ignore=_JUNK)
        else:
            shutil.copy(source, folder)


def node_variables() -> dict[str, str]:
    """No credentials go here: Ray shows a job's environment in its dashboard and logs.

    A user may allow the nodes their instance role, but a laptop that has none cannot forbid it.
    """
    allowed = os.environ.get(NO_METADATA, "").lower() == "false"
    return QUIET | ({NO_METADATA: "false"} if allowed else {})


def runs_in_a_jobs_folder() -> bool:
    return "working_dir" in _job_runtime_env()


def check_outlasts_a_job(output: str | None) -> None:
    if not output or not ("://" in output or os.path.isabs(output)):
        raise BadInputError(
            "A job runs in a temporary folder on the cluster. Set output to an S3 URI, or to an "
            "absolute path that all its nodes share."
        )


def _job_runtime_env() -> dict[str, Any]:
    """Empty unless Ray Jobs has started this process."""
    return dict(json.loads(os.environ.get(JOB_CONFIG, "{}")).get("runtime_env") or {})
