"""Capsules that stand in for other shapes where two links touch each other."""

import mujoco
import numpy as np
from mujoco import mjtGeom

from trex_rl.physics.engine.kinematics import WORLD, link_of
from trex_rl.physics.engine.shapes import ROUND

_COPIED = ("condim", "friction", "priority", "solref", "solimp", "margin")


def stand_in_capsules(spec: mujoco.MjSpec, padding: float = 0) -> None:
    """Makes the contacts between links ones that the compiled engine covers.

    A moving geom that is no sphere or capsule keeps only the bits of `contype` and `conaffinity`
    by which it meets the ground. A fitted, massless capsule gets those by which it meets other
    links. A bit that serves both stays with the geom, so give each purpose bits of its own.
    `padding` adds to each radius.
    """
    model = spec.compile()
    moves = np.array([link_of(model, body) != WORLD for body in model.geom_bodyid], bool)
    types, affinities = model.geom_contype, model.geom_conaffinity
    own_types = np.bitwise_or.reduce(affinities[moves]) & ~np.bitwise_or.reduce(affinities[~moves])
    own_affinities = np.bitwise_or.reduce(types[moves]) & ~np.bitwise_or.reduce(types[~moves])
    for index, geom in [(geom.id, geom) for geom in spec.geoms]:  # Adding a geom clears the ids.
        contype, conaffinity = geom.contype & own_types, geom.conaffinity & own_affinities
        if not (contype or conaffinity) or not moves[index] or int(geom.type) in ROUND:
            continue
        ends, radius = _fit(model, index)
        geom.parent.add_geom(
            type=mjtGeom.mjGEOM_CAPSULE,
            fromto=ends.ravel(),
            size=(radius + padding, 0, 0),
            contype=contype,
            conaffinity=conaffinity,
            mass=0,
            group=3,
            **{name: getattr(geom, name) for name in _COPIED},
        )
        geom.contype &= ~contype
        geom.conaffinity &= ~conaffinity


def _fit(model: mujoco.MjModel, geom: int) -> tuple[np.ndarray, float]:
    """Its ends in the body's frame, and its radius: as long as the geom, and of its mean width."""
    centre, halves = model.geom_aabb[geom].reshape(2, 3)
    radius = float(np.sort(halves)[:2].mean())
    along = np.eye(3)[halves.argmax()] * max(halves.max() - radius, 0.01 * radius)
    rotation = np.zeros(9)
    mujoco.mju_quat2Mat(rotation, model.geom_quat[geom])
    ends = (centre + np.array([-along, along])) @ rotation.reshape(3, 3).T
    return ends + model.geom_pos[geom], radius
