"""Real sweeps on one machine, with things going wrong."""

import os
import shutil
import signal
import subprocess

import psutil
import pytest
from faults import Watched
from helpers import SMALL, TOY, alive, finish, kill_tree, rows, run, start, tree, wait_for


def test_kills_and_signals_lose_no_work(tmp_path, cli, request):
    sweep = Watched(tmp_path / "out", 10000, "wandb.mode=disabled", "resources.max_concurrent=1")

    def resume():
        driver = start(*sweep.command)
        request.addfinalizer(lambda: kill_tree(driver))
        sweep.progress(driver)
        return driver

    driver = resume()
    assert f"in use by process {driver.pid}" in cli(*sweep.command, expect=2).err
    assert "steps/s" in cli("status", sweep.output).out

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
    kill_tree(driver)
    driver.wait()
    sweep.note_loss()

    driver = resume()
    family = tree(driver)
    os.killpg(driver.pid, signal.SIGINT)  # As a terminal sends it.
    assert "carries on" in finish(driver, expect=130).stdout
    wait_for(lambda: not any(map(alive, family)), seconds=5)
    state = sweep.long()[1]
    assert state["saved_timesteps"] == state["timesteps"]
    sweep.note_loss()

    run(*sweep.command)
    sweep.check_end()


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


def test_failing_trials_are_retried_and_named_while_the_others_go_on(tmp_path):
    faults = "+stage.env_kwargs.fault=raise,void,none"
    no_gl = {"MUJOCO_GL": "disable"}
    printed = run(
        "train",
        "-m",
        *TOY,
        *SMALL,
        faults,
        "seed=0,1",
        "timesteps=64",
        "video.enabled=true",
        "resources.max_concurrent=1",
        "wandb.mode=disabled",
        f"output={tmp_path}",
        env=no_gl,
        expect=1,
    )
    outcomes = {
        (row["stage.env_kwargs.fault"], row["status"], row["note"]) for row in rows(tmp_path)
    }
    assert outcomes == {
        ("raise", "failed", "OSError: the <b>toy</b> broke"),
        ("void", "failed", "The environment's rewards are not finite at step 0."),
        ("none", "done", ""),
    }
    assert printed.stdout.count("goes back to its last checkpoint") == 2 * 2
    assert printed.stderr.count("libosmesa6") == 1
