"""The terms of following a joystick, each in units of the robot's size, and the metrics."""

from typing import Any

import numpy as np

from trex_rl.envs.geometry import length
from trex_rl.envs.legged import Term
from trex_rl.envs.task import Goal
from trex_rl.envs.terms import gait, joints, trunk
from trex_rl.envs.terms.tracking import while_still

BELL_WIDTH = 0.35
STANCE_AT_REST = 1.25
"""Of the pose's width, for a biped. On a narrow stance it cannot take a push from the side."""


def linear_error(env: Any) -> np.ndarray:
    """A gait sways, so half of what counts is the mean over a stride."""
    velocity = (env.planar_velocity + env.mean_velocity) / 2
    return length((env.commands.now - velocity)[:, :2]) / env.speed_unit


def yaw_error(env: Any) -> np.ndarray:
    return np.abs(env.commands.now - (env.planar_velocity + env.mean_velocity) / 2)[:, 2]


def foot_path(env: Any) -> np.ndarray:
    """In units of a step's lift on flat ground, so higher steps matter more."""
    lift = env.robot.anatomy.gait.lift[0]
    return np.abs(env.feet.heights - env.clock.foot_heights).mean(1) / lift


def narrow(env: Any) -> np.ndarray:
    at_rest = STANCE_AT_REST if len(env.robot.feet) == 2 else gait.NEAREST_FEET
    nearest = np.where(env.commands.now.any(1), gait.NEAREST_FEET, at_rest)
    widening = STANCE_AT_REST * (env.narrowness - 1)
    return gait.crossing(env, nearest[:, None] + widening) / env.size


TERMS: dict[str, Term] = {
    "alive": trunk.alive,
    "linear": lambda env: np.exp(-((linear_error(env) / BELL_WIDTH) ** 2)),
    "angular": lambda env: np.exp(-((yaw_error(env) / BELL_WIDTH) ** 2)),
    "linear_error": linear_error,
    "yaw_error": yaw_error,
    "tilt": trunk.tilt,
    "rocking": lambda env: trunk.rocking(env) * env.size,
    "height": lambda env: np.maximum(
        np.abs(env.height / env.robot.standing_height - env.settings.trunk_height) - 0.05, 0
    ),
    "off_beat": gait.off_beat,
    "foot_path": foot_path,
    "slip": lambda env: gait.slip(env) / env.speed_unit / env.feet.down.shape[1],
    "narrow": narrow,
    "posture": joints.posture,
    "stand_still": while_still(lambda env: np.abs(env.joint_speeds).mean(1)),
    "power": lambda env: env.specific_power() / env.speed_unit,
    "action_rate": lambda env: joints.action_rate(env) / env.model.nu,
    "action_size": joints.action_size,
    "mean_linear_error": lambda env: length((env.commands.now - env.mean_velocity)[:, :2]),
    "mean_yaw_error": lambda env: np.abs(env.commands.now - env.mean_velocity)[:, 2],
    "watts": lambda env: env.power,
}
_MEASURED = 1e-9
"""A weight that leaves the reward as it is, and still has the term summed."""
SCORING = {"linear": 0.002 / 3, "angular": 0.001 / 3} | dict.fromkeys(
    ("mean_linear_error", "mean_yaw_error", "watts", "fall"), _MEASURED
)
METRIC_GOALS: dict[str, Goal] = {
    "tracking": "max", "linear_error": "min", "yaw_error": "min", "watts": "min", "falls": "min",
}  # fmt: skip


def velocity_metrics(terms: dict[str, float], episode: dict[str, float]) -> dict[str, float]:
    """Tracking is summed over the episode, so a fall loses the rest."""
    steps = _MEASURED * episode["episode_length"]
    return {
        "tracking": terms["linear"] + terms["angular"],
        "linear_error": terms["mean_linear_error"] / steps,
        "yaw_error": terms["mean_yaw_error"] / steps,
        "watts": terms["watts"] / steps,
        "falls": terms["fall"] / _MEASURED,
    }
