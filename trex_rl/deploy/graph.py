"""Wraps a policy so that it takes each reading by its name, and gives the servos' targets."""

import numpy as np
import onnx
from onnx import compose, helper, numpy_helper

from trex_rl.agents.export import batches
from trex_rl.envs.tasks.joystick import Joystick

IN_THE_IMUS_FRAME = ("gyro", "gravity", "velocity")
DEAD_ZONE = 0.03
"""A command whose parts are all under this fraction of their ranges means stand."""
EXTRA = "extra"
"""The input for what a subclass adds in `observe`."""


def readings_of(task: Joystick) -> dict[str, np.ndarray]:
    """What hardware would read in the task's present state."""
    seen, robot = task.observe(), task.robot
    readings = {name: seen[:, columns] for name, columns in task.sensors.columns.items()}
    if seen.shape[1] > task.sensors.width:
        readings[EXTRA] = seen[:, task.sensors.width :]
    for name, values in readings.items():
        if name in IN_THE_IMUS_FRAME and robot.upright is not None:
            values = values @ robot.upright
        elif name == "joint_pos":
            values = values + robot.pose[robot.driven_qpos]
        readings[name] = np.ascontiguousarray(values, np.float32)
    return readings


def in_robot_units(policy: bytes, task: Joystick) -> bytes:
    # With a prefix, no name of the policy's can be that of a reading.
    model = compose.add_prefix(onnx.load_from_string(policy), "policy/")
    graph, robot, nodes = model.graph, task.robot, list[onnx.NodeProto]()

    def apply(operation: str, *inputs: str, output: str = "", **attributes: object) -> str:
        output = output or f"deploy/{len(nodes)}"
        nodes.append(helper.make_node(operation, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    def as_trained(name: str) -> str:
        if name in IN_THE_IMUS_FRAME:
            return apply("MatMul", name, "deploy/to_trunk")
        if name == "joint_pos":
            return apply("Sub", name, "deploy/pose")
        if name in ("command", "earlier_command"):
            beyond = apply("Relu", apply("Sub", apply("Abs", name), "deploy/dead_zone"))
            return apply("Mul", name, apply("Sign", apply("ReduceMax", beyond, axes=[1])))
        return name

    inputs = {name: values.shape[1] for name, values in readings_of(task).items()}
    apply("Concat", *map(as_trained, inputs), output="policy/observations", axis=1)
    apply("Identity", "state", output="policy/memory")
    nodes += graph.node
    apply("Identity", "policy/next_memory", output="next_state")
    apply("Add", apply("Mul", "policy/actions", "deploy/reach"), "deploy/neutral", output="targets")
    constants = {
        "deploy/to_trunk": np.eye(3) if robot.upright is None else robot.upright.T,
        "deploy/pose": robot.pose[robot.driven_qpos],
        "deploy/dead_zone": DEAD_ZONE * np.abs(task.commands.ranges).max(0),
        "deploy/reach": robot.servos.up,
        "deploy/neutral": robot.servos.neutral,
    }
    used = {name for node in nodes for name in node.input}
    weights = [
        numpy_helper.from_array(np.asarray(value, np.float32), name)
        for name, value in constants.items()
        if name in used
    ]
    state = graph.input[1].type.tensor_type.shape.dim[1].dim_value
    outputs = {"targets": task.model.nu, "next_state": state}
    ends = batches(inputs | {"state": state}), batches(outputs)
    graph.CopyFrom(helper.make_graph(nodes, "joystick", *ends, [*graph.initializer, *weights]))
    return bytes(model.SerializeToString())
