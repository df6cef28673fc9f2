"""The weights that a training starts from, and whether they fit it. No torch is needed here."""

from itertools import pairwise

import numpy as np

from trex_rl.config.schema import Config
from trex_rl.envs.task import EnvSpec
from trex_rl.errors import BadInputError
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.training.checkpoints import read_checkpoint
from trex_rl.training.policies import read_policy, trained_joints, trial_folder

Shape = tuple[str, list[tuple[int, ...]]]
"""An algorithm's family and the shapes of its actor's matrices."""


def read_start(config: Config) -> tuple[dict[str, np.ndarray], Shape]:
    """What `init_from` names."""
    source = str(config.init_from)
    content = read_policy(source, config.stage.parent or config.stage.name)
    algorithm = OnnxPolicy(content, source).metadata.get("algorithm")
    if algorithm is None:
        raise BadInputError(
            f"init_from={source} was not made by trex-rl, so its layers are unknown."
        )
    folder = trial_folder(source)
    if folder and (checkpoint := read_checkpoint(folder)):
        tensors = {key: value for key, value in checkpoint.tensors.items() if "/" not in key}
    else:
        import onnx  # It takes a second to load.

        stored = onnx.load_from_string(content).graph.initializer
        tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in stored}
        tensors["policy.normaliser.count"] = np.array(np.inf)
    layers = [tensors.get(f"policy.actor.{index}.weight") for index in range(len(tensors))]
    return tensors, (algorithm, [layer.shape for layer in layers if layer is not None])


def start_joints(config: Config) -> tuple[str, ...]:
    return trained_joints(str(config.init_from), config.stage.parent or config.stage.name)


def actor_shape(config: Config, spec: EnvSpec) -> Shape:
    widths = [spec.policy_inputs, *config.algorithm.hidden, spec.sizes[1]]
    family = config.algorithm.family or config.algorithm.name
    return family, [(after, before) for before, after in pairwise(widths)]


def check_inherits(config: Config, spec: EnvSpec, parent: Shape, source: str) -> None:
    if parent != (own := actor_shape(config, spec)):
        raise BadInputError(
            f"Stage {config.stage.name} trains {_describe(own)}, so it cannot start from "
            f"{source}, which is {_describe(parent)}."
        )


def _describe(shape: Shape) -> str:
    algorithm, layers = shape
    widths = [layers[0][1], *(layer[0] for layer in layers)] if layers else []
    return f"a {algorithm} policy of {'-'.join(map(str, widths))} units"
