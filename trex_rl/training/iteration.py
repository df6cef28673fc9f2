"""What one round of sampling and learning gave, and its form as a line of `metrics.jsonl`."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from trex_rl.agents.rollout import Rollout
from trex_rl.errors import DivergedError


class Iteration(NamedTuple):
    timesteps: int
    """So far, like `seconds`."""
    seconds: float
    sums: dict[str, float]
    """Of steps, episodes, their returns and lengths, successes, blow-ups and reward terms."""
    learner: dict[str, float]
    episodes: np.ndarray
    """The returns and the lengths of those that ended, as two rows."""


def check_sampled(rollout: Rollout, timesteps: int) -> None:
    for name, values in (("rewards", rollout.rewards), ("observations", rollout.next_observations)):
        if not np.isfinite(values).all():
            raise DivergedError(f"The environment's {name} are not finite at step {timesteps:,}.")


def check_learnt(metrics: dict[str, float], timesteps: int) -> None:
    if broken := [name for name, value in metrics.items() if not math.isfinite(value)]:
        raise DivergedError(
            f"Learning diverged at step {timesteps:,}: {broken[0]} is not finite. "
            "Try a lower algorithm.lr."
        )


def summed(sums: Sequence[dict[str, float]]) -> Counter[str]:
    total = Counter[str]()
    for part in sums:
        total.update(part)
    return total


def metrics_row(iterations: Sequence[Iteration]) -> dict[str, Any]:
    sums, last = summed([iteration.sums for iteration in iterations]), iterations[-1]
    episodes = sums["episodes"]
    return {
        "timesteps": last.timesteps,
        "seconds": round(last.seconds, 3),
        "episode_return": sums["episode_return"] / episodes if episodes else None,
        "episode_length": sums["episode_length"] / episodes if episodes else None,
        "episodes": episodes,
        **({"success_rate": sums["successes"] / episodes} if sums["judged"] else {}),
        "blow_ups": sums["blow_ups"],
        **{name: sums[name] / sums["steps"] for name in sums if name.startswith("reward/")},
        **{f"learner/{name}": value for name, value in last.learner.items()},
    }
