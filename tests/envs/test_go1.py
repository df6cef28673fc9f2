import mujoco
import numpy as np
import pytest
from helpers import streams

from trex_rl.envs.commands import Commands
from trex_rl.envs.pushes import Pushes
from trex_rl.envs.robots.go1.model import HOME
from trex_rl.envs.scores.playground import ORIGINAL_WEIGHTS
from trex_rl.envs.stage import Stage


def started(count=1, in_training=False, **changes):
    task = Stage.bundled("go1", **changes).make(streams(count), in_training)
    task.reset(np.arange(count))
    return task


def stand(task, steps):
    return [task.step(np.zeros((task.num_envs, 12))) for _ in range(steps)][-1]


def test_the_robot_has_the_published_figures_and_stands_on_its_feet():
    task = started(8)
    assert task.mass == pytest.approx(12.743, abs=1e-3)
    assert (task.dt, task.substeps, task.observe().shape) == (0.02, 5, (8, 48))
    assert task.model.geom_conaffinity.sum() == 4
    stand(task, 60)
    assert task.motion().feet_down.all()
    assert task.qpos[:, 2] == pytest.approx(0.27, abs=0.015)


def test_observations_are_noisy_and_the_action_and_command_are_late():
    task = started(200, command_seconds=0.02)
    assert not task.observe()[:, 33:45].any()
    task.step(np.full((200, 12), 0.1))
    command = task.commands.now.copy()
    task.step(np.full((200, 12), 3.0))
    seen = task.observe()
    np.testing.assert_allclose(seen[:, 33:45], 0.1)
    np.testing.assert_allclose(seen[:, 45:], command, atol=1e-6)
    assert (task.commands.now != command).any()
    np.testing.assert_allclose(task.ctrl[0], HOME + 1.5, atol=1e-6)
    true = [
        task.base_velocity,
        task.gyro,
        -task.rotation[:, 2],
        task.qpos[:, 7:] - HOME,
        task.qvel[:, 6:],
    ]
    assert np.abs(seen[:, :33] - np.hstack(true)).max(0) == pytest.approx(
        np.repeat([0.1, 0.2, 0.05, 0.03, 1.5], [3, 3, 3, 12, 12]), rel=0.06
    )
    task.reset(np.arange(200))
    assert not task.observe()[:, 33:45].any()


def test_scoring_uses_the_original_weights_and_only_there_no_reward_is_negative():
    changed = {"reward": {"linear": 0, "energy": -1e6}}
    assert len(ORIGINAL_WEIGHTS) == 16
    assert started(**changed).weights == ORIGINAL_WEIGHTS
    scored, trained = (started(in_training=each, **changed) for each in (False, True))
    scored.weights = trained.weights
    outcome = stand(scored, 1)
    assert sum(outcome.terms.values())[0] < -1
    assert outcome.rewards[0] == 0
    outcome = stand(trained, 1)
    assert outcome.rewards[0] < -1
    assert outcome.rewards == pytest.approx(0.02 * sum(outcome.terms.values()))


@pytest.mark.parametrize("sideways", [0.25, 0.75])
def test_commands_keep_their_limits_pace_and_share_of_zeros(sideways):
    commands = Commands(Stage.bundled("go1", sideways=sideways).task_settings(), streams(400), 0.5)
    commands.begin(np.arange(400))
    changes = 0
    for _ in range(200):
        commands.advance()
        changes += (commands.now != commands.before)[:, 0].mean()
    assert changes == pytest.approx(200 / 10 * 0.5, rel=0.1)
    assert np.abs(commands.now).max(0) == pytest.approx([1.5, 0.8, 1.2], rel=0.05)
    assert (commands.now != 0).mean(0) == pytest.approx([0.9, sideways, 0.5], abs=0.06)


def test_keys_take_over_the_joystick_for_good():
    task = started(command_seconds=0.02)
    for key in ["x", *["up"] * 9, "down", "left", "."]:
        task.press(key)
    stand(task, 5)
    task.reset(np.arange(1))
    assert task.observe()[0, 45:] == pytest.approx([1.2, -0.16, 0.24])
    assert "+1.2 ahead" in task.overlay().caption
    task.press("space")
    assert not task.commands.now.any()


def test_shoves_are_half_sines_from_all_sides_for_those_that_are_shoved():
    shoves = Pushes(streams(300), 10, 0.02, (0, 3 / np.pi), (1, 3), (0.05, 0.2), shoves=True)
    shoves.begin(np.arange(300), np.arange(300) > 0)
    forces = np.array([shoves.forces(np.full(300, step)) for step in range(1000)])
    strength = np.linalg.norm(forces, axis=2)
    assert not strength[:, 0].any()
    assert not strength[:50].any()
    counts = (np.diff(strength > 0, axis=0).sum(0) / 2)[1:]
    assert (counts.min(), counts.max()) == pytest.approx((6, 18), abs=1)
    speed_added = strength.sum(0)[1:] * 0.02 / 10 / counts
    assert speed_added.mean() == pytest.approx(1.5 / np.pi, rel=0.1)
    assert len(np.unique(forces[:, 1][strength[:, 1] > 0] > 0, axis=0)) == 4


def test_the_critic_is_told_the_speed_that_a_shove_has_yet_to_add():
    shoves = Pushes(streams(50), 10, 0.002, (0, 1), (0.5, 1.5), (0.05, 0.2), shoves=True)
    shoves.begin(np.arange(50), np.ones(50, bool))
    told, added, begun = np.zeros((50, 2)), np.zeros((50, 2)), np.zeros((50, 1))
    for step in range(860):
        forces = shoves.forces(np.full(50, step))
        begun += shoves.starting[:, None]
        added += forces * 0.002 / 10 * (begun == 1)
        told += shoves.speed_to_come * shoves.starting[:, None] * (begun == 1)
    assert np.abs(told).max() > 0.5
    np.testing.assert_allclose(told, added, atol=0.003)


def test_new_commands_and_the_start_of_a_shove_are_the_only_exogenous_events():
    commanded, changed = started(20, command_seconds=0.1), []
    for _ in range(10):
        shown, known = commanded.observe()[:, -3:], commanded.privileged_observations()[:, -5:-2]
        outcome = stand(commanded, 1)
        changed.append(outcome.exogenous)
        assert (changed[-1] == (commanded.observe()[:, -3:] != shown).any(1)).all()
        told_critic = (commanded.privileged_observations()[:, -5:-2] != known).any(1)
        assert (outcome.privileged_exogenous == told_critic).all()
    assert 0.05 < np.mean(changed) < 0.4
    shoved = started(20, command_seconds=1e6, pushed=1, push_interval=[0.4, 1.2])
    exogenous, pushed = np.zeros((2, 65, 20), bool)
    for step in range(65):
        exogenous[step], pushed[step] = stand(shoved, 1).exogenous, shoved.push.any(1)
    assert (exogenous.argmax(0) == pushed.argmax(0)).all()
    assert exogenous.any(0).all()
    assert exogenous.sum() < 40


def test_the_clock_quickens_with_the_command_and_restarts_with_the_episode():
    clock = {"hertz": 2, "per_command": 1, "per_error": 0}
    task = started(2, command_seconds=1e6, clock=clock)
    task.commands.before[:] = task.commands.now[:] = [[0, 0, 0], [-1.5, 0, 0]]
    task._encoding.take(task.observe())
    stand(task, 10)
    assert task.clock.phase == pytest.approx([2 * 0.2, 3.5 * 0.2])
    task.reset(np.array([1]))
    assert task.clock.phase == pytest.approx([0.4, 0])


def test_the_critic_is_told_how_high_the_ground_is():
    task = started(rough=1)
    model, data = task.model, task.sim.get_data(0)
    mujoco.mj_forward(model, data)
    cells = np.random.default_rng(0).integers(-30, 30, (50, 2)) + np.array([0.01, -0.02])
    places = (0, 2 * task.ground.period) + task.settings.terrain_spacing * cells
    down, hit = np.array([0, 0, -1.0]), np.zeros(1, np.int32)
    found = [1 - mujoco.mj_ray(model, data, [*xy, 1], down, None, 1, -1, hit) for xy in places]
    assert task.ground.relief(places[None])[0] == pytest.approx(found, abs=0.002)


def test_a_mix_puts_robots_on_their_own_ground_with_their_own_bodies():
    task = started(60, rough=0.5, randomised=0.5)
    stand(task, 40)
    rough = task.ground.levels > 0
    spread = np.ptp(task.sim.site_xpos[:, 1:, 2], axis=1)
    assert np.median(spread[rough]) > 0.01 > 0.002 > np.median(spread[~rough])
    masses = task.sim.expand("body_mass").sum(1)
    assert 20 < np.isclose(masses, task.mass).sum() < 40
    assert 1 < np.abs(masses - task.mass).max() < 2.3


def test_rough_ground_has_no_edge_and_differs_between_training_and_tests():
    near, far = started(rough=1), started(rough=1)
    period = near.ground.period
    far.qpos[:, :2] += [3 * period, -period]
    for task in (near, far):
        task.qpos[:, 0] += period / 2 - task.qpos[:, 0] % period
        stand(task, 30)
    np.testing.assert_allclose(near.observe(), far.observe(), atol=1e-3)
    assert (far.motion().position - near.motion().position)[0, 1] == pytest.approx(-period)
    model, data = near.model, near.sim.get_data(0)
    mujoco.mj_forward(model, data)
    starts = (np.array([x + 0.3, 11.7, 1]) for x in (-period / 2, period / 2))
    down, hit = np.array([0, 0, -1.0]), np.zeros(1, np.int32)
    left, right = (mujoco.mj_ray(model, data, start, down, None, 1, -1, hit) for start in starts)
    assert 0.95 < left < 1
    assert right == pytest.approx(left)
    assert not np.array_equal(model.hfield_data, started(in_training=True).model.hfield_data)


def test_the_mirror_image_of_a_run_is_a_run_of_the_mirror_image():
    task = started(2, command_seconds=1e6, noise=0)
    seen, acted = task.env_spec(privileged=True).symmetry
    task.qpos[:, :7], task.qvel[:] = [0, 0, 2, 1, 0, 0, 0], 0
    task.qvel[:, :6] = [[1, 0.5, 0, 1, 0.5, 2], [1, -0.5, 0, -1, 0.5, -2]]
    # The same wish for the trunk's middle reads differently at the IMU, which is off to one side.
    task.commands.now[:] = [[1 + 0.0666, 0.3, 1], [1 - 0.0666, -0.3, -1]]
    task.commands.before[:] = task.commands.now
    task.clock.phase[1] = 0.5
    task.sim.forward()  # Or the clock would first read the velocities of the reset.
    task._encoding.take(task.observe())
    for action in np.random.default_rng(0).normal(0, 0.2, (8, 12)):
        task.step(np.stack([action, acted(action)]))
    own, mirrored = np.hstack([task.policy_inputs(), task.privileged_observations()])
    np.testing.assert_allclose(seen(own), mirrored, atol=0.03)
