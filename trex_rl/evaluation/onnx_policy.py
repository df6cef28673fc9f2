"""Runs an ONNX policy. The file holds only a graph and numbers, so loading it runs no code."""

import json
import os

# onnxruntime reads this as it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike

from trex_rl.errors import BadInputError


def session_of(content: bytes, name: str = "The policy") -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    try:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise BadInputError(f"{name} is not a usable ONNX file: {error}") from None


class OnnxPolicy:
    def __init__(self, content: bytes, name: str = "The policy") -> None:
        self._session = session_of(content, name)
        self._name = name
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self._inputs = self._session.get_inputs()
        self._memory: list[np.ndarray] = []

    @property
    def joints(self) -> tuple[str, ...]:
        """What each action drives, if the file says."""
        return tuple(json.loads(self.metadata.get("joints", "[]")))

    def forget(self) -> None:
        """Call as episodes begin. A second input is a memory, which the second output renews."""
        self._memory = []

    def __call__(self, observations: ArrayLike) -> np.ndarray:
        """The action for one observation, or a row of actions for each row of them."""
        observations, size = np.asarray(observations, np.float32), self._inputs[0].shape[-1]
        if observations.ndim not in (1, 2) or observations.shape[-1] != size:
            raise BadInputError(
                f"{self._name} takes {size} observations a row, not the shape {observations.shape}."
            )
        if observations.ndim == 1:
            return self(observations[None])[0]
        robots = len(observations)
        if self._memory and len(self._memory[0]) != robots:
            self.forget()
        blank = [np.zeros((robots, slot.shape[1]), np.float32) for slot in self._inputs[1:]]
        given = [observations, *(self._memory or blank)]
        if self._inputs[0].shape[0] == 1:  # Exported for one robot at a time.
            singly = (self._run([part[None] for part in row]) for row in zip(*given, strict=True))
            results = [np.concatenate(parts) for parts in zip(*singly, strict=True)]
        else:
            results = self._run(given)
        self._memory = results[1 : len(given)]
        return results[0]

    def check_fits(self, stage: str, observations: int, actions: int) -> None:
        outputs = self._session.get_outputs()[: len(self._inputs)]
        taken, given = ([part.shape[1:] for part in parts] for parts in (self._inputs, outputs))
        floats = all(part.type == "tensor(float)" for part in self._inputs)
        sized = all(len(shape) == 1 and isinstance(shape[0], int) for shape in taken)
        if not (
            floats and sized and taken[:1] == [[observations]] and given == [[actions], *taken[1:]]
        ):
            takes = " and ".join(f"{part.type} {part.shape}" for part in self._inputs)
            gives = " and ".join(str(part.shape) for part in outputs)
            raise BadInputError(
                f"{self._name} takes {takes} and gives {gives}, but stage {stage} has "
                f"{observations} float32 observations and {actions} actions. "
                "A memory needs an input and an output of the same size."
            )

    def _run(self, given: list[np.ndarray]) -> list[np.ndarray]:
        feed = {slot.name: value for slot, value in zip(self._inputs, given, strict=True)}
        return list(self._session.run(None, feed))
