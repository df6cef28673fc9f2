import copy

import pytest
import torch

from trex_rl.agents.networks import TwinCritic, mlp
from trex_rl.agents.optimiser import Adam


@pytest.mark.parametrize("max_norm", [None, 0.1])
def test_steps_as_torchs_adam_does(max_norm):
    torch.manual_seed(0)
    ours = mlp(3, [5], 2, 1)
    theirs = copy.deepcopy(ours)
    flat, plain = Adam(ours.parameters(), 0.01), torch.optim.Adam(theirs.parameters(), 0.01)
    for rows in torch.randn(10, 8, 3):
        flat.descend(ours(rows).square().mean(), max_norm)
        plain.zero_grad()
        theirs(rows).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), max_norm or torch.inf)
        plain.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_the_twin_critic_is_two_plain_networks():
    torch.manual_seed(0)
    critic, seen, acted = TwinCritic(5, [7, 6]), torch.randn(4, 3), torch.randn(4, 2)
    for twin in range(2):
        rows = torch.cat([seen, acted], 1)
        for depth, (weight, bias) in enumerate(zip(critic.weights, critic.biases, strict=True)):
            rows = torch.layer_norm(rows, rows.shape[1:]).relu() if depth else rows
            rows = rows @ weight[twin] + bias[twin]
        torch.testing.assert_close(critic(seen, acted)[twin], rows[:, 0])
    torch.testing.assert_close(critic(seen, acted, first_only=True), critic(seen, acted)[:1])
