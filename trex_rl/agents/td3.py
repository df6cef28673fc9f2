"""Twin delayed deep deterministic policy gradient (Fujimoto et al., 2018)."""

import copy

import torch
from torch import Tensor

from trex_rl.agents.agent import Progress
from trex_rl.agents.off_policy import OffPolicyAgent
from trex_rl.agents.policy import NoisyDeterministicPolicy
from trex_rl.agents.rollout import Rollout
from trex_rl.agents.settings import TD3Settings
from trex_rl.envs.symmetry import Symmetry


class TD3(OffPolicyAgent):
    policy: NoisyDeterministicPolicy
    settings: TD3Settings
    settings_class, policy_class = TD3Settings, NoisyDeterministicPolicy

    def __init__(
        self, policy: NoisyDeterministicPolicy, settings: TD3Settings, symmetry: Symmetry | None
    ) -> None:
        super().__init__(policy, settings, symmetry)
        self.target_actor = copy.deepcopy(policy.actor).requires_grad_(False)
        self.actor_adam = self.make_optimiser(policy.parameters())
        self._leaders += policy.actor.parameters()
        self._followers += self.target_actor.parameters()

    def restart_learning(self) -> None:
        super().restart_learning()
        self.policy.noise.fill_(self.settings.noise)

    def learn(self, rollout: Rollout, progress: Progress) -> dict[str, float]:
        noise = self.settings.noise * progress.fading_to(self.settings.final_noise_fraction)
        self.policy.noise.fill_(noise)
        return {**super().learn(rollout, progress), "noise": noise}

    def next_values(self, next_observations: Tensor) -> Tensor:
        actions = self.target_actor(next_observations).tanh()
        limit = self.settings.smoothing_clip
        smoothing = (self.settings.smoothing * torch.randn_like(actions)).clamp(-limit, limit)
        return self.target_critic(next_observations, (actions + smoothing).clamp(-1, 1)).amin(0)

    def improve_actor(self, observations: Tensor) -> dict[str, Tensor]:
        unsquashed = self.policy.actor(observations)
        first_only = not self.settings.both_critics
        value = self.critic(observations, unsquashed.tanh(), first_only, frozen=True).mean()
        policy_loss = self.settings.saturation_cost * unsquashed.square().mean() - value
        self.actor_adam.descend(policy_loss)
        return {"policy_loss": policy_loss}
