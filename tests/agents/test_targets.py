"""One environment that terminates at step 1, times out at step 3 and is cut at step 4."""

import numpy as np
import pytest
import torch
from composed import config
from helpers import TOY
from hypothesis import given
from hypothesis import strategies as st

from trex_rl.agents.advantage_scaling import AdvantageScaler
from trex_rl.agents.agent import Progress
from trex_rl.agents.build import build_agent, build_policy
from trex_rl.agents.networks import Normaliser
from trex_rl.agents.replay import Replay, Transitions
from trex_rl.agents.rollout import Rollout, advantages, n_step_returns


def column(*values):
    return np.float32(values)[:, None]


ROLLOUT = Rollout(
    observations=column(1, 2, 3, 4, 5)[..., None],
    actions=np.zeros((5, 1, 1), np.float32),
    rewards=column(1, 2, 4, 8, 16),
    next_observations=column(2, 6, 4, 7, 8)[..., None],
    terminated=column(0, 1, 0, 0, 0) > 0,
    ends=column(0, 1, 0, 1, 1) > 0,
    exogenous=np.zeros((5, 1), bool),
)
# With each value equal to its observation and gamma = lambda = 0.5, the deltas are
# 1+1-1, 2+0-2, 4+2-3, 8+3.5-4 and 16+4-5; only step 0 and step 2 add a quarter of the next.
ADVANTAGES = [1, 0, 3 + 7.5 / 4, 7.5, 15]


def agent(algorithm, *overrides):
    settings = config(*TOY, f"algorithm={algorithm}", "algorithm.gamma=0.5", *overrides).algorithm
    return build_agent(settings, build_policy(settings, 1, 1))


def test_advantages_by_hand():
    values, next_values = ROLLOUT.observations[..., 0], ROLLOUT.next_observations[..., 0]
    assert advantages(ROLLOUT, values, next_values, 0.5, 0.5)[:, 0].tolist() == ADVANTAGES


def test_ppo_bootstraps_from_the_true_last_observation():
    ppo = agent("ppo", "algorithm.gae_lambda=0.5")
    ppo.critic = torch.nn.Identity()
    advantage, returns = ppo.targets(ROLLOUT, ppo.rows(ROLLOUT.observations))
    assert advantage.tolist() == ADVANTAGES
    assert returns.tolist() == [2, 2, 7.875, 11.5, 20]


def test_a_surprise_reaches_the_critic_but_not_the_actor_unless_it_is_a_fall():
    ppo = agent("ppo", "algorithm.gae_lambda=0.5")
    ppo.critic = torch.nn.Identity()
    rollout = ROLLOUT._replace(rewards=column(1, -2, 4, 8, 16), exogenous=column(0, 1, 0, 1, 0) > 0)
    advantage, returns = ppo.targets(rollout, ppo.rows(rollout.observations))
    assert advantage.tolist() == [1 - 4 / 4, -4, 3, 0, 15]
    assert returns.tolist() == [1, -2, 7.875, 11.5, 20]


@pytest.mark.parametrize("power", [0.5, 1])
def test_evening_shrinks_the_lead_of_turbulent_states_and_keeps_the_order_within_each(power):
    torch.manual_seed(0)
    spread, turbulent = AdvantageScaler(1, torch.device("cpu")), torch.arange(1000) < 200
    for _ in range(60):
        advantage = torch.randn(1000) * torch.where(turbulent, 0.16, 0.01)
        evened = spread.even_out(2.0 * turbulent[:, None] - 1, advantage, power)
    lead = evened[turbulent].std() / evened[~turbulent].std()
    assert lead.item() == pytest.approx(16 ** (1 - power), rel=0.25)
    assert torch.equal(evened[turbulent].argsort(), advantage[turbulent].argsort())


@pytest.mark.parametrize(("share", "expected"), [(0, 0.5), (0.4, 0.5), (0.55, 0.25), (1, 0)])
def test_ppos_lambda_moves_to_its_final_value(share, expected):
    ppo = agent("ppo", "algorithm.gae_lambda=0.5", "algorithm.final_gae_lambda=0")
    ppo.critic = torch.nn.Identity()
    ppo.schedule_horizon(Progress(share, 0, 1))
    advantage, _ = ppo.targets(ROLLOUT, ppo.rows(ROLLOUT.observations))
    assert advantage[2].item() == pytest.approx(3 + 7.5 * 0.5 * expected)


def test_ppo_bootstraps_with_the_final_discount():
    ppo = agent("ppo", "algorithm.horizon_growth=2")
    ppo.critic = torch.nn.Identity()
    ppo.schedule_horizon(Progress(1, 0, 1))
    assert ppo.targets(ROLLOUT, ppo.rows(ROLLOUT.observations))[1][-1] == 16 + 0.75 * 8


@pytest.mark.parametrize("algorithm", ["sac", "td3"])
def test_replay_bootstraps_with_the_final_discount_however_old_its_rows(algorithm):
    learner = agent(algorithm, "algorithm.horizon_growth=2", "algorithm.n_step=3")
    learner.learn(ROLLOUT, Progress(0, 0, 1))
    learner.schedule_horizon(Progress(1, 0, 1))
    (batch,) = learner.draw_batches(1)
    assert batch.discounts.unique().tolist() == pytest.approx([0, 0.75**2, 0.75])


def test_n_step_returns_by_hand():
    returns, ahead, discounts = n_step_returns(ROLLOUT, 0.5, 3)
    assert returns[:, 0].tolist() == [1 + 2 / 2, 2, 4 + 8 / 2, 8, 16]
    assert ahead[:, 0, 0].tolist() == [6, 6, 7, 7, 8]
    assert discounts[:, 0].tolist() == [0, 0, 0.25, 0.5, 0.5]


@given(st.integers(0, 10**6), st.integers(1, 8))
def test_n_step_returns_equal_a_plain_loop(seed, n):
    random = np.random.default_rng(seed)
    rewards, seen = random.random((2, 7, 3), np.float32)
    ends = random.random((7, 3)) < 0.3
    terminated = ends & (random.random((7, 3)) < 0.5)
    ends[-1] = True
    found = n_step_returns(Rollout(seen, seen, rewards, seen, terminated, ends, ends), 0.9, n)
    for t, env in np.ndindex(7, 3):
        last = min(t + n - 1, t + ends[t:, env].argmax())
        total = sum(0.9 ** (k - t) * rewards[k, env] for k in range(t, last + 1))
        expected = total, seen[last, env], 0.9 ** (last - t + 1) * (not terminated[last, env])
        assert [part[t, env] for part in found] == pytest.approx(expected, rel=1e-5)


class TwoCritics(torch.nn.Module):
    def forward(self, observations, actions):
        return torch.stack([observations[:, 0] + 100, observations[:, 0]])


@pytest.mark.parametrize(("algorithm", "bonus"), [("td3", 0), ("sac", 0.5 * 2)])
def test_off_policy_targets_take_the_lower_critic_and_sac_adds_entropy(algorithm, bonus):
    learner = agent(algorithm, *["algorithm.initial_temperature=0.5"] * (algorithm == "sac"))
    learner.target_critic = TwoCritics()
    learner.draw = lambda seen: (torch.zeros_like(seen), torch.full((len(seen),), -2.0), None)
    parts = (ROLLOUT.observations, ROLLOUT.actions, *n_step_returns(ROLLOUT, 0.5, 3))
    expected = [2, 2, 8 + (7 + bonus) / 4, 8 + (7 + bonus) / 2, 16 + (8 + bonus) / 2]
    assert learner.targets(Transitions(*map(learner.rows, parts))).tolist() == pytest.approx(
        expected
    )


def test_sacs_log_density_is_that_of_a_squashed_gaussian():
    sac, seen = agent("sac"), torch.linspace(-1, 1, 50)[:, None]
    actions, log_density, _ = sac.draw(seen)
    mean, log_std = sac.policy.distribution(seen)
    squashed = torch.distributions.TransformedDistribution(
        torch.distributions.Normal(mean, log_std.exp()), torch.distributions.TanhTransform()
    )
    torch.testing.assert_close(log_density, squashed.log_prob(actions)[:, 0], atol=1e-3, rtol=0)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=5))
def test_the_normaliser_equals_the_statistics_of_all_rows(sizes):
    rows = 5 + 3 * torch.randn(sum(sizes), 2, generator=torch.Generator().manual_seed(0))
    normaliser = Normaliser(2)
    for part in rows.split(sizes):
        normaliser.update(part)
    torch.testing.assert_close(normaliser.mean, rows.mean(0))
    torch.testing.assert_close(normaliser.variance, rows.var(0, correction=0), atol=1e-4, rtol=1e-4)


@given(st.lists(st.integers(1, 14), min_size=1, max_size=5))
def test_replay_keeps_the_latest_rows_whole(sizes):
    replay = Replay(10, 1, 1, torch.device("cpu"))
    for part in torch.arange(float(sum(sizes))).split(sizes):
        replay.add(Transitions(part[:, None], part[:, None], part, part[:, None], part))
    batch = replay.sample(500)
    assert set(batch.returns.tolist()) == set(range(sum(sizes))[-10:])
    assert all(torch.equal(part.flatten(), batch.returns) for part in batch)
