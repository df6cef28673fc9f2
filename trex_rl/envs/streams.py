"""Random streams that never overlap between environments, workers, seeds and purposes."""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike


class Purpose(IntEnum):
    TRAINING = 0
    EVALUATION = 1
    EXPLORATION = 2
    LEARNING = 3
    PRUNING = 4


def generator(seed: int, purpose: Purpose, *place: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, *place)))


class Streams:
    """A generator per environment, so that an episode does not depend on the batch around it."""

    def __init__(self, generators: list[np.random.Generator]) -> None:
        self.generators = generators

    @classmethod
    def spawn(cls, envs: range, seed: int, purpose: Purpose, *place: int) -> "Streams":
        return cls([generator(seed, purpose, *place, env) for env in envs])

    def __len__(self) -> int:
        return len(self.generators)

    def uniform(
        self, ids: np.ndarray, low: ArrayLike, high: ArrayLike, size: int | None = None
    ) -> np.ndarray:
        """A draw, or a row of `size` draws, for each environment in `ids`."""
        unit = np.array([self.generators[env].random(size) for env in ids])
        unit = unit.reshape(len(ids), size) if size else unit  # Also with no `ids`.
        return low + unit * np.subtract(high, low)
