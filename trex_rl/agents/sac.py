"""Soft actor-critic with a learnt temperature (Haarnoja et al., 2018)."""

import math

import torch
from torch import Tensor, nn

from trex_rl.agents.off_policy import OffPolicyAgent
from trex_rl.agents.policy import SquashedGaussianPolicy
from trex_rl.agents.settings import SACSettings
from trex_rl.envs.symmetry import Symmetry


class SAC(OffPolicyAgent):
    policy: SquashedGaussianPolicy
    settings: SACSettings
    settings_class, policy_class = SACSettings, SquashedGaussianPolicy

    def __init__(
        self, policy: SquashedGaussianPolicy, settings: SACSettings, symmetry: Symmetry | None
    ) -> None:
        super().__init__(policy, settings, symmetry)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(settings.initial_temperature)))
        self.actor_adam = self.make_optimiser([*policy.parameters(), self.log_temperature])
        entropy_per_action = math.log(settings.target_noise * math.sqrt(2 * math.pi * math.e))
        self.target_entropy = policy.action_size * entropy_per_action

    def restart_learning(self) -> None:
        super().restart_learning()
        self.policy.reset_spread(self.settings.noise)

    def draw(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """A reparameterised action, its log density and the mean before squashing."""
        mean, log_std = self.policy.distribution(observations)
        noise = torch.randn_like(mean)
        actions = torch.addcmul(mean, log_std.exp(), noise).tanh()
        gaussian = -0.5 * (noise.square() + math.log(2 * math.pi)) - log_std
        return actions, (gaussian - (1 + 1e-6 - actions.square()).log()).sum(1), mean

    def next_values(self, next_observations: Tensor) -> Tensor:
        actions, log_density, _ = self.draw(next_observations)
        values = self.target_critic(next_observations, actions).amin(0)
        return values - self.log_temperature.exp() * log_density

    def improve_actor(self, observations: Tensor) -> dict[str, Tensor]:
        actions, log_density, mean = self.draw(observations)
        temperature, entropy = self.log_temperature.detach().exp(), -log_density.mean()
        value = self.critic(observations, actions, frozen=True).amin(0).mean()
        saturation = self.settings.saturation_cost * mean.square().mean()
        policy_loss = saturation - value - temperature * entropy
        temperature_loss = self.log_temperature * (entropy.detach() - self.target_entropy)
        self.actor_adam.descend(policy_loss + temperature_loss)
        return {"policy_loss": policy_loss, "entropy": entropy, "temperature": temperature}
