"""Left-right symmetry, as tasks declare it and agents use it."""

from typing import NamedTuple

import numpy as np


class Mirror(NamedTuple):
    """The mirror image of a vector `v` is `sign * v[index]`."""

    index: np.ndarray  # type: ignore[assignment]
    sign: np.ndarray

    @classmethod
    def in_place(cls, *signs: float) -> "Mirror":
        return cls(np.arange(len(signs)), np.array(signs, np.float32))

    @classmethod
    def reversal(cls, size: int) -> "Mirror":
        return cls(np.arange(size)[::-1].copy(), np.ones(size, np.float32))

    @classmethod
    def join(cls, *parts: "Mirror") -> "Mirror":
        offsets = np.cumsum([0, *(len(part.index) for part in parts[:-1])])
        return cls(
            np.concatenate([part.index + at for part, at in zip(parts, offsets, strict=True)]),
            np.concatenate([part.sign for part in parts]),
        )

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return self.sign * vectors[..., self.index]


class Symmetry(NamedTuple):
    observations: Mirror
    actions: Mirror
