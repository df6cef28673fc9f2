"""Terms of the trunk."""

import numpy as np

from trex_rl.envs.geometry import dot, length
from trex_rl.envs.legged import LeggedEnv

FREE_CROUCH = 0.08
"""Metres under the standing height that cost nothing."""


def alive(env: LeggedEnv) -> np.ndarray:
    return np.ones(env.num_envs, np.float32)


def tilt(env: LeggedEnv) -> np.ndarray:
    """The squared sine."""
    return 1 - env.rotation[:, 2, 2] ** 2


def crouch(env: LeggedEnv) -> np.ndarray:
    return np.maximum(env.robot.standing_height - FREE_CROUCH * env.scale - env.height, 0)


def spin(env: LeggedEnv) -> np.ndarray:
    return dot(env.gyro, env.gyro)


def rocking(env: LeggedEnv) -> np.ndarray:
    """Spin other than about the vertical."""
    return spin(env) - dot(env.rotation[:, 2], env.gyro) ** 2


def vertical_speed(env: LeggedEnv) -> np.ndarray:
    return dot(env.rotation[:, 2], env.base_velocity) ** 2


def drift(env: LeggedEnv) -> np.ndarray:
    return length(env.world_velocity[:, :2])


def heading_error(env: LeggedEnv) -> np.ndarray:
    """One less the cosine between the heading and the way to the goal."""
    return 1 - dot(env.heading, env.goal_direction())
