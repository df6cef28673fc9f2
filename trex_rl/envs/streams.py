"""Random streams that never overlap between environments, workers, seeds and purposes."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = np.array([(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)], np.uint64)


class Purpose(IntEnum):
    TRAINING = 0
    EVALUATION = 1
    EXPLORATION = 2
    LEARNING = 3
    PRUNING = 4


def generator(seed: int, purpose: Purpose, *place: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, *place)))


class Streams:
    """A stream per environment, so that an episode does not depend on the batch around it.

    `uniform` hashes a counter of each with SplitMix64 (Steele et al., 2014), for all at once.
    """

    def __init__(self, generators: list[np.random.Generator]) -> None:
        self.generators = generators
        """For code that draws for one environment at a time."""
        seeds: list[Any] = [each.bit_generator.seed_seq for each in generators]
        self._counters = np.concatenate([seed.generate_state(1, np.uint64) for seed in seeds])

    @classmethod
    def spawn(cls, envs: range, seed: int, purpose: Purpose, *place: int) -> "Streams":
        return cls([generator(seed, purpose, *place, env) for env in envs])

    def __len__(self) -> int:
        return len(self.generators)

    def reseed(self, env: int, source: np.random.Generator) -> None:
        self.generators[env] = source
        self._counters[env] = source.integers(2**64, dtype=np.uint64)

    def uniform(
        self, ids: np.ndarray | slice, low: ArrayLike, high: ArrayLike, size: int | None = None
    ) -> np.ndarray:
        """A draw, or a row of `size` draws, for each environment in `ids`."""
        steps = _GAMMA * np.arange(1, (size or 1) + 1, dtype=np.uint64)
        bits = steps[:, None] + self._counters[ids]
        self._counters[ids] = bits[-1]
        for shift, factor in _ROUNDS:
            bits ^= bits >> shift
            bits *= factor
        unit = (bits >> np.uint64(40)).astype(np.int32).astype(np.float32) * np.float32(2**-24)
        reach = np.subtract(high, low, dtype=np.float32)
        return np.asarray(low, np.float32) + (unit.T if size else unit[0]) * reach
