import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from helpers import ROOT, SMALL, rows, run


@pytest.mark.system
def test_a_wheel_runs_a_search_from_an_unrelated_folder_and_touches_only_loopback(tmp_path):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT],
        check=True,
        capture_output=True,
    )
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    assert (tmp_path / "site/trex_rl/pretrained/hunting.onnx").exists()
    (tmp_path / "site/trex_rl/sweeps/only_in_the_wheel.yaml").write_text("stage: walk\n")
    (work := tmp_path / "work").mkdir()
    trace = [
        "strace",
        "--follow-forks",
        "--seccomp-bpf",
        "-yy",
        "-qq",
        "--trace=connect,listen,sendto,sendmmsg",
        "--signal=none",
        f"--output={tmp_path}/calls",
    ]
    search = [
        "algorithm.lr=interval(1e-4,1e-3)",
        "search={trials:3,rungs:1,confirm:1,confirm_seeds:1}",
    ]
    small = [
        *SMALL,
        "timesteps=192",
        "evaluation={episodes:1,during:1}",
        "video.enabled=false",
        "resources.max_concurrent=1",
    ]
    env = {"PYTHONPATH": str(tmp_path / "site")}
    run(
        "sweep",
        "sweep=only_in_the_wheel",
        *search,
        *small,
        "output=out",
        cwd=work,
        env=env,
        prefix=trace,
    )

    assert {row["status"] for row in rows(work / "out")} <= {"done", "pruned"}
    assert len(rows(work / "out")) == 3 + 2
    assert [path.name for path in work.iterdir()] == ["out"]
    assert not (work / "out/best.yaml").exists()

    calls = (tmp_path / "calls").read_text()
    contacted = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', calls))
    listening = set(re.findall(r"listen\(\d+<TCP(?:v6)?:\[\[?(.+?)\]?:\d+\]", calls))
    assert contacted
    assert listening
    assert contacted | listening <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
