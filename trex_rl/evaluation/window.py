"""Shows a scene in MuJoCo's viewer, in real time."""

import os
import sys
import threading
import time
from queue import SimpleQueue

import mujoco

from trex_rl.envs.camera import frame_body
from trex_rl.errors import BadInputError
from trex_rl.evaluation.playback import Playback
from trex_rl.evaluation.video import Scene

REFRESH_SECONDS = 1 / 60
KEY_NAMES = {32: "space", 44: ",", 46: ".", 262: "right", 263: "left", 264: "down", 265: "up"}
"""By GLFW's codes. The viewer keeps the letters for itself."""


def show(scene: Scene) -> None:
    if sys.platform == "linux" and not (
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
        raise BadInputError(
            "There is no display for the viewer. Watch it in a browser with --web, "
            "or record it with --video FILE."
        )
    from mujoco.viewer import launch_passive  # It loads GLFW.

    playback = Playback(scene)
    pressed: SimpleQueue[int] = SimpleQueue()
    others = set(threading.enumerate())
    try:
        viewer = launch_passive(
            playback.model,
            playback.data,
            key_callback=pressed.put,
            show_left_ui=False,
            show_right_ui=False,
        )
    except RuntimeError as error:
        raise BadInputError(f"{error}. On macOS, run: mjpython -m trex_rl view ...") from None
    try:
        frame_body(viewer.cam, playback.model, playback.data, playback.body)
        viewer.cam.type, viewer.cam.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, playback.body
        steps = max(1, round(REFRESH_SECONDS / playback.dt))
        while viewer.is_running():
            due = time.monotonic() + steps * playback.dt
            while not pressed.empty():
                playback.press(KEY_NAMES.get(pressed.get(), ""))
            with viewer.lock():
                for _ in range(steps):
                    if not playback.advance():
                        playback.restart()
                overlay, viewer.user_scn.ngeom = playback.overlay(), 0
                overlay.draw(viewer.user_scn, playback.model)
            if overlay.caption:
                viewer.set_texts((None, None, overlay.caption, ""))
            viewer.sync()
            time.sleep(max(0, due - time.monotonic()))
    finally:
        viewer.close()
        for thread in set(threading.enumerate()) - others:  # GLFW crashes if Python exits under it.
            thread.join(5)
