"""stage=joystick on bodies that it has never seen."""

import numpy as np
import pytest
from creatures import creature
from helpers import config, streams

from trex_rl import Trainer


@pytest.fixture
def task(tmp_path):
    def make(text, *overrides, robots=2, training=False):
        (tmp_path / "robot.xml").write_text(text)
        model = f"stage.model={tmp_path / 'robot.xml'}"
        made = config("stage=joystick", model, *overrides).stage.make(streams(robots), training)
        made.reset(np.arange(robots))
        return made

    return make


@pytest.mark.parametrize(("legs", "scale"), [(2, 1), (2, 0.5), (4, 0.4), (4, 2), (6, 1)])
@pytest.mark.parametrize("training", [False, True])
def test_a_strange_body_stands_on_bent_legs_and_mirrors_its_motion(task, legs, scale, training):
    calm = ["stage.training.randomised=0", "stage.training.noise=0", "stage.training.pushed=0"]
    env = task(creature(legs, scale, seed=legs), *calm, training=training)
    body, mirror = env.robot.anatomy, env.symmetry
    assert (len(body.legs), body.doubts) == (legs, [])
    assert np.abs(body.angles).max() > 0.4
    assert list(body.gait.offsets) == [0, 0.5, 0.5, 0, 0, 0.5][:legs]
    env.qpos[:] = env.robot.pose
    env.commands.set([(0.3, 0.2, 0.1), (0.3, -0.2, -0.1)])
    env.clock.phase[1] = 0.5
    env._encoding.take(0 * env.observe())
    for action in 0.03 * np.random.default_rng(0).standard_normal((12, env.model.nu)):
        outcome = env.step(np.array([action, mirror.actions(action)]))
    seen = np.hstack([env.policy_inputs(), env.privileged_observations()])
    np.testing.assert_allclose(
        env.env_spec(True).symmetry.observations(seen[0]), seen[1], atol=0.02
    )
    assert outcome.rewards[0] == pytest.approx(outcome.rewards[1], abs=0.01)
    assert env.height == pytest.approx(body.height, rel=0.06)


@pytest.mark.parametrize(("legs", "scale"), [(2, 1.4), (6, 0.5)])
def test_a_style_of_walking_is_stated_in_factors_that_suit_any_body(task, legs, scale):
    body = creature(legs, scale)
    usual = task(body, "stage.cadence=1", "stage.step_height=1", "stage.trunk_height=0.96")
    styled = task(body, "stage.cadence=0.8", "stage.step_height=0.5", "stage.trunk_height=0.7")
    assert styled.robot.gait.hertz[0] == pytest.approx(0.8 * usual.robot.gait.hertz[0])
    assert styled.robot.gait.lift[0] == pytest.approx(0.5 * usual.robot.gait.lift[0])
    for env, cost in ((usual, 0.21), (styled, 0)):
        env.position[:, 2] += 0.7 * env.robot.standing_height - env.height
        assert env.terms["height"](env) == pytest.approx(cost)


def test_evaluation_keeps_the_files_physics_and_training_varies_the_hardware(task):
    fine, coarse = task(creature(4)), task(creature(4), training=True)
    assert (fine.model.opt.timestep, coarse.model.opt.timestep) == (0.002, 0.01)
    assert fine.model.ngeom > coarse.model.ngeom == 5
    for name in ("body_mass", "geom_friction", "actuator_gainprm"):
        assert not np.array_equal(*coarse.sim.expand(name))
    assert coarse.motors.delays.all()
    assert not fine.motors.delays.any()


@pytest.mark.parametrize("stage", ["balance", "locomotion", "hunting"])
def test_the_trex_stages_are_the_same_task_at_any_size(tmp_path, stage):
    found = []
    for scale in (0.5, 2):
        (model := tmp_path / f"{scale}.xml").write_text(creature(4, scale))
        own = config(f"stage={stage}", f"stage.model={model}").stage
        env = own.make(streams(1))
        env.reset(np.arange(1))
        gate = own.scaled_gate().get("mean_forward_velocity")
        outcome = env.step(np.zeros((1, env.model.nu)))
        assert not outcome.terminated.any()
        assert env.motion().feet_down.shape == (1, 4)
        assert len(env.symmetry.observations.index) == env.observe().shape[1]
        lengths = [env.prey_distance()[0], env.prey[0, 2]]
        speeds = [env.goal_speed[0], gate.min if gate else 0]
        found.append([*np.divide(lengths, scale), *np.divide(speeds, scale**0.5)])
    assert found[0] == pytest.approx(found[1], rel=0.03)


@pytest.mark.parametrize(("progress", "steps"), [(0, True), (1, False)])
def test_a_zero_command_asks_for_steps_early_in_training_and_for_rest_later(task, progress, steps):
    env = task(creature(4), "stage.training.standing=1", "stage.training.pushed=0", training=True)
    env.progress, asked = progress, []
    for _ in range(60):
        env.step(np.zeros((2, env.model.nu)))
        asked.append(env.clock.swinging.any())
    assert any(asked[30:]) == steps


@pytest.mark.system
def test_a_strange_body_learns_to_follow_the_joystick(tmp_path):
    (model := tmp_path / "robot.xml").write_text(creature(6, 0.8, seed=1))
    trainer = Trainer("stage=joystick", f"stage.model={model}", "timesteps=500000")
    before, after = trainer.evaluate(4), trainer.learn().evaluate(4)
    assert after["falls"] == 0
    assert after["linear_error"] < before["linear_error"] / 2


@pytest.mark.parametrize("scale", [0.55, 0.7, 1.2, 2])
def test_a_narrow_biped_stands_wider_and_steps_faster_to_catch_a_push_from_the_side(task, scale):
    env = task(creature(2, scale))
    env.commands.now[:] = 0
    capture_point = 0.5 * env.speed_unit * np.sqrt(env.size / 9.81)
    wanted = max(capture_point, 1.25 * 0.11 * scale)
    aside = np.c_[[0.98, 1.02]] * wanted * np.sign(env.robot.foot_offsets)
    env.feet.positions[:] = env.position[:, None] + aside[..., None] * env.rotation[:, None, :, 1]
    too_narrow, wide_enough = env.terms["narrow"](env)
    assert too_narrow > wide_enough == 0
    quickening = env.robot.gait.hertz[0] / env.robot.anatomy.gait.hertz[0]
    assert quickening == pytest.approx(wanted / (1.25 * 0.11 * scale))
    assert task(creature(2, scale), "stage.hertz=2").robot.gait.hertz == (2,)


def test_a_steady_shortfall_lags_and_a_sway_hardly_does(task):
    env = task(creature(4))
    env.commands.set((0, 0.2, 0))
    for step in range(150):
        env.root_velocity[:, 1] = 0.1, 0.2 + 0.2 * np.sin(2 * np.pi * 1.5 * step * env.dt)
        env.sense()
    steady, swaying = env.term("lag") * env.speed_unit
    assert steady == pytest.approx(0.1, abs=0.005)
    assert swaying < 0.04
