import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import yaml
from helpers import ROOT, kill_tree, plan, wait_for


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


SLURM = {
    "scontrol": "echo 127.0.0.1; echo late",
    "srun": """
        [[ $* == *--nodelist=late* ]] && sleep 15
        while [[ $1 == --* ]]; do shift; done
        exec "$@" --object-store-memory=100000000
    """,
    "trex-rl": """
        python -c 'import ray; ray.init(); print(len(ray.nodes()))' >counting
        mv counting nodes
        sleep 600
    """,
}
"""Stand-ins for a cluster whose second node is slow to start, and for the sweep."""


@pytest.mark.system
def test_the_slurm_script_starts_its_sweep_only_when_all_nodes_have_joined(tmp_path):
    for name, text in SLURM.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{text}\n")
        (tmp_path / name).chmod(0o755)
    scratch = tempfile.mkdtemp(dir="/tmp")  # The paths of Ray's sockets must be short.
    env = {
        "PATH": f"{tmp_path}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "RAY_TMPDIR": scratch,
        "SLURM_JOB_NODELIST": "two",
        "SLURM_JOB_ID": str(os.getpid()),
        "SLURM_CPUS_PER_TASK": "1",
    }
    script = ["bash", ROOT / "cluster" / "slurm.sh"]
    job = subprocess.Popen(script, cwd=tmp_path, env=os.environ | env)
    try:
        wait_for((tmp_path / "nodes").exists, job)
    finally:
        kill_tree(job)
        shutil.rmtree(scratch, ignore_errors=True)
    assert (tmp_path / "nodes").read_text().split()[-1] == "2"
