"""Experience as `[T, N]` arrays, and the value targets computed from it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Rollout(NamedTuple):
    observations: np.ndarray
    actions: np.ndarray
    """As the policy drew them, before they were clipped and scaled to the task's bounds."""
    rewards: np.ndarray
    next_observations: np.ndarray
    """Where each step really led: at the end of an episode, not the next one's start."""
    terminated: np.ndarray
    """Nothing follows, so nothing is bootstrapped."""
    ends: np.ndarray
    """The next row does not continue this one: terminated, timed out, or the last row."""
    exogenous: np.ndarray
    """See `Outcome.exogenous`."""
    episodes: np.ndarray = np.zeros((2, 0))
    """The returns and the lengths of the episodes that ended, as two rows."""
    noise: np.ndarray = np.zeros((0, 0), np.float32)
    """The standard normal numbers that the actions were drawn with, if they are known."""
    curriculum: np.ndarray = np.zeros((0, 0))
    """`Task.curriculum` after the last step, with a column per robot."""

    @classmethod
    def join(cls, rollouts: Sequence["Rollout"]) -> "Rollout":
        if len(rollouts) == 1:
            return rollouts[0]
        return cls(*(np.concatenate(parts, axis=1) for parts in zip(*rollouts, strict=True)))


def advantages(
    rollout: Rollout,
    values: np.ndarray,
    next_values: np.ndarray,
    gamma: float,
    gae_lambda: float,
    with_exogenous: bool = True,
) -> np.ndarray:
    """Generalised advantage estimation (Schulman et al., 2016). A fall always counts."""
    result = rollout.rewards + np.float32(gamma) * next_values * ~rollout.terminated - values
    if not with_exogenous:
        result *= ~rollout.exogenous | rollout.terminated
    carry = np.float32(gamma * gae_lambda) * ~rollout.ends
    for t in reversed(range(len(result) - 1)):
        result[t] += carry[t] * result[t + 1]
    return result


def n_step_returns(
    rollout: Rollout, gamma: float, n: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each step: the discounted sum of up to `n` rewards, the observation to bootstrap from,
    and the discount on its value, which is zero after a termination."""
    length, envs = rollout.rewards.shape
    columns = np.arange(envs)
    last = np.tile(np.arange(length)[:, None], envs)
    returns = rollout.rewards.copy()
    discounts = np.full_like(returns, gamma)
    for _ in range(n - 1):
        goes_on = ~rollout.ends[last, columns]
        last += goes_on
        returns += goes_on * discounts * rollout.rewards[last, columns]
        discounts[goes_on] *= gamma
    discounts *= ~rollout.terminated[last, columns]
    return returns, rollout.next_observations[last, columns], discounts
