import shutil
import subprocess

import numpy as np
import pytest
from helpers import COMMAND, frames, need_gl

SMALL_VIDEO = ["video.width=160", "video.height=112", "video.fps=4"]


@pytest.mark.system
def test_a_bare_model_falls_for_five_seconds(cli, tmp_path):
    need_gl()
    (tmp_path / "ball.xml").write_text(
        '<mujoco><worldbody><light pos="0 0 3"/><geom type="plane" size="2 2 1"/>'
        '<body pos="0 0 .5"><freejoint/><geom size=".2" rgba="1 0 0 1"/></body>'
        "</worldbody></mujoco>"
    )
    cli("view", "ball.xml", "--video", "ball.mp4", *SMALL_VIDEO)
    video = frames(tmp_path / "ball.mp4").astype(int)
    assert len(video) == 5 * 4
    first, last = (
        np.nonzero(frame[..., 0] > frame[..., 1] + 30)[0].mean() for frame in video[[0, -1]]
    )
    assert last > first + 10


def test_a_gymnasium_task_draws_itself(cli, tmp_path):
    need_gl()
    cli(
        "view",
        "stage=gym",
        "stage.env_id=Pendulum-v1",
        "--video",
        "swing.mp4",
        "video.seconds=1",
        *SMALL_VIDEO,
    )
    video = frames(tmp_path / "swing.mp4").astype(int)
    assert np.abs(video[0] - video[-1]).max() > 50


def test_without_a_display_it_points_to_video(cli, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    assert "--video" in cli("view", expect=2).err


@pytest.mark.skipif(
    not (shutil.which("xvfb-run") and shutil.which("xdotool")), reason="needs Xvfb and xdotool"
)
def test_the_viewer_opens_a_window():
    script = '"$@" & timeout 90 xdotool search --sync --name MuJoCo getwindowname; kill $!'
    command = [
        "xvfb-run",
        "--auto-servernum",
        "sh",
        "-c",
        script,
        "sh",
        *COMMAND,
        "view",
        "pretrained",
        "stage=locomotion",
    ]
    assert (
        "MuJoCo"
        in subprocess.run(command, capture_output=True, text=True, timeout=120, check=False).stdout
    )
