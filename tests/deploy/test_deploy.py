"""What someone who ports a policy gets."""

import json
import subprocess
import sys

import mujoco
import numpy as np
import pytest
from creatures import creature
from helpers import SMALL, streams

from trex_rl import Trainer
from trex_rl.envs.stage import Stage
from trex_rl.evaluation.onnx_policy import OnnxPolicy, session_of

USUAL = "gyro,gravity,joint_pos,joint_vel,command"
pytestmark = pytest.mark.filterwarnings("ignore:.*mirror", "ignore:.*It is taken to face")


def saved(folder, *overrides, text=None):
    (model := folder / "robot.xml").write_text(text or creature(4))
    untrained = ("stage.training.engine=mujoco", *SMALL)
    trainer = Trainer("stage=joystick", f"stage.model={model}", *overrides, *untrained).learn(64)
    trainer.agent.policy.actor[-1].weight.data *= 10
    trainer.save(folder / "saved")
    deploy = folder / "saved/deploy"
    about = json.loads((deploy / "policy.json").read_text())
    return trainer, session_of((deploy / "policy.onnx").read_bytes()), about


def drive(folder, *arguments):
    command = [sys.executable, folder / "saved/deploy/drive.py", *arguments]
    return subprocess.run(command, text=True, capture_output=True)


@pytest.mark.parametrize("override", ["stage.standing=1", "stage.standing=0", "stage.ahead=-x"])
def test_it_acts_as_the_trained_policy_on_what_hardware_reads(tmp_path, override):
    trainer, deployed, about = saved(tmp_path, override, "stage.commands.forward=[0.2,1]")
    env, policy = trainer.config.stage.make(streams(1)), OnnxPolicy(trainer.export())
    env.reset(np.arange(1))
    joints = [env.model.joint(name) for name in about["joints"]]
    state, rotation = np.zeros((1, deployed.get_inputs()[-1].shape[1])), np.empty(9)
    for _ in range(20):
        mujoco.mju_quat2Mat(rotation, env.qpos[0, 3:7])
        readings = {
            "gyro": env.qvel[:, 3:6], "gravity": -rotation[None, 6:], "command": env.commands.now,
            "joint_pos": env.qpos[:, [joint.qposadr[0] for joint in joints]],
            "joint_vel": env.qvel[:, [joint.dofadr[0] for joint in joints]], "state": state,
        }  # fmt: skip
        targets, state = deployed.run(None, {k: np.float32(v) for k, v in readings.items()})
        env.step(policy(env.observe()))
        np.testing.assert_allclose(targets, env.ctrl, atol=1e-3)


@pytest.mark.parametrize(
    ("override", "name", "width"),
    [
        (f"stage.observations=[{USUAL},velocity]", "velocity", 3),
        (f"stage.observations=[own_joystick:drift,{USUAL}]", "drift", 2),
        ("stage.task=own_joystick:Appending", "extra", 1),
        ("stage.height_scan=true", "height_scan", 27),
    ],
)
def test_one_more_observation_is_one_more_input_and_the_examples_repeat(
    tmp_path, override, name, width
):
    _, deployed, _ = saved(tmp_path, override)
    inputs = {each.name: each.shape[1] for each in deployed.get_inputs()}
    assert (inputs[name], len(inputs)) == (width, 7)
    for example in json.loads((tmp_path / "saved/deploy/examples.json").read_text()):
        targets, state = deployed.run(None, {key: np.float32([example[key]]) for key in inputs})
        np.testing.assert_allclose(targets[0], example["targets"], atol=1e-6)
        np.testing.assert_allclose(state[0], example["next_state"], atol=1e-6)
    driven = drive(tmp_path)
    assert "forward " in driven.stdout or f"Add your own input {name}" in driven.stderr
    assert bool(driven.returncode) == (name in ("drift", "extra"))


def test_a_gamepads_small_offset_means_stand(tmp_path):
    _, deployed, _ = saved(tmp_path)
    feed = {each.name: np.zeros((3, each.shape[1]), np.float32) for each in deployed.get_inputs()}
    feed["command"][:] = [(0, 0, 0), (0.02, -0.01, 0.02), (0.06, 0, 0)]
    still, offset, creeping = deployed.run(None, feed)[0]
    assert (still == offset).all()
    assert (still != creeping).any()


def test_the_script_has_the_motors_and_the_load_of_training_on_any_file(tmp_path):
    ball = '<worldbody><body pos="3 0 1"><freejoint/><geom size=".1"/></body>'
    text = creature(4).replace("<worldbody>", ball)
    held = text.split('<motor joint="')[1].split('"')[0]
    motors = ["motor_strength=0.8", "payload=2", "motor_speed=6", "backlash=0.02", "delay=0.03"]
    overrides = [f"stage.{each}" for each in (*motors, f"locked=[{held}]", "joint_friction=0.1")]
    trainer, _, about = saved(tmp_path, *overrides, text=text)
    env = trainer.config.stage.make(streams(1))
    assert about["torque_limits"] == pytest.approx(env.model.actuator_forcerange[:, 1])
    assert (about["payload"], list(about["held"]), about["motor_speeds"][0]) == (2, [held], 6)
    script = (tmp_path / "saved/deploy/drive.py").read_text()
    assert "trex_rl" not in script
    assert script.index("ORT_DISABLE_TELEMETRY") < script.index("import onnxruntime")
    own = {"__file__": tmp_path / "saved/deploy/drive.py", "__name__": "drive"}
    exec(script, own)
    for path in (None, str(tmp_path / "robot.xml")):
        data = own["standing_robot"](path)
        for field in (
            "actuator_gainprm", "actuator_biasprm", "actuator_forcerange", "actuator_damping",
            "dof_frictionloss", "dof_armature", "dof_damping", "jnt_stiffness", "qpos_spring",
            "body_mass",
        ):  # fmt: skip
            expected = getattr(env.model, field)
            np.testing.assert_allclose(
                getattr(data.model, field), expected, 1e-4, 1e-6, True, field
            )
        np.testing.assert_allclose(data.qpos[7:], env.robot.pose[7:], atol=1e-5)
        data.qvel[0], data.qvel[6] = 9, 0.4
        assert own["sense"](data)[1] == pytest.approx([0.4, 0, 0], abs=1e-6)


@pytest.mark.system
def test_the_script_takes_the_users_urdf(tmp_path):
    _, _, about = saved(tmp_path)
    joints = [f'<joint name="{name}"/>' for name in about["joints"]]
    for count, ends in ((12, 0), (11, 1)):
        (tmp_path / "mine.urdf").write_text(f"<robot>{''.join(joints[:count])}</robot>")
        driven = drive(tmp_path, tmp_path / "mine.urdf", "0.4", "0", "0")
        assert driven.returncode == ends
    assert about["joints"][-1] in driven.stderr


@pytest.mark.parametrize("stage", ["getup", "imitate"])
def test_a_skill_needs_only_the_imu_and_the_joints_and_drives_alone(tmp_path, stage):
    (model := tmp_path / "robot.xml").write_text(creature(4))
    given = [f"stage={stage}", f"stage.model={model}", "stage.training.engine=mujoco", *SMALL]
    if stage == "imitate":
        pose = Stage.bundled("joystick", model=str(model)).make(streams(1)).robot.pose
        np.save(clip := tmp_path / "clip.npy", np.linspace(pose, [*pose[:7], *0.8 * pose[7:]], 19))
        given.append(f"stage.clip={clip}")
    trainer = Trainer(*given).learn(64)
    trainer.agent.policy.actor[-1].weight.data *= 10
    trainer.save(tmp_path / "saved")
    deployed = session_of((tmp_path / "saved/deploy/policy.onnx").read_bytes())
    env, policy = trainer.config.stage.make(streams(2)), OnnxPolicy(trainer.export())
    env.reset(np.arange(2))
    state = np.zeros((2, deployed.get_inputs()[-1].shape[1]))
    for _ in range(25):  # Past the clip's end, where it keeps the last frame.
        readings = {
            "gyro": env.qvel[:, 3:6], "gravity": env.gravity, "state": state,
            "joint_pos": env.qpos[:, env.robot.driven_qpos], "joint_vel": env.joint_speeds,
        }  # fmt: skip
        targets, state = deployed.run(None, {k: np.float32(v) for k, v in readings.items()})
        env.step(policy(env.observe()))
        np.testing.assert_allclose(targets, env.ctrl, atol=1e-3)
    for robot in ([], [model]):
        tilt = int(drive(tmp_path, *robot).stdout.split()[-2])
        assert tilt > 60 if stage == "getup" else tilt < 10
