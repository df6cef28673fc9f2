"""A geom as points in the world."""

import mujoco
import numpy as np

from trex_rl.envs.geometry import directions, dot, length, unit
from trex_rl.envs.robots.measuring import solid_geoms

_KINDS = mujoco.mjtGeom
_CORNERS = 2.0 * np.indices((2, 2, 2)).reshape(3, -1).T - 1
_RIM = directions(np.linspace(0, 2 * np.pi, 24, endpoint=False))
_CAN = np.array([(*point, end) for point in _RIM for end in (-1, 1)])
_BALL = unit(np.array([(*point, z) for point in _RIM for z in (-1e3, -2, -0.7, 0, 0.7, 2, 1e3)]))


def hull(model: mujoco.MjModel, data: mujoco.MjData, geom: int) -> tuple[np.ndarray, float]:
    """Points, and the radius of the balls around them whose hull is the geom, or nearly."""
    kind, size, radius = _KINDS(model.geom_type[geom]), model.geom_size[geom], 0.0
    if kind == _KINDS.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    elif kind in (_KINDS.mjGEOM_SPHERE, _KINDS.mjGEOM_CAPSULE):
        half = size[1] * (kind == _KINDS.mjGEOM_CAPSULE)
        points, radius = np.array([[0, 0, -half], [0, 0, half]]), size[0]
    elif kind == _KINDS.mjGEOM_CYLINDER:
        points = size[[0, 0, 1]] * _CAN
    else:
        points = size * (_BALL if kind == _KINDS.mjGEOM_ELLIPSOID else _CORNERS)
    return data.geom_xpos[geom] + points @ data.geom_xmat[geom].reshape(3, 3).T, radius


def outline(model: mujoco.MjModel, data: mujoco.MjData, geom: int) -> np.ndarray:
    """Points of a geom, among them its very lowest."""
    kind, size = _KINDS(model.geom_type[geom]), model.geom_size[geom]
    turn = data.geom_xmat[geom].reshape(3, 3)
    if kind == _KINDS.mjGEOM_CYLINDER:
        rim = -size[0] * turn[2, :2] / max(length(turn[2, :2]), 1e-6)
        points = np.array([[*rim, -size[1]], [*rim, size[1]]])
    elif kind == _KINDS.mjGEOM_ELLIPSOID:
        points = -(size**2 * turn[2] / length(size * turn[2]))[None]
    else:
        points, radius = hull(model, data, geom)
        return points - (0, 0, radius)
    return data.geom_xpos[geom] + points @ turn.T


class Cloud:
    """Several geoms as one."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, geoms: list[int]) -> None:
        hulls = [hull(model, data, geom) for geom in geoms]
        self.points = np.vstack([points for points, _ in hulls])
        self.radii = np.concatenate([np.full(len(points), radius) for points, radius in hulls])

    def levels(self, up: np.ndarray) -> np.ndarray:
        """How high each point's ball begins."""
        return self.points @ up - self.radii

    def lowest(self, up: np.ndarray, band: float) -> np.ndarray:
        """The points of its surface that are within `band` of its bottom."""
        levels = self.levels(up)
        low = levels <= levels.min() + band
        return self.points[low] - np.outer(self.radii[low], up)


class Underside:
    """Finds a robot's lowest point in any pose, from the outermost points of each link."""

    def __init__(self, model: mujoco.MjModel) -> None:
        data, owners, points, radii = mujoco.MjData(model), [], [], []
        mujoco.mj_kinematics(model, data)
        for geom in solid_geoms(model):
            body, (every, radius) = model.geom_bodyid[geom], hull(model, data, geom)
            outermost = every[np.unique((every @ _BALL.T).argmax(0))]
            points.append((outermost - data.xpos[body]) @ data.xmat[body].reshape(3, 3))
            owners += [body] * len(outermost)
            radii += [radius] * len(outermost)
        self._owners, self._points, self._radii = (
            np.array(owners),
            np.vstack(points),
            np.array(radii),
        )

    def lowest(self, xpos: np.ndarray, xmat: np.ndarray) -> np.ndarray:
        """Its height, from MuJoCo's fields of these names with a row per robot."""
        rises = dot(xmat.reshape(len(xpos), -1, 9)[:, self._owners, 6:], self._points)
        return (xpos[:, self._owners, 2] + rises - self._radii).min(1)
