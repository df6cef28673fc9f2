"""Contacts with the ground: finding them, and their part in the solver.

Only probes that touch in some lane make a record, and the solver loops over the records. In the
other lanes the record's weight is zero. Each of the four edges of a contact's friction pyramid
either pushes or is slack, and a guess has a bit for each slack edge.
"""

import mujoco
import numpy as np

from trex_rl.physics.engine import algebra, shapes
from trex_rl.physics.engine.algebra import join, motion_at, vector
from trex_rl.physics.engine.articulated import Accelerations
from trex_rl.physics.engine.dynamics import Equations
from trex_rl.physics.engine.grounds import Ground, Plane
from trex_rl.physics.engine.kinematics import WORLD, Kinematics
from trex_rl.physics.engine.layout import Memory
from trex_rl.physics.engine.pairing import Pairs, Surface, contact_settings, describe
from trex_rl.physics.engine.program import Array, Index, Records, Table, Variable
from trex_rl.physics.engine.pyramid import Pyramid
from trex_rl.physics.engine.sensors import ContactSensors
from trex_rl.physics.engine.tiles import find_grounds
from trex_rl.physics.engine.trace import Condition, Scalar, where
from trex_rl.physics.simulator import Unsupported


class GroundContacts:
    def __init__(
        self,
        model: mujoco.MjModel,
        memory: Memory,
        kinematics: Kinematics,
        pairs: Pairs,
        sensors: ContactSensors,
    ) -> None:
        self._model, self._memory, self._program = model, memory, memory.program
        self._pairs, self._sensors = pairs, sensors
        self._geoms = sorted({geom for geom, _ in pairs})
        self._frames = [kinematics.geom(geom) for geom in self._geoms]
        self._links = sorted({frame.link for frame in self._frames})
        self._velocities = Array(self._program, len(self._links), 6)
        self._accelerations = Array(self._program, len(self._links), 6)
        self._equations = Array(self._program, len(self._links), 21 + 6)
        for place, link in enumerate(self._links):
            self._velocities[place] = kinematics.velocity(link)
        origin = kinematics.origin(self._links[0] if self._links else WORLD)
        grounds = find_grounds(model, memory, sorted({other for _, other in pairs}), origin)
        self._place_probes(grounds)
        self._lists: list[tuple[Table, Records, str]] = []
        """Each with the column of its table that says where its guesses are kept."""
        for ground in grounds:
            self._collide(ground)
        for guesses in self._guesses:  # So that a new contact starts with all edges pushing.
            for guess in guesses:
                memory.store(guess, 0.0)

    def add_to(self, equations: Equations, revising: Condition) -> None:
        """Lanes that are `revising` first take the better guesses of the last `review`."""
        for place, link in enumerate(self._links):
            self._equations[place] = _pack(equations.inertias[link], equations.forces[link])
        for table, records, _ in self._lists:
            with self._program.each(0, records.count()) as row:
                guess = where(revising, records.get(row, "better"), records.get(row, "guess"))
                records.set(row, "guess", guess)
                weight, point = records.get(row, "weight"), records.get(row, "point")
                weights = vector(where(guess.has_bit(edge), 0.0, weight) for edge in range(4))
                mass = Pyramid.stored(records, row).mass(weights)
                force = algebra.force_at(mass @ records.get(row, "target"), point)
                link_row = table.index("link", records.key(row))
                self._equations.add(link_row, _pack(algebra.inertia_at(mass, point), force))
        for place, link in enumerate(self._links):
            packed = self._equations[place]
            equations.inertias[link] = algebra.from_upper_half(packed[:21], 6)
            equations.forces[link] = packed[21:]

    def review(self, found: Accelerations) -> Scalar:
        """Finds better guesses. Returns by how much force the present ones were wrong."""
        for place, link in enumerate(self._links):
            self._accelerations[place] = found.links[link]
        total = Variable(self._program)
        for table, records, _ in self._lists:
            with self._program.each(0, records.count()) as row:
                guess, better, error = records.get(row, "guess"), 0.0, 0.0
                for edge, force in enumerate(self._edge_forces(table, records, row)):
                    better = better + where(force < 0, 1 << edge, 0.0)
                    wrong = where(guess.has_bit(edge), force, -force)
                    error = error + where(wrong > 0, wrong, 0.0)
                records.set(row, "better", better)
                total.add(error)
        return total.get()

    def finish(self) -> None:
        """Tells the sensors, and keeps the guesses for the next step."""
        for table, records, column in self._lists:
            with self._program.each(0, records.count()) as row:
                key, touching = records.key(row), records.get(row, "weight") > 0
                forces = self._edge_forces(table, records, row)
                pushes = vector(where(force > 0, force, 0.0) for force in forces)
                self._sensors.add(table, key, touching, Pyramid.stored(records, row).sum(pushes))
                kept = table.index(column, key)
                better = where(touching, records.get(row, "better"), self._memory.load(kept))
                self._memory.store(kept, better)

    def _edge_forces(self, table: Table, records: Records, row: Index) -> np.ndarray:
        """With which each edge would push or pull if it held."""
        acceleration = self._accelerations[table.index("link", records.key(row))]
        lag = records.get(row, "target") - motion_at(acceleration, records.get(row, "point"))
        return Pyramid.stored(records, row).along_edges(lag) * records.get(row, "weight")

    def _place_probes(self, grounds: list[Ground]) -> None:
        model, program = self._model, self._program
        planes = [ground.normal for ground in grounds if isinstance(ground, Plane)]
        up = planes[0] if planes else np.array([0.0, 0.0, 1.0])
        self._has_capsules = (model.geom_type[self._geoms] == mujoco.mjtGeom.mjGEOM_CAPSULE).any()
        self._centres = Array(program, len(self._geoms) * shapes.HULL_POINTS, 3)
        self._bounds = Array(program, len(self._geoms), 3)
        self._axes = Array(program, len(self._geoms), 3)
        self._probes: list[range] = []
        """Of each geom."""
        self._guesses: list[list[int]] = []
        """Of each probe, for each of its hits. All grounds share them."""
        hits = max((ground.most_hits for ground in grounds), default=0)
        for index, (geom, frame) in enumerate(zip(self._geoms, self._frames, strict=True)):
            self._bounds[index] = frame.position
            if self._has_capsules:
                capsule = model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_CAPSULE
                self._axes[index] = frame.rotation[:, 2] * float(capsule)
            first = len(self._guesses)
            for centre in shapes.probes(model, geom, frame, up):
                self._centres[len(self._guesses)] = centre
                self._guesses.append([self._memory.new_guess() for _ in range(hits)])
            self._probes.append(range(first, len(self._guesses)))

    def _tables(self, ground: Ground) -> tuple[list[dict[str, float]], list[dict[str, float]]]:
        """A row for each geom that may touch this ground, and one for each of their probes."""
        model = self._model
        geoms: list[dict[str, float]] = []
        probes: list[dict[str, float]] = []
        for index, geom in enumerate(self._geoms):
            settings, *others = (self._settings(geom, other) for other in ground.geoms)
            if any(other != settings for other in others):
                raise Unsupported(f"tiles of ground that differ for {describe(model, geom)}")
            if settings is None:
                continue
            first, link = len(probes), self._links.index(self._frames[index].link)
            shared = {**settings, "link": link, "radius": shapes.probe_radius(model, geom)}
            for probe in self._probes[index]:
                guesses = {f"guess_{hit}": row for hit, row in enumerate(self._guesses[probe])}
                probes.append({**shared, **guesses, "geom": index, "place": probe})
            reach = model.geom_rbound[geom] + settings["margin"]
            geoms.append({"geom": index, "reach": reach, "first": first, "stop": len(probes)})
        return geoms, probes

    def _settings(self, geom: int, other: int) -> dict[str, float] | None:
        if (geom, other) not in self._pairs:
            return None
        settings = contact_settings(
            self._model, self._memory, geom, other, self._pairs[geom, other]
        )
        return {**settings, **self._sensors.signs(geom, other)}

    def _collide(self, ground: Ground) -> None:
        program, (geom_rows, probe_rows) = self._program, self._tables(ground)
        geoms, table = Table(program, geom_rows), Table(program, probe_rows)
        lists = {f"guess_{k}": Records(program, len(probe_rows)) for k in range(ground.most_hits)}
        self._lists += [(table, records, column) for column, records in lists.items()]
        with program.each(0, len(geom_rows)) as geom:
            clearance = ground.clearance(self._bounds[geoms.index("geom", geom)])
            near = clearance < geoms.number("reach", geom)
            with (
                program.when(near),
                program.each(geoms.index("first", geom), geoms.index("stop", geom)) as probe,
            ):
                self._probe(ground, table, probe, near, lists)

    def _probe(
        self, ground: Ground, table: Table, probe: Index, near: Condition, lists: dict[str, Records]
    ) -> None:
        centre = self._centres[table.index("place", probe)]
        radius, margin = table.number("radius", probe), table.number("margin", probe)
        close = near & (ground.clearance(centre) < radius + margin)
        with self._program.when(close):
            for column, hit in zip(lists, ground.hits(centre, radius), strict=True):
                depth = where(close, margin - hit.gap, 0.0)
                with self._program.when(depth > 0):
                    point = centre + hit.reach - hit.normal * (hit.gap * 0.5)
                    fields = self._contact(ground, table, probe, point, hit.normal, depth)
                    guess = self._memory.load(table.index(column, probe))
                    lists[column].append(probe, **fields, guess=guess, better=guess)

    def _contact(
        self,
        ground: Ground,
        table: Table,
        probe: Index,
        point: np.ndarray,
        normal: np.ndarray,
        depth: Scalar,
    ) -> dict[str, Scalar]:
        surface = Surface.of(self._model, self._memory, table, probe, ground.friction)
        weight, target = surface.softness.respond(depth, surface.inverse_mass)
        velocity = motion_at(self._velocities[table.index("link", probe)], point)
        along_capsule = isinstance(ground, Plane) and self._has_capsules
        hint = self._axes[table.index("geom", probe)] if along_capsule else None
        return {
            **Pyramid.of(normal, surface.frictions, hint)._asdict(),
            "point": point,
            "weight": weight,
            "target": normal * target - velocity * surface.softness.damping,
        }


def _pack(inertia: np.ndarray, force: np.ndarray) -> np.ndarray:
    return join(algebra.upper_half(inertia), force)
