"""Starts Ray on this machine so that it listens on loopback and contacts nothing."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "AWS_EC2_METADATA_DISABLED": "true",
}
"""For every Ray process, also a cluster's workers."""
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def keep_ray_local() -> None:
    """Call before importing Ray, which reads these as it loads."""
    os.environ.update({**QUIET, **LOOPBACK})


@contextmanager
def private_head(dashboard: bool) -> Iterator[None]:
    """While this holds, a head that is started does not ask the cloud where it runs.

    Its API server does that even with usage statistics off, unless its home holds a launcher's
    file. So it is left out, or gets a home of its own; workers keep the user's.
    """
    from ray._private import ray_constants
    from ray._private.node import Node

    start = Node.start_api_server

    def start_privately(node: Node, **options: Any) -> None:
        if dashboard:
            home = tempfile.mkdtemp(dir=node.get_session_dir_path())
            Path(home, "ray_bootstrap_config.yaml").write_text("{}")
            if (token := Path.home() / ".ray").exists():  # Ray keeps its token in the home.
                Path(home, ".ray").symlink_to(token)
            with mock.patch.dict(os.environ, HOME=home):
                start(node, **options)

    keep_ray_local()
    with (
        mock.patch.object(Node, "start_api_server", start_privately),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        yield
