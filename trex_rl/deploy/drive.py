"""Drives the policy in this folder in plain MuJoCo. It needs only mujoco and onnxruntime.

python drive.py [ROBOT] [FORWARD LEFT TURN]

It prints the speeds that the robot reaches, or for a policy without commands, how it ends up.
"""

import json
import os
import sys
from collections import deque
from pathlib import Path
from xml.etree import ElementTree

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # onnxruntime reads this as it loads.

import mujoco
import numpy as np
import onnxruntime

HERE, SECONDS = Path(__file__).parent, 10
JOINT_FIELDS = ("armature", "frictionloss", "stiffness", "springref", "damping", "actfrcrange")
SERVO_FIELDS = ("gainprm", "biastype", "biasprm", "forcelimited", "forcerange", "damping", "gear")
about = json.loads((HERE / "policy.json").read_bytes())


def with_trained_motors(path: str, trained: mujoco.MjSpec) -> mujoco.MjModel:
    """An MJCF of your own, on a floor, with the servos and the load that were trained with."""
    spec = mujoco.MjSpec.from_file(path)
    original = spec.compile()
    for joint in spec.joints:
        joint.name = joint.name or f"joint_{joint.id}"
    for element in (*spec.keys, *spec.sensors, *spec.actuators):
        spec.delete(element)
    for name in (*about["joints"], *about["held"]):
        if spec.joint(name) is None:
            sys.exit(f"{path} lacks the joint {name}.")
        for field in JOINT_FIELDS:
            setattr(spec.joint(name), field, getattr(trained.joint(name), field))
    for own in trained.actuators:
        servo = spec.add_actuator(target=own.target, trntype=own.trntype, ctrllimited=False)
        for field in SERVO_FIELDS:
            setattr(servo, field, getattr(own, field))
    if mujoco.mjtGeom.mjGEOM_PLANE not in original.geom_type:
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    model = spec.compile()
    model.body_mass[root_of(model)] += about["payload"]
    return model


def root_of(model: mujoco.MjModel) -> int:
    return int(model.body_rootid[model.joint(about["joints"][0]).bodyid[0]])


def standing_robot(path: str | None) -> mujoco.MjData:
    """robot.mjz is the robot as it was trained, and its first keyframe is how it starts."""
    trained = mujoco.MjSpec.from_file(str(HERE / "robot.mjz"))
    standing = mujoco.MjData(trained.compile())
    mujoco.mj_resetDataKeyframe(standing.model, standing, 0)
    if path and path.lower().endswith(".urdf"):
        named = {joint.get("name") for joint in ElementTree.parse(path).iter("joint")}
        if missing := set(about["joints"]) - named:
            sys.exit(f"{path} lacks the joint {min(missing)}.")
        print("A URDF has no floor or motors, so this is robot.mjz, as trained.", file=sys.stderr)
    elif path:
        data = mujoco.MjData(with_trained_motors(path, trained))
        for joint in map(data.joint, range(data.model.njnt)):
            if trained.joint(joint.name):
                joint.qpos = standing.joint(joint.name).qpos
        data.ctrl = standing.ctrl
        return data
    return standing


def sense(data: mujoco.MjData) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The readings, and the speeds ahead, to the left and of the turn."""
    model, imu, rotation = data.model, about["imu"], np.empty((3, 3))
    root = data.joint(model.body_jntadr[root_of(model)])
    mujoco.mju_quat2Mat(rotation.ravel(), root.qpos[3:])
    gyro, joints = root.qvel[3:], [data.joint(name) for name in about["joints"]]
    velocity = root.qvel[:3] @ rotation + np.cross(gyro, about["trunk_point"])
    readings = {"gyro": gyro, "gravity": -rotation[2], "velocity": velocity}
    readings["joint_pos"] = np.concatenate([joint.qpos for joint in joints])
    readings["joint_vel"] = np.concatenate([joint.qvel for joint in joints])
    trunk = root.qpos[:3] + rotation @ about["trunk_point"]
    readings["height_scan"] = np.full(len(about.get("height_scan", ())), -trunk[2])  # A flat floor.
    return readings, np.array([velocity @ imu["ahead"], velocity @ imu["left"], gyro @ imu["up"]])


def main(*arguments: str) -> None:
    path = arguments[0] if len(arguments) % 3 else None
    command = [float(value) for value in arguments[bool(path) :]] or [0.5, 0, 0]
    policy, data = onnxruntime.InferenceSession(HERE / "policy.onnx"), standing_robot(path)
    model, speeds, play = data.model, [], np.array(about["backlash"]) / 2
    angles = model.jnt_qposadr[model.actuator_trnid[:, 0]]
    on_their_way = deque([data.ctrl.copy()] * round(about["delay"] / model.opt.timestep))
    inputs = {given.name: given.shape[1] for given in policy.get_inputs()}
    state = np.zeros(inputs["state"])
    for _ in range(round(about.get("seconds", SECONDS) / about["control_period"])):
        readings, speed = sense(data)
        readings |= {"command": np.array(command), "state": state}
        if unknown := inputs.keys() - readings.keys():
            sys.exit(f"Add your own input {min(unknown)} to the readings in sense().")
        feed = {name: np.array([readings[name]], np.float32) for name in inputs}
        (targets,), (state,) = policy.run(["targets", "next_state"], feed)
        for _ in range(round(about["control_period"] / model.opt.timestep)):
            on_their_way.append(targets)
            arrived = on_their_way.popleft()
            data.ctrl = arrived - np.clip(arrived - data.qpos[angles], -play, play)
            mujoco.mj_step(model, data)
        speeds.append(speed)
    if "seconds" in about:
        height = data.xpos[root_of(model), 2]
        tilt = np.degrees(np.arccos(np.clip(-readings["gravity"] @ about["imu"]["up"], -1, 1)))
        print(f"after {data.time:.1f} s, it is {height:.2f} m high, tilted by {tilt:.0f} degrees")
    else:
        print("forward {:.2f} m/s, left {:.2f} m/s, turn {:.2f} rad/s".format(*np.mean(speeds, 0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
