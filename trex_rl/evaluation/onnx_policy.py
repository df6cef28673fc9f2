"""Runs an ONNX policy. The file holds only a graph and numbers, so loading it runs no code."""

import os

# onnxruntime reads this as it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime

from trex_rl.errors import BadInputError


class OnnxPolicy:
    def __init__(self, content: bytes, name: str = "The policy") -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise BadInputError(f"{name} is not a usable ONNX file: {error}") from None
        self._name = name
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self._input = self._session.get_inputs()[0]

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        if self._input.shape[0] == 1 and len(observations) > 1:  # Exported for one robot at a time.
            return np.concatenate([self(row[None]) for row in observations])
        return self._session.run(None, {self._input.name: observations})[0]

    def check_fits(self, stage: str, observations: int, actions: int) -> None:
        inputs, output = self._session.get_inputs(), self._session.get_outputs()[0]
        found = ([(given.type, given.shape[1:]) for given in inputs], output.shape[1:])
        if found != ([("tensor(float)", [observations])], [actions]):
            takes = " and ".join(f"{given.type} {given.shape}" for given in inputs)
            raise BadInputError(
                f"{self._name} takes {takes} and gives {output.shape}, but stage {stage} has "
                f"{observations} float32 observations and {actions} actions."
            )
