"""Where the bodies are, and how they move.

Each joint makes a link: all that the joint moves and no later joint does. Positions are relative to
the root of their tree, as float32 would be too coarse far from the world's origin.
"""

from dataclasses import dataclass

import mujoco
import numpy as np
from mujoco import mjtJoint

from trex_rl.physics.engine import algebra
from trex_rl.physics.engine.algebra import cross, join, rotation_of, unit, vector, zeros
from trex_rl.physics.engine.layout import Memory

WORLD = -1
"""The link of bodies that no joint moves. Their positions are the world's own."""
FREE, BALL = int(mjtJoint.mjJNT_FREE), int(mjtJoint.mjJNT_BALL)
SLIDE, HINGE = int(mjtJoint.mjJNT_SLIDE), int(mjtJoint.mjJNT_HINGE)
_SIZES = {FREE: (7, 6), BALL: (4, 3), SLIDE: (1, 1), HINGE: (1, 1)}


@dataclass
class Frame:
    link: int
    position: np.ndarray
    rotation: np.ndarray

    def point(self, local: np.ndarray) -> np.ndarray:
        return self.position + self.rotation @ local

    def child(self, position: np.ndarray, quaternion: np.ndarray) -> "Frame":
        return Frame(self.link, self.point(position), self.rotation @ rotation_of(quaternion))


@dataclass
class Link:
    """It has the index of its joint."""

    parent: int
    qpos: np.ndarray
    """With a unit quaternion."""
    qvel: np.ndarray
    axes: np.ndarray
    """A spatial vector for each degree of freedom."""
    velocity: np.ndarray
    bias: np.ndarray
    """Its acceleration, less gravity, if no joint accelerated."""


def qpos_of(model: mujoco.MjModel, joint: int) -> slice:
    start = int(model.jnt_qposadr[joint])
    return slice(start, start + _SIZES[model.jnt_type[joint]][0])


def dofs_of(model: mujoco.MjModel, joint: int) -> slice:
    start = int(model.jnt_dofadr[joint])
    return slice(start, start + _SIZES[model.jnt_type[joint]][1])


def joints_of(model: mujoco.MjModel, body: int) -> range:
    return range(model.body_jntadr[body], model.body_jntadr[body] + model.body_jntnum[body])


def link_of(model: mujoco.MjModel, body: int) -> int:
    while body and not model.body_jntnum[body]:
        body = model.body_parentid[body]
    return joints_of(model, body)[-1] if body else WORLD


class Kinematics:
    def __init__(self, model: mujoco.MjModel, memory: Memory) -> None:
        self._model, self._memory = model, memory
        self._origins: dict[int, np.ndarray] = {}
        self.links: list[Link] = []
        self.bodies = [Frame(WORLD, zeros(3), np.eye(3))]
        for body in range(1, model.nbody):
            self.bodies.append(self._place(body))

    def geom(self, geom: int) -> Frame:
        model = self._model
        body = self.bodies[model.geom_bodyid[geom]]
        return body.child(model.geom_pos[geom], model.geom_quat[geom])

    def site(self, site: int) -> Frame:
        model = self._model
        body = self.bodies[model.site_bodyid[site]]
        return body.child(model.site_pos[site], model.site_quat[site])

    def world_position(self, frame: Frame) -> np.ndarray:
        return frame.position + self.origin(frame.link)

    def origin(self, link: int) -> np.ndarray:
        while link != WORLD and link not in self._origins:
            link = self.links[link].parent
        return self._origins.get(link, zeros(3))

    def velocity(self, link: int) -> np.ndarray:
        return zeros(6) if link == WORLD else self.links[link].velocity

    def quaternions(self) -> list[np.ndarray]:
        """Of the bodies, with the signs that MuJoCo gives them."""
        model, found = self._model, [vector([1.0, 0.0, 0.0, 0.0])]
        for body in range(1, model.nbody):
            turn = algebra.quaternion_product(
                found[model.body_parentid[body]], model.body_quat[body]
            )
            for joint in joints_of(model, body):
                kind, qpos = model.jnt_type[joint], self.links[joint].qpos
                if kind == FREE:
                    turn = qpos[3:]
                elif kind == BALL:
                    turn = algebra.quaternion_product(turn, qpos)
                elif kind == HINGE:
                    angle = qpos[0] - model.qpos0[model.jnt_qposadr[joint]]
                    own = algebra.quaternion_about(model.jnt_axis[joint], angle)
                    turn = algebra.quaternion_product(turn, own)
            found.append(turn)
        return found

    def _place(self, body: int) -> Frame:
        model = self._model
        frame = self.bodies[model.body_parentid[body]].child(
            model.body_pos[body], model.body_quat[body]
        )
        if model.body_mocapid[body] >= 0:
            frame.position = self._memory.read("mocap_pos", model.body_mocapid[body])
        moves = [(joint, *self._move(frame, joint)) for joint in joints_of(model, body)]
        shift = zeros(3)
        if moves and frame.link == WORLD:
            self._origins[moves[0][0]] = shift = frame.position
            frame.position = zeros(3)
        for joint, qpos, anchor, directions in moves:
            self._add_link(joint, frame.link, qpos, anchor - shift, directions)
            frame.link = joint
        return frame

    def _move(self, frame: Frame, joint: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Moves the frame. Returns the joint's position, its anchor, and its axes as rows."""
        model, kind = self._model, self._model.jnt_type[joint]
        qpos = self._memory.read("qpos", qpos_of(model, joint))
        if kind in (FREE, BALL):
            qpos[-4:] = unit(qpos[-4:])
        if kind == FREE:
            frame.position, frame.rotation = qpos[:3], rotation_of(qpos[3:])
            return qpos, frame.position, frame.rotation.T
        anchor = frame.point(model.jnt_pos[joint])
        if kind == BALL:
            frame.rotation = frame.rotation @ rotation_of(qpos)
            frame.position = anchor - frame.rotation @ model.jnt_pos[joint]
            return qpos, anchor, frame.rotation.T
        axis = frame.rotation @ model.jnt_axis[joint]
        travel = qpos[0] - model.qpos0[model.jnt_qposadr[joint]]
        if kind == SLIDE:
            frame.position = frame.position + axis * travel
        else:
            frame.rotation = frame.rotation @ algebra.rotation_about(model.jnt_axis[joint], travel)
            frame.position = anchor - frame.rotation @ model.jnt_pos[joint]
        return qpos, anchor, axis[None]

    def _add_link(
        self, joint: int, parent: int, qpos: np.ndarray, anchor: np.ndarray, directions: np.ndarray
    ) -> None:
        model, kind = self._model, self._model.jnt_type[joint]
        qvel = self._memory.read("qvel", dofs_of(model, joint))
        if kind == SLIDE:
            groups = [[join(zeros(3), directions[0])]]
        else:
            groups = [[join(axis, cross(anchor, axis)) for axis in directions]]
        if kind == FREE:
            groups.insert(0, [join(zeros(3), axis) for axis in np.eye(3)])
        velocity = self.velocity(parent)
        bias = join(zeros(3), -model.opt.gravity) if parent == WORLD else self.links[parent].bias
        for axes, speeds in zip(groups, np.split(qvel, len(groups)), strict=True):
            own = speeds @ np.array(axes)
            bias = bias + algebra.motion_cross(velocity, own)
            velocity = velocity + own
        self.links.append(Link(parent, qpos, qvel, np.concatenate(groups), velocity, bias))
