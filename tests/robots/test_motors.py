"""Limits and gains as the formats mean them, and torque that falls with speed."""

import re

import mujoco
import numpy as np
import pytest
from creatures import creature
from urdfs import dog, load, urdf

from trex_rl.envs.robots.model_file import pack_model, unpacked_model
from trex_rl.envs.robots.servo_robot import RobotSettings, ServoRobot, finished_model
from trex_rl.errors import BadInputError

MOTOR = re.compile(r'<motor (joint="\w+") ctrlrange="[^"]*"/>')


def in_the_air(robot):
    data = mujoco.MjData(robot.model)
    robot.model.opt.gravity = 0
    data.qpos[:], data.qpos[2], data.ctrl[:] = robot.pose, 9, robot.anatomy.angles
    return data


def reopened(tmp_path, **settings):
    (file := tmp_path / "finished.mjz").write_bytes(
        finished_model(ServoRobot(RobotSettings(model=str(tmp_path / "body.xml"), **settings)))
    )
    return mujoco.MjSpec.from_file(str(file)).compile()


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize(
    ("error", "speed", "torque"),
    [
        (5, 0, 3),  # Stalled, at half of the file's 6 N·m.
        (5, 1, 2.25),
        (5, 4, 0),
        (5, 6, -1.5),  # Driven faster than it can turn, it brakes.
        (-5, -2, -1.5),
        (-5, 2, -4.5),
        (0.1, 1, 0.1 * 10 - 0.2),  # Within its means, it is the plain servo.
    ],
)
def test_torque_falls_in_a_line_to_zero_at_the_motors_speed(
    tmp_path, exported, error, speed, torque
):
    settings = {"kp": 10, "kd": 0.2, "motor_strength": 0.5}
    model = load(tmp_path, urdf(dog(), velocity=4), **settings).model
    model = reopened(tmp_path, **settings) if exported else model
    data = mujoco.MjData(model)
    data.qvel[6], data.ctrl[0] = speed, error
    mujoco.mj_forward(model, data)
    assert data.qfrc_actuator[6] + data.qfrc_passive[6] == pytest.approx(torque, abs=1e-4)


@pytest.mark.parametrize("simplified", [False, True])
@pytest.mark.parametrize("speed", [0.5, 1.5, 6])
def test_slow_servos_keep_to_their_speed_and_come_to_rest(tmp_path, speed, simplified):
    robot = load(tmp_path, urdf(dog(), velocity=speed), simplified=simplified)
    model, data, fastest = robot.model, in_the_air(robot), 0
    period = round(0.02 / model.opt.timestep)
    for action in np.random.default_rng(0).uniform(-1, 1, (100, model.nu)):
        data.ctrl = robot.servos.controls(action)
        for _ in range(period):
            mujoco.mj_step(model, data)
            fastest = max(fastest, np.abs(data.qvel[6:]).max())
    assert 0.7 * speed < fastest < 1.1 * speed
    data.ctrl = robot.anatomy.angles
    mujoco.mj_step(model, data, 400 * period)
    assert np.abs(data.qvel[6:]).max() < 0.01


def test_keys_set_each_motor_and_travel_with_the_packed_file(tmp_path):
    usual = load(tmp_path, urdf(dog(), effort=1000))
    with unpacked_model(pack_model(str(tmp_path / "body.xml"))[1]) as path:
        packed = ServoRobot(RobotSettings(model=path, feet=[f"{n}_toe" for n in legs(usual)]))
    assert (packed.doubts, packed.anatomy.motor_speeds[0]) == (usual.doubts, 18)
    first = usual.anatomy.names[0]
    keys = {"motor_speed": {first: 2}, "joint_friction": 0.05, "backlash": {first: 0.01}}
    robot = load(tmp_path, urdf(dog(), effort=1000), torque_limit=20, **keys)
    body, model = robot.anatomy, robot.model
    assert robot.doubts == []
    assert [*body.motor_speeds[:2], *body.backlash[:2]] == [2, 18, 0.01, 0]
    assert model.dof_frictionloss[6:] == pytest.approx(0.05)
    assert [*model.actuator_forcerange[:, 1], *model.jnt_actfrcrange[1:, 1]] == [20] * 24


def legs(robot):
    return {name.rpartition("_")[0] for name in robot.anatomy.names}


@pytest.mark.parametrize("effort", [0, 300, 1000, "inf"])
def test_an_effort_that_nobody_gave_is_estimated_from_the_weight(tmp_path, effort):
    stated, robot = load(tmp_path, urdf(dog())), load(tmp_path, urdf(dog(), effort=effort))
    assert robot.anatomy.torque_limits == pytest.approx(stated.anatomy.torque_limits, rel=0.2)
    assert robot.model.dof_armature == pytest.approx(stated.model.dof_armature, rel=0.2)
    assert ["effort" in each and "stage.torque_limit" in each for each in robot.doubts] == [True]


def test_limits_that_are_all_zero_get_doubts_with_their_keys(tmp_path):
    text = re.sub(
        r"<limit [^>]*>", '<limit lower="0" upper="0" effort="0" velocity="0"/>', urdf(dog())
    )
    robot = load(tmp_path, text)
    keys = [re.search(r"stage\.(\w+)", doubt)[1] for doubt in robot.doubts]
    assert keys == ["torque_limit", "motor_speed", "action_range"]
    assert load(tmp_path, text, **dict.fromkeys(keys, 5)).doubts == []


@pytest.mark.parametrize(
    ("actuators", "kp", "kd", "limit"),
    [
        (r'<position \1 kp="2" gear="5" forcerange="-4 4"/>', 50, 1.25, 20),
        (r'<position \1 kp="2" gear="-5" forcerange="-4 4"/>', 50, 1.25, 20),
        (r'<position \1 kp="50" forcerange="-20 20"/><velocity \1 kv="3"/>', 50, 3, 20),
        (r'<velocity \1 kv="3" forcerange="-20 20"/><position \1 kp="50"/>', 50, 3, 20),
        (r'<motor \1 ctrlrange="-9 9"/><motor \1 ctrlrange="-11 11"/>', 24, 0.6, 20),
    ],
)
def test_an_mjcfs_actuators_count_as_they_act_on_the_joint(tmp_path, actuators, kp, kd, limit):
    body = load(tmp_path, MOTOR.sub(actuators, creature(4))).anatomy
    assert (len(body.names), body.doubts) == (12, [])
    assert (body.kp[0], body.kd[0], body.torque_limits[0]) == pytest.approx((kp, kd, limit))


def test_a_slide_keeps_its_force_limit(tmp_path):
    mast = '<body><joint name="mast" type="slide" axis="0 0 1"/><geom size=".02"/></body>'
    text = creature(4).replace("<freejoint/>", f"<freejoint/>{mast}")
    servo = '<position joint="mast" kp="90" forcerange="-7 7"/>'
    robot = load(tmp_path, text.replace("</actuator>", f"{servo}</actuator>"))
    assert (robot.model.actuator("mast").forcerange[1], robot.doubts) == (7, [])


def test_a_motor_without_limits_is_doubted_and_can_have_no_speed(tmp_path):
    geared = load(tmp_path, MOTOR.sub(r'<motor \1 gear="25"/>', creature(4)))
    assert ["stage.torque_limit" in doubt for doubt in geared.doubts] == [True]
    with pytest.raises(BadInputError, match=r"stage\.torque_limit"):
        load(tmp_path, MOTOR.sub(r'<position \1 kp="30"/>', creature(4)), motor_speed=5)


def test_a_mimic_joint_has_no_motor_and_follows_under_load(tmp_path):
    text = re.sub(
        r'(<joint name="(\w+)_shin" type="revolute">)',
        r'\1<mimic joint="\2_thigh" multiplier="-2" offset="0.1"/>',
        urdf(dog()),
    )
    robot = load(tmp_path, text, simplified=True)
    assert (robot.model.nu, robot.doubts) == (8, [])
    data = mujoco.MjData(robot.model)
    data.qpos[:], data.ctrl[:] = robot.pose, robot.servos.neutral
    for steps in (1, 500):
        mujoco.mj_step(robot.model, data, steps)
        thighs, shins = data.qpos[8::3], data.qpos[9::3]
        assert np.abs(shins).min() > 1
        assert shins == pytest.approx(0.1 - 2 * thighs, abs=0.005)
        assert data.qpos[2] == pytest.approx(robot.standing_height, rel=0.06)


@pytest.mark.parametrize("as_urdf", [False, True])
def test_a_joint_that_the_policy_does_not_drive_is_held_in_its_pose(tmp_path, as_urdf):
    text = urdf(dog()) if as_urdf else creature(4)
    whole = load(tmp_path, text).anatomy
    rolls = [name for name, swings in zip(whole.names, whole.pitching, strict=True) if not swings]
    settings = {"joints": [n for n in whole.names if n not in rolls], "pose": {rolls[0]: 0.05}}
    robot = load(tmp_path, text, **settings)
    assert robot.anatomy.held.keys() == set(rolls)
    assert robot.anatomy.held[rolls[0]].kp == pytest.approx(whole.kp[0])
    for model in (robot.model, reopened(tmp_path, **settings)):
        data = mujoco.MjData(model)
        data.joint(rolls[0]).qpos, data.joint(rolls[0]).qvel = 0.25, 2
        mujoco.mj_forward(model, data)
        _, kp, kd = robot.anatomy.held[rolls[0]]
        assert data.joint(rolls[0]).qfrc_passive[0] == pytest.approx(-0.2 * kp - 2 * kd, rel=1e-4)
