import mujoco
import numpy as np
import pytest
from helpers import streams
from hypothesis import given
from hypothesis import strategies as st

from trex_rl.envs.geometry import directions
from trex_rl.envs.robots.trex.robot import MODEL_FILE
from trex_rl.envs.stage import Stage
from trex_rl.evaluation.episodes import evaluate


def started(stage, count=1, seed=0, **changes):
    task = Stage.bundled(stage, **changes).make(streams(count, seed))
    task.reset(np.arange(count))
    return task


def statue(observations):
    return np.zeros((len(observations), 21))


def test_the_body_has_the_published_figures():
    model = mujoco.MjModel.from_xml_path(str(MODEL_FILE))
    assert np.bincount(model.jnt_type).tolist() == [1, 2, 0, 25]
    assert (model.nu, model.nv) == (21, 37)
    assert 78 < model.body_subtreemass[1] < 88
    masses = {
        "pelvis": 35,
        "neck": 5,
        "skull": 9,
        "left_thigh": 5,
        "left_shank": 3.5,
        "left_foot": 1.2,
    }
    assert {name: model.body(name).mass[0] for name in masses} == pytest.approx(masses)
    assert model.body("tail_1").subtreemass[0] == pytest.approx(16)
    widths = np.degrees(np.ptp(model.jnt_range[model.actuator_trnid[:, 0]], axis=1))
    leg = [130, 50, 100, 100, 75, 75, 75]
    assert widths == pytest.approx([70, 40, 60, *leg, *leg, 24, 16, 24, 24])
    assert model.actuator_forcelimited.all()
    assert np.abs(model.actuator_forcerange).max() <= 400


@pytest.mark.parametrize("stage", ["balance", "locomotion", "hunting"])
def test_no_start_is_in_the_floor(stage):
    task = started(stage, 200)
    assert task.observe().shape == (200, 83)
    assert task.dt == 0.01
    assert not task.sim.sensordata.any()


@pytest.mark.system
def test_only_pushes_topple_a_statue():
    assert evaluate(statue, Stage.bundled("balance", pushes=False), 8).means()["survival_rate"] == 1
    assert evaluate(statue, Stage.bundled("balance"), 30).means()["survival_rate"] < 0.2


def test_pushes_come_from_all_sides_with_the_stated_impulse():
    task = started("balance", 64, push_interval=0.2, push_speed=0.4)
    impulse = np.zeros((64, 2))
    for _ in range(40):
        task.step(np.zeros((64, 21)))
        impulse += task.sim.xfrc_applied[:, 1, :2] * task.dt
    np.testing.assert_allclose(np.hypot(*impulse.T) / task.mass, 0.4, rtol=1e-5)
    assert len(np.unique(impulse > 0, axis=0)) == 4


@given(st.floats(-np.pi, np.pi), st.floats(-50, 50))
def test_observations_do_not_depend_on_world_heading_or_place(yaw, shift):
    plain, turned = started("hunting"), started("hunting")
    rotation = np.array([[np.cos(yaw), -np.sin(yaw)], [np.sin(yaw), np.cos(yaw)]])
    turned.qpos[0, 3:7] = [np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)]
    turned.qpos[0, :2] += shift
    turned.qvel[0, :2] = rotation @ turned.qvel[0, :2]
    turned.prey[0, :2] = rotation @ turned.prey[0, :2] + shift
    for task in (plain, turned):
        task.qpos[0, 2] += 0.5  # In the air: a friction pyramid is not round.
        task.step(np.full((1, 21), 0.2))
    np.testing.assert_allclose(plain.observe(), turned.observe(), atol=1e-4)


def test_the_mirror_image_of_a_run_is_a_run_of_the_mirror_image():
    task = started("hunting", 2)
    seen, acted = task.symmetry
    task.qpos[:, 7:], task.qvel[:] = task.model.qpos0[7:], 0
    task.prey[1] = task.prey[0] * [1, -1, 1]
    task.clock.phase[:] = 0.1, 0.6
    task.step(np.zeros((2, 21)))
    for action in np.random.default_rng(0).normal(0, 0.2, (25, 21)):
        outcome = task.step(np.stack([action, acted(action)]))
        own, mirrored = task.observe()
        np.testing.assert_allclose(seen(own), mirrored, atol=2e-3)
        assert outcome.rewards[0] == pytest.approx(outcome.rewards[1], abs=1e-3)


def test_prey_starts_as_published_or_anywhere_and_fleeing():
    still = started("hunting", 300)
    x, y, z = still.prey.T.copy()
    assert (x.min(), x.max(), y.min(), y.max()) == pytest.approx((2, 6, -1.5, 1.5), abs=0.1)
    assert (z == 0.5).all()
    still.step(np.zeros((300, 21)))
    np.testing.assert_array_equal(still.prey[:, 0], x)

    fleeing = started("hunting", 100, prey="fleeing")
    before = fleeing.prey[:, :2].copy()
    fleeing.step(np.zeros((100, 21)))
    assert len(np.unique(before > 0, axis=0)) == 4
    np.testing.assert_allclose(
        np.hypot(*fleeing.prey[:, :2].T) - np.hypot(*before.T), 0.02, rtol=1e-5
    )


def test_prey_behind_is_seen_to_its_side_and_slows_the_hunter():
    task = started("hunting", 5)
    bearings = np.radians([-179, -25, 0, 130, 179])
    task.place_prey(slice(None), 4 * directions(bearings))
    for _ in range(2):
        task.step(np.zeros((5, 21)))
    ahead, left = task.observe()[:, 76:78].T
    assert np.degrees(np.arctan2(left, ahead)) == pytest.approx([-45, -25, 0, 40, 45], abs=0.5)
    assert task.goal_speed[[0, 2, 4]] == pytest.approx([1, task.settings.speed, 1])


def test_a_miss_of_a_fifth_costs_a_walk_as_much_as_a_run_and_sway_costs_nothing():
    task = started("locomotion", 4)
    task.wanted_speed[:] = [1, 5, 5, 0.5]
    ahead, sway = task.goal_direction(), task.goal_direction()[:, ::-1] * (1, -1)
    task.world_velocity[:, :2] = np.c_[[0.8, 4, 6, 0.3]] * ahead + 0.4 * sway
    assert task.terms["relative_error"](task) == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("roll", "sinking", "counts"), [(0, 0, True), (20, 0, True), (45, 0, False), (0, 3, False)]
)
def test_only_an_upright_bite_counts(roll, sinking, counts):
    task = started("hunting")
    task.qpos[0, 2:7] = [1.5, np.cos(np.radians(roll / 2)), np.sin(np.radians(roll / 2)), 0, 0]
    task.qvel[0, 2] = -sinking
    task.sim.forward()
    task.prey[:] = task.mouth
    outcome = task.step(np.zeros((1, 21)))
    assert outcome.terminated[0] == task.motion().bit[0] == counts
