import numpy as np
import pytest
from creatures import creature
from helpers import streams

from trex_rl.envs.engines import training_task
from trex_rl.envs.stage import Stage
from trex_rl.evaluation.episodes import evaluate
from trex_rl.evaluation.gates import gate_misses


@pytest.fixture
def stage(tmp_path):
    def make(legs=4, **changes):
        (model := tmp_path / "robot.xml").write_text(creature(legs))
        return Stage.bundled("getup", model=str(model), **changes)

    return make


@pytest.mark.parametrize("legs", [2, 4, 6])
def test_an_episode_starts_at_rest_and_lying_on_the_floor(stage, legs):
    env = stage(legs).make(streams(12))
    env.reset(np.arange(12))
    lowest = env._underside.lowest(env.sim.xpos, env.sim.xmat)
    assert np.abs(lowest).max() < 0.02
    assert not env.qvel.any()
    env.step(np.zeros((12, env.model.nu)))
    assert not env.stands.any()
    assert len(np.unique(env.joint_offsets.round(2), axis=0)) == 12


def test_no_action_drives_a_joint_much_past_its_speed(stage):
    env, random = stage(joint_speed=5).make(streams(8)), np.random.default_rng(0)
    env.reset(np.arange(8))
    env.origin[:, 2] += 100  # The ground can knock a joint faster.
    speeds = []
    for step in range(80):
        if step % 10 == 0:
            actions = random.choice([-1, 1], (8, env.model.nu))
        env.step(actions)
        speeds.append(np.abs(env.joint_speeds).max())
    assert 4 < np.percentile(speeds, 90) < 5.2
    assert max(speeds) < 7  # One link can still swing another.


def test_a_robot_that_stays_down_fails_its_gate_and_one_that_stands_passes(stage):
    def idle(seen):
        return np.zeros((len(seen), 12))

    down = stage(seconds=4, action_range=0.01)
    failed = evaluate(idle, down, 30)
    assert (failed.means()["falls"], failed.means()["seconds_down"]) == (1, pytest.approx(4))
    assert {ending.cause for ending in failed.endings} <= {"tilt", "height"}
    assert len(gate_misses(down.gate, failed.means(), 30)) == 2
    some_up = evaluate(idle, stage(seconds=4, midway_starts=1, start_angles=0), 10)
    stood = [ending.metrics for ending in some_up.endings if ending.cause == "time"]
    assert stood
    assert all(each["falls"] == 0 and each["seconds_down"] <= 3 for each in stood)


def test_the_harness_fades_in_training_and_never_helps_an_evaluation(stage):
    def lifts(env, progress):
        env.progress = progress
        env.reset(np.arange(4))
        env.step(np.zeros((4, 12)))
        return np.abs(env.sim.xfrc_applied).max()

    trained = training_task(stage(), streams(4))
    assert lifts(trained, 0) > 0.1 * trained.robot.weight
    assert lifts(trained, 0.6) == lifts(stage().make(streams(4)), 0) == 0
