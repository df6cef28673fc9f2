"""Contacts between spheres and capsules of two links.

These join two branches of the tree, so they cannot be added to one link's inertia. Their forces are
found by projected gradient descent instead, within each pass of the solver and with its
factorisation. The steps have the exact best length, so they never add energy.
"""

import mujoco
import numpy as np

from trex_rl.physics.engine.algebra import (
    force_at,
    length_and_direction,
    motion_at,
    vector,
    zeros,
)
from trex_rl.physics.engine.articulated import Accelerations, Factorisation
from trex_rl.physics.engine.dynamics import Equations
from trex_rl.physics.engine.kinematics import Kinematics
from trex_rl.physics.engine.layout import Memory
from trex_rl.physics.engine.pairing import Pairs, Surface, contact_settings, describe
from trex_rl.physics.engine.program import Array, Index, Records, Table, Variable
from trex_rl.physics.engine.pyramid import Pyramid
from trex_rl.physics.engine.sensors import ContactSensors
from trex_rl.physics.engine.shapes import ROUND
from trex_rl.physics.engine.trace import Condition, Scalar, clip, maximum, minimum, where
from trex_rl.physics.simulator import Unsupported

MOST_DESCENTS = 6
TOLERANCE = 0.02
"""Descent ends once the forces would change by less than this share."""


class LinkContacts:
    def __init__(
        self,
        model: mujoco.MjModel,
        memory: Memory,
        kinematics: Kinematics,
        pairs: Pairs,
        sensors: ContactSensors,
    ) -> None:
        self._model, self._memory, self._sensors = model, memory, sensors
        self._program = program = memory.program
        self._tree = kinematics.links
        geoms = sorted({geom for pair in pairs for geom in pair})
        frames = {geom: kinematics.geom(geom) for geom in geoms}
        self._links = sorted({frame.link for frame in frames.values()})
        self._segments = Array(program, len(geoms), 6)
        for place, geom in enumerate(geoms):
            if model.geom_type[geom] not in ROUND:
                raise Unsupported(f"contacts between {describe(model, geom)} and another link")
            self._segments[place] = [*frames[geom].position, *frames[geom].rotation[:, 2]]
        rows = []
        for (a, b), pair in pairs.items():
            entry = {**contact_settings(model, memory, a, b, pair), **sensors.signs(a, b)}
            entry["other_friction"] = memory.row("geom_friction", b, 0)
            entry["reach"] = model.geom_rbound[[a, b]].sum() + entry["margin"]
            for side, geom in (("a", a), ("b", b)):
                capsule = model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_CAPSULE
                entry[f"geom_{side}"] = geoms.index(geom)
                entry[f"link_{side}"] = self._links.index(frames[geom].link)
                entry[f"radius_{side}"] = model.geom_size[geom, 0]
                entry[f"half_{side}"] = model.geom_size[geom, 1] * capsule
            rows.append(entry)
        self._table, self._records = Table(program, rows), Records(program, len(rows))
        self._motions, self._responses, self._forces = (
            Array(program, len(self._links), 6) for _ in range(3)
        )
        for place, link in enumerate(self._links):
            self._motions[place] = kinematics.velocity(link)
        with program.each(0, len(rows)) as candidate:
            self._collide(candidate)

    def add_to(self, equations: Equations, revising: Condition) -> None:
        """Lanes that are `revising` start from the forces that the last pass ended with."""
        records = self._records
        self._clear_forces()
        with self._program.each(0, records.count()) as row:
            pushes = where(revising, records.get(row, "pushes"), records.get(row, "start"))
            records.set(row, "start", pushes)
            records.set(row, "pushes", pushes)
            self._apply(row, pushes)
        for place, link in enumerate(self._links):
            equations.forces[link] = equations.forces[link] + self._forces[place]

    def resolve(self, factors: Factorisation, found: Accelerations) -> Accelerations:
        """Improves the forces, and returns the accelerations with those."""
        program, parts = self._program, [*found.joints, *found.links]
        arrays = [Array(program, 1, len(part)) for part in parts]
        for array, part in zip(arrays, parts, strict=True):
            array[0] = part
        links = arrays[len(found.joints) :]
        with (
            program.when(program.emit(f"icmp ne i64 {self._records.count()}, 0")),
            program.repeat(MOST_DESCENTS) as loop,
        ):
            for place, link in enumerate(self._links):
                self._motions[place] = links[link][0]
            slope, loop.again = self._choose_direction()
            with program.when(loop.again):
                forces = [zeros(6) for _ in self._tree]
                for place, link in enumerate(self._links):
                    forces[link] = self._forces[place]
                response = factors.solve(forces, [zeros(len(link.axes)) for link in self._tree])
                length = self._descend(response, where(loop.again, slope, 0.0))
                for array, part in zip(arrays, [*response.joints, *response.links], strict=True):
                    array.add(0, part * length)
        parts = [array[0] for array in arrays]
        return Accelerations(parts[: len(found.joints)], parts[len(found.joints) :])

    def finish(self) -> None:
        records = self._records
        with self._program.each(0, records.count()) as row:
            force = Pyramid.stored(records, row).sum(records.get(row, "pushes"))
            self._sensors.add(self._table, records.key(row), records.get(row, "gain") > 0, force)

    def _choose_direction(self) -> tuple[Scalar, Condition]:
        """Returns how fast the cost falls along it, and in which lanes it is worth taking."""
        records = self._records
        slope, change, total = (Variable(self._program) for _ in range(3))
        self._clear_forces()
        with self._program.each(0, records.count()) as row:
            pushes = records.get(row, "pushes")
            lag = records.get(row, "target") - self._relative(self._motions, row)
            residuals = Pyramid.stored(records, row).along_edges(lag)
            residuals -= pushes * records.get(row, "give")
            steps = residuals * records.get(row, "gain")
            direction = vector(map(maximum, steps, -pushes))
            records.set(row, "direction", direction)
            self._apply(row, direction)
            slope.add(direction @ residuals)
            change.add(abs(direction).sum())
            total.add(pushes.sum())
        return slope.get(), change.get() > TOLERANCE * total.get()

    def _descend(self, response: Accelerations, slope: Scalar) -> Scalar:
        """Goes to the lowest cost along the direction. Returns the share of it that this takes."""
        records, curvature = self._records, Variable(self._program)
        for place, link in enumerate(self._links):
            self._responses[place] = response.links[link]
        with self._program.each(0, records.count()) as row:
            direction = records.get(row, "direction")
            moved = Pyramid.stored(records, row).along_edges(self._relative(self._responses, row))
            curvature.add(direction @ (moved + direction * records.get(row, "give")))
        length = minimum(slope / maximum(curvature.get(), 1e-20), 1.0)
        with self._program.each(0, records.count()) as row:
            pushes = records.get(row, "pushes") + records.get(row, "direction") * length
            records.set(row, "pushes", pushes)
        return length

    def _clear_forces(self) -> None:
        for row in range(len(self._links)):
            self._forces[row] = zeros(6)

    def _apply(self, row: Index, pushes: np.ndarray) -> None:
        records, pair = self._records, self._records.key(row)
        force = force_at(Pyramid.stored(records, row).sum(pushes), records.get(row, "point"))
        self._forces.add(self._table.index("link_a", pair), force)
        self._forces.add(self._table.index("link_b", pair), -force)

    def _relative(self, motions: Array, row: Index) -> np.ndarray:
        return self._relative_at(motions, self._records.key(row), self._records.get(row, "point"))

    def _relative_at(self, motions: Array, pair: Index, point: np.ndarray) -> np.ndarray:
        a, b = (motions[self._table.index(column, pair)] for column in ("link_a", "link_b"))
        return motion_at(a - b, point)

    def _collide(self, pair: Index) -> None:
        program, table = self._program, self._table
        a, b = (self._segments[table.index(f"geom_{side}", pair)] for side in "ab")
        apart, reach = a[:3] - b[:3], table.number("reach", pair)
        near = apart @ apart < reach * reach
        with program.when(near):
            halves = (table.number(f"half_{side}", pair) for side in "ab")
            on_a, on_b = _closest_points(a, b, *halves)
            distance, normal = length_and_direction(on_a - on_b)
            radius_a, radius_b = (table.number(f"radius_{side}", pair) for side in "ab")
            gap = distance - radius_a - radius_b
            depth = where(near, table.number("margin", pair) - gap, 0.0)
            with program.when(depth > 0):
                self._record(pair, on_b + normal * (radius_b + gap * 0.5), normal, depth)

    def _record(self, pair: Index, point: np.ndarray, normal: np.ndarray, depth: Scalar) -> None:
        table = self._table
        other_friction = self._memory.load(table.index("other_friction", pair))
        surface = Surface.of(self._model, self._memory, table, pair, other_friction)
        weight, target = surface.softness.respond(depth, surface.inverse_mass)
        give = where(depth > 0, 1 / weight, 0.0)
        velocity = self._relative_at(self._motions, pair, point)
        nothing = vector([self._program.unknown(0.0)] * 4)
        self._records.append(
            pair,
            **Pyramid.of(normal, surface.frictions)._asdict(),
            point=point,
            target=normal * target - velocity * surface.softness.damping,
            give=give,
            gain=where(depth > 0, 1 / (give + table.number("inverse_mass", pair)), 0.0),
            start=nothing,
            pushes=nothing,
            direction=nothing,
        )


def _closest_points(
    a: np.ndarray, b: np.ndarray, half_a: Scalar, half_b: Scalar
) -> tuple[np.ndarray, np.ndarray]:
    """Of two segments, each a centre followed by a direction."""
    apart, cosine = b[:3] - a[:3], a[3:] @ b[3:]
    ahead_a, ahead_b = a[3:] @ apart, b[3:] @ apart
    along_a = (ahead_a - cosine * ahead_b) / maximum(1 - cosine * cosine, 1e-7)
    along_b = clip(clip(along_a, -half_a, half_a) * cosine - ahead_b, -half_b, half_b)
    along_a = clip(along_b * cosine + ahead_a, -half_a, half_a)
    return a[:3] + a[3:] * along_a, b[:3] + b[3:] * along_b
