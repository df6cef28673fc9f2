"""Bodies that are built in one plane, and can neither fall sideways on purpose nor prevent it."""

import mujoco
import numpy as np

from trex_rl.envs.geometry import dot, unit
from trex_rl.envs.robots.measuring import root_joint, solid_geoms, starting_pose
from trex_rl.envs.robots.shapes import hull

TOLERANCE = 1e-6
NOTICE = (
    "All of it moves and stands in one plane, so it could not catch a fall to the side. It is "
    "trained and scored in that plane. stage.planar=false lets it fall."
)


def is_planar(model: mujoco.MjModel) -> bool:
    """Whether every joint turns about y, and all that can touch the ground lies at one y."""
    data, root = starting_pose(model), root_joint(model)
    own = model.body_rootid[model.jnt_bodyid] == model.jnt_bodyid[root]
    own[root] = False
    kinds, sideways = model.jnt_type[own], np.abs(data.xaxis[own, 1])
    turns = (kinds == mujoco.mjtJoint.mjJNT_HINGE) & (sideways > 1 - TOLERANCE)
    slides = (kinds == mujoco.mjtJoint.mjJNT_SLIDE) & (sideways < TOLERANCE)
    solid = solid_geoms(model)
    if not ((turns | slides).all() and solid):
        return False
    points = np.vstack([hull(model, data, geom)[0] for geom in solid])
    return bool(np.ptp(points[:, 1]) < TOLERANCE)


class Plane:
    """Takes out of a free root whatever has left the plane, as Walker2d's joints do."""

    def __init__(self, root: np.ndarray) -> None:
        """From its `qpos` in the pose."""
        self._attitudes, self._axis = np.array([root[3:], root[3:]]), np.zeros(3)
        """An attitude in the plane is a blend of the pose's and of that, pitched by half a turn."""
        mujoco.mju_mulQuat(self._attitudes[1], np.array([0.0, 0, 1, 0]), root[3:])
        mujoco.mju_rotVecQuat(self._axis, np.array([0.0, 1, 0]), root[3:] * (1, -1, -1, -1))

    def hold(self, orientation: np.ndarray, velocity: np.ndarray, spin: np.ndarray) -> None:
        blend = unit(dot(orientation[:, None], self._attitudes))
        orientation[:] = dot(blend[:, None], self._attitudes.T)
        spin[:] = dot(spin, self._axis)[:, None] * self._axis
        velocity[:, 1] = 0
