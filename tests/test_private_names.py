"""The private names of other libraries that are used, each behind a pinned version."""

import inspect
import re

import ray
from helpers import ROOT
from hydra.core.override_parser.types import Override
from ray._private import node, ray_constants, services, utils
from ray.tune import Trainable

from trex_rl.runtime.ray_startup import loopback_only


def test_rays_head_still_starts_its_api_server_where_it_is_intercepted():
    assert "self.start_api_server(" in inspect.getsource(node.Node.start_head_processes)


def test_the_cluster_switch_still_keeps_ray_on_loopback():
    assert "ENABLE_RAY_CLUSTER" in inspect.getsource(services.get_node_ip_address)
    with loopback_only():
        assert not ray_constants.ENABLE_RAY_CLUSTER
        assert ray.util.get_node_ip_address() == "127.0.0.1"


def test_the_other_names_are_still_there():
    assert utils.get_num_cpus() >= 1
    assert "self._setup_logdir()" in inspect.getsource(Trainable.__init__)
    assert "_value" in Override.__dataclass_fields__


def test_no_other_file_reaches_into_a_library():
    private = re.compile(r"\b(ray|torch|wandb|mujoco|hydra)\._[a-z]|wandb\.sdk|mock\.patch")
    files = (ROOT / "trex_rl").rglob("*.py")
    assert {file.name for file in files if private.search(file.read_text())} == {"ray_startup.py"}
