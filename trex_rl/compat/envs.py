"""Released constants and functions of the environments, in terms of today's robots and terms."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from trex_rl.envs.clock import GaitClock
from trex_rl.envs.disturbances import PUSH_SECONDS
from trex_rl.envs.feet import StepTracker
from trex_rl.envs.robots.go1.model import HOME, IMU, LEGS
from trex_rl.envs.robots.go1.robot import POSE_WEIGHTS, Go1Robot
from trex_rl.envs.robots.trex.robot import TRexRobot
from trex_rl.envs.tasks.joystick import ROUGH_START_LIFT
from trex_rl.envs.tasks.joystick_inputs import Clock, make_encoder, sensor_noise
from trex_rl.envs.tasks.joystick_scores import AID_TERMS, TERMS
from trex_rl.observation_encoder import ObservationEncoder

AIDS = ("alive", "linear_error", "off_beat", "foot_path")
NOISE = sensor_noise(len(HOME))
GO1_OBSERVATIONS, TREX_OBSERVATIONS = 48, 83
PUSH_STEPS = round(PUSH_SECONDS / TRexRobot.control_period)
FALLEN_TILT = np.radians(TRexRobot.fall_limits.tilt)
ROUGH_START_HEIGHT = Go1Robot.standing_height + ROUGH_START_LIFT
TROT_OFFSETS = np.array(Go1Robot.gait.offsets)


def perception(clock: Clock, dt: float) -> ObservationEncoder:
    return make_encoder(clock, dt, len(HOME), IMU[1])


def trunk_terms(
    command: np.ndarray, velocity: np.ndarray, gyro: np.ndarray, rotation: np.ndarray
) -> dict[str, np.ndarray]:
    return _terms(
        "linear angular vertical_speed rocking tilt linear_error",
        commands=SimpleNamespace(now=command), base_velocity=velocity, gyro=gyro, rotation=rotation,
    )  # fmt: skip


def joint_terms(
    angles: np.ndarray,
    speeds: np.ndarray,
    torques: np.ndarray,
    limits: np.ndarray,
    moving: np.ndarray,
) -> dict[str, np.ndarray]:
    every, model = slice(None), SimpleNamespace(jnt_range=limits)
    robot = SimpleNamespace(
        driven_qpos=every, driven_joints=every, model=model, pose_weights=POSE_WEIGHTS
    )
    return _terms(
        "joint_limits pose stand_still torque energy",
        robot=robot, qpos=angles, joint_offsets=angles - HOME, joint_speeds=speeds,
        torques=torques, moving=moving,
    )  # fmt: skip


class Footsteps(StepTracker):
    def __init__(self, robots: int, dt: float) -> None:
        super().__init__(robots, len(LEGS), dt)

    def terms(
        self,
        down: np.ndarray,
        heights: np.ndarray,
        speeds: np.ndarray,
        moving: np.ndarray,
        phases: np.ndarray,
    ) -> dict[str, np.ndarray]:
        self.track(down, heights)
        self.heights, self.speeds = heights, speeds
        offsets: Any = phases  # Each foot's own phase, on a clock that stands at zero.
        clock = GaitClock(Go1Robot.gait, len(down))
        clock.gait = clock.gait._replace(offsets=offsets)
        clock.schedule(np.zeros(len(down)), moving)
        names = "foot_clearance foot_peak slip air_time off_beat foot_path"
        return _terms(names, feet=self, clock=clock, moving=moving)


def _terms(names: str, **state: Any) -> dict[str, np.ndarray]:
    return {name: (TERMS | AID_TERMS)[name](SimpleNamespace(**state)) for name in names.split()}
