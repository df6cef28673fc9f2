"""The ground of the Go1's task: a flat floor, and a patch of rough ground beside it."""

import mujoco
import numpy as np

from trex_rl.envs.ground import TiledGround, add_height_field, whole_periods

FLAT_FRICTION, ROUGH_FRICTION = 0.6, 1.0
BUMP_HEIGHT = 0.05
BUMP_SPACING = 0.078125
PERIOD = 10.0
"""Metres after which the bumps repeat."""
MARGIN = 32
"""Bumps on each side beyond the period."""
ROUGH_CENTRE = np.array([0.0, 100.0])
"""Farther from the flat robots' start than they can go in an episode."""


def add_ground(spec: mujoco.MjSpec, rough_seed: int | None) -> None:
    floor = spec.geom("floor")
    floor.priority, floor.friction[0] = 1, FLAT_FRICTION
    if rough_seed is None:
        return
    rough = add_height_field(spec, "rough", bumps(rough_seed), BUMP_SPACING, BUMP_HEIGHT)
    rough.pos, rough.rgba = (*ROUGH_CENTRE, 0), (0.74, 0.68, 0.53, 1)
    rough.contype, rough.conaffinity, rough.priority, rough.friction[0] = 1, 0, 1, ROUGH_FRICTION


def bumps(seed: int) -> np.ndarray:
    """Independent heights from 0 to 1, the hardest kind for a blind robot."""
    size = round(PERIOD / BUMP_SPACING)
    return np.pad(np.random.default_rng(seed).random((size, size)), MARGIN, mode="wrap")


def heights(bumps: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Of the bump nearest to each place on the rough patch."""
    cells = (places - ROUGH_CENTRE) / BUMP_SPACING + (len(bumps) - 1) / 2
    cells = np.round(cells).astype(int).clip(0, len(bumps) - 1)
    return BUMP_HEIGHT * bumps[cells[..., 1], cells[..., 0]]


def overshoot(places: np.ndarray) -> np.ndarray:
    """Whole periods by which to move robots on rough ground back to its middle."""
    return whole_periods(places - ROUGH_CENTRE, PERIOD)


class RoughPatch(TiledGround):
    """As in the original task, heights count from the floor, also for robots that are on it."""

    def __init__(self, robots: int, seed: int) -> None:
        super().__init__(robots)
        self._bumps = bumps(seed)
        self.on_rough = np.zeros(robots, bool)

    def overshoot(self, roots: np.ndarray) -> np.ndarray:
        return overshoot(roots[:, :2]) * self.on_rough[:, None]

    def bumps_under(self, places: np.ndarray) -> np.ndarray:
        return heights(self._bumps, places[:, :, :2]) * self.on_rough[:, None]
