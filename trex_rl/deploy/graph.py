"""Wraps a policy so that it takes each reading by its name, and gives the servos' targets."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import compose, helper, numpy_helper

from trex_rl.agents.export import batches
from trex_rl.envs.sim_to_real import SimToReal
from trex_rl.envs.tasks.getup import Getup
from trex_rl.envs.tasks.imitate import Imitate
from trex_rl.envs.tasks.joystick import Joystick

IN_THE_IMUS_FRAME = ("gyro", "gravity", "velocity")
DEAD_ZONE = 0.03
"""A command whose parts are all under this fraction of their ranges means stand."""
EXTRA = "extra"
"""The input for what a subclass adds in `observe`."""


def readings_of(task: SimToReal) -> dict[str, np.ndarray]:
    """What hardware would read in the task's present state."""
    seen, robot = task.observe(), task.robot
    readings = {name: seen[:, columns] for name, columns in task.sensors.columns.items()}
    readings.pop("clip", None)  # It is inside the policy.
    if seen.shape[1] > task.sensors.width:
        readings[EXTRA] = seen[:, task.sensors.width :]
    for name, values in readings.items():
        if name in IN_THE_IMUS_FRAME and robot.upright is not None:
            values = values @ robot.upright
        elif name == "joint_pos":
            values = values + robot.pose[robot.driven_qpos]
        readings[name] = np.ascontiguousarray(values, np.float32)
    return readings


def in_robot_units(policy: bytes, task: SimToReal) -> bytes:
    # With a prefix, no name of the policy's can be that of a reading.
    model = compose.add_prefix(onnx.load_from_string(policy), "policy/")
    inner, graph, servos = model.graph, _Graph(), task.robot.servos
    apply, state = graph.apply, inner.input[1].type.tensor_type.shape.dim[1].dim_value
    inputs = {name: values.shape[1] for name, values in readings_of(task).items()}
    seen = {name: _as_trained(name, task, graph) for name in inputs}
    memory, neutral, kept = "state", apply("Identity", servos.neutral), ["policy/next_memory"]
    if isinstance(task, Imitate):  # The state's last column counts the clip's frames.
        state, reference = state + 1, task.reference
        memory = apply("MatMul", "state", np.eye(state)[:, :-1])
        frame = apply("MatMul", "state", np.eye(state)[:, -1:])
        row = apply("Cast", frame, to=onnx.TensorProto.INT64)
        seen["clip"] = apply("GatherND", reference.seen, row)
        neutral = apply("GatherND", reference.targets, row)
        kept.append(apply("Min", apply("Add", frame, 1), len(reference) - 1))
    in_order = (seen[name] for name in (*task.sensors.parts, EXTRA) if name in seen)
    apply("Concat", *in_order, output="policy/observations", axis=1)
    apply("Identity", memory, output="policy/memory")
    graph.nodes += inner.node
    apply("Concat", *kept, output="next_state", axis=1)
    reach = apply("Where", apply("Greater", "policy/actions", 0), servos.up, servos.down)
    targets = apply("Add", apply("Mul", "policy/actions", reach), neutral)
    if isinstance(task, Getup):
        low, high = (apply(way, "joint_pos", task.robot.lead) for way in ("Sub", "Add"))
        targets = apply("Min", apply("Max", targets, low), high)
    apply("Identity", targets, output="targets")
    outputs = {"targets": task.model.nu, "next_state": state}
    ends = batches(inputs | {"state": state}), batches(outputs)
    weights = [*inner.initializer, *graph.constants]
    inner.CopyFrom(helper.make_graph(graph.nodes, "deployed", *ends, weights))
    return bytes(model.SerializeToString())


class _Graph:
    def __init__(self) -> None:
        self.nodes, self.constants = list[onnx.NodeProto](), list[onnx.TensorProto]()

    def apply(self, operation: str, *inputs: ArrayLike, output: str = "", **attributes: Any) -> str:
        """An input is the name of a value, or a constant."""
        output = output or f"deploy/{len(self.nodes)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operation, names, [output], **attributes))
        return output

    def _constant(self, values: ArrayLike) -> str:
        name = f"deploy/constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name


def _as_trained(name: str, task: SimToReal, graph: _Graph) -> str:
    robot, apply = task.robot, graph.apply
    if name in IN_THE_IMUS_FRAME and robot.upright is not None:
        return apply("MatMul", name, robot.upright.T)
    if name == "joint_pos":
        return apply("Sub", name, robot.pose[robot.driven_qpos])
    if name in ("command", "earlier_command") and isinstance(task, Joystick):
        dead_zone = DEAD_ZONE * np.abs(task.commands.ranges).max(0)
        beyond = apply("Relu", apply("Sub", apply("Abs", name), dead_zone))
        return apply("Mul", name, apply("Sign", apply("ReduceMax", beyond, axes=[1])))
    return name
