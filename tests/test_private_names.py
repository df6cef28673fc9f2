"""The private names of other libraries that are used, each behind a pinned version."""

import inspect
import re

import ray
import wandb
from helpers import ROOT
from hydra.core.override_parser.types import Override
from ray import cluster_utils
from ray._private import node, ray_constants, services, utils
from ray._private.runtime_env.constants import RAY_JOB_CONFIG_JSON_ENV_VAR
from ray.air.execution._internal.actor_manager import RayActorManager
from ray.tune import Trainable
from ray.tune.execution.tune_controller import TuneController

from trex_rl.runtime.ray_startup import JOB_CONFIG, loopback_only


def test_ray_still_looks_up_what_is_exchanged_in_it():
    for start in (ray._private.worker, cluster_utils):
        assert "ray._private.node.Node(" in inspect.getsource(start)
    assert "self.start_api_server(" in inspect.getsource(node.Node.start_head_processes)
    assert "self.start_monitor()" in inspect.getsource(node.Node.start_head_processes)
    assert "utils.get_dashboard_dependency_error()" in inspect.getsource(services.start_raylet)
    assert "= RayActorManager(" in inspect.getsource(TuneController.__init__)
    assert "self._actor_task_failed(" in inspect.getsource(RayActorManager)


def test_the_cluster_switch_still_keeps_ray_on_loopback():
    assert "ENABLE_RAY_CLUSTER" in inspect.getsource(services.get_node_ip_address)
    with loopback_only():
        assert not ray_constants.ENABLE_RAY_CLUSTER
        assert ray.util.get_node_ip_address() == "127.0.0.1"


def test_the_other_names_are_still_there():
    assert utils.get_num_cpus() >= 1
    assert "self._setup_logdir()" in inspect.getsource(Trainable.__init__)
    assert "_value" in Override.__dataclass_fields__
    assert JOB_CONFIG == RAY_JOB_CONFIG_JSON_ENV_VAR
    assert "self._interface.deliver_poll_exit()" in inspect.getsource(wandb.Run._on_finish)


def test_no_other_file_reaches_into_a_library():
    private = re.compile(r"\b(ray|torch|wandb|mujoco|hydra)\._[a-z]|wandb\.sdk|run\._interface")
    files = (ROOT / "trex_rl").rglob("*.py")
    found = {file.name for file in files if private.search(file.read_text())}
    assert found == {"ray_startup.py", "wandb_client.py"}


def test_the_product_uses_no_mocks():
    mocks = re.compile(r"^\s*(from|import) .*\b(unittest|mock)\b", re.MULTILINE)
    assert not [file for file in (ROOT / "trex_rl").rglob("*.py") if mocks.search(file.read_text())]
