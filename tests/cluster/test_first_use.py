import re
import subprocess
import sys

import pytest
from helpers import ROOT, SMALL, TOY, run, states


@pytest.mark.system
def test_a_user_with_no_token_can_start_a_cluster_and_join_it_as_printed(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("RAY_AUTH_MODE", "RAY_AUTH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    command = [sys.executable, ROOT / "cluster" / "local.py", f"--folder={tmp_path}"]
    try:
        printed = subprocess.check_output([*command, "up", "--nodes=1"], text=True)
        join = dict(re.findall(r"(RAY_\w+)=(\S+)", printed.splitlines()[1]))
        quick = ["timesteps=64", "wandb.mode=disabled", f"output={tmp_path / 'out'}"]
        run("train", *TOY, *SMALL, *quick, env=join)
    finally:
        subprocess.run([*command, "down"], check=True)
    assert [state["status"] for state in states(tmp_path / "out").values()] == ["done"]
