"""What robots stand on: a level floor, with tiles of rough ground, slopes or stairs beside it.

Each level of difficulty is one tile, and level 0 is the floor. A robot that leaves its tile is put
back on the other side, so that the ground never ends.
"""

from typing import Annotated, Literal

import mujoco
import numpy as np
from pydantic import Field

from trex_rl.envs.clock import Gait
from trex_rl.envs.physics import PhysicsSettings
from trex_rl.errors import BadInputError
from trex_rl.settings import Count, Fraction, Positive, Whole

STEPS = 4
"""Of a pyramid, which is what slopes and stairs are."""
TREAD_PER_RISE = 3
BUMPS, BUMP_MARGIN = 64, 12
"""Along a tile, and beyond each of its edges."""
HARDEST_FROM = 0.55
"""The fraction of the budget by which half of all episodes are at the hardest level, earned or
not. Evaluation is there, and a biped would seldom get so far."""
GAITS = {"flat": (0, 1), "slopes": (0, 1), "rough": (0.7, 1), "stairs": (1.1, 0.75)}
"""The extra lift of a foot in bumps or steps, and a factor on the rate of strides."""
SEEING_RATE = 0.85


class TerrainSettings(PhysicsSettings):
    """docs/robot.md explains each."""

    terrain: Literal["flat", "rough", "slopes", "stairs"] = "flat"
    terrain_height: Positive | None = None
    terrain_spacing: Positive | None = None
    terrain_friction: Positive | None = None
    terrain_levels: Annotated[Count, Field(le=20)] = 5
    rough: Fraction = 1
    ground_seed: Whole = 0
    heights_from_floor: bool = False
    height_scan: bool = False


class Terrain:
    """Places are `[robots, 3]` or `[robots, points, 3]`."""

    def __init__(self, settings: TerrainSettings, size: float, robots: int, floor: float) -> None:
        self._settings, self.floor = settings, floor
        self.kind = settings.terrain if settings.rough else "flat"
        rough = self.kind == "rough"
        usual_height = 0.04 * size + 0.015 if rough else 0.12 * size + 0.04
        self.hardest = settings.terrain_height or usual_height
        """The height of a bump or of a step."""
        usual_spacing = 0.35 * size if rough else TREAD_PER_RISE * self.hardest
        self._cell = settings.terrain_spacing or usual_spacing
        self._foot = (STEPS + np.ceil(1.5 * size / self._cell)) * self._cell
        self.period = BUMPS * self._cell if rough else 2 * (self._foot + 2 * size)
        self._bumps = np.random.default_rng(settings.ground_seed).random((BUMPS, BUMPS))
        self.earned = np.ones(robots, int)
        """The level that each robot has reached in training."""
        self.levels = np.zeros(robots, int)
        """That of its episode."""
        self.moved_back = np.zeros((robots, 3))
        """How far `recentre` has moved each robot in this episode."""

    @property
    def is_flat(self) -> bool:
        return self.kind == "flat"

    @property
    def rises(self) -> np.ndarray:
        """The height of a bump or a step under each robot."""
        return self.hardest * self.levels / self._settings.terrain_levels

    def adapted(self, gait: Gait) -> Gait:
        """A blind robot has to lift its feet everywhere, and high steps take longer."""
        lift, rate = GAITS["flat" if self._settings.heights_from_floor else self.kind]
        if self._settings.height_scan:  # A biped falls sideways between slow strides.
            rate = 1 if len(gait.offsets) == 2 else max(rate, SEEING_RATE)
        return gait._replace(
            lift=tuple(np.add(gait.lift, lift * self.hardest).tolist()),
            hertz=tuple(np.multiply(gait.hertz, rate).tolist()),
        )

    def build(self, spec: mujoco.MjSpec) -> None:
        if self.is_flat:
            return
        planes = (g for g in spec.worldbody.geoms if g.type == mujoco.mjtGeom.mjGEOM_PLANE)
        if (floor := next(planes, None)) is None:
            raise BadInputError("stage.terrain needs a model with a flat floor, or with none.")
        for sensor in spec.sensors:
            if floor.name and sensor.refname == floor.name:  # Now any ground counts.
                sensor.refname, sensor.reftype = "", mujoco.mjtObj.mjOBJ_UNKNOWN
        count = self._settings.terrain_levels
        for level in range(1, count + 1):
            for geom in self._add_tile(spec, f"level_{level}", self.hardest * level / count):
                geom.pos += (*self._centres(level), floor.pos[2])
                geom.rgba = (0.62, 0.56, 0.44, 1)
                for name in ("contype", "conaffinity", "condim", "friction", "priority", "solref"):
                    setattr(geom, name, getattr(floor, name))
                if friction := self._settings.terrain_friction:
                    geom.friction[0] = friction
                    geom.priority = max(each.priority for each in spec.geoms) + 1

    def move_on(self, ids: np.ndarray, succeeded: np.ndarray) -> None:
        """A level up after an episode on the terrain that went well, and else one down."""
        change = np.where(succeeded, 1, -1) * (self.levels[ids] > 0)
        self.earned[ids] = np.clip(self.earned[ids] + change, 1, self._settings.terrain_levels)

    def begin(self, ids: np.ndarray, draws: np.ndarray, progress: float | None) -> np.ndarray:
        """Returns how far from the robot's pose new episodes start. Only training has a `progress`.

        That is at a tile's edge, with its middle along +x, and on rough ground above every bump.
        """
        level = top = self._settings.terrain_levels
        if progress is not None:
            due = min(int(top * progress / HARDEST_FROM), top) * (draws < self._settings.rough / 2)
            level = np.maximum(self.earned[ids], due)
        self.levels[ids] = level * (draws < self._settings.rough)
        self.moved_back[ids] = 0
        edges = self._centres(self.levels[ids]) - (0.49 * self.period, 0)
        return np.column_stack([edges, self.rises[ids] * (self.kind == "rough")])

    def recentre(self, roots: np.ndarray, *carried: np.ndarray) -> None:
        """Puts robots that have left their tile back on its other side, with the other places."""
        if self.is_flat:
            return
        back = self._whole_periods(roots[:, :2] - self._centres(self.levels))
        if back.any():
            self.moved_back[:, :2] += back
            for places in (roots[:, None], *carried):
                places[:, :, :2] -= back[:, None]

    def heights_under(self, places: np.ndarray, smooth: bool = False) -> np.ndarray | float:
        """What the heights of feet and trunks count from. A trunk follows the smooth ground."""
        if self.is_flat or self._settings.heights_from_floor:
            return self.floor
        return self.floor + self.relief(places, smooth)

    def relief(self, places: np.ndarray, smooth: bool = False) -> np.ndarray:
        """The ground's height above the floor."""
        if self.is_flat:
            return np.zeros(places.shape[:-1], np.float32)
        centres = self._centres(self.levels)[:, None].astype(places.dtype)
        local = places[..., :2].reshape(len(places), -1, 2) - centres
        local -= self._whole_periods(local)
        if self.kind == "rough":
            cells = np.round(local / self._cell).astype(int) % BUMPS
            units = 0.5 if smooth else self._bumps[cells[..., 1], cells[..., 0]]
        elif self.kind == "stairs":
            units = self._ramp(local, 0.5) if smooth else np.ceil(self._ramp(local))
        else:
            units = self._ramp(local)
        relief = np.broadcast_to(units * self.rises[:, None], local.shape[:2])
        return relief.reshape(places.shape[:-1]).astype(places.dtype)

    def _centres(self, levels: np.ndarray | int) -> np.ndarray:
        return np.multiply.outer(levels, (0, 2 * self.period))

    def _whole_periods(self, offsets: np.ndarray) -> np.ndarray:
        return float(self.period) * np.round(offsets / float(self.period))

    def _ramp(self, local: np.ndarray, head_start: float = 0) -> np.ndarray:
        from_middle = np.maximum(np.abs(local[..., 0]), np.abs(local[..., 1]))
        return np.clip((float(self._foot) - from_middle) / self._cell + head_start, 0, STEPS)

    def _add_tile(self, spec: mujoco.MjSpec, name: str, rise: float) -> list[mujoco.MjsGeom]:
        add, kinds = spec.worldbody.add_geom, mujoco.mjtGeom
        if self.kind == "stairs":
            halves = self._foot - self._cell * np.arange(STEPS)
            return [
                add(type=kinds.mjGEOM_BOX, size=(half, half, rise * (step + 1)))
                for step, half in enumerate(halves)
            ]
        count = BUMPS // 2 + BUMP_MARGIN if self.kind == "rough" else round(self._foot / self._cell)
        cells = np.arange(-count, count + 1)
        units = self._bumps[np.ix_(cells % BUMPS, cells % BUMPS)]
        if self.kind == "slopes":
            units = self._ramp(self._cell * np.stack(np.meshgrid(cells, cells), -1))
        # MuJoCo stretches the data to span the height.
        size = (count * self._cell, count * self._cell, rise * units.max(), 1)
        spec.add_hfield(
            name=name, nrow=len(units), ncol=len(units), userdata=units.ravel(), size=size
        )
        return [add(name=name, type=kinds.mjGEOM_HFIELD, hfieldname=name)]
