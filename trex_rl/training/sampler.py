"""Steps a task with an exploring policy and returns arrays."""

from collections import defaultdict

import numpy as np
import torch

from trex_rl.agents.policy import Policy
from trex_rl.agents.rollout import Rollout
from trex_rl.envs.task import Outcome, Task
from trex_rl.heartbeat import beat

BLOCK = 128
"""Robots that share a stream of noise and a call of the policy."""


class Sampler:
    def __init__(
        self,
        task: Task,
        random: np.random.Generator,
        privileged: bool = False,
        first: int = 0,
        total: int | None = None,
    ) -> None:
        """The task may hold only the environments from `first` on, of a `total`.

        A product rounds by its number of rows. The robots are therefore cut into the same blocks
        for any number of workers, and a worker runs the policy on the blocks that hold its own.
        """
        self.task, self.privileged = task, privileged
        total, last = total or task.num_envs, first + task.num_envs
        starts = range(first - first % BLOCK, last, BLOCK)
        self._blocks = [min(BLOCK, total - start) for start in starts]
        self._own = slice(first - starts[0], last - starts[0])
        """Its robots among those of its blocks."""
        self._generators = [random, *random.spawn((last - 1) // BLOCK)][first // BLOCK :]
        low, high = task.action_space.low, task.action_space.high
        self._centre, self._reach = (high + low) / 2, (high - low) / 2
        task.reset(np.arange(task.num_envs))
        self._observations = np.hstack(self._observe(), dtype=np.float32)
        self._returns = np.zeros(task.num_envs)
        self._lengths = np.zeros(task.num_envs, int)
        # First episodes are cut at random, or all robots would be at the same point for ever.
        self._cut_at = np.zeros(task.num_envs, int)
        if task.max_steps:
            self._cut_at = random.integers(task.max_steps, size=total)[first:last]

    @torch.inference_mode()
    def sample(self, policy: Policy, length: int) -> tuple[Rollout, dict[str, float]]:
        """`length` steps of every environment, and sums to log: steps, episodes, reward terms."""
        task, shape = self.task, (length, self.task.num_envs)
        noise = np.hstack([
            generator.standard_normal((length, size, policy.action_size), np.float32)
            for generator, size in zip(self._generators, self._blocks, strict=True)
        ])  # fmt: skip
        seen = np.empty((*shape, self._observations.shape[1]), np.float32)
        rollout = Rollout(
            observations=seen,
            actions=np.empty((*shape, policy.action_size), np.float32),
            rewards=np.empty(shape, np.float32),
            next_observations=np.empty_like(seen),
            terminated=np.empty(shape, bool),
            ends=np.empty(shape, bool),
            exogenous=np.empty(shape, bool),
            noise=noise[:, self._own],
        )
        inputs = torch.zeros(sum(self._blocks), seen.shape[2])
        current, blocks = inputs.numpy()[self._own], inputs.split(BLOCK)
        current[:] = self._observations
        sums: defaultdict[str, float] = defaultdict(float, steps=rollout.rewards.size)
        terms, episodes = [], [rollout.episodes]
        for t in range(length):
            beat()
            seen[t] = current
            drawn = map(policy.explore, blocks, torch.from_numpy(noise[t]).split(BLOCK))
            rollout.actions[t] = actions = torch.cat(list(drawn)).numpy()[self._own]
            outcome = task.step(self._centre + self._reach * actions.clip(-1, 1))
            np.concatenate(self._observe(), axis=1, out=current)
            rollout.next_observations[t] = current
            over = self._record(outcome, rollout, t)
            terms.append(list(outcome.terms.values()))
            if len(ended := np.flatnonzero(rollout.ends[t])):
                episodes.append(
                    np.array([self._returns[over], task.step_size * self._lengths[over]])
                )
                _count_endings(outcome, over, sums)
                task.reset(ended)
                np.concatenate(self._observe(), axis=1, out=current)
                self._returns[ended] = self._lengths[ended] = self._cut_at[ended] = 0
        self._observations = current
        rollout.ends[-1] = True
        totals = np.reshape(terms, (length, len(task.weights), task.num_envs)).sum((0, 2))
        sums.update({f"reward/{name}": float(totals[i]) for i, name in enumerate(task.weights)})
        returns, lengths = finished = np.hstack(episodes)
        sums.update(
            episodes=len(returns),
            episode_return=float(returns.sum()),
            episode_length=int(lengths.sum()),
        )
        return rollout._replace(episodes=finished, curriculum=task.curriculum().T.copy()), dict(
            sums
        )

    def _observe(self) -> list[np.ndarray]:
        inputs = self.task.policy_inputs()
        return [inputs, self.task.privileged_observations()] if self.privileged else [inputs]

    def _record(self, outcome: Outcome, rollout: Rollout, t: int) -> np.ndarray:
        """Returns which episodes the task itself has ended."""
        self._returns += outcome.rewards
        self._lengths += 1
        over = outcome.terminated | outcome.truncated
        rollout.rewards[t], rollout.terminated[t] = outcome.rewards, outcome.terminated
        rollout.exogenous[t] = outcome.exogenous
        if self.privileged:
            rollout.exogenous[t] |= outcome.privileged_exogenous
        rollout.ends[t] = over | (self._lengths == self._cut_at)
        return over


def _count_endings(outcome: Outcome, over: np.ndarray, sums: dict[str, float]) -> None:
    sums["blow_ups"] += int(outcome.blown_up.sum())
    if outcome.success is not None:
        sums["judged"] += int(np.isfinite(outcome.success[over]).sum())
        sums["successes"] += int((outcome.success[over] == 1).sum())
