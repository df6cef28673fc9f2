"""A robot whose servos reach any angle, but cannot throw a joint there."""

import mujoco
import numpy as np

from trex_rl.envs.robots.robot import Servos
from trex_rl.envs.robots.servo_robot import RobotSettings, ServoRobot
from trex_rl.settings import Positive

MAX_LEAD, MAX_REACH = 0.85, 3.0
"""Radians: from a joint to its target, and from the pose to what an action asks for."""


class GentleSettings(RobotSettings):
    joint_speed: Positive


class GentleRobot(ServoRobot):
    """A target leads its joint by no more than gives the full torque. The damping takes all of that
    torque at `joint_speed`."""

    _settings: GentleSettings

    def __init__(self, settings: GentleSettings) -> None:
        super().__init__(settings)
        anatomy = self.anatomy
        model, joints = anatomy.model, anatomy.joints
        free = anatomy.angles[:, None] + (-np.pi, np.pi)
        self.ranges = np.where(model.jnt_limited[joints, None], model.jnt_range[joints], free).T
        if settings.action_range is None:
            down, up = np.clip([[-1], [1]] * (self.ranges - anatomy.neutral), 0.1, MAX_REACH)
            self.servos = Servos(anatomy.neutral, down, up)

    def _add_servos(self, spec: mujoco.MjSpec) -> None:
        anatomy = self.anatomy
        self.lead = np.minimum(anatomy.torque_limits / anatomy.kp, MAX_LEAD).astype(np.float32)
        if self._settings.kd is None:
            anatomy.kd = np.maximum(anatomy.kd, anatomy.kp * self.lead / self._settings.joint_speed)
        super()._add_servos(spec)
        # A servo at its limit has no implicit damping, so in long steps a light link chatters.
        inertias = 1 / anatomy.model.dof_invweight0[anatomy.model.jnt_dofadr[anatomy.joints]]
        lacking = np.maximum(anatomy.kd * spec.option.timestep - inertias, 0)
        for name, inertia in zip(anatomy.names, lacking * self._settings.simplified, strict=True):
            spec.joint(name).armature += inertia
