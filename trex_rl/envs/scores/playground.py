"""The 16 terms and the metrics of MuJoCo Playground's Go1 (Zakka et al., 2025), and our aids."""

from typing import Any

import numpy as np

from trex_rl.envs.legged import Term
from trex_rl.envs.scores import Scores
from trex_rl.envs.task import Goal
from trex_rl.envs.terms import gait, joints, tracking, trunk
from trex_rl.envs.terms.tracking import while_moving, while_still

BRAKING_ERRORS = (0.3, 1.0)
"""Between these errors in m/s, the cost of standing tall sets in."""
BRAKING_HEIGHT = 0.245


def braking_tall(env: Any) -> np.ndarray:
    """A robot that changes its velocity on straight legs trips over them."""
    braking = np.interp(tracking.linear_error(env), BRAKING_ERRORS, (0, 1))
    height = env.height - env.ground.rises / 2
    return braking * np.maximum(height - BRAKING_HEIGHT, 0)


TERMS: dict[str, Term] = {
    "linear": tracking.linear_tracking,
    "angular": tracking.angular_tracking,
    "vertical_speed": trunk.vertical_speed,
    "rocking": trunk.rocking,
    "tilt": trunk.tilt,
    "joint_limits": joints.joint_limits,
    "pose": joints.near_pose,
    "stand_still": while_still(joints.pose_distance),
    "torque": joints.torque,
    "energy": joints.absolute_power,
    "action_rate": joints.action_rate,
    "foot_clearance": gait.foot_clearance,
    "foot_peak": while_moving(gait.foot_peak),
    "slip": while_moving(gait.squared_slip),
    "air_time": while_moving(gait.air_time),
}
AID_TERMS: dict[str, Term] = {
    "alive": trunk.alive,
    "linear_error": tracking.linear_error,
    "off_beat": gait.off_beat,
    "foot_path": gait.foot_low,
    "action_excess": joints.action_excess,
    "braking_tall": braking_tall,
}
ORIGINAL_WEIGHTS = {
    "linear": 1.0, "angular": 0.5, "vertical_speed": -0.5, "rocking": -0.05, "tilt": -5.0,
    "joint_limits": -1.0, "pose": 0.5, "fall": -1.0, "stand_still": -1.0, "torque": -0.0002,
    "energy": -0.001, "action_rate": -0.01,
    "foot_clearance": -2.0, "foot_peak": -0.2, "slip": -0.1, "air_time": 0.1,
}  # fmt: skip
METRIC_GOALS: dict[str, Goal] = {
    "reward": "max", "linear_tracking": "max", "angular_tracking": "max",
    "energy": "min", "action_rate": "min", "falls": "min",
}  # fmt: skip


def metrics(terms: dict[str, float], episode: dict[str, float]) -> dict[str, float]:
    """Tracking is summed over the episode, so a fall loses the rest; costs are per step."""
    return {
        "reward": episode["episode_return"],
        "linear_tracking": terms["linear"],
        "angular_tracking": terms["angular"],
        "energy": -terms["energy"] / episode["episode_length"],
        "action_rate": -terms["action_rate"] / episode["episode_length"],
        "falls": -terms["fall"],
    }


SCORES = Scores(
    TERMS | AID_TERMS,
    METRIC_GOALS,
    metrics,
    weights=ORIGINAL_WEIGHTS,
    episodes=1024,
    reward_unit=0.02,
)
