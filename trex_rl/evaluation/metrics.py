"""The metrics of one episode. NaN stands for "has no meaning here"."""

from collections.abc import Iterable, Mapping
from typing import SupportsFloat

import numpy as np

from trex_rl.envs.geometry import length
from trex_rl.envs.stage import Stage
from trex_rl.envs.task import Goal, Motion, Task
from trex_rl.evaluation import gait

EIGHT = (
    "mean_forward_velocity",
    "gait_symmetry",
    "stride_frequency",
    "cost_of_transport",
    "mean_pelvis_height",
    "mean_heading_alignment",
    "success_rate",
    "min_prey_distance",
)
_OF_MOTION = (
    "survival_rate", "distance_covered", "alternation", "airborne_share", "bite_step_share",
)  # fmt: skip
FURTHER = (*_OF_MOTION, "blow_up_rate")
EPISODE = ("episode_return", "episode_length")
WITHOUT_MOTION = ("success_rate", "blow_up_rate")
"""What a task without a body can have. It reports its successes itself, if it knows of any."""
ACHIEVEMENTS = ("mean_forward_velocity", "distance_covered", "survival_rate", "success_rate")
MIN_TRAVEL_SPEED = 0.2
"""Slower than this, in m/s over the ground, a body is not going anywhere."""


def metric_names(stage: Stage) -> tuple[str, ...]:
    bodiless = stage.task_class.motion is Task.motion
    common = EPISODE + (WITHOUT_MOTION if bodiless else EIGHT + FURTHER)
    cells = (f"{test}_{name}" for test in stage.tests for name in headline_goals(stage))
    return (*common, *stage.scoring.metric_goals, *cells)


def headline_goals(stage: Stage) -> Mapping[str, Goal]:
    """The metrics that each of the stage's tests reports, and policies are compared by."""
    return stage.scoring.metric_goals or {stage.objective: stage.goal}


def in_order(names: Iterable[str]) -> list[str]:
    """The common metrics first, and then those of single tasks, each once."""
    found = dict.fromkeys(names)
    return list(dict.fromkeys([*(n for n in EPISODE + EIGHT + FURTHER if n in found), *found]))


def measure(motion: Motion, dt: float, step_size: float = 1) -> dict[str, float]:
    """Each field of `motion` holds one robot's episode, a row per step."""
    metrics: dict[str, SupportsFloat] = dict.fromkeys(EIGHT + _OF_MOTION, np.nan)
    seconds, travelled = len(motion.position) * dt, _distance_travelled(motion.position, dt)
    metrics["mean_forward_velocity"] = motion.forward_velocity.mean()
    metrics["distance_covered"] = motion.forward_velocity.sum() * dt
    metrics["mean_pelvis_height"] = motion.position[:, 2].mean()
    metrics["mean_heading_alignment"] = motion.heading_alignment.mean()
    metrics["survival_rate"] = not motion.fallen.any()
    if travelled > MIN_TRAVEL_SPEED * seconds:
        metrics["cost_of_transport"] = motion.specific_power.sum() * dt / travelled
    if motion.feet_down is not None:
        feet = gait.debounce(motion.feet_down, dt)
        pairs = [feet[:, first : first + 2] for first in range(0, feet.shape[1] - 1, 2)]
        metrics["gait_symmetry"] = np.mean([gait.symmetry(pair) for pair in pairs])
        metrics["stride_frequency"] = np.mean([gait.stride_frequency(pair, dt) for pair in pairs])
        metrics["alternation"] = np.mean([gait.alternation(pair, dt) for pair in pairs])
        metrics["airborne_share"] = np.mean(~motion.feet_down.any(1))
    if motion.prey_distance is not None:
        metrics["min_prey_distance"] = motion.prey_distance.min()
    if motion.bit is not None:
        metrics["success_rate"] = motion.bit.any()
        metrics["bite_step_share"] = motion.bit.mean() / step_size
    return {name: float(value) for name, value in metrics.items()}


def after_blow_up(episode: dict[str, float], worst_return: float) -> dict[str, float]:
    """Its motion was the simulator's doing, so it has achieved nothing and shows no gait.

    Nor may ending early pay where every step costs, so it gets the worst return of all episodes.
    """
    voided = {
        name: 0.0 if name in ACHIEVEMENTS and not np.isnan(value) else np.nan
        for name, value in episode.items()
    }
    kept = {name: episode[name] for name in ("episode_length", "blow_up_rate")}
    return voided | kept | {"episode_return": min(worst_return, 0.0)}


def _distance_travelled(position: np.ndarray, dt: float) -> float:
    """Along points a second apart, so that swaying and shaking add no distance."""
    points = np.vstack([position[:: max(1, round(1 / dt))], position[-1:]])[:, :2]
    return float(length(np.diff(points, axis=0)).sum())
