import numpy as np
import pytest
from composed import config
from helpers import streams

from trex_rl.agents.build import build_policy
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.training.sampler import Sampler


@pytest.mark.parametrize(
    ("ends", "length", "terminates"), [(3, 3, True), (5, 5, True), (99, 5, False)]
)
def test_no_transition_spans_a_reset(ends, length, terminates):
    trial = config("stage=gym", "stage.env_id=toys:Count-v0", f"+stage.env_kwargs.ends={ends}")
    sampler = Sampler(trial.stage.make(streams(6)), np.random.default_rng(0))
    rollout, sums = sampler.sample(build_policy(trial.algorithm, 2, 1), 23)
    (count, tag), (next_count, next_tag) = rollout.observations.T, rollout.next_observations.T
    assert (next_count == count + 1).all()
    assert (next_tag == tag).all()
    assert (next_count == rollout.rewards.T).all()
    assert (((next_count == length) & terminates) == rollout.terminated.T).all()
    assert (rollout.ends.T[:, :-1] == (count[:, 1:] == 0)).all()
    assert rollout.ends[-1].all()
    # Episodes that were cut to spread the robots out are not reported.
    assert sums["episode_length"] / sums["episodes"] == length
    assert sums["episode_return"] / sums["episodes"] == sum(range(length + 1))


def test_initial_weights_give_way_to_the_final_ones():
    stage = config("stage.reward.slip=-3", "+stage.initial_reward.slip=-1").stage
    assert [stage.weights_at(share)["slip"] for share in (0, 0.375, 1)] == pytest.approx(
        [-1, -2, -3]
    )
    assert stage.weights_at(1) == stage.reward


def test_blow_ups_are_counted():
    trial = config()
    sampler = Sampler(trial.stage.make(streams(4)), np.random.default_rng(0))
    sampler.task.qvel[2] = np.nan
    rollout, sums = sampler.sample(build_policy(trial.algorithm, 83, 21), 3)
    assert sums["blow_ups"] == rollout.terminated.sum() == 1


def test_streams_differ_between_envs_seeds_purposes_and_restarts():
    draws = [
        Streams.spawn(range(8), seed, purpose, step).uniform(np.arange(8), 0, 1, 4)
        for seed in range(4)
        for purpose in Purpose
        for step in range(3)
    ]
    assert len(np.unique(draws)) == np.size(draws)
