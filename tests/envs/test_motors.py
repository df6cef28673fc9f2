import numpy as np
import pytest
from helpers import streams

from trex_rl.envs.stage import Stage


def started(robots=1, **changes):
    task = Stage.bundled("joystick", start={"angles": 0}, **changes).make(streams(robots))
    task.reset(np.arange(robots))
    return task


@pytest.mark.parametrize("periods", [1, 3])
def test_a_delay_shifts_the_targets_in_time_and_blends_none(periods):
    late, prompt = started(delay=0.02 * periods), started()
    actions = np.random.default_rng(0).normal(0, 0.3, (12, 1, 12))
    shifted = np.concatenate([np.zeros((periods, 1, 12)), actions])
    for asked, arriving in zip(actions, shifted, strict=False):
        late.step(asked)
        prompt.step(arriving)
    np.testing.assert_allclose(late.qpos, prompt.qpos, atol=1e-6)


def test_a_delay_within_a_period_counts_in_physics_steps():
    late, by_hand = started(delay=0.028), started()
    targets = [by_hand.robot.servos.controls(np.full((1, 12), each)) for each in (0, 0.4)]
    for _ in range(2):
        late.step(np.full((1, 12), 0.4))
    for by_hand.ctrl[:], substeps in zip(targets, (7, 3), strict=True):
        by_hand.sim.step(nstep=substeps)
    np.testing.assert_allclose(late.qpos, by_hand.qpos, atol=1e-6)


def test_within_its_backlash_a_servo_gives_no_torque():
    task = started()
    task.motors.backlash[:], task.position[:, 2] = 0.1, 5
    servos = task.robot.servos
    at_pose = (task.robot.anatomy.angles - servos.neutral) / servos.up
    task.step((at_pose + 0.04 / servos.up)[None])
    assert np.abs(task.joint_offsets).max() < 1e-5
    for _ in range(25):
        task.step((at_pose + 0.2 / servos.up)[None])
    assert np.median(task.joint_offsets) == pytest.approx(0.15, abs=0.03)


def test_each_range_is_what_episodes_draw_from():
    ranges = {"friction": [0.2, 1.5], "mass": [1, 1.5], "gains": [0.5, 0.6], "delay": [0.02, 0.05]}
    task = started(300, randomised=1, randomisation=ranges | {"gain_spread": 0})
    drawn = {
        "friction": task.sim.expand("geom_friction")[..., 0],
        "mass": task.sim.expand("body_mass").sum(1) / task.mass,
        "gains": task.sim.expand("actuator_gainprm")[..., 0] / task.model.actuator_gainprm[:, 0],
        "delay": task.motors.delays,
    }
    for name, (low, high) in ranges.items():
        ends = drawn[name].min(), drawn[name].max()
        assert ends == pytest.approx((low, high), abs=0.03 * (high - low)), name
