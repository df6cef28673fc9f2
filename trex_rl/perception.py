"""What a policy makes of its observations first. Tasks declare it, and exports carry it."""

from typing import NamedTuple

import numpy as np


class Perception(NamedTuple):
    transform: np.ndarray
    """A square matrix that rows of observations are multiplied by."""
    cycles_per_step: float
    """Of a clock that starts with the episode."""

    def inputs(
        self, observations: np.ndarray, steps: np.ndarray, last_actions: np.ndarray
    ) -> np.ndarray:
        angle = 2 * np.pi * self.cycles_per_step * steps[:, None]
        parts = [observations @ self.transform, np.cos(angle), np.sin(angle), last_actions]
        return np.concatenate(parts, axis=1, dtype=np.float32)
