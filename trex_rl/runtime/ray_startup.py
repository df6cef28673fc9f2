"""Starts Ray on this machine so that it listens on loopback and contacts nothing.

Ray has no public switch for that, so this file uses its private names, and no other does. Ray is
pinned to one minor version for it, and tests/test_private_names.py guards each name.
"""

import atexit
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from filelock import FileLock, Timeout

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
"""For every Ray process, also a cluster's workers."""
OBJECT_STORE_BYTES = 400 * 2**20
"""Only rollouts and weights pass through it; Ray would reserve a third of the memory."""
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
SMALL_LOGS = {"RAY_ROTATION_MAX_BYTES": str(10 * 2**20), "RAY_ROTATION_BACKUP_COUNT": "1"}
"""For the files in which Ray keeps what each process prints."""
NO_METADATA = "AWS_EC2_METADATA_DISABLED"
"""S3 clients ask a cloud's metadata address for credentials only if the user sets it to false."""
JOB_CONFIG = "RAY_JOB_CONFIG_JSON_ENV_VAR"
"""In which Ray Jobs tells a driver its job's settings."""
STATUS_SECONDS = 15
"""For a cluster that has just started to give its first status."""
IN_USE = "trex-rl.lock"
"""Marks the temporary folder of a Ray that was started here, and is locked while that runs."""

_sessions: dict[Path, FileLock] = {}


def cluster_address() -> str | None:
    address = os.environ.get("RAY_ADDRESS", "").strip()
    return None if address in ("", "local") else address


def local_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def keep_ray_local() -> None:
    """Call before importing Ray, which reads these as it loads."""
    os.environ.update({**QUIET, **LOOPBACK})
    os.environ.setdefault(NO_METADATA, "true")


@contextmanager
def private_head(dashboard: bool) -> Iterator[None]:
    """While this holds, a head that is started does not ask the cloud where it runs.

    Its API server does that even with usage statistics off, unless its home holds a launcher's
    file. So it is left out, or gets a home of its own; workers keep the user's.
    """
    keep_ray_local()
    from ray._private import node

    class PrivateNode(node.Node):
        def start_api_server(self, **options: Any) -> None:
            if dashboard:
                with _launchers_home(Path(tempfile.mkdtemp(dir=self.get_session_dir_path()))):
                    super().start_api_server(**options)

        def start_monitor(self) -> None:
            if dashboard:  # Otherwise nothing reads its reports, and it only costs seconds.
                super().start_monitor()

    with _ray_using(node, "Node", PrivateNode), loopback_only():
        yield


@contextmanager
def _launchers_home(home: Path) -> Iterator[None]:
    own = Path.home()
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    if (own / ".ray").exists():  # Ray keeps its token in the home.
        (home / ".ray").symlink_to(own / ".ray")
    os.environ["HOME"] = str(home)
    try:
        yield
    finally:
        os.environ["HOME"] = str(own)


@contextmanager
def _ray_using(module: ModuleType, name: str, value: object) -> Iterator[None]:
    """Ray builds its node and its actor manager itself, and takes no argument for their classes."""
    usual = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, usual)


def loopback_only() -> AbstractContextManager[Any]:
    """As `LOOPBACK`, for a Ray that was imported without it."""
    from ray._private import ray_constants

    return _ray_using(ray_constants, "ENABLE_RAY_CLUSTER", False)


def start_ray() -> None:
    """Starts a Ray that contacts nothing, or joins `RAY_ADDRESS`, unless one is running."""
    import ray

    if ray.is_initialized():
        return
    if address := cluster_address():
        ray.init(address)
    else:
        start_local_ray()


def start_local_ray() -> None:
    import ray

    os.environ.update({**SMALL_LOGS, **os.environ})
    with private_head(dashboard=False), _minimal_agent():
        cpus = min(local_cpus(), int(ray._private.utils.get_num_cpus()))  # A container's quota.
        ray.init(
            "local", num_cpus=cpus, include_dashboard=False, object_store_memory=OBJECT_STORE_BYTES
        )
    session = session_folder()
    for marker in session.parent.glob(f"session_[0-9]*/{IN_USE}"):  # Of drivers that were killed.
        with suppress(Timeout, OSError), FileLock(marker, timeout=0):
            _remove_session(marker.parent)
    # Locked before it gets its name, so that no other driver finds it free.
    _sessions[session] = FileLock(session / f"new-{IN_USE}", thread_local=False)
    _sessions[session].acquire()
    (session / f"new-{IN_USE}").rename(session / IN_USE)
    atexit.register(remove_sessions)


def _minimal_agent() -> AbstractContextManager[None]:
    """As where Ray is installed without its extras. They only serve the dashboard, and are slow."""
    from ray._private import utils

    return _ray_using(utils, "get_dashboard_dependency_error", ImportError)


def session_folder() -> Path:
    """Ray's temporary folder on this node."""
    import ray

    context = ray.get_runtime_context()
    return Path(context.get_temp_dir(), context.get_session_name())


def remove_sessions() -> None:
    """Deletes the temporary folders of the Rays that this process has started."""
    while _sessions:
        _remove_session(_sessions.popitem()[0])


def _remove_session(session: Path) -> None:
    latest = session.with_name("session_latest")
    if latest.resolve() == session.resolve():
        latest.unlink(missing_ok=True)
    shutil.rmtree(session, ignore_errors=True)


def has_fixed_size() -> bool:
    """Whether the cluster is known to have no autoscaler.

    Ray does not publish what an autoscaler may add. But where there is none, a stand-in reports
    the cluster's status, and it names each node's type after the node.
    """
    import ray
    from ray.autoscaler.v2.sdk import get_cluster_status
    from ray.autoscaler.v2.utils import is_autoscaler_v2
    from ray.experimental.internal_kv import _internal_kv_get

    if session_folder() in _sessions:
        return True
    if is_autoscaler_v2(fetch_from_server=True):
        status = get_cluster_status(ray.get_runtime_context().gcs_address)
        nodes = status.active_nodes + status.idle_nodes
        types = [node.instance_id or node.ray_node_type_name for node in nodes]
    else:
        types, deadline = [], time.monotonic() + STATUS_SECONDS
        while not types and time.monotonic() < deadline:
            report = _internal_kv_get(ray._private.ray_constants.DEBUG_AUTOSCALING_STATUS) or "{}"
            types = list(json.loads(report).get("autoscaler_report", {}).get("active_nodes", ()))
            time.sleep(0 if types else 0.5)
    return bool(types) and set(types) <= {f"node_{node['NodeID']}" for node in ray.nodes()}


def surviving_memory_kills() -> AbstractContextManager[Any]:
    """Tune would end every trial when Ray kills one actor for its memory, an error it overlooks."""
    from ray.air.execution._internal.actor_manager import RayActorManager
    from ray.exceptions import OutOfMemoryError, RayActorError
    from ray.tune.execution import tune_controller

    class SurvivingManager(RayActorManager):
        def _actor_task_failed(self, tracked_actor_task: Any, exception: Exception) -> None:
            if isinstance(exception, OutOfMemoryError):
                exception = RayActorError(error_msg=str(exception))
            super()._actor_task_failed(tracked_actor_task, exception)

    return _ray_using(tune_controller, "RayActorManager", SurvivingManager)
