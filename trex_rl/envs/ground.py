"""What robots stand on: a level floor, or a relief that repeats so that it never ends."""

from abc import ABC, abstractmethod

import mujoco
import numpy as np
from numpy.typing import ArrayLike


class Ground:
    """A level floor. Places are `[robots, 3]` or `[robots, points, 3]`."""

    def __init__(self, robots: int, floor: float = 0) -> None:
        self.floor = floor
        self.moved_back = np.zeros((robots, 3))
        """How far `recentre` has moved each robot in this episode."""

    def begin(self, ids: np.ndarray) -> ArrayLike:
        """For new episodes. Returns how far from the robot's pose they start."""
        self.moved_back[ids] = 0
        return 0

    def heights_under(self, places: np.ndarray, smooth: bool = False) -> np.ndarray | float:
        """The smooth ground is what a trunk follows."""
        return self.floor

    def recentre(self, roots: np.ndarray, *carried: np.ndarray) -> None:
        """Puts robots that have left their tile back on its other side, with the other places."""


class TiledGround(Ground, ABC):
    @abstractmethod
    def overshoot(self, roots: np.ndarray) -> np.ndarray:
        """The whole tiles by which each robot has to be moved back, as x and y."""

    def recentre(self, roots: np.ndarray, *carried: np.ndarray) -> None:
        back = self.overshoot(roots)
        if back.any():
            self.moved_back[:, :2] += back
            for places in (roots[:, None], *carried):
                places[:, :, :2] -= back[:, None]


def whole_periods(offsets: np.ndarray, period: float) -> np.ndarray:
    return period * np.round(offsets / period)


def add_height_field(
    spec: mujoco.MjSpec, name: str, relief: np.ndarray, spacing: float, height: float
) -> mujoco.MjsGeom:
    """MuJoCo stretches the square `relief` to span from 0 to `height`."""
    reach = (len(relief) - 1) * spacing / 2
    spec.add_hfield(
        name=name, nrow=len(relief), ncol=len(relief), userdata=relief.ravel(),
        size=(reach, reach, height, 1),
    )  # fmt: skip
    return spec.worldbody.add_geom(name=name, type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname=name)
