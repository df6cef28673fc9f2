"""Several Ray nodes on this machine, on loopback, for trying the cluster path.

`make cluster-up` and `make cluster-down` run this. `down` stops what `up` started, nothing else.
"""

import argparse
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import psutil

from trex_rl.runtime.processes import descendants, end_processes, find_process
from trex_rl.runtime.ray_startup import OBJECT_STORE_BYTES, keep_ray_local, private_head

STATE = "cluster.json"
START_SECONDS = 180


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def serve(folder: Path, nodes: int, cpus: int) -> None:
    from ray.cluster_utils import Cluster

    # A job's entry point is "python", which must be this one.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    stop = threading.Event()
    port, dashboard = free_port(), free_port()
    head = {"gcs_server_port": port, "include_dashboard": True, "dashboard_port": dashboard}
    scratch = tempfile.mkdtemp(prefix="ray", dir="/tmp")  # Socket paths must be short.
    # Without these files, a job would join whichever Ray on this machine it finds first.
    os.environ["RAY_TMPDIR"] = scratch
    for name in ("ray", *map(str, range(1 + nodes))):
        Path(scratch, name).mkdir()
        Path(scratch, name, "ray_current_cluster").write_text(f"127.0.0.1:{port}")
    try:
        with private_head(dashboard=True):
            cluster: Any = Cluster(shutdown_at_exit=False)
            size: dict[str, Any] = {"object_store_memory": OBJECT_STORE_BYTES}
            started = [
                cluster.add_node(
                    **size,
                    num_cpus=cpus if index else 0,  # As in the other files, the head only drives.
                    # Nodes that share a folder delete each other's copy of a job's code.
                    temp_dir=f"{scratch}/{index}",
                    dashboard_agent_listen_port=free_port(),
                    **({} if index else head),
                )
                for index in range(1 + nodes)
            ]
        signal.signal(signal.SIGTERM, lambda *_: stop.set())
        own = psutil.Process()
        state = {
            "pid": own.pid,
            "started": own.create_time(),
            "address": cluster.address,
            "dashboard": f"http://127.0.0.1:{dashboard}",
            "raylets": {
                node.node_id: node.all_processes["raylet"][0].process.pid for node in started[1:]
            },
        }
        (folder / "starting.json").write_text(json.dumps(state))
        (folder / "starting.json").replace(folder / STATE)
        stop.wait()
    finally:
        end_processes(descendants())
        shutil.rmtree(scratch, ignore_errors=True)


def running(folder: Path) -> psutil.Process | None:
    try:
        state: dict[str, Any] = json.loads((folder / STATE).read_text())
    except FileNotFoundError:
        return None
    return find_process(state["pid"], state["started"])


def up(folder: Path, nodes: int, cpus: int) -> None:
    if not running(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / STATE).unlink(missing_ok=True)
        command = [
            sys.executable,
            __file__,
            "serve",
            f"--folder={folder}",
            f"--nodes={nodes}",
            f"--cpus={cpus}",
        ]
        with (folder / "log").open("w") as log:
            server = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        deadline = time.monotonic() + START_SECONDS
        while not (folder / STATE).exists():
            if server.poll() is not None or time.monotonic() > deadline:
                server.terminate()
                sys.exit(f"The cluster did not start; see {folder / 'log'}.")
            time.sleep(0.2)
    state = json.loads((folder / STATE).read_text())
    print(f"{len(state['raylets'])} nodes are up, beside a head.")
    at = "RAY_AUTH_MODE=token RAY_ADDRESS"
    print(f"Join them:    {at}={state['address']} make sweep")
    print(f"Submit a job: {at}={state['dashboard']} make sweep ARGS=output=$PWD/runs/job")


def down(folder: Path) -> None:
    process = running(folder)
    if process:
        process.terminate()
        while running(folder):
            time.sleep(0.1)
    (folder / STATE).unlink(missing_ok=True)
    print("Stopped." if process else "No cluster of this folder is running.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["up", "down", "serve"])
    parser.add_argument("--folder", type=Path, default=Path("runs/.cluster"))
    parser.add_argument("--nodes", type=int, default=2)
    parser.add_argument("--cpus", type=int, default=1, help="per node")
    arguments = parser.parse_args()
    keep_ray_local()
    if arguments.action == "down":
        down(arguments.folder)
    else:
        {"up": up, "serve": serve}[arguments.action](
            arguments.folder, arguments.nodes, arguments.cpus
        )
