"""The terms of following a joystick, each in units of the robot's size, and the metrics."""

from typing import Any

import numpy as np

from trex_rl.envs.geometry import length
from trex_rl.envs.legged import Term
from trex_rl.envs.scores import Scores
from trex_rl.envs.terms import effort, gait, joints, trunk
from trex_rl.envs.terms.tracking import while_still

BELL_WIDTH = 0.35
EPISODE_STEPS = 1000
TURNING_RADIUS = 0.6
"""An error of 1 rad/s counts as this many m/s."""
STANCE_AT_REST = 1.25
"""Of the pose's width, for a biped. On a narrow stance it cannot take a push from the side."""


def _miss(env: Any, command: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Linear and in the turn. A gait sways, so half of what counts is the mean over a stride."""
    miss = command - (env.planar_velocity + env.mean_velocity) / 2
    return length(miss[:, :2]) / env.speed_unit, np.abs(miss[:, 2])


def _bell(error: np.ndarray) -> np.ndarray:
    return np.exp(-((error / BELL_WIDTH) ** 2))


def linear_error(env: Any) -> np.ndarray:
    return _miss(env, env.commands.now)[0]


def yaw_error(env: Any) -> np.ndarray:
    return _miss(env, env.commands.now)[1]


def foot_path(env: Any) -> np.ndarray:
    """In units of a step's lift on flat ground, so higher steps matter more."""
    lift = env.robot.anatomy.gait.lift[0]
    return np.abs(env.feet.heights - env.clock.foot_heights).mean(1) / lift


def lag(env: Any) -> np.ndarray:
    """A gait's sway would hide a steady shortfall from the other errors."""
    return length(env.lag[:, :2]) / env.speed_unit + TURNING_RADIUS * np.abs(env.lag[:, 2])


def narrow(env: Any) -> np.ndarray:
    at_rest = STANCE_AT_REST if len(env.robot.feet) == 2 else gait.NEAREST_FEET
    nearest = np.where(env.commands.now.any(1), gait.NEAREST_FEET, at_rest)
    widening = STANCE_AT_REST * (env.narrowness - 1)
    return gait.crossing(env, nearest[:, None] + widening) / env.size


TERMS: dict[str, Term] = {
    "alive": trunk.alive,
    "linear": lambda env: _bell(linear_error(env)),
    "angular": lambda env: _bell(yaw_error(env)),
    "linear_error": linear_error,
    "yaw_error": yaw_error,
    "lag": lag,
    "tilt": trunk.tilt,
    "rocking": lambda env: trunk.rocking(env) * env.size,
    "height": lambda env: np.maximum(
        np.abs(env.height / env.robot.standing_height - env.settings.trunk_height) - 0.05, 0
    ),
    "off_beat": gait.off_beat,
    "foot_path": foot_path,
    "slip": effort.slip,
    "narrow": narrow,
    "posture": joints.posture,
    "stand_still": while_still(lambda env: np.abs(env.joint_speeds).mean(1)),
    "power": effort.power,
    "action_rate": effort.action_rate,
    "action_size": joints.action_size,
}


def measures(env: Any) -> dict[str, np.ndarray]:
    command = env.commands.before
    (linear, yaw), miss = _miss(env, command), command - env.mean_velocity
    return {
        "following": (2 * _bell(linear) + _bell(yaw)) / 3,
        "linear_miss": length(miss[:, :2]),
        "yaw_miss": np.abs(miss[:, 2]),
        "watts": env.power,
    }


def metrics(sums: dict[str, float], episode: dict[str, float]) -> dict[str, float]:
    """Tracking is summed over the episode, so a fall loses the rest."""
    steps = episode["episode_length"]
    return {
        "tracking": sums["following"] / EPISODE_STEPS,
        "linear_error": sums["linear_miss"] / steps,
        "yaw_error": sums["yaw_miss"] / steps,
        "watts": sums["watts"] / steps,
        "falls": 1 - episode["survival_rate"],
    }


SCORES = Scores(
    TERMS,
    {"tracking": "max", "linear_error": "min", "yaw_error": "min", "watts": "min", "falls": "min"},
    metrics,
    measures,
)
