"""The fast paths give what torch's plain operations give."""

import pytest
import torch
from helpers import TOY

from trex_rl import Trainer
from trex_rl.agents import layer_norm, products
from trex_rl.agents.networks import Normaliser, TwinCritic, mirrored, mlp, outputs_of
from trex_rl.envs.symmetry import Mirror

needs_bfloat16 = pytest.mark.skipif(not products.HAS_BFLOAT16, reason="this CPU lacks bfloat16")


def error(found, expected):
    return ((found.float() - expected.float()).norm() / expected.float().norm()).item()


def results(function, inputs, twice):
    """The output and its gradients; `twice` those of a penalty on the first gradient."""
    output = function()
    loss = (output.float() + 1).square().sum()
    if twice:
        loss = torch.autograd.grad(loss, inputs[0], create_graph=True)[0].float().square().sum()
    return output, *torch.autograd.grad(loss, inputs)


@needs_bfloat16
@pytest.mark.parametrize("twice", [False, True])
@pytest.mark.parametrize("onednn", [False, True])
@pytest.mark.parametrize("rough", [False, True])
def test_a_mixed_network_is_exact_unless_rough(monkeypatch, rough, onednn, twice):
    torch.manual_seed(0)
    monkeypatch.setattr(products, "PREFERS_ONEDNN", onednn)
    network, rows = mlp(89, [128, 100], 12, 1), torch.randn(600, 110, requires_grad=True)
    inputs = [rows, *network.parameters()]
    found = results(lambda: outputs_of(network, rows, rough), inputs, twice)
    assert "Mixed" in found[0].grad_fn.name()
    plain = results(lambda: torch.nn.Sequential(*network)(rows), inputs, twice)
    assert error(found[0], plain[0]) < (0.01 if rough else 1e-6)
    assert max(map(error, found[1:], plain[1:])) < (0.08 if rough else 0.01)


def test_a_network_whose_layers_were_changed_runs_as_it_stands():
    network, rows = mlp(128, [128], 2, 1), torch.randn(600, 128)
    network[1] = torch.nn.Tanh()
    assert torch.equal(network(rows), network[2](network[0](rows).tanh()))


@pytest.mark.parametrize("twice", [False, True])
@pytest.mark.parametrize("width", [37, 128, 400])
@pytest.mark.parametrize(("dtype", "allowed"), [(torch.float32, 1e-5), (torch.bfloat16, 0.02)])
def test_the_compiled_layer_norm_is_torchs(dtype, allowed, width, twice):
    torch.manual_seed(0)
    rows = (3 * torch.randn(2, 250, width) + 1).to(dtype).requires_grad_()
    inputs = [rows, torch.randn(2, 1, width, requires_grad=True)]
    found = results(lambda: layer_norm.normalised_relu(*inputs, dtype), inputs, twice)
    assert "Fused" in found[0].grad_fn.name()
    plain = results(lambda: torch.layer_norm(sum(inputs), [width]).relu(), inputs, twice)
    assert max(map(error, found, plain)) < allowed


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_nan_stays_in_its_row_and_shows(dtype):
    rows = torch.randn(2, 64, 128).to(dtype)
    rows[1, 5, 7] = torch.nan
    found = layer_norm.normalised_relu(rows, torch.zeros(2, 1, 128), dtype)
    assert found.isnan().any(-1).nonzero().tolist() == [[1, 5]]


@pytest.mark.parametrize("first_only", [False, True])
def test_a_large_twin_critic_is_near_its_float64_self(first_only):
    torch.manual_seed(0)
    critic, seen = TwinCritic(104, [128, 128]), torch.randn(384, 83)
    acted = torch.randn(384, 21, requires_grad=True)

    def exact():
        rows = torch.cat([seen, acted], 1).double()
        for depth, (weight, bias) in enumerate(zip(critic.weights, critic.biases, strict=True)):
            rows = torch.layer_norm(rows, [128]).relu() if depth else rows
            rows = rows @ weight.double() + bias
        return rows[: 2 - first_only, :, 0]

    inputs = [acted, *critic.parameters()]
    found = results(lambda: critic(seen, acted, first_only), inputs, twice=False)
    assert max(map(error, found, results(exact, inputs, twice=False))) < 0.1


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
