import csv
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import psutil
import pytest

from trex_rl.envs.streams import Purpose, Streams
from trex_rl.evaluation.video import NO_GL, _gl_backend
from trex_rl.experiment.execution.sweep import Sweep
from trex_rl.experiment.planning.plan import Planner

ROOT = Path(__file__).parents[2]
SUPPORT = Path(__file__).parent
COMMAND = [sys.executable, "-m", "trex_rl"]
TOY = ["stage=gym", "stage.env_id=toys:Reach-v0", "video.enabled=false", "evaluation.during=0"]
QUICK = ["stage=gym", "stage.env_id=Pendulum-v1", "stage.max_episode_steps=5"]
"""Unlike a toy, which is a user's code, it is planned without starting a process."""
SMALL = [
    "algorithm.hidden=[16]",
    "algorithm.critic_hidden=[16]",
    "algorithm.num_envs=4",
    "algorithm.rollout_length=16",
]


def plan(*overrides, config_dirs=(), sweep=None):
    return Sweep(Planner(overrides, config_dirs, sweep)).trials


def config(*overrides):
    return plan(*overrides)[0].config


def streams(count, seed=0):
    return Streams.spawn(range(count), seed, Purpose.TRAINING)


def start(*arguments, env=None, cwd=SUPPORT, prefix=()):
    """The command as users run it, by default from the folder that holds the toys."""
    return subprocess.Popen(
        [*prefix, *COMMAND, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process, expect=0):
    try:
        out, err = process.communicate(timeout=600)
    except BaseException:
        kill_tree(process)
        raise
    assert process.returncode == expect, out + err
    assert "Traceback (" not in out + err
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def run(*arguments, expect=0, **options):
    return finish(start(*arguments, **options), expect)


def tree(process):
    return [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]


def kill_tree(process):
    if process.poll() is None:
        kill_family(process)


def kill_family(process):
    """A raylet's workers would otherwise go on for a while, and might finish their trial."""
    for member in tree(process):
        with suppress(psutil.NoSuchProcess):
            member.kill()


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for(condition, process=None, seconds=240, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return value


def rows(output):
    with open(output / "results.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def lines(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def states(output):
    return {
        file.parent: json.loads(file.read_text())
        for file in sorted(output.glob("trials/*/state.json"))
    }


def frames(video):
    reader = imageio_ffmpeg.read_frames(str(video))
    width, height = next(reader)["size"]
    return np.array([np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in reader])


def need_gl():
    if _gl_backend() is None:
        pytest.skip(NO_GL)
