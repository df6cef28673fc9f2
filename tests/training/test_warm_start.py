import numpy as np
import pytest
import torch
from helpers import SMALL

from trex_rl import Trainer
from trex_rl.agents.rollout import Rollout
from trex_rl.training import sampler
from trex_rl.training import trainer as trainer_module
from trex_rl.training.rollout_worker import RolloutWorker


@pytest.mark.parametrize(
    ("algorithm", "source"), [("ppo", ""), ("ppo", "policy.onnx"), ("td3", "")]
)
def test_a_lopsided_parent_gives_a_symmetric_child_that_acts_like_it(
    tmp_path, monkeypatch, algorithm, source
):
    monkeypatch.setattr(trainer_module, "DISTILLED_STEPS", 4000)
    settings = [f"algorithm={algorithm}", "algorithm.hidden=[32]", "algorithm.num_envs=64"]
    parent = Trainer(*settings, "algorithm.symmetry=false").learn(1024)
    with torch.no_grad():
        parent.agent.policy.actor[-1].weight *= 10
    parent.save(tmp_path)
    child = Trainer(*settings, f"init_from={tmp_path / source}")
    seen = parent.worker.sample(length=8, timesteps=0)[0].observations[-1]
    mirror = child.env_spec.symmetry
    mirrored = mirror.observations(seen)
    mean = (parent.predict(seen) + mirror.actions(parent.predict(mirrored))) / 2
    assert np.abs(child.predict(seen) - mean).mean() < 0.4 * np.abs(mean).mean()
    for _ in range(2):
        expected = mirror.actions(child.predict(seen))
        np.testing.assert_allclose(child.predict(mirrored), expected, atol=1e-4)
        child.learn(1024)


def test_ppo_inherits_its_critic_with_the_scale_of_its_returns(tmp_path):
    parent = Trainer(*SMALL).learn(512)
    parent.save(tmp_path)
    child = Trainer(*SMALL, f"init_from={tmp_path}")
    rollout, _ = parent.worker.sample(length=8, timesteps=0)
    own, inherited = (
        agent.targets(rollout, agent.policy.normaliser(agent.rows(rollout.observations)))[1]
        for agent in (parent.agent, child.agent)
    )
    torch.testing.assert_close(inherited, own)


@pytest.mark.parametrize("stage", ["balance", "go1"])
@pytest.mark.parametrize("workers", [1, 2, 3])
def test_the_number_of_rollout_workers_changes_no_digit(stage, workers):
    trainer = Trainer(f"stage={stage}", "algorithm.num_envs=7")
    weights = {key: value.numpy() for key, value in trainer.agent.policy.state_dict().items()}
    request = {"length": 60, "timesteps": 0, "weights": weights}
    alone, _ = trainer.worker.sample(**request)
    shares = (RolloutWorker(trainer.config, 1, index + 1, workers) for index in range(workers))
    shared = Rollout.join([worker.sample(**request)[0] for worker in shares])
    for name in ("observations", "actions", "rewards", "ends"):
        np.testing.assert_array_equal(getattr(shared, name), getattr(alone, name), name)


@pytest.mark.parametrize("workers", [2, 3, 7])
def test_workers_that_share_many_robots_each_run_only_their_blocks(monkeypatch, workers):
    monkeypatch.setattr(sampler, "BLOCK", 8)
    trainer = Trainer("algorithm.num_envs=43")
    alone, _ = trainer.worker.sample(length=3, timesteps=0)
    shares = [RolloutWorker(trainer.config, 1, index + 1, workers) for index in range(workers)]
    policy, rows = trainer.agent.policy, []
    policy.normaliser.register_forward_hook(lambda _, given, __: rows.append(len(given[0])))
    for worker in shares:
        worker.policy = policy
    shared = Rollout.join([worker.sample(length=3, timesteps=0)[0] for worker in shares])
    np.testing.assert_array_equal(shared.actions, alone.actions)
    assert sum(rows) / 3 <= 43 + 8 * (workers - 1)


@pytest.mark.parametrize("name", ["ppo", "sac", "td3"])
@pytest.mark.parametrize("source", ["", "policy.onnx"])
def test_a_fine_tune_moves_no_statistics_under_its_policy(tmp_path, name, source):
    settings = [*SMALL, f"algorithm={name}"]
    parent = Trainer(*settings).learn(256)
    parent.agent.policy.actor[-1].weight.data *= 30
    parent.save(tmp_path)
    rollout, _ = parent.worker.sample(length=16, timesteps=0)
    start = [f"init_from={tmp_path / source}", "algorithm.inherited_samples=100"]
    child = Trainer(*settings, *start)
    normaliser = child.agent.policy.normaliser
    before, seen = normaliser.std, rollout.observations.reshape(-1, 83)
    seen = seen[normaliser(torch.tensor(seen)).abs().amax(1).numpy() < 7]  # None is clipped.

    spread = 1.2 * np.random.default_rng(0).standard_normal((16, 4, 83), np.float32) + 0.5
    changed = normaliser.mean.numpy() + before.numpy() * spread
    changed[..., :3] = 20 * changed[..., :3] + 1  # These outgrow the parent's statistics,
    changed[..., -1] = np.linspace(2, 6, 4)  # and the parent never saw this one vary.
    child.resume(child.checkpoint().tensors, 0, 0)
    for _ in range(5):
        child.agent.update_observation_statistics(rollout._replace(observations=changed))
    np.testing.assert_allclose(child.predict(seen), parent.predict(seen), atol=1e-3)
    assert (normaliser.std == before)[3:-1].float().mean() > 0.9
    assert normaliser(torch.tensor(changed))[..., [0, 1, 2, -1]].abs().max() < 6
    assert normaliser.std[-1] > 1
