"""A height field as ground. A probe meets the six triangles around its nearest vertex."""

import operator
from functools import reduce
from typing import NamedTuple

import numpy as np

from trex_rl.physics.engine.algebra import cross, length_and_direction, unit, vector, zeros
from trex_rl.physics.engine.grounds import FAR, Hit, Tiled
from trex_rl.physics.engine.trace import Condition, Scalar, clip, floor, maximum, minimum, where
from trex_rl.physics.simulator import Unsupported

MOST_HITS = 4
_SPOKES = ((1, 0), (1, 1), (0, 1), (-1, 0), (-1, -1), (0, -1))


class Triangle(NamedTuple):
    """As a point sees it."""

    normal: np.ndarray
    height: Scalar
    """Of the point, over the triangle's plane."""
    is_beneath: Condition
    distance: Scalar
    outwards: np.ndarray
    """From its nearest place to the point."""


class HeightField(Tiled):
    most_hits = MOST_HITS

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

    def hits(self, point: np.ndarray, radius: Scalar) -> list[Hit]:
        """As in MuJoCo, each triangle pushes along its own normal, at its nearest place.

        Triangles whose nearest place is the same ridge or peak make one contact, head on.
        """
        local = point + self._offset
        triangles = _triangles(*self._fan(local))
        beneath = Hit.head_on(FAR, triangles[0].normal, radius)
        for triangle in triangles:
            hit = Hit.head_on(triangle.height, triangle.normal, radius)
            beneath = _choose(triangle.is_beneath, hit, beneath)
        within = (abs(local[0]) < self._half[0]) & (abs(local[1]) < self._half[1])
        above = beneath.gap + radius > 1e-5
        as_last = [
            triangles[side].outwards @ triangles[side - 1].outwards > 1 - 1e-6 for side in range(6)
        ]
        on_peak = reduce(operator.and_, as_last)
        deepest: list[Hit] = []
        for side, triangle in enumerate(triangles):
            normal = where(as_last[(side + 1) % 6], triangle.outwards, triangle.normal)
            slant = normal @ triangle.outwards
            counts = within & above & (slant > 0) & (~as_last[side] | (on_peak & (side == 0)))
            gap = where(counts, (triangle.distance - radius) * slant, FAR)
            deepest = _insert(Hit(gap, normal, triangle.outwards * -radius), deepest)[:MOST_HITS]
        return [_choose(within & ~above, beneath, deepest[0]), *deepest[1:]]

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
            for i, j in _SPOKES
        ]
        return vector([*((grid - vertex) * self._spacing), local[2] - height]), spokes


def _triangles(point: np.ndarray, spokes: list[np.ndarray]) -> list[Triangle]:
    from_edges = [point - way * clip((point @ way) / (way @ way), 0.0, 1.0) for way in spokes]
    triangles = []
    for side in range(6):
        left, right = spokes[side - 1], spokes[side]
        from_left, from_right = from_edges[side - 1], from_edges[side]
        normal = unit(cross(left, right))
        height = normal @ point
        away = where(from_left @ from_left < from_right @ from_right, from_left, from_right)
        away = where(_between(left, right, point - normal * height), normal * height, away)
        is_beneath = _between(left, right, point)
        triangles.append(Triangle(normal, height, is_beneath, *length_and_direction(away)))
    return triangles


def _insert(hit: Hit, by_gap: list[Hit]) -> list[Hit]:
    merged = []
    for other in by_gap:
        deeper = hit.gap < other.gap
        merged.append(_choose(deeper, hit, other))
        hit = _choose(deeper, other, hit)
    return [*merged, hit]


def _choose(condition: Condition, then: Hit, otherwise: Hit) -> Hit:
    return Hit(*(where(condition, *parts) for parts in zip(then, otherwise, strict=True)))


def _between(left: np.ndarray, right: np.ndarray, point: np.ndarray) -> Condition:
    """As seen from above."""
    return (cross(left, point)[2] > -1e-10) & (cross(point, right)[2] > -1e-10)
