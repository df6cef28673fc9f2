"""The fast paths give what torch's plain operations give."""

import pytest
import torch
from helpers import TOY

from trex_rl import Trainer
from trex_rl.agents import products
from trex_rl.agents.networks import Normaliser, TwinCritic, mirrored, mlp
from trex_rl.envs.symmetry import Mirror

needs_kernel = pytest.mark.skipif(not products.LANES, reason="this CPU lacks AVX2")


def error(found, expected):
    return ((found.float() - expected.float()).norm() / expected.float().norm()).item()


def results(function, inputs, twice):
    """The output and its gradients; `twice` those of a penalty on the first gradient."""
    output = function()
    loss = (output.float() + 1).square().sum()
    if twice:
        loss = torch.autograd.grad(loss, inputs[0], create_graph=True)[0].float().square().sum()
    return output, *torch.autograd.grad(loss, inputs)


@needs_kernel
@pytest.mark.parametrize("lanes", [8, 16])
def test_products_of_any_shape_are_torchs_and_write_nothing_else(monkeypatch, lanes):
    monkeypatch.setattr(products, "LANES", lanes)
    torch.manual_seed(0)
    for rows, depth, columns, flags in torch.randint(1, 600, (200, 4)).tolist():
        left = torch.randn(depth, rows).T if flags & 1 else torch.randn(rows, depth + 3)[:, :depth]
        right = torch.randn(columns, depth).T if flags & 2 else torch.randn(depth, columns)
        bias, gate = torch.randn(columns), torch.randn(rows, columns)
        expected = left @ right + bool(flags & 4) * bias
        expected = (expected.relu() if flags & 8 else expected) * (gate > 0 if flags & 16 else 1)
        room = torch.full((rows + 2, columns), 7.0)
        options = bias if flags & 4 else None, bool(flags & 8), gate if flags & 16 else None
        found = products.product(left, right, *options, out=room[1:-1])
        torch.testing.assert_close(found, expected, atol=2e-4, rtol=1e-4)
        assert (room[[0, -1]] == 7).all()


@needs_kernel
def test_a_product_of_matrices_that_do_not_fit_is_refused():
    with pytest.raises(ValueError, match="do not fit"):
        mlp(9, [8], 2, 1)(torch.randn(5, 8))


@needs_kernel
@pytest.mark.parametrize("twice", [False, True])
def test_a_network_has_torchs_outputs_and_gradients(twice):
    torch.manual_seed(0)
    network, rows = mlp(89, [128, 100], 12, 1), torch.randn(600, 110, requires_grad=True)
    inputs = [rows, *network.parameters()]
    found = results(lambda: network(rows), inputs, twice)
    assert "Perceptron" in found[0].grad_fn.name()
    plain = results(lambda: torch.nn.Sequential(*network)(rows), inputs, twice)
    assert max(map(error, found, plain)) < 1e-4


def test_a_network_whose_layers_were_changed_runs_as_it_stands():
    network, rows = mlp(128, [128], 2, 1), torch.randn(600, 128)
    network[1] = torch.nn.Tanh()
    assert torch.equal(network(rows), network[2](network[0](rows).tanh()))


@pytest.mark.parametrize("twice", [False, True])
@pytest.mark.parametrize("first_only", [False, True])
@pytest.mark.parametrize("hidden", [[37], [128, 128], [400, 20, 64]])
def test_twin_critics_are_their_float64_selves(hidden, first_only, twice):
    torch.manual_seed(0)
    critic, seen = TwinCritic(104, hidden), torch.randn(100, 83)
    acted = torch.randn(100, 21, requires_grad=True)

    def exact():
        rows = torch.cat([seen, acted], 1).double()
        for depth, (weight, bias) in enumerate(zip(critic.weights, critic.biases, strict=True)):
            rows = torch.layer_norm(rows, rows.shape[-1:]).relu() if depth else rows
            rows = rows @ weight.double() + bias
        return rows[: 2 - first_only, :, 0]

    inputs = [acted, *critic.parameters()]
    expected = results(exact, inputs, twice)
    found = results(lambda: critic(seen, acted, first_only), inputs, twice)
    assert max(map(error, found, expected)) < 1e-3
    frozen = results(lambda: critic(seen, acted, first_only, frozen=True), [acted], twice)
    assert max(map(error, frozen, expected)) < 1e-3


def test_a_nan_stays_in_its_row_and_shows():
    rows = torch.randn(64, 10)
    rows[5, 7] = torch.nan
    for values in (mlp(10, [32], 1, 1)(rows).T, TwinCritic(10, [32])(rows[:, :8], rows[:, 8:])):
        assert values.isnan().any(0).nonzero().tolist() == [[5]]


def test_mirrored_statistics_are_those_of_the_rows_and_their_images():
    torch.manual_seed(0)
    mirror = Mirror.join(Mirror.reversal(2), Mirror.in_place(-1, 1))
    short, long = Normaliser(4), Normaliser(4)
    for rows in torch.randn(3, 50, 4) * torch.arange(1, 5) + torch.arange(4):
        short.update(rows, mirror)
        long.update(torch.cat([rows, mirrored(rows, mirror)]))
    torch.testing.assert_close(short.state_dict(), long.state_dict())


def test_ppos_ratio_is_one_until_the_actor_moves_however_little_the_noise():
    sizes = ["num_envs=256", "rollout_length=4", "hidden=[128,128]", "minibatch_size=512"]
    trainer = Trainer(*TOY, *(f"algorithm.{each}" for each in [*sizes, "noise=0.01", "lr=1e-30"]))
    trainer.agent.policy.actor[-1].weight.data *= 100
    ratios, loss = [], trainer.agent.policy_loss
    trainer.agent.policy_loss = lambda ratio, gain: ratios.append(ratio) or loss(ratio, gain)
    trainer.learn(2048)
    assert (torch.cat(ratios) - 1).abs().max() < 1e-3
