"""Shows a scene in MuJoCo's viewer, in real time."""

import os
import sys
import threading
import time

import mujoco

from trex_rl.envs.camera import frame_body
from trex_rl.errors import BadInputError
from trex_rl.evaluation.playback import play
from trex_rl.evaluation.video import Scene

REFRESH_SECONDS = 1 / 60


def show(scene: Scene) -> None:
    if scene.stage and scene.stage.task == "gym":
        raise BadInputError("A Gymnasium task draws itself: watch it with --video FILE.")
    if sys.platform == "linux" and not (
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
        raise BadInputError("There is no display for the viewer. Record it with --video FILE.")
    from mujoco.viewer import launch_passive  # It loads GLFW.

    playback = play(scene)
    next(playback.steps)
    others = set(threading.enumerate())
    try:
        viewer = launch_passive(
            playback.model, playback.data, show_left_ui=False, show_right_ui=False
        )
    except RuntimeError as error:
        raise BadInputError(f"{error}. On macOS, run: mjpython -m trex_rl view ...") from None
    try:
        frame_body(viewer.cam, playback.model, playback.data, playback.body)
        viewer.cam.type, viewer.cam.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, playback.body
        steps = max(1, round(REFRESH_SECONDS / playback.dt))
        while viewer.is_running():
            due = time.monotonic() + steps * playback.dt
            with viewer.lock():
                for _ in range(steps):
                    next(playback.steps)
            viewer.sync()
            time.sleep(max(0, due - time.monotonic()))
    finally:
        viewer.close()
        for thread in set(threading.enumerate()) - others:  # GLFW crashes if Python exits under it.
            thread.join(5)
