import numpy as np
import pytest
from helpers import config, streams

from trex_rl.envs.observations.body import scan_grid
from trex_rl.errors import BadInputError

USUAL = "gyro,gravity,joint_pos,joint_vel,command"


def started(*overrides, robots=2, stage="joystick"):
    task = config(f"stage={stage}", *overrides).stage.make(streams(robots))
    task.reset(np.arange(robots))
    return task


def test_your_own_keeps_its_noise_and_its_mirror():
    chosen = f"stage.observations=[{USUAL},own_joystick:drift]"
    task = started(chosen, "stage.noise=1", "stage.quiet=0", robots=200)
    error = task.observe()[:, -2:] - task.base_velocity[:, :2]
    assert np.abs(error).max() == pytest.approx(0.5, abs=0.02)
    assert task.symmetry.observations.sign[33:35].tolist() == [1, -1]
    assert len(task.symmetry.observations.index) == task.policy_inputs().shape[1]
    quieter = started(chosen, "stage.noise=1", "stage.sensor_noise.drift=0")
    assert not quieter.observe()[:, -2:].any()


def test_one_without_a_mirror_trains_without_it_and_says_so():
    task = started(f"stage.observations=[{USUAL},own_joystick:altitude]")
    assert task.symmetry is None
    assert "altitude states no mirror" in task.doubts[-1]


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("stage.observations=[gyr,command]", "Did you mean 'gyro'"),
        ("stage.observations=[gyro]", "needs command"),
        ("stage.observations=[gyro,gyro,command]", "two observations called gyro"),
        ("stage.observations=[command,own_joystick:badly_mirrored]", "mirror of 3, not 1"),
        ("stage.observations=[command,own_joystick:nothing]", "Unknown name 'nothing'"),
        ("stage.training.observations=[command]", "carries its observations"),
        ("stage.sensor_noise.giro=1", "Did you mean 'gyro'"),
        ("stage.task=own_joystick:Rearranging", "only add columns"),
        ("stage.commands.forward=[2,1]", "low end"),
        ("stage.randomisation.delay=[0,14]", "in seconds"),
        ("stage.randomisation.frction=1", "Did you mean 'friction'"),
    ],
)
def test_a_bad_choice_is_refused_before_training(override, cause):
    with pytest.raises(BadInputError, match=cause):
        started(override)


@pytest.mark.parametrize("stage", ["joystick", "go1", "hunting"])
def test_every_observation_that_has_a_mirror_is_mirrored_by_it(stage):
    known = config(f"stage={stage}").stage.task_class.observations
    strangers_lack = ("qpos", "qvel") if stage == "joystick" else ()
    names = [n for n, each in known.items() if each.mirror and n not in strangers_lack]
    task = started(f"stage.observations=[{','.join(names)}]", stage=stage)
    task.qpos[:], task.qvel[:], task.clock.phase[:] = task.robot.pose, 0, (0.1, 0.6)
    if stage == "hunting":
        task.prey[1] = task.prey[0] * (1, -1, 1)
    else:
        task.commands.set(np.array([(0.3, 0.2, 0), (0.3, -0.2, 0)]))
    task.sim.forward()
    for action in np.random.default_rng(0).normal(0, 0.05, (6, task.model.nu)):
        task.step(np.array([action, task.robot.joint_mirror(action)]))
    own, mirrored = task.sensors.read()
    np.testing.assert_allclose(task.sensors.mirror()(own), mirrored, atol=0.1, rtol=0.1)


def test_the_height_scan_shows_the_stairs_ahead_whichever_way_it_faces():
    task = started("stage.height_scan=true", "stage.terrain=stairs", "stage.terrain_height=0.1")
    task.origin[:, :2] = -task.ground._foot - 0.1, 2 * task.ground.period * 5
    task.orientation[1] = 0, 0, 0, 1
    task.orient()
    ahead = scan_grid(task.size)[:, 0]
    toward, away = task.observe()[:, -len(ahead) :] + task.position[:, 2:]
    np.testing.assert_allclose(toward, 0.1 * np.ceil((ahead - 0.1).clip(0) / 0.3), atol=1e-4)
    np.testing.assert_allclose(away, 0.1 * (ahead < -0.1), atol=1e-4)


def test_a_group_that_is_changed_for_training_keeps_its_other_keys():
    stage = config(
        "stage=joystick", "stage.commands.turn=[0,2]", "stage.training.commands.forward=[-1,2]"
    ).stage
    assert stage.task_settings(True).commands.model_dump() == {
        "forward": (-1, 2), "sideways": (-0.5, 0.5), "turn": (0, 2),
    }  # fmt: skip
    assert stage.task_settings().commands.forward == (-0.6, 1.1)
