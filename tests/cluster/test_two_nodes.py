"""A real cluster of two nodes on loopback, with token authentication."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from faults import Watched
from helpers import (
    ROOT,
    SMALL,
    TOY,
    alive,
    finish,
    kill_family,
    kill_tree,
    run,
    start,
    states,
    wait_for,
)
from s3 import KEYS, one_in

from trex_rl.experiment.storage.results import load_results
from trex_rl.files.store import Store

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def two_nodes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    secret = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16), **KEYS}
    env = {**os.environ, **secret}
    command = [sys.executable, ROOT / "cluster" / "local.py", f"--folder={folder}"]
    subprocess.run([*command, "up", "--cpus=2"], env=env, cwd=folder, check=True)
    state = json.loads((folder / "cluster.json").read_text())
    family = psutil.Process(state["pid"]).children(recursive=True)
    user = {"RAY_ADDRESS": state["address"], "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}  # Linux's.
    yield SimpleNamespace(**state, env={**secret, **user})
    subprocess.run([*command, "down"], check=True)
    wait_for(lambda: not any(map(alive, family)), seconds=30)


def ray(*arguments, env, cwd=None):
    command = [Path(sys.executable).with_name("ray"), *arguments]
    return subprocess.check_output(command, env=os.environ | env, cwd=cwd, text=True, timeout=400)


def test_a_trial_that_no_node_fits_is_refused(two_nodes, tmp_path):
    printed = run(
        "train", *TOY, "resources.cpus=3", f"output={tmp_path}", env=two_nodes.env, expect=2
    )
    assert "at most 2 CPUs a node" in printed.stderr


def test_storage_that_the_nodes_do_not_see_is_refused(two_nodes, tmp_path):
    private = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        f'mount -t tmpfs tmpfs "{tmp_path}" && exec "$@"',
        "sh",
    ]
    if (
        sys.platform != "linux"
        or subprocess.run([*private, "true"], capture_output=True, check=False).returncode
    ):
        pytest.skip("needs the right to make a private mount")
    printed = run("train", *TOY, f"output={tmp_path}", env=two_nodes.env, prefix=private, expect=2)
    assert "does not see the driver's files" in printed.stderr


def test_a_wrong_token_is_refused(two_nodes, tmp_path):
    env = {**two_nodes.env, "RAY_ADDRESS": two_nodes.dashboard, "RAY_AUTH_TOKEN": "wrong"}
    assert "token" in run("train", *TOY, f"output={tmp_path}", env=env, expect=2).stderr


def test_a_job_takes_the_users_files_along_and_writes_to_s3(two_nodes, s3, tmp_path, cli):
    s3.fault = one_in(20)
    (tmp_path / "stage").mkdir()
    (tmp_path / "stage" / "mine.yaml").write_text("defaults: [walk, _self_]\nmodel: body.xml\n")
    (tmp_path / "body.xml").write_text(
        '<mujoco><worldbody><body pos="0 0 .1"><freejoint/><geom size=".1"/>'
        '<body><joint name="j"/><geom size=".05"/></body>'
        '</body></worldbody><actuator><motor joint="j"/></actuator></mujoco>'
    )
    (tmp_path / "own_env.py").write_text((ROOT / "tests/support/toys.py").read_text())
    overrides = [
        *SMALL,
        "stage=mine,gym",
        "gym.env_id=own_env:Reach-v0",
        "timesteps=64",
        "video.enabled=false",
        "evaluation.episodes=1",
        "resources.max_concurrent=1",
        "wandb.project=${oc.env:OWN_SECRET}",
    ]
    secret = secrets.token_hex(8)
    env = {**two_nodes.env, "RAY_ADDRESS": two_nodes.dashboard}
    printed = run(
        "train",
        "-m",
        "--config-dir=.",
        *overrides,
        f"output={s3.uri}",
        env={**env, "OWN_SECRET": secret},
        cwd=tmp_path,
    )
    assert "ray job stop" in printed.stdout
    for name in ("body.xml", "own_env.py", "stage/mine.yaml"):
        (tmp_path / name).unlink()

    follow = re.search(r"Follow it: +ray (.*)", printed.stdout).group(1).split()
    log = ray(*follow, env=env)
    assert "succeeded" in log, log
    listed = [ray("list", kind, "--detail", env=env) for kind in ("jobs", "runtime-envs", "tasks")]
    assert "trex_rl.cli.job" in listed[0]
    scratch = Path(psutil.Process(two_nodes.pid).children()[0].environ()["RAY_TMPDIR"])
    logs = [file for file in scratch.glob("*/session_2*/logs/**/*") if file.is_file()]
    assert logs
    assert not [file for file in logs if secret.encode() in file.read_bytes()]
    assert secret not in log + "".join(listed)

    store = Store(s3.uri)
    walked, _ = results = load_results(store)
    assert [result.status for result in results] == ["done", "done"]
    assert {"results.csv", "report.html", "wandb", "logs"} <= set(store.names())
    assert json.loads(cli("eval", walked.folder.location, "--json").out) == walked.metrics


def test_rays_own_submit_runs_a_sweep_from_its_working_folder(two_nodes, tmp_path):
    (work := tmp_path / "work").mkdir()
    shutil.copy(ROOT / "tests/support/toys.py", work)
    quick = [*TOY, *SMALL, "timesteps=64", "wandb.mode=disabled", f"output={tmp_path / 'out'}"]
    submit = ["job", "submit", "--address", two_nodes.dashboard, "--working-dir", ".", "--"]
    ray(*submit, "trex-rl", "train", *quick, env=two_nodes.env, cwd=work)
    assert [state["status"] for state in states(tmp_path / "out").values()] == ["done"]


def test_losing_a_rollout_worker_or_a_node_loses_no_work(two_nodes, tmp_path, request):
    """Last, because it leaves one node."""
    sweep = Watched(tmp_path / "out", 8000, "wandb.mode=disabled", "resources.env_runners=1")
    driver = start(*sweep.command, env=two_nodes.env)
    request.addfinalizer(lambda: kill_tree(driver))
    sweep.progress(driver)
    placed = states(sweep.output).values()
    assert {state["node"] for state in placed} == set(two_nodes.raylets)
    assert {node for state in placed for node in state["runner_nodes"]} == set(two_nodes.raylets)

    worker = psutil.Process(sweep.sampling_pid())
    assert "ArrayEnvRunner" in " ".join(worker.cmdline())
    worker.kill()
    sweep.note_loss()
    sweep.progress(driver)

    kill_family(psutil.Process(two_nodes.raylets[sweep.long()[1]["node"]]))
    sweep.note_loss()
    assert "goes back to its last checkpoint. Its node was lost." in finish(driver).stdout
    sweep.check_end()
