"""The joystick task's 16 reward terms, its aids to training, and the figures it is scored by."""

import numpy as np

from trex_rl.envs.geometry import dot, length
from trex_rl.envs.go1.model import FOOT_RADIUS, HOME, LEGS
from trex_rl.envs.task import Goal

ORIGINAL_WEIGHTS = {
    "linear": 1.0, "angular": 0.5, "vertical_speed": -0.5, "rocking": -0.05, "tilt": -5.0,
    "joint_limits": -1.0, "pose": 0.5, "fall": -1.0, "stand_still": -1.0, "torque": -0.0002,
    "energy": -0.001, "action_rate": -0.01,
    "foot_clearance": -2.0, "foot_peak": -0.2, "slip": -0.1, "air_time": 0.1,
}  # fmt: skip
AIDS = ("alive", "linear_error", "off_beat", "foot_path")
FIGURE_GOALS: dict[str, Goal] = {
    "reward": "max", "linear_tracking": "max", "angular_tracking": "max",
    "energy": "min", "action_rate": "min", "falls": "min",
}  # fmt: skip
STILL_COMMAND = 0.01
TRACKING_WIDTH = 0.25
SOFT_LIMIT_SHARE = 0.95
FOOT_HEIGHT = 0.1
SHORT_STEP = 0.1
"""Seconds in the air under which a step costs."""
_POSE_WEIGHTS = np.tile([1, 1, 0.1], len(LEGS))


def trunk_terms(
    command: np.ndarray, velocity: np.ndarray, gyro: np.ndarray, rotation: np.ndarray
) -> dict[str, np.ndarray]:
    """`velocity` and `gyro` are in the IMU's frame, whose axes are the columns of `rotation`."""
    error, up = length(command[:, :2] - velocity[:, :2]), rotation[:, 2]
    return {
        "linear": np.exp(-(error**2) / TRACKING_WIDTH),
        "angular": np.exp(-((command[:, 2] - gyro[:, 2]) ** 2) / TRACKING_WIDTH),
        "vertical_speed": dot(up, velocity) ** 2,
        "rocking": dot(gyro, gyro) - dot(up, gyro) ** 2,
        "tilt": 1 - up[:, 2] ** 2,
        "linear_error": error,
    }


def joint_terms(
    angles: np.ndarray,
    speeds: np.ndarray,
    torques: np.ndarray,
    limits: np.ndarray,
    moving: np.ndarray,
) -> dict[str, np.ndarray]:
    away, effort = angles - HOME, np.abs(torques)
    return {
        "joint_limits": np.abs(angles - angles.clip(*SOFT_LIMIT_SHARE * limits.T)).sum(1),
        "pose": np.exp(-(away**2 @ _POSE_WEIGHTS)),
        "stand_still": np.abs(away).sum(1) * ~moving,
        "torque": length(torques) + effort.sum(1),
        "energy": dot(np.abs(speeds), effort),
    }


class Footsteps:
    """How long and how high each foot has been in the air."""

    def __init__(self, robots: int, dt: float) -> None:
        self._dt = dt
        self.air_time, self.peak = np.zeros((2, robots, len(LEGS)))
        self.down = np.zeros((robots, len(LEGS)), bool)

    def begin(self, ids: np.ndarray) -> None:
        self.air_time[ids] = self.peak[ids] = self.down[ids] = 0

    def terms(
        self,
        down: np.ndarray,
        heights: np.ndarray,
        speeds: np.ndarray,
        moving: np.ndarray,
        phases: np.ndarray,
    ) -> dict[str, np.ndarray]:
        """Call once a step. A foot should swing in the second half of its phase."""
        landing = (self.air_time > 0) & down
        air_time, peak = self.air_time + self._dt, np.maximum(self.peak, heights)
        self.air_time, self.peak, self.down = air_time * ~down, peak * ~down, down
        lift = np.maximum(-np.sin(2 * np.pi * phases), 0) * moving[:, None]
        path = FOOT_RADIUS + (FOOT_HEIGHT - FOOT_RADIUS) * lift
        return {
            "foot_clearance": dot(np.abs(heights - FOOT_HEIGHT), np.sqrt(speeds)),
            "foot_peak": dot((peak / FOOT_HEIGHT - 1) ** 2, landing) * moving,
            "slip": dot(speeds**2, down) * moving,
            "air_time": dot(air_time - SHORT_STEP, landing) * moving,
            "off_beat": (down == (lift > 0)).mean(1),
            "foot_path": (np.maximum(path - heights, 0) * (lift > 0)).sum(1),
        }


def figures(terms: dict[str, float], episode: dict[str, float]) -> dict[str, float]:
    """Tracking is summed over the episode, so a fall loses the rest; costs are per step."""
    return {
        "reward": episode["episode_return"],
        "linear_tracking": terms["linear"],
        "angular_tracking": terms["angular"],
        "energy": -terms["energy"] / episode["episode_length"],
        "action_rate": -terms["action_rate"] / episode["episode_length"],
        "falls": -terms["fall"],
    }
