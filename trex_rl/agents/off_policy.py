"""What SAC and TD3 share: replay of n-step returns and twin critics with slow targets."""

import copy
import math
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn

from trex_rl.agents.agent import Agent, Progress
from trex_rl.agents.networks import Normaliser, TwinCritic
from trex_rl.agents.policy import Policy
from trex_rl.agents.replay import Replay, Transitions
from trex_rl.agents.rollout import Rollout, n_step_returns
from trex_rl.agents.settings import OffPolicySettings
from trex_rl.agents.symmetric_weights import tie_twin_critic
from trex_rl.envs.symmetry import Mirror, Symmetry

CRITIC_HEAD_START = 500
"""Updates before an inherited actor moves: its critic must first learn the new reward."""
MAX_UPDATES_PER_STEP = 1.0
"""The most that `min_updates` raises the rate to."""
BATCHES_PER_DRAW = 4


class OffPolicyAgent(Agent):
    settings: OffPolicySettings
    updates: Tensor
    updates_owed: Tensor

    def __init__(
        self, policy: Policy, settings: OffPolicySettings, symmetry: Symmetry | None
    ) -> None:
        super().__init__(policy, settings, symmetry)
        observations, actions = len(policy.normaliser.mean), policy.action_size
        self.critic = TwinCritic(
            observations + actions, settings.critic_hidden, settings.action_gain
        )
        if symmetry:
            tie_twin_critic(self.critic, Mirror.join(*symmetry))
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)
        self.reward_scale = Normaliser(1)
        self.replay = Replay(settings.replay_size, observations, actions, self.device)
        self._lost_replay = False
        self.register_buffer("updates", torch.tensor(0))
        self.register_buffer("updates_owed", torch.tensor(0.0, dtype=torch.float64))
        self.critic_adam = self.make_optimiser(self.critic.parameters())
        self._leaders: list[Tensor] = list(self.critic.parameters())
        self._followers: list[Tensor] = list(self.target_critic.parameters())

    @property
    def is_waiting(self) -> bool:
        return super().is_waiting or not self.updates

    def next_values(self, next_observations: Tensor) -> Tensor:
        """The value to bootstrap from, for normalised observations."""
        raise NotImplementedError

    def improve_actor(self, observations: Tensor) -> dict[str, Tensor]:
        raise NotImplementedError

    def restart_learning(self) -> None:
        self._move_targets(1)
        self.actor_waits.fill_(CRITIC_HEAD_START)

    def release(self) -> None:
        self.replay.clear()
        self._lost_replay = True

    def learn(self, rollout: Rollout, progress: Progress) -> dict[str, float]:
        settings = self.settings
        rate = self.schedule_learning_rate(progress)
        self.schedule_horizon(progress)
        self._remember(rollout)
        if self.has_waited_enough(progress):
            self.actor_waits.zero_()
        # A training that had finished, or was closed, has kept no replay.
        filled = self.replay.added if progress.extended or self._lost_replay else progress.timesteps
        most = settings.max_wait_fraction * progress.budget
        if filled < settings.learning_starts and filled <= most:
            return {"lr": rate}
        floor = min(settings.min_updates / progress.budget, MAX_UPDATES_PER_STEP)
        self.updates_owed += rollout.rewards.size * max(settings.updates_per_step, floor)
        first, due = int(self.updates), int(self.updates_owed)
        actor_starts = first + int(self.actor_waits)
        metrics: dict[str, Tensor] = {}
        for update, batch in enumerate(self.draw_batches(due), first):
            metrics |= self._improve_critic(batch)
            if update % settings.policy_delay == 0:
                if update >= actor_starts:
                    metrics |= self.improve_actor(batch.observations)
                self._move_targets(settings.tau)
        self.updates += due
        self.updates_owed -= due
        self.actor_waits.sub_(due).clamp_(min=0)
        logged = {name: value.item() for name, value in metrics.items()}
        return {**logged, "lr": rate, "updates": first + due, "replay_rows": len(self.replay)}

    def draw_batches(self, count: int) -> Iterator[Transitions]:
        """Replay holds raw values; they are scaled with today's statistics as they are drawn."""
        typical_reward = (self.reward_scale.variance + self.reward_scale.mean**2).sqrt() + 1e-8
        # Values then stay within about ten, whatever the reward's units and the discount.
        scale = 10 * max(1 - self.settings.gamma, 1e-3) / typical_reward
        size, normalise = self.settings.batch_size, self.policy.normaliser
        for done in range(0, count, BATCHES_PER_DRAW):
            seen, actions, returns, next_seen, discounts = self.replay.sample(
                size * min(BATCHES_PER_DRAW, count - done)
            )
            if self.gamma != self.settings.gamma:  # Stored as powers of the first discount.
                discounts = discounts ** math.log(self.gamma, self.settings.gamma)
            columns = (normalise(seen), actions, returns * scale, normalise(next_seen), discounts)
            yield from map(Transitions, *(column.split(size) for column in columns))

    @torch.no_grad()
    def targets(self, batch: Transitions) -> Tensor:
        return batch.returns + batch.discounts * self.next_values(batch.next_observations)

    def snapshot(self, with_replay: bool = True) -> dict[str, Tensor]:
        return super().snapshot() | (self.replay.snapshot() if with_replay else {})

    def resume(self, tensors: Mapping[str, Tensor]) -> None:
        super().resume(tensors)
        if "replay/rows" in tensors:
            self.replay.resume(tensors["replay/rows"], tensors["replay/added"])
        self._lost_replay = bool(self.updates) and not self.replay.added

    @torch.no_grad()
    def _move_targets(self, fraction: float) -> None:
        for follower, leader in zip(self._followers, self._leaders, strict=True):
            follower.lerp_(leader, fraction)

    def _remember(self, rollout: Rollout) -> None:
        ahead = n_step_returns(rollout, self.settings.gamma, self.settings.n_step)
        self.replay.add(
            Transitions(*map(self.rows, (rollout.observations, rollout.actions, *ahead)))
        )
        self.update_observation_statistics(rollout)
        self.reward_scale.update(self.rows(rollout.rewards)[:, None])

    def _improve_critic(self, batch: Transitions) -> dict[str, Tensor]:
        targets = self.targets(batch)
        values = self.critic(batch.observations, batch.actions)
        loss = nn.functional.mse_loss(values, targets.expand_as(values))
        self.critic_adam.descend(loss)
        return {"value_loss": loss.detach(), "value": targets.mean()}
