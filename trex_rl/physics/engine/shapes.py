"""A moving geom meets the ground through a few probes: spheres, or points if their radius is 0."""

import math

import mujoco
import numpy as np
from mujoco import mjtGeom

from trex_rl.physics.engine.algebra import cross, unit, vector
from trex_rl.physics.engine.kinematics import Frame
from trex_rl.physics.engine.pairing import describe
from trex_rl.physics.engine.trace import sign, where
from trex_rl.physics.simulator import Unsupported

HULL_POINTS = 8
ROUND = (int(mjtGeom.mjGEOM_SPHERE), int(mjtGeom.mjGEOM_CAPSULE))


def probe_radius(model: mujoco.MjModel, geom: int) -> float:
    return model.geom_size[geom, 0] if model.geom_type[geom] in ROUND else 0.0


def probes(model: mujoco.MjModel, geom: int, frame: Frame, up: np.ndarray) -> list[np.ndarray]:
    """Their centres. On a plane whose normal is `up` they are MuJoCo's own, except for a mesh."""
    size, down = model.geom_size[geom], -(up @ frame.rotation)
    match mjtGeom(model.geom_type[geom]):
        case mjtGeom.mjGEOM_SPHERE:
            return [frame.position]
        case mjtGeom.mjGEOM_CAPSULE:
            points = [np.array([0, 0, end * size[1]]) for end in (1, -1)]
        case mjtGeom.mjGEOM_ELLIPSOID:
            points = [unit(down * size) * size]
        case mjtGeom.mjGEOM_BOX:  # The lower end of each diagonal.
            corners = [size * (x, y, 1) for x in (1, -1) for y in (1, -1)]
            points = [corner * sign(down @ corner) for corner in corners]
        case mjtGeom.mjGEOM_CYLINDER:
            points = _cylinder_points(size[0], size[1], down)
        case mjtGeom.mjGEOM_MESH:
            points = list(hull_points(model, geom))
        case _:
            raise Unsupported(f"contacts of {describe(model, geom)}, which moves")
    return [frame.point(point) for point in points]


def _cylinder_points(radius: float, half: float, down: np.ndarray) -> list[np.ndarray]:
    """The lowest point of each rim, and two that make a triangle with that of the lower rim."""
    sideways = vector([down[0], down[1], 0.0])
    rim = where(sideways @ sideways > 1e-14, unit(sideways), vector([1.0, 0.0, 0.0])) * radius
    cap = vector([0.0, 0.0, half * sign(down[2])])
    across = cross(rim, np.array([0, 0, math.sqrt(3) / 2]))
    return [cap + rim, rim - cap, cap - rim * 0.5 + across, cap - rim * 0.5 - across]


def mesh_vertices(model: mujoco.MjModel, geom: int) -> np.ndarray:
    mesh = model.geom_dataid[geom]
    return model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]].astype(float)


def hull_points(model: mujoco.MjModel, geom: int) -> np.ndarray:
    """The vertices that best keep the mesh's reach in all directions, and most of all downwards.

    Down is as in the model's own pose, so a sole keeps its corners.
    """
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    down = -data.geom_xmat[geom].reshape(3, 3)[2]
    around = _spread_directions(150)
    directions = np.concatenate([around, down + 0.5 * around, down + 0.1 * around])
    vertices = mesh_vertices(model, geom)
    vertices = vertices[np.unique([(vertices @ way).argmax() for way in directions])]
    reaches = vertices @ directions.T
    chosen: list[int] = []
    # Greedily, and then each is chosen anew in the light of the others.
    for _ in range(4 * HULL_POINTS):
        chosen = chosen[1 - min(HULL_POINTS, len(vertices)) :]
        reached = reaches[chosen].max(0, initial=reaches.min())
        chosen.append(np.maximum(reaches, reached).sum(1).argmax())
    return vertices[np.unique(chosen)]


def _spread_directions(count: int) -> np.ndarray:
    """A Fibonacci spiral on the sphere."""
    heights = 1 - (2 * np.arange(count) + 1) / count
    turns, radii = np.arange(count) * math.pi * (3 - math.sqrt(5)), np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(turns), radii * np.sin(turns), heights])
