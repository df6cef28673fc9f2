"""Checks what a trial needs from outside its config, once, and packs it for other nodes."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from safetensors.numpy import save

from trex_rl.envs.stage import Stage
from trex_rl.envs.task import Outline
from trex_rl.envs.walk.model_file import model_warnings, pack_model
from trex_rl.errors import BadInputError
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.experiment.checkpoints import read_checkpoint
from trex_rl.experiment.config import Config
from trex_rl.experiment.policies import read_policy, trial_folder
from trex_rl.experiment.records import digest

Shape = tuple[str, list[tuple[int, ...]]]
"""An algorithm's name and the shapes of its actor's matrices."""


class Inputs:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        """By their path in the output, which names their content."""
        self.modules: set[str] = set()
        self.warnings: list[str] = []
        self._outlines: dict[str, Outline] = {}
        self._models: dict[str, str] = {}
        self._starts: dict[tuple[str, str], tuple[str, Shape]] = {}

    def model(self, stage: Stage) -> str | None:
        path = stage.model_file
        if path and path not in self._models:
            self.warnings += [f"{Path(path).name}: {warning}" for warning in model_warnings(path)]
            name, archive = pack_model(path)
            self._models[path] = f"inputs/{name}.mjz"
            self.files[self._models[path]] = archive
        return self._models[path] if path else None

    def outline(self, stage: Stage) -> Outline:
        settings = stage.model_extra or {}
        key = repr(
            [stage.task, stage.model_file, settings.get("env_id"), settings.get("env_kwargs")]
        )
        if key not in self._outlines:
            self._outlines[key] = stage.outline()
            module, colon, _ = settings.get("env_id", "").partition(":")
            if colon:
                self.modules.add(module.partition(".")[0])
        return self._outlines[key]

    def start(self, config: Config) -> str | None:
        """The weights that `init_from` names."""
        source = config.init_from
        if source is None:
            return None
        key = (source, config.stage.parent or config.stage.name)
        if key not in self._starts:
            algorithm, tensors = _read_weights(*key)
            content = save(tensors)
            name = f"inputs/{digest(content, 16)}.safetensors"
            layers = [tensors.get(f"policy.actor.{index}.weight") for index in range(len(tensors))]
            self.files[name] = content
            self._starts[key] = (
                name,
                (algorithm, [layer.shape for layer in layers if layer is not None]),
            )
        name, shape = self._starts[key]
        self.check_inherits(config, shape, f"init_from={source}")
        return name

    def shape(self, config: Config) -> Shape:
        outline = self.outline(config.stage)
        widths = [outline.policy_inputs, *config.algorithm.hidden, outline.sizes[1]]
        return config.algorithm.name, [(after, before) for before, after in pairwise(widths)]

    def check_inherits(self, config: Config, parent: Shape, source: str) -> None:
        if parent != (own := self.shape(config)):
            raise BadInputError(
                f"Stage {config.stage.name} trains {_describe(own)}, so it cannot start from "
                f"{source}, which is {_describe(parent)}."
            )


def _read_weights(source: str, pretrained_stage: str) -> tuple[str, dict[str, np.ndarray]]:
    content = read_policy(source, pretrained_stage)
    algorithm = OnnxPolicy(content, source).metadata.get("algorithm")
    if algorithm is None:
        raise BadInputError(
            f"init_from={source} was not made by trex-rl, so its layers are unknown."
        )
    folder = trial_folder(source)
    if folder and (checkpoint := read_checkpoint(folder)):
        return algorithm, {
            key: value for key, value in checkpoint.tensors.items() if "/" not in key
        }
    stored = onnx.load_from_string(content).graph.initializer
    tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in stored}
    return algorithm, {**tensors, "policy.normaliser.count": np.array(np.inf)}


def _describe(shape: Shape) -> str:
    algorithm, layers = shape
    widths = [layers[0][1], *(layer[0] for layer in layers)] if layers else []
    return f"a {algorithm} policy of {'-'.join(map(str, widths))} units"
