"""What a task draws over its scene."""

from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike

ARROW_WIDTH = 0.012
GHOST = (0.2, 0.75, 0.35, 0.45)


class Arrow(NamedTuple):
    start: np.ndarray
    vector: np.ndarray
    rgba: tuple[float, float, float, float]


class Overlay(NamedTuple):
    arrows: tuple[Arrow, ...] = ()
    caption: str = ""
    ghost: np.ndarray | None = None
    """A `qpos` in which the robot is drawn a second time."""

    def draw(self, scene: mujoco.MjvScene, model: mujoco.MjModel) -> None:
        if self.ghost is not None:
            _draw_ghost(scene, model, self.ghost)
        shape = mujoco.mjtGeom.mjGEOM_ARROW
        for start, vector, rgba in self.arrows:
            geom = scene.geoms[scene.ngeom]
            scene.ngeom += 1
            mujoco.mjv_initGeom(geom, shape, np.zeros(3), start, np.eye(3).ravel(), rgba)
            mujoco.mjv_connector(geom, shape, ARROW_WIDTH, start, start + vector)
            geom.category = mujoco.mjtCatBit.mjCAT_DECOR  # Casts no shadow.


def _draw_ghost(scene: mujoco.MjvScene, model: mujoco.MjModel, qpos: np.ndarray) -> None:
    data, first, options = mujoco.MjData(model), scene.ngeom, mujoco.MjvOption()
    data.qpos, options.sitegroup = qpos, 0
    mujoco.mj_kinematics(model, data)
    moving = mujoco.mjtCatBit.mjCAT_DYNAMIC
    mujoco.mjv_addGeoms(model, data, options, mujoco.MjvPerturb(), moving, scene)
    for geom in scene.geoms[first : scene.ngeom]:
        geom.rgba, geom.matid, geom.transparent = GHOST, -1, True
        geom.category = mujoco.mjtCatBit.mjCAT_DECOR


def command_overlay(
    start: np.ndarray, rotation: np.ndarray, command: ArrayLike, actual: ArrayLike
) -> Overlay:
    """An arrow and a line for each of two velocities: ahead, to the left and turning."""
    heading, aside, _ = rotation.T
    shown = {
        "command (green)": (command, 0.03, (0.1, 0.75, 0.2, 1)),
        "actual (blue)": (actual, 0, (0.15, 0.35, 0.95, 1)),
    }
    arrows, lines = [], []
    for name, (velocity, lift, rgba) in shown.items():
        forward, left, turn = np.asarray(velocity)
        vector = 0.5 * (forward * heading + left * aside)
        arrows.append(Arrow(start + np.array([0, 0, lift]), vector, rgba))
        lines.append(f"{forward:+.1f} ahead  {left:+.1f} left  {turn:+.1f} turn  {name}")
    return Overlay(tuple(arrows), "\n".join(lines))
