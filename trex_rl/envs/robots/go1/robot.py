"""The Unitree Go1, driven as in MuJoCo Playground (Zakka et al., 2025)."""

import mujoco
import numpy as np

from trex_rl.envs.clock import Gait
from trex_rl.envs.robots.go1.model import FOOT_RADIUS, HOME, IMU, LEGS, STANDING_HEIGHT, build_go1
from trex_rl.envs.robots.robot import Robot, Servos

RADIANS_PER_ACTION = 0.5
FOOT_HEIGHT = 0.1
POSE_WEIGHTS = np.tile([1, 1, 0.1], len(LEGS))


class Go1Robot(Robot):
    action_limit = 2.0
    action_clip = np.inf  # Only our learners keep to the limit; other policies are not cut.
    standing_height = STANDING_HEIGHT
    feet = tuple(LEGS)
    foot_sensors = tuple(f"{leg}_contacts" for leg in LEGS)
    foot_velocity_sensors = tuple(f"{leg}_velocity" for leg in LEGS)
    gait = Gait(
        offsets=(0, 0.5, 0.5, 0), lift=(FOOT_HEIGHT - FOOT_RADIUS,), foot_radius=FOOT_RADIUS
    )
    imu, imu_left = "imu", float(IMU[1])

    def __init__(self) -> None:
        super().__init__()
        self.pose[2], self.pose[7:] = STANDING_HEIGHT, HOME
        self.servos = Servos(HOME, RADIANS_PER_ACTION, RADIANS_PER_ACTION)
        self.contact_threshold = 0  # Its sensors count contacts.
        self.pose_weights = POSE_WEIGHTS

    def load_spec(self) -> mujoco.MjSpec:
        return build_go1()
