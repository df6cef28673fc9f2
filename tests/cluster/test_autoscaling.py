"""Ray's real autoscaler, over nodes that are processes on this machine."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from faults import Watched
from helpers import alive, finish, kill_family, kill_tree, start, wait_for

pytestmark = pytest.mark.system

PROVIDERS = "ray.autoscaler._private.fake_multi_node.node_provider"
COMMANDS = (
    "initialization",
    "setup",
    "head_setup",
    "worker_setup",
    "head_start_ray",
    "worker_start_ray",
)
HEAD = "f" * 51 + "00000"
"""The id that Ray's provider of fake nodes expects of the head."""


class Autoscaling:
    """A head with no CPU, which may add two workers of one each."""

    def __init__(self, home, scratch, version):
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        address = f"127.0.0.1:{port}"
        worker = {"CPU": 1, "object_store_memory": 10**8}
        config = {
            **{f"{kind}_commands": [] for kind in COMMANDS},
            "file_mounts": {},
            "cluster_synced_files": [],
            "cluster_name": "test",
            "max_workers": 2,
            "idle_timeout_minutes": 0.1,
            "provider": {
                # As type fake_multinode, it needs a file of defaults that Ray's wheel lacks.
                "type": "external",
                "module": f"{PROVIDERS}.FakeMultiNodeProvider",
                "gcs_address": address,
                "use_node_id_as_ip": True,
                "disable_node_updaters": True,
                "disable_launch_config_check": True,
            },
            "head_node_type": "ray.head.default",
            "available_node_types": {
                "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
                "worker": {"resources": worker, "node_config": {}, "max_workers": 2},
            },
        }
        (home / "cluster.yaml").write_text(json.dumps(config))
        # With this file in its home, the head does not ask the cloud where it runs.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)}
        self.env = {**token, "RAY_ADDRESS": address, "RAY_TMPDIR": scratch, "HOME": str(home)}
        own = {
            "RAY_FAKE_CLUSTER": "1",
            "AUTOSCALER_UPDATE_INTERVAL_S": "1",
            "AUTOSCALER_HEARTBEAT_TIMEOUT_S": "15",
            "RAY_enable_autoscaler_v2": str(int(version == "2")),
            **({"RAY_CLOUD_INSTANCE_ID": HEAD} if version == "2" else {}),
        }
        options = [f"--port={port}", "--num-cpus=0", "--object-store-memory=100000000"]
        options += ["--include-dashboard=false", f"--autoscaling-config={home / 'cluster.yaml'}"]
        with (home / "log").open("w") as log:
            self.head = subprocess.Popen(
                [Path(sys.executable).with_name("ray"), "start", "--head", "--block", *options],
                env={**os.environ, **self.env, **own, "RAY_ADDRESS": "", "PYTHONUNBUFFERED": "1"},
                stdout=log,
                stderr=log,
            )
        self.log, self._seen = home / "log", set()

    def processes(self, name):
        with suppress(psutil.NoSuchProcess):
            self._seen |= set(psutil.Process(self.head.pid).children(recursive=True))
        found = []
        for process in self._seen:
            with suppress(psutil.NoSuchProcess):
                found += [process] * (alive(process) and process.name() == name)
        return found

    def workers(self):
        """The raylets that the autoscaler has started."""
        return [raylet for raylet in self.processes("raylet") if raylet.ppid() != self.head.pid]

    def stop(self):
        self.processes("")
        self.head.kill()
        for process in self._seen:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@pytest.fixture
def autoscaling(tmp_path):
    """Version 2 is what the files in cluster/ get. AUTOSCALER_VERSION=1 tries the older one."""
    scratch = tempfile.mkdtemp(dir="/tmp")  # The paths of Ray's sockets must be short.
    cluster = Autoscaling(tmp_path, scratch, os.environ.get("AUTOSCALER_VERSION", "2"))
    try:
        wait_for(lambda: "Ray runtime started" in cluster.log.read_text(), cluster.head)
        yield cluster
    finally:
        cluster.stop()
        shutil.rmtree(scratch, ignore_errors=True)


def test_a_sweep_scales_up_from_nothing_loses_a_node_and_lets_the_workers_go(
    autoscaling, tmp_path, request
):
    # One at a time, because fake nodes share a folder and delete each other's copy of the code.
    sweep = Watched(tmp_path / "out", 6000, "wandb.mode=disabled", "resources.max_concurrent=1")
    assert not autoscaling.workers()
    driver = start(*sweep.command, env=autoscaling.env)
    request.addfinalizer(lambda: kill_tree(driver))
    sweep.progress(driver)

    trial = psutil.Process(sweep.sampling_pid())
    assert trial.parent() in autoscaling.workers()
    kill_family(trial.parent())
    sweep.note_loss()
    printed = finish(driver).stdout
    assert "Waiting for the autoscaler" in printed
    assert "goes back to its last checkpoint. Its node was lost." in printed
    sweep.check_end()
    wait_for(lambda: not autoscaling.workers())
