"""What does not move, and how a probe meets it."""

from abc import ABC, abstractmethod
from functools import reduce
from typing import NamedTuple

import mujoco
import numpy as np

from trex_rl.physics.engine.algebra import length_and_direction, vector
from trex_rl.physics.engine.layout import Memory
from trex_rl.physics.engine.trace import (
    Condition,
    Scalar,
    maximum,
    sign,
    where,
)

FAR = 1e3


class Hit(NamedTuple):
    gap: Scalar
    """Negative if the probe is in the ground."""
    normal: np.ndarray
    reach: np.ndarray
    """From the probe's centre to the place on it that touches."""

    @classmethod
    def head_on(cls, distance: Scalar, normal: np.ndarray, radius: Scalar) -> "Hit":
        return cls(distance - radius, normal, normal * -radius)


class Ground(ABC):
    """Points are relative to the robot's origin."""

    most_hits = 1
    geoms: list[int]
    """One of each tile."""
    friction: Scalar

    @abstractmethod
    def clearance(self, point: np.ndarray) -> Scalar:
        """Quick, and no more than the distance."""

    @abstractmethod
    def hits(self, point: np.ndarray, radius: Scalar) -> list[Hit]: ...


class Plane(Ground):
    def __init__(self, data: mujoco.MjData, memory: Memory, geom: int, origin: np.ndarray) -> None:
        self.geoms, self.friction = [geom], memory.read("geom_friction", geom, 0)
        self.normal = data.geom_xmat[geom].reshape(3, 3)[:, 2].copy()
        self._height = self.normal @ (origin - data.geom_xpos[geom])

    def clearance(self, point: np.ndarray) -> Scalar:
        return self._height + self.normal @ point

    def hits(self, point: np.ndarray, radius: Scalar) -> list[Hit]:
        return [Hit.head_on(self.clearance(point), self.normal, radius)]


class Tiled(Ground):
    def __init__(
        self, data: mujoco.MjData, memory: Memory, lanes: dict[int, Condition], origin: np.ndarray
    ) -> None:
        """`lanes` says for each geom which robots are at its tile. Others find it far below."""
        self.geoms, self._lanes, self._program = list(lanes), lanes, memory.program
        self._model = data.model
        self.friction = self._pick([memory.read("geom_friction", geom, 0) for geom in lanes])
        self._offset = origin - self._pick(data.geom_xpos[self.geoms], np.array([0, 0, -FAR]))
        self._prepare()

    @abstractmethod
    def _prepare(self) -> None: ...

    def _pick(self, choices: Scalar, otherwise: Scalar = None) -> Scalar:
        picked = choices[0] if otherwise is None else otherwise
        for lanes, choice in zip(self._lanes.values(), choices, strict=True):
            picked = where(lanes, choice, picked)
        return picked


class Box(Tiled):
    def _prepare(self) -> None:
        self._half = self._pick(self._model.geom_size[self.geoms])

    def clearance(self, point: np.ndarray) -> Scalar:
        return reduce(maximum, abs(point + self._offset) - self._half)

    def hits(self, point: np.ndarray, radius: Scalar) -> list[Hit]:
        local = point + self._offset
        x, y, z = beyond = abs(local) - self._half
        distance, outwards = length_and_direction(vector(maximum(part, 0.0) for part in beyond))
        side = where(x > y, vector([1.0, 0.0, 0.0]), vector([0.0, 1.0, 0.0]))
        face = where(z < maximum(x, y), side, vector([0.0, 0.0, 1.0]))
        clearance = self.clearance(point)
        outside = clearance > 1e-9
        normal = where(outside, outwards, face) * vector(map(sign, local))
        return [Hit.head_on(where(outside, distance, clearance), normal, radius)]
