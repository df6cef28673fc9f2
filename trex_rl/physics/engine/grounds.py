"""What does not move: planes, height fields and boxes.

Height fields and boxes form tiles, so far apart that a robot can reach only one. Each robot looks
its tile up once a step. A ground is then, say, the second box of whichever tile that is.
"""

from abc import ABC, abstractmethod
from functools import reduce

import mujoco
import numpy as np
from mujoco import mjtGeom

from trex_rl.physics.engine.algebra import cross, length_and_direction, unit, vector, zeros
from trex_rl.physics.engine.kinematics import WORLD, link_of
from trex_rl.physics.engine.layout import Memory
from trex_rl.physics.engine.pairing import describe
from trex_rl.physics.engine.trace import (
    Condition,
    Scalar,
    clip,
    floor,
    maximum,
    minimum,
    sign,
    where,
)
from trex_rl.physics.simulator import Unsupported

FAR = 1e3
SAME_NORMAL = 1e-6
MOST_PER_TILE, MOST_HITS = 16, 4
Hit = tuple[Scalar, np.ndarray]
"""A point's distance from a surface, which is negative inside, and the surface's normal."""


class Ground(ABC):
    """Points are relative to the robot's origin."""

    most_hits = 1
    geoms: list[int]
    friction: Scalar

    @abstractmethod
    def clearance(self, point: np.ndarray) -> Scalar:
        """Quick, and no more than the distance."""

    @abstractmethod
    def hits(self, point: np.ndarray) -> list[Hit]: ...


class Plane(Ground):
    def __init__(self, data: mujoco.MjData, memory: Memory, geom: int, origin: np.ndarray) -> None:
        self.geoms, self.friction = [geom], memory.read("geom_friction", geom, 0)
        self.normal = data.geom_xmat[geom].reshape(3, 3)[:, 2].copy()
        self._height = self.normal @ (origin - data.geom_xpos[geom])

    def clearance(self, point: np.ndarray) -> Scalar:
        return self._height + self.normal @ point

    def hits(self, point: np.ndarray) -> list[Hit]:
        return [(self.clearance(point), self.normal)]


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

    def hits(self, point: np.ndarray) -> list[Hit]:
        local = point + self._offset
        x, y, z = beyond = abs(local) - self._half
        distance, outwards = length_and_direction(vector(maximum(part, 0.0) for part in beyond))
        side = where(x > y, vector([1.0, 0.0, 0.0]), vector([0.0, 1.0, 0.0]))
        face = where(z < maximum(x, y), side, vector([0.0, 0.0, 1.0]))
        clearance = self.clearance(point)
        outside = clearance > 1e-9
        normal = where(outside, outwards, face) * vector(map(sign, local))
        return [(where(outside, distance, clearance), normal)]


class HeightField(Tiled):
    """A point meets the six triangles around its nearest vertex."""

    most_hits = MOST_HITS
    _SPOKES = ((1, 0), (1, 1), (0, 1), (-1, 0), (-1, -1), (0, -1))

    def _prepare(self) -> None:
        model, fields = self._model, self._model.geom_dataid[self.geoms]
        sizes = model.hfield_size[fields]
        cells = np.column_stack([model.hfield_ncol[fields], model.hfield_nrow[fields]]) - 1
        starts = []
        for field, size, (columns, rows) in zip(fields, sizes, cells + 1, strict=True):
            heights = model.hfield_data[model.hfield_adr[field] :][: rows * columns] * size[2]
            padded = np.pad(heights.reshape(rows, columns), 1, mode="edge")
            starts.append(self._program.add_constants(padded) + columns + 3)
        if len(self._program.constants) > 2**24:  # Their places are counted in float32.
            raise Unsupported("height fields of more than 16 million points")
        self._start, self._cells = self._pick(starts), self._pick(cells)
        self._half = self._pick(sizes[:, :3])
        self._spacing = self._pick(2 * sizes[:, :2] / cells)
        self._density = self._pick(cells / (2 * sizes[:, :2]))

    def clearance(self, point: np.ndarray) -> Scalar:
        x, y, z = point + self._offset
        return reduce(maximum, vector([abs(x), abs(y), z]) - self._half)

    def hits(self, point: np.ndarray) -> list[Hit]:
        """As in MuJoCo, the nearest place of each triangle, unless a neighbour has the same."""
        local = point + self._offset
        point, spokes = self._fan(local)
        edges = [_edge(point, spoke) for spoke in spokes]
        under: Hit = (FAR, vector([0.0, 0.0, 1.0]))
        triangles = []
        for side in range(6):
            left, right = spokes[side - 1], spokes[side]
            normal = unit(cross(left, right))
            face = (normal @ point, normal)
            under = _choose(_between(left, right, point), face, under)
            edge = _choose(edges[side - 1][0] < edges[side][0], edges[side - 1], edges[side])
            triangles.append(_choose(_between(left, right, point - normal * face[0]), face, edge))
        over = (abs(local[0]) < self._half[0]) & (abs(local[1]) < self._half[1])
        above = under[0] > 1e-5
        nearest: list[Hit] = []
        for side, (distance, normal) in enumerate(triangles):
            counts = over & above & (distance > 0)
            for _, earlier in triangles[:side]:
                counts &= normal @ earlier < 1 - SAME_NORMAL
            nearest = _insert((where(counts, distance, FAR), normal), nearest)[:MOST_HITS]
        return [_choose(over & ~above, under, nearest[0]), *nearest[1:]]

    def _fan(self, local: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The point and the neighbours of its nearest vertex, both as seen from that vertex."""
        grid = (local[:2] + self._half[:2]) * self._density
        grid = vector(
            clip(place, 0.0, cells) for place, cells in zip(grid, self._cells, strict=True)
        )
        cell = vector(map(floor, grid))
        x, y = grid - cell
        # The corner of the point's triangle that has the most weight in it.
        first, last, aside = 1 - maximum(x, y), minimum(x, y), abs(x - y)
        corner = where(first < last, vector([1.0, 1.0]), zeros(2))
        off_diagonal = where(x > y, vector([1.0, 0.0]), vector([0.0, 1.0]))
        vertex = cell + where(aside > maximum(first, last), off_diagonal, corner)
        width = self._cells[0] + 3
        place = self._start + vertex[1] * width + vertex[0]
        height = self._program.gather(0, place)
        spokes = [
            vector(
                [*(self._spacing * (i, j)), self._program.gather(0, place + j * width + i) - height]
            )
            for i, j in self._SPOKES
        ]
        return vector([*((grid - vertex) * self._spacing), local[2] - height]), spokes


def _edge(point: np.ndarray, spoke: np.ndarray) -> Hit:
    return length_and_direction(point - spoke * clip((point @ spoke) / (spoke @ spoke), 0.0, 1.0))


def _insert(hit: Hit, by_distance: list[Hit]) -> list[Hit]:
    merged = []
    for other in by_distance:
        nearer = hit[0] < other[0]
        merged.append(_choose(nearer, hit, other))
        hit = _choose(nearer, other, hit)
    return [*merged, hit]


def _choose(condition: Condition, then: Hit, otherwise: Hit) -> Hit:
    return where(condition, then[0], otherwise[0]), where(condition, then[1], otherwise[1])


def _between(left: np.ndarray, right: np.ndarray, point: np.ndarray) -> Condition:
    """As seen from above."""
    return (cross(left, point)[2] > -1e-10) & (cross(point, right)[2] > -1e-10)


def find_grounds(
    model: mujoco.MjModel, memory: Memory, geoms: list[int], origin: np.ndarray
) -> list[Ground]:
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    kinds = {int(mjtGeom.mjGEOM_BOX): Box, int(mjtGeom.mjGEOM_HFIELD): HeightField}
    grounds: list[Ground] = []
    pieces = []
    for geom in geoms:
        if model.body_mocapid[model.body_rootid[model.geom_bodyid[geom]]] >= 0:
            raise Unsupported(f"contacts with {describe(model, geom)}, on a mocap body")
        if model.geom_type[geom] == mjtGeom.mjGEOM_PLANE:
            grounds.append(Plane(data, memory, geom, origin))
        elif model.geom_type[geom] not in kinds:
            raise Unsupported(f"{describe(model, geom)} as ground")
        elif not np.allclose(data.geom_xmat[geom], np.eye(3).ravel()):
            raise Unsupported(f"{describe(model, geom)} as ground, as it is turned")
        else:
            pieces.append(geom)
    tiles = _tiles(model, data, pieces)
    lanes = _nearest_tile([_outline(model, data, tile) for tile in tiles], origin)
    for kind, ground in kinds.items():
        stacks = [[geom for geom in tile if model.geom_type[geom] == kind] for tile in tiles]
        depth = max(map(len, stacks), default=0)
        if depth > MOST_PER_TILE:
            raise Unsupported(f"more than {MOST_PER_TILE} pieces of ground close together")
        for layer in range(depth):
            there = {s[layer]: at for s, at in zip(stacks, lanes, strict=True) if layer < len(s)}
            grounds.append(ground(data, memory, there, origin))  # type: ignore[abstract]
    return grounds


def _outline(model: mujoco.MjModel, data: mujoco.MjData, geoms: list[int]) -> np.ndarray:
    """The lowest and the highest x and y."""
    centres, halves = data.geom_xpos[geoms, :2], model.geom_aabb[geoms, 3:5]
    return np.array([(centres - halves).min(0), (centres + halves).max(0)])


def _tiles(model: mujoco.MjModel, data: mujoco.MjData, pieces: list[int]) -> list[list[int]]:
    span, tiles = 2 * _reach(model), [[geom] for geom in pieces]
    apart: list[list[int]] = []
    while tiles:
        tile = tiles.pop(0)
        low, high = _outline(model, data, tile)
        for other in apart:
            other_low, other_high = _outline(model, data, other)
            if np.maximum(low - other_high, other_low - high).max() < span:
                apart.remove(other)
                tiles.insert(0, other + tile)
                break
        else:
            apart.append(tile)
    return apart


def _reach(model: mujoco.MjModel) -> float:
    """How far a geom can be from the robot's origin, with all limbs stretched."""
    reaches = np.zeros(model.nbody)
    for body in range(1, model.nbody):
        parent = model.body_parentid[body]
        if link_of(model, parent) != WORLD:
            joints = model.jnt_bodyid == body
            slides = joints & (model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE)
            play = 2 * abs(model.jnt_pos[joints]).sum() + abs(model.jnt_range[slides]).sum()
            reaches[body] = reaches[parent] + np.linalg.norm(model.body_pos[body]) + play
    moving = [link_of(model, body) != WORLD for body in model.geom_bodyid]
    own = np.linalg.norm(model.geom_pos, axis=1) + model.geom_rbound
    return (reaches[model.geom_bodyid] + own)[moving].max(initial=0)


def _nearest_tile(outlines: list[np.ndarray], origin: np.ndarray) -> list[Condition]:
    if len(outlines) < 2:
        return [True] * len(outlines)
    least, nearest = np.inf, 0.0
    for tile, (low, high) in enumerate(outlines):
        distance = reduce(maximum, abs(origin[:2] - (low + high) / 2) - (high - low) / 2)
        least, nearest = minimum(distance, least), where(distance < least, tile, nearest)
    return [abs(nearest - tile) < 0.5 for tile in range(len(outlines))]
