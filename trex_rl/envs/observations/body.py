"""The observations that every legged task has. docs/extending.md lists them."""

from typing import Any

import numpy as np

from trex_rl.envs.geometry import directions
from trex_rl.envs.observations.sensors import ROTATION, SAME, VECTOR, Observation
from trex_rl.envs.symmetry import Mirror

SCAN_AHEAD, SCAN_LEFT = np.arange(-2, 7) / 4, np.arange(-1, 2) / 2.5
"""The grid of the height scan, in units of the robot's size."""
MAX_LOAD = 3


def scan_grid(size: float) -> np.ndarray:
    """Metres ahead of the trunk and to its left, a row per point."""
    ahead, left = np.meshgrid(SCAN_AHEAD, SCAN_LEFT, indexing="ij")
    return (size * np.column_stack([ahead.ravel(), left.ravel()])).astype(np.float32)


def height_scan(env: Any) -> np.ndarray:
    """The ground's height at each point of the grid, less the trunk's."""
    (cos, sin), (ahead, left) = env.heading.T, scan_grid(env.robot.size).T[:, :, None]
    x, y, z = env.position.T
    places = np.array([x + cos * ahead - sin * left, y + sin * ahead + cos * left]).T
    return env.ground.floor + env.ground.relief(places) - z[:, None]


def _clock_mirror(env: Any) -> Mirror:
    return Mirror.in_place(*[env.robot.mirrored_clock] * 2)


def _scan_mirror(_: Any) -> Mirror:
    return Mirror.join(*[Mirror.reversal(len(SCAN_LEFT))] * len(SCAN_AHEAD))


BODY = {
    "gyro": Observation(lambda env: env.gyro, ROTATION, 0.12),
    "gravity": Observation(lambda env: env.gravity, VECTOR, 0.04),
    "velocity": Observation(lambda env: env.base_velocity, VECTOR, 0.1),
    "joint_pos": Observation(lambda env: env.joint_offsets, "joints", 0.012),
    "joint_vel": Observation(lambda env: env.joint_speeds, "joints", 0.6),
    "torques": Observation(lambda env: env.torques, "joints"),
    "earlier_action": Observation(lambda env: env.previous_actions, "joints"),
    "qpos": Observation(lambda env: env.joint_state()[0], lambda env: env.robot.mirrors.positions),
    "qvel": Observation(lambda env: env.joint_state()[1], lambda env: env.robot.mirrors.speeds),
    "activations": Observation(lambda env: env.sim.act if env.model.na else env.qvel[:, :0]),
    "root_spin": Observation(lambda env: env.root_spin),
    "up": Observation(lambda env: env.rotation[:, 2]),
    "ahead": Observation(lambda env: env.rotation[:, 0]),
    "height": Observation(lambda env: env.height, SAME),
    "relative_height": Observation(lambda env: env.height / env.robot.size, SAME),
    "height_scan": Observation(height_scan, _scan_mirror, 0.015),
    "clock": Observation(lambda env: directions(2 * np.pi * env.clock.phase), _clock_mirror),
    "feet_down": Observation(lambda env: env.feet.down, "feet"),
    "foot_loads": Observation(
        lambda env: np.minimum(env.feet.forces / env.robot.weight, MAX_LOAD), "feet"
    ),
    "foot_heights": Observation(lambda env: env.feet.heights, "feet"),
    "relative_foot_heights": Observation(lambda env: env.feet.heights / env.robot.size, "feet"),
    "air_time": Observation(lambda env: env.feet.air_time, "feet"),
    "step_peaks": Observation(lambda env: env.feet.peak, "feet"),
    "ground_under_feet": Observation(lambda env: env.ground.relief(env.feet.positions), "feet"),
    "on_terrain": Observation(lambda env: env.ground.levels > 0, SAME),
}
