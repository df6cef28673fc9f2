"""The articulated-body algorithm: accelerations in time that is linear in the number of links.

It is Gaussian elimination from the leaves to the root. A link's unknowns are its joint's
accelerations, followed by its parent's spatial acceleration. Eliminating the former leaves an
inertia and a force that add to the parent's.
"""

from dataclasses import dataclass

import numpy as np

from trex_rl.physics.engine.algebra import join, symmetric, zeros
from trex_rl.physics.engine.kinematics import WORLD, Link
from trex_rl.physics.engine.trace import Scalar


@dataclass
class Accelerations:
    joints: list[np.ndarray]
    links: list[np.ndarray]
    """What the joints' accelerations add to each link's bias."""


class Factorisation:
    def __init__(
        self, links: list[Link], inertias: list[np.ndarray], joint_inertias: list[np.ndarray]
    ) -> None:
        self._links = links
        self._pivots: list[list[tuple[Scalar, np.ndarray]]] = [[] for _ in links]
        """For each degree of freedom, its pivot's inverse and the rest of its row times that."""
        inertias = list(inertias)
        for index, link in reversed(list(enumerate(links))):
            matrix = _link_matrix(link, inertias[index], joint_inertias[index])
            for _ in link.axes:
                inverse = 1 / matrix[0, 0]
                row = matrix[0, 1:] * inverse
                self._pivots[index].append((inverse, row))
                matrix = _eliminate_first(matrix, row)
            if link.parent != WORLD:
                inertias[link.parent] = inertias[link.parent] + matrix

    def solve(self, forces: list[np.ndarray], joint_forces: list[np.ndarray]) -> Accelerations:
        forces = list(forces)
        partial: list[list[Scalar]] = [[] for _ in self._links]
        for index, link in reversed(list(enumerate(self._links))):
            rest = link.axes @ forces[index] + joint_forces[index]
            if link.parent != WORLD:
                rest = join(rest, forces[index])
            for inverse, row in self._pivots[index]:
                partial[index].append(rest[0] * inverse)
                rest = rest[1:] - row * rest[0]
            if link.parent != WORLD:
                forces[link.parent] = forces[link.parent] + rest
        found = Accelerations([], [])
        for link, pivots, parts in zip(self._links, self._pivots, partial, strict=True):
            known = zeros(0) if link.parent == WORLD else found.links[link.parent]
            for (_, row), part in zip(reversed(pivots), reversed(parts), strict=True):
                known = np.array([part - np.sum(row * known), *known], object)
            own = known[: len(link.axes)]
            inherited = zeros(6) if link.parent == WORLD else found.links[link.parent]
            found.joints.append(own)
            found.links.append(inherited + own @ link.axes)
        return found


def _link_matrix(link: Link, inertia: np.ndarray, joint_inertia: np.ndarray) -> np.ndarray:
    coupling = link.axes @ inertia
    own = symmetric(len(link.axes), lambda i, j: coupling[i] @ link.axes[j] + joint_inertia[i, j])
    return own if link.parent == WORLD else np.block([[own, coupling], [coupling.T, inertia]])


def _eliminate_first(matrix: np.ndarray, row: np.ndarray) -> np.ndarray:
    return symmetric(len(row), lambda i, j: matrix[i + 1, j + 1] - matrix[0, i + 1] * row[j])
