"""The `deploy/` folder of a joystick trial: a policy that needs nothing of trex-rl to be run."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from trex_rl.agents.export import batches
from trex_rl.envs.robots.anatomy import Anatomy
from trex_rl.envs.stage import Stage
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.envs.tasks.joystick import Joystick

SCRIPT = Path(__file__).with_name("drive.py")


def deploy_files(stage: Stage, policy: bytes) -> dict[str, bytes]:
    """By their paths in the trial's folder. Other tasks have none."""
    if not issubclass(stage.task_class, Joystick) or not stage.model_file:
        return {}
    with closing(stage.make(Streams.spawn(range(1), 0, Purpose.EVALUATION))) as task:
        assert isinstance(task, Joystick)
        anatomy = task.robot.anatomy
        about = {
            "control_period": round(task.dt, 9),
            "joints": anatomy.names,
            "kp": anatomy.kp.tolist(),
            "kd": anatomy.kd.tolist(),
            "start_pose": dict(zip(anatomy.names, anatomy.angles.tolist(), strict=True)),
            "torque_limits": [
                limit if np.isfinite(limit) else None for limit in anatomy.torque_limits
            ],
            "standing_height": anatomy.height,
            "command_low": task.commands.ranges[0].tolist(),
            "command_high": task.commands.ranges[1].tolist(),
        }
    return {
        "deploy/policy.onnx": _in_robot_units(policy, anatomy),
        "deploy/policy.json": json.dumps(about, indent=1).encode(),
        "deploy/drive.py": SCRIPT.read_bytes(),
    }


def _in_robot_units(policy: bytes, anatomy: Anatomy) -> bytes:
    """Takes each reading by its name, and gives the servos' targets."""
    model = onnx.load_from_string(policy)
    graph, joints = model.graph, len(anatomy.joints)
    state = graph.input[1].type.tensor_type.shape.dim[1].dim_value
    readings = ["gyro", "gravity", "joint_offsets", "joint_vel", "command"]
    nodes = [
        helper.make_node("Sub", ["joint_pos", "pose"], ["joint_offsets"]),
        helper.make_node("Concat", readings, ["observations"], axis=1),
        helper.make_node("Identity", ["state"], ["memory"]),
        *graph.node,
        helper.make_node("Identity", ["next_memory"], ["next_state"]),
        helper.make_node("Mul", ["actions", "action_range"], ["target_offsets"]),
        helper.make_node("Add", ["target_offsets", "neutral"], ["targets"]),
    ]
    constants = {
        "pose": anatomy.angles,
        "neutral": anatomy.neutral,
        "action_range": anatomy.action_range,
    }
    inputs = {"gyro": 3, "gravity": 3, "joint_pos": joints, "joint_vel": joints, "command": 3}
    weights = [numpy_helper.from_array(v.astype(np.float32), name) for name, v in constants.items()]
    model.graph.CopyFrom(
        helper.make_graph(
            nodes,
            "joystick",
            batches(inputs | {"state": state}),
            batches({"targets": joints, "next_state": state}),
            [*graph.initializer, *weights],
        )
    )
    return bytes(model.SerializeToString())
