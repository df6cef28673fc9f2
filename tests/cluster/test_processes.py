"""The heartbeat, the log's cap and the environment that Ray's processes get, all without Ray."""

import os
import subprocess
import sys
import time

import pytest
from helpers import SUPPORT, config
from misbehaving import place

from trex_rl import heartbeat
from trex_rl.experiment.execution.capacity import slots_on
from trex_rl.experiment.execution.shipping import runtime_env
from trex_rl.runtime import processes
from trex_rl.runtime.ray_startup import keep_ray_local

WATCHED = """
import pathlib, subprocess, sys, time, misbehaving
from trex_rl.heartbeat import beat, delegated, watched
with watched(0.5, pathlib.Path(sys.argv[1])):
    {}
"""


def watch(statement, report):
    command = [sys.executable, "-c", WATCHED.format(statement), report]
    return subprocess.run(command, cwd=SUPPORT, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("spin", "It was silent for longer than resources.max_silence"),
        ("crash", "It crashed (Segmentation fault)"),
    ],
)
def test_a_process_that_hangs_in_c_or_crashes_leaves_the_users_line(fault, cause, tmp_path):
    assert watch(f"misbehaving.{fault}()", tmp_path / "report").returncode
    assert heartbeat.cause_of_death((tmp_path / "report").read_text()) == f"{cause} {place(fault)}"


def test_an_evaluation_that_outlasts_the_limit_is_no_silence(tmp_path):
    stage = "Stage.bundled('gym', env_id='toys:Reach-v0', env_kwargs={'pause': 0.1})"
    evaluating = f"evaluate(lambda seen: seen + 4, {stage}, 4)"  # For two seconds.
    imports = (
        "from trex_rl.envs.stage import Stage; from trex_rl.evaluation.episodes import evaluate"
    )
    process = watch(f"with delegated(): {imports}\n    {evaluating}", tmp_path / "report")
    assert process.returncode == 0, process.stderr


def test_a_child_is_held_to_the_limit_while_its_parent_waits_unharmed(tmp_path):
    child = "import misbehaving, trex_rl.heartbeat as h; h.beat(); misbehaving.hang()"
    statement = f"with delegated(): subprocess.run([sys.executable, '-c', {child!r}])"
    parent = watch(statement, tmp_path / "report")
    assert parent.returncode == 0
    assert heartbeat.cause_of_death(parent.stderr).endswith(place("hang"))
    assert not (tmp_path / "report").exists()


def test_the_log_keeps_only_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "LOG_BYTES", 1000)
    with processes.output_to(tmp_path / "ray.log"):
        for line in range(300):
            os.write(1, f"{line:99}\n".encode())
            time.sleep(0.003)
    kept = [(tmp_path / name).read_text() for name in ("ray.log.1", "ray.log")]
    assert max(map(len, kept)) <= 1000
    assert "".join(kept).split()[-1] == "299"


@pytest.mark.parametrize(
    ("chosen", "here", "passed_on"),
    [(None, "true", None), ("true", "true", None), ("false", "false", "false")],
)
def test_a_user_can_allow_the_nodes_their_instance_role_but_does_not_forbid_it(
    chosen, here, passed_on, tmp_path, monkeypatch
):
    """On a copy of the environment, so that no S3 client ever sees the value."""
    name = "AWS_EC2_METADATA_DISABLED"
    monkeypatch.setattr(os, "environ", {name: chosen} if chosen else {})
    keep_ray_local()
    assert os.environ[name] == here
    assert runtime_env(tmp_path, [])["env_vars"].get(name) == passed_on


@pytest.mark.parametrize(
    ("asked", "fitting"),
    [("cpus=1", 7), ("cpus=3", 2), ("cpus=5", 0), ("env_runners=5", 1), ("gpus=0.33", 3)],
)
def test_slots_count_whole_trials(asked, fitting):
    nodes = [{}, {"CPU": 3}, {"CPU": 4, "GPU": 1}]
    assert slots_on(nodes, config(f"resources.{asked}").resources) == fitting
