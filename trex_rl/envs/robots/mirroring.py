"""Mirrors of a body whose paired parts are named left_... and right_..., facing along +x."""

from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from trex_rl.envs.symmetry import Mirror

VECTOR = Mirror.in_place(1, -1, 1)
ROTATION = Mirror.in_place(-1, 1, -1)


class JointMirrors(NamedTuple):
    """The first two leave out the free root."""

    positions: Mirror
    speeds: Mirror
    actuators: Mirror


def joint_mirrors(model: mujoco.MjModel) -> JointMirrors:
    twin = _twins([model.joint(joint).name for joint in range(model.njnt)])
    turn = np.einsum("ji,ji->j", ROTATION(model.jnt_axis), model.jnt_axis[twin]).round()
    positions: list[tuple[int, float]] = []
    speeds: list[tuple[int, float]] = []
    for joint in range(1, model.njnt):
        ball = model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_BALL
        signs = list(ROTATION.sign) if ball else [turn[joint]]
        positions += enumerate([1, *signs] if ball else signs, model.jnt_qposadr[twin[joint]] - 7)
        speeds += enumerate(signs, model.jnt_dofadr[twin[joint]] - 6)
    driven = list(model.actuator_trnid[:, 0])
    actuators = [(driven.index(twin[joint]), turn[joint]) for joint in driven]
    return JointMirrors(_mirror(positions), _mirror(speeds), _mirror(actuators))


def _twins(names: list[str]) -> list[int]:
    swap = {"left": "right", "right": "left"}
    parts = (name.partition("_") for name in names)
    return [names.index(swap.get(side, side) + joiner + rest) for side, joiner, rest in parts]


def _mirror(pairs: Sequence[tuple[int, float]]) -> Mirror:
    index, sign = zip(*pairs, strict=True)
    return Mirror(np.array(index), np.array(sign, np.float32))
