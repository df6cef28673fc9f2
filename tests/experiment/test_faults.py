"""Real sweeps on one machine, with things going wrong."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest
from faults import Watched
from helpers import SMALL, TOY, alive, finish, kill_tree, lines, rows, run, start, tree, wait_for
from misbehaving import place

pytestmark = pytest.mark.system


def test_kills_and_signals_lose_no_work(tmp_path, cli, request):
    slow = ("++stage.env_kwargs.pause=0.006", "wandb.mode=disabled", "resources.max_concurrent=1")
    sweep = Watched(tmp_path / "out", 12000, *slow)  # It must outlast every fault.

    scratch = Path(tempfile.mkdtemp(dir="/tmp"))  # The paths of Ray's sockets must be short.
    request.addfinalizer(lambda: shutil.rmtree(scratch))
    own_scratch = {"RAY_TMPDIR": str(scratch)}

    def resume():
        driver = start(*sweep.command, env=own_scratch)
        request.addfinalizer(lambda: kill_tree(driver))
        sweep.progress(driver)
        return driver

    driver = resume()
    assert f"in use by process {driver.pid}" in cli(*sweep.command, expect=2).err
    assert "steps/s" in cli("status", sweep.output).out

    # A trial does not wait for a driver that is held up.
    psutil.Process(driver.pid).suspend()
    for _ in range(2):
        sweep.progress(driver)
    psutil.Process(driver.pid).resume()

    # The trial, while it writes a checkpoint.
    trial = psutil.Process(sweep.sampling_pid())

    def frozen_in_a_write():
        if not list(folder.glob(".*.partial")):
            return False
        trial.suspend()
        wait_for(lambda: trial.status() == psutil.STATUS_STOPPED, pause=0)
        if any(b"replay/rows" in file.read_bytes() for file in folder.glob(".*.partial")):
            return True
        trial.resume()
        return False

    folder = sweep.long()[0]
    wait_for(frozen_in_a_write, driver, pause=0)
    sweep.note_loss()
    trial.kill()
    sweep.progress(driver)

    # The driver alone; what it started must follow it.
    family = tree(driver)
    driver.kill()
    wait_for(lambda: not any(map(alive, family)))
    sweep.note_loss()
    assert "stopped" in cli("status", sweep.output).out

    driver = resume()
    next(member for member in tree(driver) if member.name() == "raylet").kill()
    assert "Ray has died" in finish(driver, expect=1).stderr
    sweep.note_loss()

    driver = resume()
    family = tree(driver)
    os.killpg(driver.pid, signal.SIGINT)  # As a terminal sends it.
    assert f"trex-rl resume {sweep.output}" in finish(driver, expect=130).stdout
    wait_for(lambda: not any(map(alive, family)), seconds=5)
    state = sweep.long()[1]
    assert state["saved_timesteps"] == state["timesteps"]
    sweep.note_loss()

    run("resume", sweep.output, env=own_scratch | {"TOY_HURRIES": "1"})
    sweep.check_end()
    assert not list(scratch.glob("ray/session_*"))


def test_a_full_disk_stops_the_sweep_and_freeing_it_lets_it_carry_on(tmp_path, request):
    disk = tmp_path / "out"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", disk]
    if (
        not shutil.which("mount")
        or subprocess.run(mount, capture_output=True, check=False).returncode
    ):
        pytest.skip("needs the right to mount a small disk")
    request.addfinalizer(lambda: subprocess.run(["umount", "--lazy", disk], check=True))
    sweep = Watched(disk, 4000, "wandb.mode=disabled", "resources.max_concurrent=1")
    driver = start(*sweep.command)
    request.addfinalizer(lambda: kill_tree(driver))
    sweep.progress(driver)

    def stopped_by_filling():
        with pytest.raises(OSError, match="No space"), (disk / "filler").open("ab") as file:
            file.write(bytes(21 * 2**20))
        return driver.poll() is not None

    wait_for(stopped_by_filling, pause=0.5)
    assert "is full" in finish(driver, expect=1).stderr
    sweep.note_loss()
    (disk / "filler").unlink()
    run(*sweep.command)
    sweep.check_end()


def test_trials_that_misbehave_are_named_and_replaced_while_the_others_go_on(tmp_path):
    printed = run(
        "train",
        "-m",
        *TOY,
        *SMALL,
        "stage.env_id=misbehaving:Toy-v0",
        "+stage.env_kwargs.fault=hang,crash,leave,raise,leak,none,fine",
        "timesteps=64",
        "retries=0",
        "video.enabled=true",
        "resources.max_concurrent=1",
        "resources.max_silence=8",
        "wandb.mode=disabled",
        f"output={tmp_path}",
        env={"MUJOCO_GL": "disable"},
        expect=1,
    )
    found = {row["stage.env_kwargs.fault"]: row for row in rows(tmp_path)}
    assert {fault: row["note"] for fault, row in found.items() if row["status"] != "done"} == {
        "hang": f"It was silent for longer than resources.max_silence {place('hang')}",
        "crash": f"It crashed (Segmentation fault) {place('crash')}",
        "leave": f"It called sys.exit('no licence') {place('leave')}",
        "raise": "OSError: the <b>toy</b> broke",
    }
    leaking, after = (
        lines(tmp_path / "trials" / found[fault]["trial"])[-1]["memory_mb"]
        for fault in ("leak", "none")
    )
    assert leaking - after > 400
    log = (tmp_path / "logs" / "ray.log").read_text()
    assert log.count("SpentWorkerError: This worker is replaced. Its memory has grown.") == 1
    assert printed.stderr.count("No video") == 1
