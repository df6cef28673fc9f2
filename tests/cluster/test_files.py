import json
import os
import shlex
import signal
import subprocess
import sys
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import yaml
from helpers import ROOT, plan


def test_the_launcher_file_fits_rays_schema():
    schema = json.loads((files("ray") / "autoscaler" / "ray-schema.json").read_text())
    config = yaml.safe_load((ROOT / "cluster" / "aws.yaml").read_text())
    jsonschema.validate(config, schema)
    assert config["available_node_types"]["spot"]["node_config"]["InstanceMarketOptions"] == {
        "MarketType": "spot"
    }


def test_the_rayjob_runs_a_real_sweep_on_this_ray():
    job = yaml.safe_load((ROOT / "cluster" / "rayjob.yaml").read_text())["spec"]
    assert job["rayClusterSpec"]["rayVersion"].split(".")[:2] == version("ray").split(".")[:2]
    assert job["rayClusterSpec"]["authOptions"] == {"mode": "token"}
    overrides = [
        word for word in shlex.split(job["entrypoint"])[2:] if not word.startswith("output=")
    ]
    assert len(plan(*overrides)) == 45


def test_the_image_has_the_programs_that_a_head_sets_up_its_workers_with():
    (line,) = (
        line
        for line in (ROOT / "cluster" / "Dockerfile").read_text().splitlines()
        if "apt-get install" in line
    )
    assert {"openssh-client", "rsync"} <= set(line.split())


STAND_INS = {
    "scontrol": "echo first; echo second; echo $LAST",
    "srun": """
        case $* in *--nodelist=late*) sleep 1 ;; *--nodelist=broken*) exit 1 ;; esac
        touch "joined/$$"
        exec sleep 600
    """,
    "ray": "true",
    "trex-rl": "ls joined >seen",
}
RAY = """
import os
def init(): assert os.environ["RAY_ADDRESS"].startswith("first:")
def nodes(): return [{"Alive": True} for _ in os.listdir("joined")]
"""


@pytest.mark.parametrize(("last", "status", "seen"), [("late", 0, 3), ("broken", 1, 0)])
def test_the_slurm_script_starts_its_sweep_only_when_all_nodes_have_joined(
    last, status, seen, tmp_path
):
    for name, text in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{text}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "ray.py").write_text(RAY)
    (tmp_path / "joined").mkdir()
    (tmp_path / "seen").touch()
    env = {
        "PATH": f"{tmp_path}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "LAST": last,
        "SLURM_JOB_NODELIST": "three",
        "SLURM_JOB_ID": "1",
        "SLURM_CPUS_PER_TASK": "1",
    }
    script = ["bash", ROOT / "cluster" / "slurm.sh"]
    job = subprocess.Popen(script, cwd=tmp_path, env=env, start_new_session=True)
    try:
        assert job.wait(60) == status
    finally:
        os.killpg(job.pid, signal.SIGKILL)  # As Slurm ends a job's steps.
    assert len((tmp_path / "seen").read_text().split()) == seen
