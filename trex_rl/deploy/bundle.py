"""The `deploy/` folder of a trial: a policy that needs nothing of trex-rl to be run."""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from trex_rl.envs.observations.body import scan_grid
from trex_rl.envs.robots.servo_robot import ServoRobot, finished_model
from trex_rl.envs.sim_to_real import SimToReal
from trex_rl.envs.stage import Stage
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.envs.tasks.joystick import Joystick
from trex_rl.evaluation.onnx_policy import OnnxPolicy, session_of

SCRIPT = Path(__file__).with_name("drive.py")
EXAMPLE_STEPS = 5


def deploy_files(stage: Stage, policy: bytes) -> dict[str, bytes]:
    """By their paths in the trial's folder. Only a policy for a robot's file has any."""
    if not (issubclass(stage.task_class, SimToReal) and stage.model_file):
        return {}
    from trex_rl.deploy.graph import in_robot_units  # ONNX is slow to load.

    streams = Streams.spawn(range(1), 0, Purpose.EVALUATION)
    with stage.unpacked() as own, closing(own.with_archive(None).make(streams)) as task:
        assert isinstance(task, SimToReal)
        assert isinstance(task.robot, ServoRobot)
        deployed, about = in_robot_units(policy, task), _describe(task, task.robot)
        if isinstance(task, Joystick):
            task.commands.set(task.commands.ranges[1] / 2)
        task.reset(np.arange(1))
        start = None if isinstance(task, Joystick) else task.qpos[0].astype(float)
        examples = _checked_examples(task, policy, deployed)
        robot = finished_model(task.make_robot(), start)
    return {
        "deploy/policy.onnx": deployed,
        "deploy/policy.json": json.dumps(about, indent=1).encode(),
        "deploy/examples.json": json.dumps(examples).encode(),
        "deploy/robot.mjz": robot,
        "deploy/drive.py": SCRIPT.read_bytes(),
    }


def _describe(task: SimToReal, robot: ServoRobot) -> dict[str, Any]:
    anatomy, settings, model = robot.anatomy, task.settings, task.model
    ahead, left, up = anatomy.bearings.upright.tolist()
    scans = "height_scan" in task.sensors.parts
    return {
        "control_period": round(task.dt, 9),
        "joints": anatomy.names,
        "kp": anatomy.kp.tolist(),
        "kd": anatomy.kd.tolist(),
        "start_pose": dict(zip(anatomy.names, anatomy.angles.tolist(), strict=True))
        | {name: hold.angle for name, hold in anatomy.held.items()},
        "held": {name: hold._asdict() for name, hold in anatomy.held.items()},
        "torque_limits": _finite(settings.motor_strength * anatomy.torque_limits),
        "motor_speeds": _finite(anatomy.motor_speeds),
        "joint_friction": anatomy.joint_friction.tolist(),
        "backlash": anatomy.backlash.tolist(),
        "delay": settings.delay,
        "motor_strength": settings.motor_strength,
        "payload": settings.payload,
        "imu": {"body": model.body(robot.root_body).name, "ahead": ahead, "left": left, "up": up},
        "trunk_point": robot.trunk_offset.tolist(),
        "standing_height": anatomy.height,
        **_about_the_task(task),
        **({"height_scan": scan_grid(robot.size).tolist()} if scans else {}),
    }


def _about_the_task(task: SimToReal) -> dict[str, Any]:
    if isinstance(task, Joystick):
        low, high = task.commands.ranges.tolist()
        return {"command_low": low, "command_high": high}
    return {"seconds": round(task.max_steps * task.dt, 6)}


def _finite(values: np.ndarray) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]


def _checked_examples(task: SimToReal, policy: bytes, deployed: bytes) -> list[dict[str, Any]]:
    """The first steps of an episode, in which the deployed policy has to act as the trained one."""
    from trex_rl.deploy.graph import readings_of

    trained, session, examples = OnnxPolicy(policy), session_of(deployed), []
    state = np.zeros((1, session.get_inputs()[-1].shape[1]), np.float32)
    for _ in range(EXAMPLE_STEPS):
        inputs, actions = readings_of(task) | {"state": state}, trained(task.observe())
        targets, state = session.run(None, inputs)
        if not np.allclose(targets, task.controls(actions), atol=1e-3):
            raise RuntimeError("deploy/policy.onnx does not act as the trained policy does.")
        values = inputs | {"targets": targets, "next_state": state}
        examples.append({name: rows[0].tolist() for name, rows in values.items()})
        task.step(actions)
    return examples
