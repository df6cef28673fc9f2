"""What a colleague needs to repeat a trial, besides its config."""

import platform
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata

LIBRARIES = (
    "trex-rl", "mujoco", "torch", "numpy", "gymnasium", "onnxruntime", "llvmlite", "ray",
)  # fmt: skip
GIT_SECONDS = 10


@cache
def library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):  # A cluster's node gets trex-rl as files.
            versions[name] = metadata.version(name)
    return versions


def driver_versions() -> dict[str, str]:
    """What only the machine of the command knows: its trex-rl, and its folder's git commit."""
    versions = {name: found for name, found in library_versions().items() if name == "trex-rl"}
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-uno"]
    with suppress(OSError, subprocess.SubprocessError):
        ran = subprocess.run(command, capture_output=True, check=True, timeout=GIT_SECONDS)
        lines = ran.stdout.decode(errors="replace").splitlines()
        commit = lines[0].removeprefix("# branch.oid ")
        if commit.isalnum():  # Not "(initial)".
            edited = any(not line.startswith("#") for line in lines)
            versions["commit"] = commit + "-dirty" * edited
    return versions
