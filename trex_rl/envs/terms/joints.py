"""Terms of the joints and their motors."""

import numpy as np

from trex_rl.envs.geometry import dot, length
from trex_rl.envs.legged import LeggedEnv

SOFT_LIMIT_SHARE = 0.95
STRAIGHT_KNEE = -0.2
"""Radians from the standing pose."""


def posture(env: LeggedEnv) -> np.ndarray:
    return dot(env.joint_offsets**2, env.robot.pose_weights.astype(np.float32))


def near_pose(env: LeggedEnv) -> np.ndarray:
    return np.exp(-posture(env))


def pose_distance(env: LeggedEnv) -> np.ndarray:
    return np.abs(env.joint_offsets).sum(1)


def locked_knee(env: LeggedEnv) -> np.ndarray:
    return np.maximum(STRAIGHT_KNEE - env.joint_offsets[:, env.robot.knees], 0).sum(1)


def joint_limits(env: LeggedEnv) -> np.ndarray:
    robot = env.robot
    angles, limits = env.qpos[:, robot.driven_qpos], robot.model.jnt_range[robot.driven_joints]
    return np.abs(angles - angles.clip(*SOFT_LIMIT_SHARE * limits.T)).sum(1)


def torque(env: LeggedEnv) -> np.ndarray:
    torques = env.torques
    return length(torques) + np.abs(torques).sum(1)


def absolute_power(env: LeggedEnv) -> np.ndarray:
    """Watts, braking included."""
    return dot(np.abs(env.joint_speeds), np.abs(env.torques))


def specific_power(env: LeggedEnv) -> np.ndarray:
    return env.specific_power()


def action_size(env: LeggedEnv) -> np.ndarray:
    return dot(env.actions, env.actions) / env.model.nu


def action_excess(env: LeggedEnv) -> np.ndarray:
    """How far the actions go beyond ±1."""
    return np.maximum(np.abs(env.actions) - 1, 0).sum(1)


def action_rate(env: LeggedEnv) -> np.ndarray:
    change = (env.actions - env.previous_actions) / env.step_size
    return dot(change, change)
