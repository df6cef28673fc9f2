"""MuJoCo's friction pyramid. Its four edges are the normal plus and minus each of two sides."""

from typing import NamedTuple

import numpy as np

from trex_rl.physics.engine.algebra import symmetric, tangents, vector
from trex_rl.physics.engine.program import Index, Records
from trex_rl.physics.engine.trace import Scalar


class Pyramid(NamedTuple):
    normal: np.ndarray
    first_side: np.ndarray
    second_side: np.ndarray

    @classmethod
    def of(
        cls, normal: np.ndarray, frictions: list[Scalar], hint: np.ndarray | None = None
    ) -> "Pyramid":
        first, second = tangents(normal, hint)
        return cls(normal, first * frictions[0], second * frictions[1])

    @classmethod
    def stored(cls, records: Records, row: Index) -> "Pyramid":
        return cls(*(records.get(row, name) for name in cls._fields))

    def along_edges(self, motion: np.ndarray) -> np.ndarray:
        normal, first, second = (axis @ motion for axis in self)
        return vector([normal + first, normal - first, normal + second, normal - second])

    def sum(self, forces: np.ndarray) -> np.ndarray:
        """Of a force along each edge."""
        a, b, c, d = forces
        return (
            self.normal * ((a + b) + (c + d))
            + self.first_side * (a - b)
            + self.second_side * (c - d)
        )

    def mass(self, weights: np.ndarray) -> np.ndarray:
        """The sum over the edges of the weight times the edge's outer product with itself."""
        (a, b, c, d), (normal, first, second) = weights, self
        with_normal = self.sum(weights)
        with_first = normal * (a - b) + first * (a + b)
        with_second = normal * (c - d) + second * (c + d)
        return symmetric(
            3,
            lambda i, j: (
                normal[i] * with_normal[j] + first[i] * with_first[j] + second[i] * with_second[j]
            ),
        )
