"""Weights that keep a few turbulent states from drowning what all the calm ones teach."""

import torch
from torch import Tensor, nn

from trex_rl.agents.networks import mlp
from trex_rl.agents.optimiser import Adam

HIDDEN = (64,)
RATE = 3e-3
USUAL_LOG_SPREAD = -4.0
STEPS = 4
MAX_WEIGHT = 2.0


class AdvantageScaler(nn.Module):
    """Predicts how large a state's advantages are, in units of the returns' deviation.

    A weight that depends on the state alone leaves the best action in each state as it is.
    """

    def __init__(self, inputs: int, device: torch.device) -> None:
        super().__init__()
        self.network = mlp(inputs, HIDDEN, 1, output_gain=0.1).to(device)
        self.adam = Adam(self.network.parameters(), RATE)

    def forward(self, observations: Tensor) -> Tensor:
        """The logarithm of the mean absolute advantage."""
        return self.network(observations).squeeze(1) + USUAL_LOG_SPREAD

    def even_out(self, observations: Tensor, advantage: Tensor, power: float) -> Tensor:
        """Centred advantages over their predicted size to this power. Then learns from them."""
        with torch.no_grad():
            log_spread = self(observations)
        for rows in torch.randperm(len(advantage), device=advantage.device).chunk(STEPS):
            predicted = self(observations.index_select(0, rows))
            laplace_loss = predicted + advantage.index_select(0, rows).abs() * (-predicted).exp()
            self.adam.descend(laplace_loss.mean(), max_norm=1)
        weights = (power * (log_spread.median() - log_spread)).exp().clamp(max=MAX_WEIGHT)
        return weights * (advantage - weights @ advantage / weights.sum())
