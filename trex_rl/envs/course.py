"""Rough ground, slopes or stairs for any robot, in levels from easy to hard.

Each level is one tile.
"""

from typing import Literal

import mujoco
import numpy as np

from trex_rl.envs.clock import Gait
from trex_rl.envs.ground import TiledGround, add_height_field, whole_periods
from trex_rl.envs.physics import PhysicsSettings
from trex_rl.errors import BadInputError
from trex_rl.settings import Positive

LEVELS = 5
STEPS = 4
TREAD_PER_RISE = 3
BUMPS, BUMP_MARGIN = 32, 12
"""Along a tile, and beyond each of its edges."""
GAITS = {"slopes": (0, 1), "rough": (0.7, 1), "stairs": (1.1, 0.75)}
"""The extra lift of a foot in bumps or steps, and a factor on the rate of strides."""


class TerrainSettings(PhysicsSettings):
    terrain: Literal["flat", "rough", "slopes", "stairs"] = "flat"
    terrain_height: Positive | None = None


class Course(TiledGround):
    """Slopes and stairs are a pyramid with flat ground around it."""

    def __init__(self, settings: TerrainSettings, size: float, robots: int, floor: float) -> None:
        super().__init__(robots, floor)
        self.kind = settings.terrain
        rough = self.kind == "rough"
        self.hardest = settings.terrain_height or (
            0.04 * size + 0.015 if rough else 0.12 * size + 0.04
        )
        """The height of a bump or of a step."""
        self._cell = 0.35 * size if rough else TREAD_PER_RISE * self.hardest
        self._foot = (STEPS + np.ceil(1.5 * size / self._cell)) * self._cell
        self._period = BUMPS * self._cell if rough else 2 * (self._foot + 2 * size)
        self._bumps = np.random.default_rng(0).random((BUMPS, BUMPS))
        self.levels = np.zeros(robots, int)

    def adapted(self, gait: Gait) -> Gait:
        """A blind robot has to lift its feet everywhere, and high steps take longer."""
        lift, rate = GAITS[self.kind]
        return gait._replace(
            lift=tuple(np.add(gait.lift, lift * self.hardest)),
            hertz=tuple(np.multiply(gait.hertz, rate)),
        )

    def build(self, spec: mujoco.MjSpec) -> None:
        planes = (g for g in spec.worldbody.geoms if g.type == mujoco.mjtGeom.mjGEOM_PLANE)
        if (floor := next(planes, None)) is None:
            raise BadInputError("stage.terrain needs a model with a flat floor, or with none.")
        for sensor in spec.sensors:
            if floor.name and sensor.refname == floor.name:  # Now any ground counts.
                sensor.refname, sensor.reftype = "", mujoco.mjtObj.mjOBJ_UNKNOWN
        for level in range(LEVELS):
            for geom in self._add_tile(spec, f"level_{level}", float(self._heights(level))):
                geom.pos += (*self._centres(level), floor.pos[2])
                geom.rgba = (0.62, 0.56, 0.44, 1)
                for name in ("contype", "conaffinity", "condim", "friction", "priority", "solref"):
                    setattr(geom, name, getattr(floor, name))

    def move_on(self, ids: np.ndarray, succeeded: np.ndarray) -> None:
        self.levels[ids] = np.clip(self.levels[ids] + np.where(succeeded, 1, -1), 0, LEVELS - 1)

    def begin(self, ids: np.ndarray) -> np.ndarray:
        """At a tile's edge, with its middle along +x. On rough ground, above every bump."""
        super().begin(ids)
        levels = self.levels[ids]
        lift = self._heights(levels) * (self.kind == "rough")
        return np.column_stack([self._centres(levels) - (0.49 * self._period, 0), lift])

    def overshoot(self, roots: np.ndarray) -> np.ndarray:
        return whole_periods(roots[:, :2] - self._centres(self.levels), self._period)

    def heights_under(self, places: np.ndarray, smooth: bool = False) -> np.ndarray:
        local = places[..., :2].reshape(len(places), -1, 2) - self._centres(self.levels)[:, None]
        local -= whole_periods(local, self._period)
        if self.kind == "rough":
            cells = np.round(local / self._cell).astype(int) % BUMPS
            units = 0.5 if smooth else self._bumps[cells[..., 1], cells[..., 0]]
        elif self.kind == "stairs":
            units = self._ramp(local, 0.5) if smooth else np.ceil(self._ramp(local))
        else:
            units = self._ramp(local)
        relief = np.broadcast_to(units * self._heights(self.levels)[:, None], local.shape[:2])
        return self.floor + relief.reshape(places.shape[:-1])

    def _heights(self, levels: np.ndarray | int) -> np.ndarray:
        return self.hardest * (np.asarray(levels) + 1) / LEVELS

    def _centres(self, levels: np.ndarray | int) -> np.ndarray:
        return np.multiply.outer(np.asarray(levels) + 1, (0, 3 * self._period))

    def _ramp(self, local: np.ndarray, head_start: float = 0) -> np.ndarray:
        return np.clip((self._foot - np.abs(local).max(-1)) / self._cell + head_start, 0, STEPS)

    def _add_tile(self, spec: mujoco.MjSpec, name: str, rise: float) -> list[mujoco.MjsGeom]:
        if self.kind == "stairs":
            halves = self._foot - self._cell * np.arange(STEPS)
            return [
                spec.worldbody.add_geom(
                    type=mujoco.mjtGeom.mjGEOM_BOX, size=(half, half, rise * (step + 1))
                )
                for step, half in enumerate(halves)
            ]
        count = BUMPS // 2 + BUMP_MARGIN if self.kind == "rough" else round(self._foot / self._cell)
        cells = np.arange(-count, count + 1)
        units = self._bumps[np.ix_(cells % BUMPS, cells % BUMPS)]
        if self.kind == "slopes":
            units = self._ramp(self._cell * np.stack(np.meshgrid(cells, cells), -1))
        return [add_height_field(spec, name, units, self._cell, rise * units.max())]
