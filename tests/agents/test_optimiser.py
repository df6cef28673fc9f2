import copy

import pytest
import torch

from trex_rl.agents.networks import TwinCritic, mlp
from trex_rl.agents.optimiser import Adam
from trex_rl.agents.soap import Soap
from trex_rl.agents.symmetric_weights import SCALAR, tie_layers
from trex_rl.envs.symmetry import Mirror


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


def fit_correlated_inputs(optimiser, steps, resume_at=None):
    """Least squares on inputs whose spread differs a hundredfold along oblique axes."""
    torch.manual_seed(0)
    mixing = torch.logspace(-2, 0, 12)[:, None] * torch.linalg.qr(torch.randn(12, 12)).Q
    truth, layer = torch.randn(12, 3), torch.nn.Linear(12, 3)
    fitter = optimiser(layer.parameters(), 0.02)
    for step, rows in enumerate(torch.randn(steps, 64, 12) @ mixing):
        if step == resume_at:
            saved, layer = fitter.state_dict(), copy.deepcopy(layer)
            fitter = optimiser(layer.parameters(), 0.02)
            fitter.load_state_dict(saved)
        fitter.descend((layer(rows) - rows @ truth).square().mean())
    return layer.weight.detach().T - truth


def test_soap_finds_the_weak_directions_that_adam_misses():
    assert fit_correlated_inputs(Soap, 1000).norm() < fit_correlated_inputs(Adam, 1000).norm() / 5


@pytest.mark.parametrize("optimiser", [Adam, Soap])
def test_an_optimiser_resumes_exactly(optimiser):
    whole = fit_correlated_inputs(optimiser, 40)
    assert torch.equal(fit_correlated_inputs(optimiser, 40, resume_at=21), whole)


@pytest.mark.parametrize("optimiser", [Adam, Soap])
def test_tied_weights_stay_tied_and_finite_through_empty_gradients(optimiser):
    torch.manual_seed(0)
    network = mlp(4, [6], 1, 1)
    tie_layers(network, Mirror.reversal(4), SCALAR)
    fitter, before = optimiser(network.parameters(), 0.01), network[0].weight.clone()
    for step, rows in enumerate(torch.randn(40, 8, 4)):
        fitter.descend((step > 9) * (network(rows) - rows[:, :1]).square().mean())
    assert not torch.allclose(network[0].weight, before)
    torch.testing.assert_close(network(rows), network(rows.flip(1)))
