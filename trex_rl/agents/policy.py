"""The part of an agent that acts. Rollout workers hold nothing else."""

import math

import torch
from torch import Tensor, nn

from trex_rl.agents.networks import Normaliser, mlp, outputs_of
from trex_rl.agents.settings import AgentSettings
from trex_rl.agents.symmetric_weights import tie, tie_layers, unsigned
from trex_rl.envs.symmetry import Mirror, Symmetry


class Policy(nn.Module):
    """Actions are in [-1, 1]; PPO's Gaussian may draw outside that and is clipped by the runner."""

    squashed = False

    def __init__(
        self, observations: int, actions: int, settings: AgentSettings, privileged_observations: int
    ) -> None:
        super().__init__()
        self.input_size, self.action_size = observations, actions
        self.normaliser = Normaliser(observations + privileged_observations)
        self.actor = mlp(observations, settings.hidden, actions, output_gain=0.01)

    def forward(self, observations: Tensor) -> Tensor:
        """The deterministic action for raw observations."""
        mean = self.actor(self.normaliser(observations))
        return mean.tanh() if self.squashed else mean.clamp(-1, 1)

    def explore(self, observations: Tensor, noise: Tensor) -> Tensor:
        """A training action for raw observations, given standard normal noise."""
        raise NotImplementedError

    def tie(self, symmetry: Symmetry) -> None:
        inputs = Mirror(*(part[: self.input_size] for part in symmetry.observations))
        tie_layers(self.actor, inputs, symmetry.actions)


class GaussianPolicy(Policy):
    def __init__(
        self, observations: int, actions: int, settings: AgentSettings, privileged_observations: int
    ) -> None:
        super().__init__(observations, actions, settings, privileged_observations)
        self.log_std = nn.Parameter(torch.full((actions,), math.log(settings.noise)))

    def explore(self, observations: Tensor, noise: Tensor) -> Tensor:
        return self.actor(self.normaliser(observations)) + self.log_std.exp() * noise

    def tie(self, symmetry: Symmetry) -> None:
        super().tie(symmetry)
        tie(self.log_std, unsigned(symmetry.actions))

    def log_probability(self, mean: Tensor, actions: Tensor) -> Tensor:
        """Up to a constant, which cancels in PPO's ratio."""
        return self.log_probability_of_noise((actions - mean) * (-self.log_std).exp())

    def log_probability_of_noise(self, noise: Tensor) -> Tensor:
        return -0.5 * (noise * noise).sum(1) - self.log_std.sum()


class SquashedGaussianPolicy(Policy):
    squashed = True

    def __init__(
        self, observations: int, actions: int, settings: AgentSettings, privileged_observations: int
    ) -> None:
        super().__init__(observations, actions, settings, privileged_observations)
        self.spread = nn.Linear(settings.hidden[-1], actions)
        self.reset_spread(settings.noise)

    def tie(self, symmetry: Symmetry) -> None:
        super().tie(symmetry)
        features = Mirror.reversal(self.spread.in_features)
        tie_layers([self.spread], features, unsigned(symmetry.actions))

    @torch.no_grad()
    def reset_spread(self, noise: float) -> None:
        self.spread.weight.zero_()
        self.spread.bias.fill_(math.log(noise))

    def distribution(self, normalised: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and log standard deviation before the squashing."""
        mean, log_std = outputs_of(self.actor, normalised, self.spread).chunk(2, -1)
        return mean, log_std.clamp(-5, 1)

    def explore(self, observations: Tensor, noise: Tensor) -> Tensor:
        mean, log_std = self.distribution(self.normaliser(observations))
        return (mean + log_std.exp() * noise).tanh()


class NoisyDeterministicPolicy(Policy):
    squashed = True
    noise: Tensor

    def __init__(
        self, observations: int, actions: int, settings: AgentSettings, privileged_observations: int
    ) -> None:
        super().__init__(observations, actions, settings, privileged_observations)
        self.register_buffer("noise", torch.tensor(settings.noise))

    def explore(self, observations: Tensor, noise: Tensor) -> Tensor:
        return (self(observations) + self.noise * noise).clamp(-1, 1)
