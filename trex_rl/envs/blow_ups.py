"""Tells physics that has blown up from physics that is merely fast.

MuJoCo objects only to numbers beyond 1e10, and by then a body has flown for many steps.
"""

import logging

import mujoco
import numpy as np

from trex_rl.envs.geometry import GRAVITY, length
from trex_rl.physics.mujoco_batch import LOST_STATE

MAX_SPEED = 100.0
"""Of anything that slides or flies, in m/s."""
MAX_TURN = 10.0
"""Of anything that turns, in radians a physics step. Robots' joints stay under 2."""
MAX_BODY_SPEED, MAX_BODY_SPEED_GAIN = 50.0, 15.0
"""Of a legged body, in m/s; the gain is in one control step. Robots at full power gain under 3."""

# Blow-ups are counted per robot. MuJoCo would also print each, and leave a log file.
if mujoco.get_mju_user_warning() is None:
    mujoco.set_mju_user_warning(logging.getLogger(__name__).debug)


class SpeedLimits:
    """A speed that is not a number breaks them too."""

    def __init__(self, model: mujoco.MjModel) -> None:
        # A model in centimetres shows that by its gravity.
        self._metre = max(1.0, float(length(model.opt.gravity)) / GRAVITY)
        kinds = model.jnt_type[model.dof_jntid]
        place_in_joint = np.arange(model.nv) - model.jnt_dofadr[model.dof_jntid]
        linear = (kinds == mujoco.mjtJoint.mjJNT_SLIDE) | (
            (kinds == mujoco.mjtJoint.mjJNT_FREE) & (place_in_joint < 3)
        )
        self._limits = np.where(linear, MAX_SPEED * self._metre, MAX_TURN / model.opt.timestep)

    def exceeded(self, qvel: np.ndarray) -> np.ndarray:
        return ~(np.abs(qvel) < self._limits).all(-1)

    def flung(self, speed_before: np.ndarray, speed: np.ndarray) -> np.ndarray:
        """From a legged body's speed on either side of a control step."""
        gain, top = MAX_BODY_SPEED_GAIN * self._metre, MAX_BODY_SPEED * self._metre
        return ~(speed < np.minimum(speed_before + gain, top))


class Watched:
    """A simulation that other code steps."""

    def __init__(self, data: mujoco.MjData) -> None:
        self.data, self._limits = data, SpeedLimits(data.model)
        # Views, because fetching them costs more than the check.
        self._qvel, self._warnings = data.qvel, [data.warning[kind] for kind in LOST_STATE]

    def has_blown_up(self) -> bool:
        return any(each.number for each in self._warnings) or bool(
            self._limits.exceeded(self._qvel)
        )

    def forget(self) -> None:
        for each in self._warnings:
            each.number = 0
