"""A policy as an ONNX graph: raw observations to the deterministic action in the task's units."""

import numpy as np
from gymnasium.spaces import Box
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from torch import nn

from trex_rl.agents.networks import CLIP, MIN_STD
from trex_rl.agents.policy import Policy
from trex_rl.envs.observation_encoder import ObservationEncoder

ACTIVATIONS: dict[type, str] = {nn.ReLU: "Relu", nn.Tanh: "Tanh"}


def export_policy(
    policy: Policy,
    action_space: Box,
    metadata: dict[str, str],
    encoder: ObservationEncoder | None = None,
) -> bytes:
    """Weights keep their checkpoint names, so that the file can also start a new trial.

    With an encoder, a second input and output hold the memory: any clock's phase, the last
    action and any running means. The graph is written directly, since tracing is slow.
    """
    low, high = action_space.low, action_space.high
    constants = {
        f"policy.{name}": value.cpu().numpy()
        for name, value in policy.state_dict().items()
        if name.startswith(("actor.", "normaliser.mean", "normaliser.variance", "normaliser.unit"))
    }
    for name in ("policy.normaliser.mean", "policy.normaliser.variance"):
        constants[name] = constants[name][: policy.input_size]
    constants |= {
        "min_std": MIN_STD, "clip_low": -CLIP, "clip_high": CLIP, "minus_one": -1, "one": 1,
        "reach": (high - low) / 2, "centre": (high + low) / 2,
    }  # fmt: skip
    nodes: list[NodeProto] = []

    def apply(operation: str, *inputs: str, **attributes: int | list[int]) -> str:
        output = f"{operation}_{len(nodes)}"
        nodes.append(helper.make_node(operation, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    rows, inputs, outputs = "observations", {"observations": policy.input_size}, {}
    if encoder:
        clock = encoder.clock
        recalled = bool(clock) + len(low)
        memory = np.eye(recalled + encoder.averaged)
        inputs = {"observations": len(encoder.transform), "memory": len(memory)}
        outputs = {"next_memory": len(memory)}
        constants |= {
            "transform": encoder.transform, "phase": memory[:, :1], "full_turn": 2 * np.pi,
            "last_action": memory[:, bool(clock) : recalled], "means": memory[:, recalled:],
            "averaging": encoder.averaging,
            "averaged": np.eye(len(encoder.transform), encoder.averaged),
        }  # fmt: skip
        seen, last = apply("MatMul", rows, "transform"), apply("MatMul", "memory", "last_action")
        means = [apply("MatMul", "memory", "means")] if encoder.averaged else []
        gaps = [apply("Sub", apply("MatMul", seen, "averaged"), mean) for mean in means]
        moved = [apply("Mul", gap, "averaging") for gap in gaps]
        next_means = [apply("Add", *pair) for pair in zip(means, moved, strict=True)]
        hands, products, rest, next_phase = [], [], [], []
        if clock:
            constants |= clock._asdict()
            phase, rhythmic = apply("MatMul", "memory", "phase"), apply("MatMul", rows, "rhythmic")
            angle = apply("Mul", phase, "full_turn")
            hands = [apply("Cos", angle), apply("Sin", angle)]
            products = [apply("Mul", hand, rhythmic) for hand in hands]
            haste = apply("ReduceL2", apply("MatMul", rows, "haste"), axes=[1])
            later = apply("Add", apply("Add", phase, "cycles_per_step"), haste)
            next_phase = [apply("Mod", later, "one", fmod=1)]
        if clock and clock.command is not None:
            command = apply("MatMul", rows, "command")
            resting = apply("Sub", "one", apply("Sign", apply("ReduceL1", command, axes=[1])))
            rest = [resting, *(apply("Mul", hand, resting) for hand in hands)]
        rows = apply("Concat", seen, *hands, last, *products, *means, *rest, axis=1)

    unit = "policy.normaliser.unit"
    floor = apply("Mul", "min_std", unit) if unit in constants else "min_std"
    std = apply("Max", apply("Sqrt", "policy.normaliser.variance"), floor)
    rows = apply("Div", apply("Sub", rows, "policy.normaliser.mean"), std)
    rows = apply("Clip", rows, "clip_low", "clip_high")
    for index, layer in enumerate(policy.actor):
        name = f"policy.actor.{index}"
        if isinstance(layer, nn.Linear):
            rows = apply("Gemm", rows, f"{name}.weight", f"{name}.bias", transB=1)
        elif type(layer) in ACTIVATIONS:
            rows = apply(ACTIVATIONS[type(layer)], rows)
        else:
            raise TypeError(f"An actor with the layer {layer} cannot be exported.")
    rows = apply("Tanh", rows) if policy.squashed else apply("Clip", rows, "minus_one", "one")
    apply("Add", apply("Mul", rows, "reach"), "centre")
    nodes[-1].output[0] = "actions"
    if encoder:
        apply("Concat", *next_phase, "actions", *next_means, axis=1)
        nodes[-1].output[0] = "next_memory"

    used = {name for node in nodes for name in node.input}
    graph = helper.make_graph(
        nodes,
        "policy",
        batches(inputs),
        batches({"actions": len(low), **outputs}),
        [
            numpy_helper.from_array(np.asarray(value, np.float32), name)
            for name, value in constants.items()
            if name in used
        ],
    )
    model = helper.make_model(
        graph, producer_name="trex-rl", opset_imports=[helper.make_opsetid("", 17)], ir_version=8
    )
    helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString())


def batches(widths: dict[str, int]) -> list[ValueInfoProto]:
    return [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", width])
        for name, width in widths.items()
    ]
