import numpy as np
import pytest
from creatures import creature
from helpers import config, plan, streams

from trex_rl.envs.engines import training_task, why_not_compiled
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.errors import BadInputError
from trex_rl.physics import CompiledBatch

TENDON = '<tendon><fixed stiffness="1"><joint joint="{}" coef="1"/></fixed></tendon></mujoco>'
READS_TIME = ("+stage.terms.age=own_joystick:clock_time", "+stage.reward.age=0.1")


def is_compiled(stage):
    return isinstance(training_task(stage, streams(1)).sim, CompiledBatch)


@pytest.mark.parametrize("name", ["hunting", "walk", "go1", "joystick"])
def test_training_is_compiled_and_does_not_depend_on_how_robots_are_shared(name):
    stage = config(f"stage={name}").stage
    assert why_not_compiled(stage) is None
    assert not isinstance(stage.make(streams(1)).sim, CompiledBatch)
    found = []
    for envs in (range(21), range(18, 21)):
        task, rows = training_task(stage, Streams.spawn(envs, 0, Purpose.TRAINING)), []
        assert isinstance(task.sim, CompiledBatch)
        task.max_steps = 12
        task.reset(np.arange(len(envs)))
        for actions in np.random.default_rng(0).normal(0, 0.5, (30, 21, task.model.nu)):
            outcome = task.step(actions[envs])
            task.reset(np.flatnonzero(outcome.terminated | outcome.truncated))
            seen = task.policy_inputs(), task.privileged_observations(), outcome.rewards
            rows.append(np.column_stack(seen)[-3:])
        found.append(rows)
    np.testing.assert_array_equal(*found)


def test_a_robot_that_blows_up_is_counted_and_leaves_the_others_alone():
    stage, found = config("stage=joystick").stage, []
    for value in (0, np.nan):
        task = training_task(stage, streams(3))
        task.reset(np.arange(3))
        task.qvel[1, 7] = value
        outcome = task.step(np.zeros((3, 12)))
        found.append(task.policy_inputs())
    assert outcome.blown_up.tolist() == outcome.terminated.tolist() == [False, True, False]
    assert np.isfinite([*found[1].ravel(), *outcome.rewards]).all()
    np.testing.assert_array_equal(found[0][::2], found[1][::2])


@pytest.mark.parametrize("cause", ["tendons", "field time"])
def test_what_is_not_covered_trains_in_mujoco_with_the_reason(tmp_path, cause):
    overrides = ["stage=joystick", *READS_TIME]
    if cause == "tendons":
        text = creature(4)
        joint = text.split('<motor joint="')[1].split('"')[0]
        (tmp_path / "robot.xml").write_text(text.replace("</mujoco>", TENDON.format(joint)))
        overrides[1:] = [f"stage.model={tmp_path / 'robot.xml'}"]
    stage = config(*overrides).stage
    assert cause in why_not_compiled(stage)
    assert not is_compiled(stage)
    with pytest.raises(BadInputError, match=f"engine=compiled.*{cause}"):
        plan(*overrides, "stage.training.engine=compiled")


def test_mujoco_can_be_asked_for_and_evaluation_has_no_choice():
    assert not is_compiled(config("stage.training.engine=mujoco").stage)
    with pytest.raises(BadInputError, match="always runs in MuJoCo"):
        config("stage.engine=compiled")
