import mujoco
import numpy as np
import pytest
from creatures import creature
from helpers import config, streams

from trex_rl.errors import BadInputError

KINDS = ["rough", "slopes", "stairs"]


def make(stage, kind, robots=1, training=False):
    env = config(f"stage={stage}", f"stage.terrain={kind}").stage.make(streams(robots), training)
    env.reset(np.arange(robots))
    return env


@pytest.mark.parametrize("kind", KINDS)
def test_the_heights_that_rewards_use_are_those_of_the_ground(kind):
    env, found = make("joystick", kind), []
    data = mujoco.MjData(env.model)
    mujoco.mj_forward(env.model, data)
    places = env.position + np.random.default_rng(0).uniform((0, -1, 0), (3, 1, 0), (200, 3))
    for x, y, _ in places:
        start, down = np.array([x, y, 9]), np.array([0.0, 0, -1])
        found.append(9 - mujoco.mj_ray(env.model, data, start, down, None, 1, -1, None))
    assert np.ptp(found) > 0.8 * env.ground.hardest
    miss = np.abs(env.ground.heights_under(places[None])[0] - found).mean()
    assert miss < (0.25 if kind == "rough" else 0.03) * env.ground.hardest


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("stage", ["balance", "hunting", "walk", "joystick"])
def test_a_robot_stands_on_the_course_and_notices_nothing_at_its_edge(stage, kind):
    stays, leaves = make(stage, kind), make(stage, kind)
    period = leaves.ground.period
    for places in (leaves.position, leaves.feet.positions, leaves.sim.mocap_pos):
        places[..., 0] += period
    for _ in range(20):
        outcomes = [env.step(np.zeros((1, env.model.nu))) for env in (stays, leaves)]
        assert outcomes[0].rewards == pytest.approx(outcomes[1].rewards, abs=1e-4)
    assert not stays.fallen.any()
    assert stays.height == pytest.approx(stays.robot.standing_height, rel=0.2)
    assert stays.feet.down.any() or not stays.robot.foot_sensors
    assert (leaves.motion().position - stays.motion().position)[0, 0] == pytest.approx(period)


def test_training_grows_harder_with_success_and_evaluation_is_the_hardest():
    env = make("balance", "stairs", robots=2, training=True)
    env.progress = 0
    for fallen, levels in [([0, 0], [1, 1]), ([0, 1], [2, 0]), ([0, 1], [3, 0])]:
        env.step(np.zeros((2, env.model.nu)))
        env.fallen[:] = fallen
        env.reset(np.arange(2))
        assert list(env.ground.levels - 1) == levels
    assert make("balance", "stairs").ground.levels == [5]
    resumed = config("stage=balance", "stage.terrain=stairs").stage.make(streams(2), True)
    resumed.restore_curriculum(env.curriculum())
    resumed.progress = 0
    resumed.reset(np.arange(2))
    assert list(resumed.ground.levels) == [4, 1]


@pytest.mark.parametrize(("progress", "due"), [(0.35, 3), (0.6, 5), (1, 5)])
def test_half_of_the_episodes_keep_up_with_the_budget(progress, due):
    env = make("balance", "stairs", robots=200, training=True)
    env.progress = progress
    env.reset(np.arange(200))
    assert set(env.ground.levels) == {1, due}
    assert np.mean(env.ground.levels == due) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("legs", [2, 4])
def test_a_biped_that_sees_the_ground_bends_its_knees_further_on_any_terrain(tmp_path, legs):
    (file := tmp_path / "robot.xml").write_text(creature(legs))

    def reach(*overrides):
        stage = config("stage=joystick", f"stage.model={file}", *overrides).stage
        return stage.make(streams(1)).robot.servos.up

    seeing = reach("stage.height_scan=true")
    assert (seeing > reach()).sum() == (2 if legs == 2 else 0)
    assert list(reach("stage.height_scan=true", "stage.terrain=stairs")) == list(seeing)
    assert set(reach("stage.height_scan=true", "stage.action_range=0.5")) == {0.5}


@pytest.mark.parametrize(("kind", "whole"), [("stairs", True), ("rough", False)])
def test_more_than_the_feet_can_bump_into_stairs_in_training(tmp_path, kind, whole):
    (file := tmp_path / "robot.xml").write_text(creature(4))
    stage = config("stage=joystick", f"stage.model={file}", f"stage.terrain={kind}").stage
    model = stage.make(streams(1), training=True).model
    own = model.geom_bodyid > 0
    assert model.geom_conaffinity[own].sum() == (13 if whole else 4)
    assert not model.geom_contype[own].any()


@pytest.mark.parametrize("kind", ["rough", "stairs"])
def test_some_weights_change_on_stairs_alone(kind):
    def terms(factors):
        keys = f"stage.terrain={kind}", "stage.on_stairs=null", f"stage.on_stairs={factors}"
        env = config("stage=joystick", *keys).stage.make(streams(2))
        env.reset(np.arange(2))
        return env.step(np.full(env.actions.shape, 0.3)).terms

    plain, changed = terms("{}"), terms("{power:0.25}")
    assert plain["power"].all()
    plain["power"] *= 0.25 if kind == "stairs" else 1
    np.testing.assert_equal(changed, plain)
    with pytest.raises(BadInputError, match=r"stage\.on_stairs.*power"):
        terms("{powr:1}")


@pytest.mark.parametrize(("legs", "pushed", "pace"), [(2, 0.35, 1), (4, 1, 0.85)])
def test_a_biped_that_sees_stairs_keeps_its_pace_and_is_pushed_less(tmp_path, legs, pushed, pace):
    (file := tmp_path / "robot.xml").write_text(creature(legs))

    def make_on(kind):
        keys = f"stage.terrain={kind}", "stage.height_scan=true", "stage.training.pushed=1"
        env = config("stage=joystick", f"stage.model={file}", *keys).stage.make(streams(200), True)
        env.progress = 1
        env.reset(np.arange(200))
        return env

    flat, stairs = make_on("flat"), make_on("stairs")
    assert stairs.robot.gait.hertz[0] == pytest.approx(pace * flat.robot.gait.hertz[0])
    forces = [stairs.pushes.forces(np.full(200, step)).any(1) for step in range(250)]
    assert np.any(forces, 0).mean() == pytest.approx(pushed, abs=0.1)
