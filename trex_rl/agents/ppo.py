"""Proximal policy optimisation (Schulman et al., 2017)."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from trex_rl.agents.advantage_scaling import AdvantageScaler
from trex_rl.agents.agent import HORIZON_SPAN, Agent, Progress
from trex_rl.agents.networks import TINY_STD, Normaliser, mlp
from trex_rl.agents.policy import GaussianPolicy
from trex_rl.agents.rollout import Rollout, advantages
from trex_rl.agents.settings import PPOSettings
from trex_rl.agents.symmetric_weights import SCALAR, tie_layers
from trex_rl.agents.threads import side_by_side
from trex_rl.envs.symmetry import Symmetry

RETURN_MEMORY = 200_000
INHERITED_RETURNS = 10_000
"""The most that a parent's return scale weighs, since the new task's returns are others."""
FIRST_RATE_CEILING = 0.1
"""Low, since a fresh Adam takes full-sized steps, which would undo a warm start."""
CRITIC_HEAD_START = 12
"""Rounds before an actor moves that came without its critic, as from an ONNX file."""
QUIETENING = (0.6, 0.9)
"""The fractions of the budget between which a ceiling on the noise falls to `final_noise`."""
CACHED_ROWS = 1024
"""A pass over this many rows at a time stays in the CPU's cache."""


class PPO(Agent):
    policy: GaussianPolicy
    settings: PPOSettings
    rate_ceiling: Tensor
    settings_class, policy_class = PPOSettings, GaussianPolicy

    def __init__(
        self, policy: GaussianPolicy, settings: PPOSettings, symmetry: Symmetry | None
    ) -> None:
        super().__init__(policy, settings, symmetry)
        self.critic = mlp(len(policy.normaliser.mean), settings.critic_hidden, 1, output_gain=1)
        if symmetry:
            tie_layers(self.critic, symmetry.observations, SCALAR)
        # The critic predicts standardised returns, so no setting depends on the reward's scale.
        self.return_scale = Normaliser(1, memory=RETURN_MEMORY)
        if policy.normaliser.unit is not None:
            self.return_scale.find_units()
        self.register_buffer("rate_ceiling", torch.tensor(FIRST_RATE_CEILING))
        self.gae_lambda = settings.gae_lambda
        self.actor_adam = self.make_optimiser(policy.parameters())
        self.critic_adam = self.make_optimiser(self.critic.parameters())
        # Checkpoints store it under this name.
        self.spread = (
            AdvantageScaler(len(policy.normaliser.mean), self.device)
            if settings.advantage_scaling
            else None
        )

    def inherit(self, tensors: Mapping[str, Tensor]) -> set[str]:
        taken = super().inherit(tensors)
        if not taken >= {f"critic.{key}" for key in self.critic.state_dict()}:
            self.actor_waits.fill_(CRITIC_HEAD_START)
        else:  # The critic's output means nothing without its scale.
            keys = (key for key in tensors if key.startswith("return_scale."))
            stored = {key.partition(".")[2]: tensors[key] for key in keys}
            self.return_scale.load_state_dict(stored, strict=False)
            self.return_scale.count.clamp_(max=INHERITED_RETURNS)
        return taken

    def extend(self) -> None:
        self.rate_ceiling.fill_(FIRST_RATE_CEILING)

    def restart_learning(self) -> None:
        self.policy.log_std.clamp_(min=math.log(self.settings.warm_noise))

    def schedule_horizon(self, progress: Progress) -> None:
        super().schedule_horizon(progress)
        first, final = self.settings.gae_lambda, self.settings.final_gae_lambda
        self.gae_lambda = progress.between(first, final, HORIZON_SPAN)

    def learn(self, rollout: Rollout, progress: Progress) -> dict[str, float]:
        scale = self.return_scale
        if scale.unit is not None and not scale.count and 0 < rollout.rewards.std() < TINY_STD[1]:
            scale.update(self.rows(rollout.rewards)[:, None])  # Or a fresh critic would drown them.
        self.schedule_horizon(progress)
        if self.has_waited_enough(progress):
            self.actor_waits.zero_()
        ceiling = 0 if self.actor_waits else self.settings.lr * self.rate_ceiling.item()
        rate = self.actor_adam.rate = min(self.schedule_learning_rate(progress), ceiling)
        bonus = self.settings.entropy * progress.fading_to(self.settings.final_entropy_fraction)
        raw, actions = self.rows(rollout.observations), self.rows(rollout.actions)
        with torch.no_grad():
            observations = self.policy.normaliser(raw)
            old_log_probability = self._old_log_probability(rollout, observations, actions)
            advantage, returns = self.targets(rollout, observations)
            unexplained = advantage.var(correction=0) / (returns.var(correction=0) + 1e-8)
            self.return_scale.update(returns[:, None])
            returns = (returns - self.return_scale.mean) / self.return_scale.std
        if self.spread:
            scaled = advantage / self.return_scale.std
            advantage = self.spread.even_out(observations, scaled, self.settings.advantage_scaling)
        advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)

        parts = max(1, len(raw) // self.settings.minibatch_size)
        minibatches = [
            rows
            for _ in range(self.settings.epochs)
            for rows in torch.randperm(len(raw), device=self.device).tensor_split(parts)
        ]

        def mean_of(improve: Callable[..., Tensor], *columns: Tensor) -> Tensor:
            chosen = ([column.index_select(0, rows) for column in columns] for rows in minibatches)
            return torch.stack([improve(*minibatch) for minibatch in chosen]).mean(0)

        improve_actor = partial(self._improve_actor, bonus)
        of_actor, value_loss = side_by_side(
            lambda: mean_of(improve_actor, observations, actions, old_log_probability, advantage),
            lambda: mean_of(self._improve_critic, observations, returns),
        )
        # Only now: the ratios above need the statistics that the actions were drawn with.
        self.update_observation_statistics(rollout)
        self._quieten(progress)
        policy_loss, kl, clipped = of_actor.tolist()
        if self.actor_waits:
            self.actor_waits -= 1
        else:
            room = math.sqrt(self.settings.target_kl / max(kl, 1e-8))
            self.rate_ceiling.mul_(min(max(room, 0.5), 1.3)).clamp_(0.01, 1)
        return {
            "policy_loss": policy_loss,
            "value_loss": value_loss.item(),
            "kl": kl,
            "clipped_share": clipped,
            "explained_variance": 1 - unexplained.item(),
            "noise": self.policy.log_std.exp().mean().item(),
            "lr": rate,
        }

    def policy_loss(self, ratio: Tensor, advantage: Tensor) -> Tensor:
        """The clipped surrogate objective, negated. Advantages are standardised."""
        clipped = ratio.clamp(1 - self.settings.clip, 1 + self.settings.clip)
        return -torch.minimum(ratio * advantage, clipped * advantage).mean()

    def value_loss(self, values: Tensor, returns: Tensor) -> Tensor:
        """Both are standardised."""
        return nn.functional.mse_loss(values, returns)

    @torch.no_grad()
    def targets(self, rollout: Rollout, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Advantages and returns, in the reward's units."""
        values = self._values(observations).reshape(rollout.rewards.shape)
        next_values = np.roll(values, -1, axis=0)
        last_seen = torch.from_numpy(rollout.next_observations[rollout.ends]).to(self.device)
        next_values[rollout.ends] = self._values(self.policy.normaliser(last_seen))
        # Whole returns bring a new critic up soonest.
        gae_lambda = 1 if self.actor_waits else self.gae_lambda
        estimate = partial(advantages, rollout, values, next_values, self.gamma, gae_lambda)
        # The critic keeps exogenous events, so that a stance which withstands them is worth more.
        return self.rows(estimate(with_exogenous=False)), self.rows(estimate() + values)

    @torch.no_grad()
    def _quieten(self, progress: Progress) -> None:
        """A gait comes to rely on its noise, and would be another without it."""
        if self.settings.final_noise and progress.scheduled > QUIETENING[0]:
            first, final = math.log(self.settings.noise), math.log(self.settings.final_noise)
            self.policy.log_std.clamp_(max=progress.between(first, final, QUIETENING))

    def _old_log_probability(
        self, rollout: Rollout, observations: Tensor, actions: Tensor
    ) -> Tensor:
        """The noise gives it without a pass through the actor, unless the policy is the user's."""
        if type(self.policy) is GaussianPolicy and rollout.noise.shape == rollout.actions.shape:
            return self.policy.log_probability_of_noise(self.rows(rollout.noise))
        return self.policy.log_probability(self.policy.actor(observations), actions)

    def _values(self, observations: Tensor) -> np.ndarray:
        parts = observations.split(CACHED_ROWS)
        standard = torch.cat([self.critic(rows) for rows in parts]).squeeze(1)
        return (standard * self.return_scale.std + self.return_scale.mean).cpu().numpy()

    def _improve_actor(
        self,
        entropy_bonus: float,
        observations: Tensor,
        actions: Tensor,
        old_log_probability: Tensor,
        advantage: Tensor,
    ) -> Tensor:
        clip, mean = self.settings.clip, self.policy.actor(observations)
        log_ratio = self.policy.log_probability(mean, actions) - old_log_probability
        log_ratio = log_ratio.clamp(max=math.log(self.settings.max_ratio))
        ratio = log_ratio.exp()
        # Beyond the bounds every draw is clipped alike, so nothing else would bring a mean back.
        saturation = nn.functional.softshrink(mean, 1).square().sum(1).mean()
        policy_loss = self.settings.saturation_cost * saturation + self.policy_loss(
            ratio, advantage
        )
        if cost := self.settings.action_cost:  # An action that hardly matters would wander.
            policy_loss = policy_loss + cost * mean.square().sum(1).mean()
        entropy, max_norm = self.policy.log_std.sum(), self.settings.max_grad_norm
        self.actor_adam.descend(policy_loss - entropy_bonus * entropy, max_norm)
        with torch.no_grad():
            kl, clipped = (ratio - 1 - log_ratio).mean(), ((ratio - 1).abs() > clip).float().mean()
            return torch.stack([policy_loss, kl, clipped])

    def _improve_critic(self, observations: Tensor, returns: Tensor) -> Tensor:
        values = self.critic(observations).squeeze(1)
        loss = self.value_loss(values, returns)
        self.critic_adam.descend(loss, self.settings.max_grad_norm)
        return loss.detach()
