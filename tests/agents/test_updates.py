"""One round of each update rule, on experience whose right lesson is known."""

import numpy as np
import pytest
import torch
from composed import config
from helpers import SMALL, TOY

from trex_rl.agents.agent import Progress
from trex_rl.agents.build import build_agent, build_policy
from trex_rl.agents.rollout import Rollout

START = Progress(0, 10**6, 10**9)
OFF_POLICY = ["algorithm.min_updates=0", "algorithm.batch_size=64", "algorithm.n_step=1"]
STATE = torch.zeros(1, 1)


def agent(name, *overrides):
    torch.manual_seed(0)
    own = [] if name == "ppo" else OFF_POLICY
    settings = config(
        *TOY, *SMALL, f"algorithm={name}", "algorithm.lr=1e-2", *own, *overrides
    ).algorithm
    return build_agent(settings, build_policy(settings, 1, 1))


def bandit(reward, terminated=True):
    """One state, in which every action has been tried."""
    actions, shape = np.linspace(-1, 1, 256, dtype=np.float32).reshape(1, -1, 1), (1, 256)
    seen, ends = np.zeros_like(actions), np.ones(shape, bool)
    return Rollout(seen, actions, reward(actions[..., 0]), seen, ends & terminated, ends, ~ends)


@pytest.mark.parametrize("name", ["ppo", "sac", "td3"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_actor_moves_toward_the_better_actions(name, sign):
    learner = agent(name)
    for _ in range(3):
        learner.learn(bandit(lambda action: sign * action), START)
    assert sign * learner.policy(STATE).item() > 0.02


def test_ppos_clip_stops_the_gradient_only_on_the_side_that_gains():
    ratio = torch.tensor([1.5, 0.5, 1.5, 0.5, 1.0], requires_grad=True)
    agent("ppo").policy_loss(ratio, torch.tensor([1.0, -1, -1, 1, 1])).backward()
    assert (5 * ratio.grad).tolist() == pytest.approx([0, 0, 1, -1, -1])


def test_ppos_critic_moves_toward_the_returns():
    learner, rollout = agent("ppo"), bandit(np.sign)
    rollout = rollout._replace(observations=rollout.actions)
    for _ in range(8):
        metrics = learner.learn(rollout, START)
    assert metrics["explained_variance"] > 0.8


@pytest.mark.parametrize("name", ["sac", "td3"])
@pytest.mark.parametrize(("terminated", "rewards"), [(True, 1), (False, 2)])
def test_values_reach_the_sum_of_discounted_rewards(name, terminated, rewards):
    pace = ["algorithm.gamma=0.5", "algorithm.tau=0.3", "algorithm.updates_per_step=0.8"]
    learner = agent(name, *pace, *["algorithm.initial_temperature=1e-6"] * (name == "sac"))
    learner.learn(bandit(np.ones_like, terminated), START)
    scaled_reward = 10 * (1 - 0.5)
    values = learner.critic(STATE, learner.policy(STATE))
    assert values.flatten().tolist() == pytest.approx([rewards * scaled_reward] * 2, rel=0.1)


@pytest.mark.parametrize("name", ["sac", "td3"])
def test_targets_trail_their_networks_by_tau(name):
    learner = agent(name, "algorithm.tau=0.25", f"algorithm.updates_per_step={1 / 256}")
    pairs = [(learner.critic, learner.target_critic)]
    pairs += [(learner.policy.actor, learner.target_actor)] if name == "td3" else []
    flat = torch.nn.utils.parameters_to_vector
    before = [flat(target.parameters()).clone() for _, target in pairs]
    learner.learn(bandit(lambda action: action), START)
    for (network, target), old in zip(pairs, before, strict=True):
        change = flat(network.parameters()) - old
        assert change.abs().max() > 1e-3
        torch.testing.assert_close(flat(target.parameters()) - old, 0.25 * change)


def test_td3_bootstraps_from_its_target_actor():
    learner = agent("td3", "algorithm.smoothing=0")
    learner.target_critic.forward = lambda seen, actions: actions.T.expand(2, -1)
    learner.policy.actor[-1].bias.data.fill_(3)
    assert learner.next_values(STATE).item() == 0


@pytest.mark.parametrize(("target_noise", "rises"), [(1e-3, False), (10, True)])
def test_sacs_temperature_steers_toward_the_target_entropy(target_noise, rises):
    learner = agent("sac", f"algorithm.target_noise={target_noise}")
    before = learner.log_temperature.item()
    learner.learn(bandit(np.ones_like), START)
    assert (learner.log_temperature.item() > before) == rises


def test_sacs_actor_widens_where_entropy_is_all_that_pays():
    learner = agent("sac", "algorithm.initial_temperature=10", "algorithm.noise=0.05")
    learner.learn(bandit(np.ones_like), START)
    assert learner.policy.distribution(STATE)[1].exp().item() > 0.055


@pytest.mark.parametrize("unit", [1e-3, 1e-7])
def test_ppo_learns_from_rewards_in_tiny_units(unit):
    settings = agent("ppo").settings
    policy = build_policy(settings, 1, 1)
    policy.normaliser.find_units()
    learner, rollout = build_agent(settings, policy), bandit(lambda action: unit * np.sign(action))
    rollout = rollout._replace(observations=rollout.actions)
    for _ in range(8):
        metrics = learner.learn(rollout, START)
    values = learner.targets(rollout, policy.normaliser(learner.rows(rollout.observations)))[0]
    assert values.abs().mean() < 0.5 * unit, metrics
