"""A body's geometry in a pose, and the legs and the mirror that follow from it. No name counts."""

from typing import NamedTuple

import mujoco
import numpy as np
from numpy.polynomial import Polynomial

from trex_rl.envs.geometry import length
from trex_rl.envs.robots.measuring import own_geoms, root_joint
from trex_rl.envs.robots.mirroring import ROTATION, VECTOR
from trex_rl.envs.robots.notes import Notes
from trex_rl.envs.robots.shapes import outline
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
    """Places are in the root's frame at first, and in the trunk's once it is `set_upright`."""

    def __init__(self, model: mujoco.MjModel, pose: np.ndarray, driven: list[int]) -> None:
        self.model, self.driven, self.data = model, driven, mujoco.MjData(model)
        root = root_joint(model)
        self.root = int(model.jnt_bodyid[root])
        masses = model.body_mass * (model.body_weldid == self.root)
        is_frame = masses[self.root] < 0.01 * masses.sum()
        self.trunk = int(masses.argmax()) if is_frame else self.root
        """The root, unless that is a mere frame with the mass fixed to it."""
        self._root_qpos = slice(model.jnt_qposadr[root], model.jnt_qposadr[root] + 7)
        solid = (model.geom_contype | model.geom_conaffinity) > 0
        solid[[*model.pair_geom1, *model.pair_geom2]] = True
        self.solid: list[int] = np.flatnonzero(solid & own_geoms(model)).tolist()
        self.followers = {} if Notes.of(model).format_1 else _followers(model, driven)
        """For each joint that an equality ties to a driven one: that one, and the polynomial."""
        self._driven_of: dict[int, list[int]] = {}
        for joint in sorted(driven):
            self._driven_of.setdefault(model.jnt_bodyid[joint], []).append(joint)
        self.data.qpos[:] = pose
        self.data.qpos[self._root_qpos] = (0, 0, 0, 1, 0, 0, 0)
        self.move()

    def set_upright(self, rotation: np.ndarray, trunk_point: np.ndarray) -> None:
        """Turns the root by `rotation`, and puts that point of its frame at the origin."""
        root = self.data.qpos[self._root_qpos]
        root[:3] = 0 - rotation @ trunk_point
        mujoco.mju_mat2Quat(root[3:], rotation.ravel())
        self.move()

    def move(self, joints: list[int] | None = None, angles: np.ndarray | None = None) -> None:
        if joints:
            self.data.qpos[self.model.jnt_qposadr[joints]] = angles
        for joint, (leader, polynomial) in self.followers.items():
            address = self.model.jnt_qposadr[joint]
            self.data.qpos[address] = self.model.qpos0[address] + polynomial(self._travel(leader))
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
        solid = set(self.solid)
        return {(a, b) for a, b in self.data.contact.geom.tolist() if {a, b} <= solid}

    def sole(self, leg: Leg) -> np.ndarray:
        return self.data.xpos[leg.foot] + self.orientation(leg) @ leg.point

    def sole_motions(self, leg: Leg) -> np.ndarray:
        """How the sole moves with a radian of each of the leg's hinges, or a metre of a slide."""
        return self.foot_motions(leg, leg.joints)[0]

    def foot_motions(self, leg: Leg, joints: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """How the sole moves and how it turns with each joint, and with those that follow it."""
        dofs, motions = self.model.jnt_dofadr, np.zeros((2, 3, self.model.nv))
        mujoco.mj_jac(self.model, self.data, *motions, self.sole(leg), leg.foot)
        for joint, (leader, polynomial) in self.followers.items():
            ratio = polynomial.deriv()(self._travel(leader))
            motions[..., dofs[leader]] += ratio * motions[..., dofs[joint]]
        return motions[0][:, dofs[joints]].T, motions[1][:, dofs[joints]].T

    def pivots(self, joints: list[int], end: np.ndarray) -> np.ndarray:
        """Where the joints of a limb that reaches to `end` are.

        A hinge is a line, so its point is the one nearest to the next joint's.
        """
        points = [end]
        for joint in reversed(joints):
            points.append(self._nearest(joint, points[-1]))
        return np.array(points[:0:-1])

    def orientation(self, leg: Leg) -> np.ndarray:
        return self.data.xmat[leg.foot].reshape(3, 3)

    def outline(self, geom: int) -> np.ndarray:
        return outline(self.model, self.data, geom)

    def find_legs(self, feet: list[int] | None = None) -> list[Leg]:
        """Right then left, from front to rear. Without `feet`, they end in the lowest geoms."""
        lowest = {geom: self.outline(geom)[:, 2].min() for geom in self.solid}
        height, groups = self.height, dict[int, list[int]]()
        for geom, bottom in lowest.items():
            chain = self.chain(self.model.geom_bodyid[geom])
            if feet:
                key = next((foot for foot in feet if foot in chain), None)
            else:
                key = self._hip(chain, height) if bottom < (FOOT_BAND - 1) * height else None
            if key is not None:
                groups.setdefault(key, []).append(geom)
        legs = [self._leg(geoms, height) for geoms in groups.values()]
        row = 0.2 * height
        return sorted(legs, key=lambda leg: (-round(self.sole(leg)[0] / row), self.sole(leg)[1]))

    def mirror(self, legs: list[Leg]) -> tuple[Mirror, Mirror] | None:
        """Of the driven joints and of the feet. None if the body is lopsided."""
        model, tolerance = self.model, MIRROR_TOLERANCE * self.height
        anchors = np.array([self._place(joint) for joint in self.driven])
        axes = self.data.xaxis[self.driven]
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
        rises = [self.foot_motions(leg, self.driven)[0][:, 2] for leg in legs]
        return -weight * np.mean(rises, axis=0)

    def chain(self, body: int) -> list[int]:
        """The bodies from below the root down to this one."""
        chain = []
        while body not in (self.root, 0):
            chain.append(int(body))
            body = self.model.body_parentid[body]
        return chain[::-1]

    def driven_in(self, chain: list[int]) -> list[int]:
        return [joint for body in chain for joint in self._driven_of.get(body, ())]

    def with_followers(self, joints: list[int]) -> list[int]:
        following = (joint for joint, (leader, _) in self.followers.items() if leader in joints)
        return sorted([*joints, *following])

    def _travel(self, joint: int) -> float:
        address = self.model.jnt_qposadr[joint]
        return self.data.qpos[address] - self.model.qpos0[address]

    def _nearest(self, joint: int, point: np.ndarray) -> np.ndarray:
        if self.model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE:  # It has no place at all.
            return self.data.xipos[self.model.jnt_bodyid[joint]]
        anchor, axis = self.data.xanchor[joint], self.data.xaxis[joint]
        return anchor + axis * (axis @ (point - anchor))

    def _place(self, joint: int) -> np.ndarray:
        """Beside the middle of what it carries."""
        return self._nearest(joint, self.data.subtree_com[self.model.jnt_bodyid[joint]])

    def _hip(self, chain: list[int], height: float) -> int | None:
        """The first driven joint beside the middle. Those before it are a waist or a spine."""
        joints = self.driven_in(chain)
        aside = (joint for joint in joints if abs(self._place(joint)[1]) > 0.02 * height)
        return next(aside, joints[0] if joints else None)

    def _leg(self, geoms: list[int], height: float) -> Leg:
        band = SOLE_BAND * height
        outlines = [self.outline(geom) for geom in geoms]
        ground = min(points[:, 2].min() for points in outlines)
        soles = [
            g
            for g, points in zip(geoms, outlines, strict=True)
            if points[:, 2].min() < ground + band
        ]
        chains = [self.chain(self.model.geom_bodyid[geom]) for geom in soles]
        shared = [body for body in chains[0] if all(body in chain for chain in chains)]
        low = np.vstack(outlines)
        low = low[low[:, 2] < ground + band]
        middle = np.array([*(low.min(0) + low.max(0))[:2] / 2, ground])
        foot = shared[-1] if shared else self.root
        joints = self.driven_in(shared)
        point = (middle - self.data.xpos[foot]) @ self.data.xmat[foot].reshape(3, 3)
        hip = self._hip(shared, height)
        return Leg(foot, np.array(soles), point, [joint for joint in joints if joint >= (hip or 0)])


def _distances(points: np.ndarray) -> np.ndarray:
    """From the mirror image of each to each."""
    return length(VECTOR(points)[:, None] - points)


def _followers(model: mujoco.MjModel, driven: list[int]) -> dict[int, tuple[int, Polynomial]]:
    followers = {}
    for tie in np.flatnonzero((model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_active0 > 0)):
        first, second = int(model.eq_obj1id[tie]), int(model.eq_obj2id[tie])
        offset, factor, *higher = terms = model.eq_data[tie, :5]
        if second in driven and first not in driven:
            followers[first] = second, Polynomial(terms).trim()
        elif first in driven and second not in (*driven, -1) and factor and not any(higher):
            followers[second] = first, Polynomial([-offset / factor, 1 / factor])
    return followers
