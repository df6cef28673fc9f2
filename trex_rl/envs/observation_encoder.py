"""What a policy makes of its observations first. Tasks declare it, and exports carry it."""

from typing import NamedTuple

import numpy as np


class ObservationEncoder(NamedTuple):
    """A change of coordinates and a gait clock. Each matrix multiplies rows of observations."""

    transform: np.ndarray
    """Square."""
    rhythmic: np.ndarray
    """Gives values that also come times the clock's cosine and sine. A stride is such a product
    of speed and phase, which a small network is slow to form by itself."""
    cycles_per_step: float
    """Of the clock, which starts with the episode."""
    haste: np.ndarray
    """Gives a vector whose length is added to `cycles_per_step`."""
    averaging: float = 0
    """If not 0, the policy also sees running means of its observations, which move at this rate."""
    rests: bool = False
    """The policy also sees whether `rhythmic` gives only zeros, alone and times the clock. It can
    then stand at a command of zero, and still step at a small one."""

    def inputs(
        self,
        observations: np.ndarray,
        phases: np.ndarray,
        last_actions: np.ndarray,
        means: np.ndarray | None = None,
    ) -> np.ndarray:
        angle, rhythmic = 2 * np.pi * phases[:, None], _row_by_row(observations, self.rhythmic)
        cos, sin = np.cos(angle), np.sin(angle)
        parts = [_row_by_row(observations, self.transform), cos, sin, last_actions]
        parts += [cos * rhythmic, sin * rhythmic, *([] if means is None else [means])]
        if self.rests:
            resting = ~rhythmic.any(1, keepdims=True)
            parts += [resting, cos * resting, sin * resting]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def next_phases(self, observations: np.ndarray, phases: np.ndarray) -> np.ndarray:
        haste = np.linalg.norm(_row_by_row(observations, self.haste), axis=1)
        return (phases + self.cycles_per_step + haste) % 1


def _row_by_row(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`@` rounds by the number of rows, so a result would depend on the number of workers."""
    return np.einsum("ni,ij->nj", rows, matrix)
