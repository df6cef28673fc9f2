"""What a task draws over its scene."""

from typing import NamedTuple

import mujoco
import numpy as np

ARROW_WIDTH = 0.012


class Arrow(NamedTuple):
    start: np.ndarray
    vector: np.ndarray
    rgba: tuple[float, float, float, float]


class Overlay(NamedTuple):
    arrows: tuple[Arrow, ...] = ()
    caption: str = ""

    def draw_arrows(self, scene: mujoco.MjvScene) -> None:
        shape = mujoco.mjtGeom.mjGEOM_ARROW
        for start, vector, rgba in self.arrows:
            geom = scene.geoms[scene.ngeom]
            scene.ngeom += 1
            mujoco.mjv_initGeom(geom, shape, np.zeros(3), start, np.eye(3).ravel(), rgba)
            mujoco.mjv_connector(geom, shape, ARROW_WIDTH, start, start + vector)
            geom.category = mujoco.mjtCatBit.mjCAT_DECOR  # Casts no shadow.
