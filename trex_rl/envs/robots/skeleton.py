"""A body's geometry in a pose, and the legs and the mirror that follow from it. No name counts."""

from typing import NamedTuple

import mujoco
import numpy as np

from trex_rl.envs.geometry import length
from trex_rl.envs.robots.measuring import own_geoms, root_joint
from trex_rl.envs.robots.mirroring import ROTATION, VECTOR
from trex_rl.envs.symmetry import Mirror

FOOT_BAND, SOLE_BAND = 0.08, 0.02
"""Of the trunk's height: how near a foot comes to the lowest point, and a sole to its foot's."""
MIRROR_TOLERANCE = 0.03
"""Of the trunk's height."""


class Leg(NamedTuple):
    foot: int
    """The body."""
    soles: np.ndarray
    """The geoms that it stands on."""
    point: np.ndarray
    """The middle of the sole, in the foot's frame."""
    joints: list[int]
    """The driven ones, from the hip down."""


class Skeleton:
    """The root stands at the origin with its +x ahead, so all places are relative to the trunk."""

    def __init__(self, model: mujoco.MjModel, pose: np.ndarray, driven: list[int]) -> None:
        self.model, self.driven, self.data = model, driven, mujoco.MjData(model)
        root = root_joint(model)
        self.root = int(model.jnt_bodyid[root])
        self._root_qpos = slice(model.jnt_qposadr[root], model.jnt_qposadr[root] + 7)
        solid = (model.geom_contype | model.geom_conaffinity) > 0
        solid[[*model.pair_geom1, *model.pair_geom2]] = True
        self.solid: list[int] = np.flatnonzero(solid & own_geoms(model)).tolist()
        self.data.qpos[:] = pose
        self.data.qpos[self._root_qpos] = (0, 0, 0, 1, 0, 0, 0)
        self.move()

    def move(self, joints: list[int] | None = None, angles: np.ndarray | None = None) -> None:
        if joints:
            self.data.qpos[self.model.jnt_qposadr[joints]] = angles
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)

    def angles(self, joints: list[int]) -> np.ndarray:
        return self.data.qpos[self.model.jnt_qposadr[joints]]

    @property
    def height(self) -> float:
        """Of the trunk above the lowest point."""
        return -min(self.outline(geom)[:, 2].min() for geom in self.solid)

    @property
    def centre_of_mass(self) -> np.ndarray:
        return self.data.subtree_com[self.root]

    def touching(self) -> set[tuple[int, int]]:
        """The pairs of its own geoms that collide."""
        mujoco.mj_collision(self.model, self.data)
        return {(a, b) for a, b in self.data.contact.geom.tolist() if {a, b} <= {*self.solid}}

    def sole(self, leg: Leg) -> np.ndarray:
        return self.data.xpos[leg.foot] + self.orientation(leg) @ leg.point

    def sole_motions(self, leg: Leg) -> np.ndarray:
        """How the sole moves with a radian of each of the leg's hinges, or a metre of a slide."""
        motion = np.zeros((3, self.model.nv))
        mujoco.mj_jac(self.model, self.data, motion, None, self.sole(leg), leg.foot)
        return motion[:, self.model.jnt_dofadr[leg.joints]].T

    def orientation(self, leg: Leg) -> np.ndarray:
        return self.data.xmat[leg.foot].reshape(3, 3)

    def outline(self, geom: int) -> np.ndarray:
        """Points of a geom, among them its lowest."""
        model, kinds = self.model, mujoco.mjtGeom
        kind, size = kinds(model.geom_type[geom]), model.geom_size[geom]
        turn, radius = self.data.geom_xmat[geom].reshape(3, 3), 0.0
        if kind == kinds.mjGEOM_MESH:
            mesh = model.geom_dataid[geom]
            points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        elif kind in (kinds.mjGEOM_SPHERE, kinds.mjGEOM_CAPSULE):
            half = size[1] * (kind == kinds.mjGEOM_CAPSULE)
            points, radius = np.array([[0, 0, -half], [0, 0, half]]), size[0]
        elif kind == kinds.mjGEOM_CYLINDER:
            rim = -size[0] * turn[2, :2] / max(length(turn[2, :2]), 1e-6)
            points = np.array([[*rim, -size[1]], [*rim, size[1]]])
        elif kind == kinds.mjGEOM_ELLIPSOID:
            points = -(size**2 * turn[2] / length(size * turn[2]))[None]
        else:
            points = size * (2 * np.indices((2, 2, 2)).reshape(3, -1).T - 1)
        return self.data.geom_xpos[geom] + points @ turn.T - (0, 0, radius)

    def find_legs(self, feet: list[int] | None = None) -> list[Leg]:
        """Right then left, from front to rear. Without `feet`, they end in the lowest geoms."""
        lowest = {geom: self.outline(geom)[:, 2].min() for geom in self.solid}
        height, groups = self.height, dict[int, list[int]]()
        for geom, bottom in lowest.items():
            chain = self._chain(self.model.geom_bodyid[geom])
            if feet:
                key = next((foot for foot in feet if foot in chain), None)
            else:
                key = self._hip(chain) if bottom < (FOOT_BAND - 1) * height else None
            if key is not None:
                groups.setdefault(key, []).append(geom)
        legs = [self._leg(geoms, SOLE_BAND * height) for geoms in groups.values()]
        row = 0.2 * height
        return sorted(legs, key=lambda leg: (-round(self.sole(leg)[0] / row), self.sole(leg)[1]))

    def mirror(self, legs: list[Leg]) -> tuple[Mirror, Mirror] | None:
        """Of the driven joints and of the feet. None if the body is lopsided."""
        model, tolerance = self.model, MIRROR_TOLERANCE * self.height
        anchors, axes = self.data.xanchor[self.driven], self.data.xaxis[self.driven]
        slides = model.jnt_type[self.driven, None] == mujoco.mjtJoint.mjJNT_SLIDE
        agreement = np.where(slides, VECTOR(axes), ROTATION(axes)) @ axes.T
        # Joints at one anchor are told apart by their axes, and by the middles of what they carry.
        loads = self.data.subtree_com[model.jnt_bodyid[self.driven]]
        misfit = _distances(anchors) + _distances(loads) / 2 + self.height * (1 - abs(agreement))
        soles = _distances(np.array([self.sole(leg) for leg in legs]))
        twins, feet = misfit.argmin(1), soles.argmin(1)
        masses = model.body_subtreemass[model.jnt_bodyid[self.driven]]
        worst = max(misfit.min(1).max(), soles.min(1).max(), abs(self.centre_of_mass[1]))
        paired = all((order[order] == np.arange(len(order))).all() for order in (twins, feet))
        if worst > tolerance or not paired or not np.allclose(masses, masses[twins], rtol=0.1):
            return None
        signs = np.sign(agreement[np.arange(len(twins)), twins]).astype(np.float32)
        return Mirror(twins, signs), Mirror(feet, np.ones(len(feet), np.float32))

    def standing_torques(self, legs: list[Leg], weight: float) -> np.ndarray:
        """What each driven joint must give if the feet share the weight equally."""
        torques, motion = np.zeros(self.model.nv), np.zeros((3, self.model.nv))
        for leg in legs:
            mujoco.mj_jac(self.model, self.data, motion, None, self.sole(leg), leg.foot)
            torques -= motion[2] * weight / len(legs)
        return torques[self.model.jnt_dofadr[self.driven]]

    def _chain(self, body: int) -> list[int]:
        """The bodies from below the root down to this one."""
        return (
            [] if body in (self.root, 0) else [*self._chain(self.model.body_parentid[body]), body]
        )

    def _joints(self, chain: list[int]) -> list[int]:
        joints = (joint for joint in self.driven if self.model.jnt_bodyid[joint] in chain)
        return sorted(joints)

    def _hip(self, chain: list[int]) -> int | None:
        """The first driven joint beside the middle. Those before it are a waist or a spine."""
        joints, anchors = self._joints(chain), self.data.xanchor
        aside = (joint for joint in joints if abs(anchors[joint, 1]) > 0.02 * self.height)
        return next(aside, joints[0] if joints else None)

    def _leg(self, geoms: list[int], band: float) -> Leg:
        outlines = [self.outline(geom) for geom in geoms]
        ground = min(points[:, 2].min() for points in outlines)
        soles = [
            g
            for g, points in zip(geoms, outlines, strict=True)
            if points[:, 2].min() < ground + band
        ]
        chains = [self._chain(self.model.geom_bodyid[geom]) for geom in soles]
        shared = [body for body in chains[0] if all(body in chain for chain in chains)]
        low = np.vstack(outlines)
        low = low[low[:, 2] < ground + band]
        middle = np.array([*(low.min(0) + low.max(0))[:2] / 2, ground])
        foot, joints = shared[-1], self._joints(shared)
        point = (middle - self.data.xpos[foot]) @ self.data.xmat[foot].reshape(3, 3)
        hip = self._hip(shared)
        return Leg(foot, np.array(soles), point, [joint for joint in joints if joint >= (hip or 0)])


def _distances(points: np.ndarray) -> np.ndarray:
    """From the mirror image of each to each."""
    return length(VECTOR(points)[:, None] - points)
