"""Finds a model's body, its size, and the floor that it stands on."""

import mujoco
import numpy as np

from trex_rl.envs.robots.actuators import actuators

MAX_LOWERINGS = 2000


def root_joint(model: mujoco.MjModel) -> int:
    """The free joint that carries the most actuated joints; others are props."""
    free = np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_FREE)
    if len(free) == 1:
        return int(free[0])
    roots = model.body_rootid[model.jnt_bodyid]
    driven = roots[[each.joint for each in actuators(model) if each.joint is not None]]
    return int(max(free, key=lambda j: (np.sum(driven == roots[j]), np.sum(roots == roots[j]))))


def starting_pose(model: mujoco.MjModel) -> mujoco.MjData:
    """At the first keyframe if there is one."""
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_fwdPosition(model, data)
    return data


def own_geoms(model: mujoco.MjModel) -> np.ndarray:
    return model.body_rootid[model.geom_bodyid] == model.jnt_bodyid[root_joint(model)]


def solid_geoms(model: mujoco.MjModel) -> list[int]:
    """The robot's own that collide by their bits, and not only in a listed pair."""
    solid = (model.geom_contype | model.geom_conaffinity) > 0
    return np.flatnonzero(solid & own_geoms(model)).tolist()


def fixed_geoms(model: mujoco.MjModel) -> np.ndarray:
    return model.body_weldid[model.geom_bodyid] == 0


def overlaps(model: mujoco.MjModel, data: mujoco.MjData) -> tuple[np.ndarray, np.ndarray]:
    """The depths of the body's contacts with the world, and with itself."""
    depth, own = -data.contact.dist, own_geoms(model)[data.contact.geom].reshape(-1, 2)
    return depth[_on_world(model, data)], depth[own.all(1)]


def body_size(model: mujoco.MjModel, data: mujoco.MjData) -> float:
    """About how tall the body is."""
    return float(body_extent(model, data)[2])


def body_extent(model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
    """Along the world's axes, roughly."""
    own = own_geoms(model)
    if not own.any():
        return np.zeros(3)
    centres, sizes = data.geom_xpos[own], model.geom_size[own]
    radii = sizes.min(1, initial=np.inf, where=sizes > 0, keepdims=True)
    return (centres + radii).max(0) - (centres - radii).min(0)


def landed(model: mujoco.MjModel) -> tuple[mujoco.MjData, float] | None:
    """The starting pose, lowered until it meets the ground, and the ground's height there."""
    data, fixed = starting_pose(model), fixed_geoms(model)
    if not (fixed.any() and own_geoms(model).any()):
        return None
    height, size = model.jnt_qposadr[root_joint(model)] + 2, body_size(model, data)
    bottom = (data.geom_xpos[fixed, 2] - model.geom_rbound[fixed]).min()
    drop = max(data.geom_xpos[own_geoms(model), 2].max() - bottom, size)
    for _ in range(steps := min(round(20 * drop / size) + 1, MAX_LOWERINGS) + 1):
        contacts = data.contact
        for index in np.flatnonzero(_on_world(model, data)):
            slant = contacts.frame[index, 2]
            if abs(slant) > 0.5:  # No wall. A contact's position is midway between the surfaces.
                surface = contacts.pos[index, 2] - abs(slant) * contacts.dist[index] / 2
                return data, round(float(surface), 6) + 0.0
        data.qpos[height] -= drop / (steps - 1)
        mujoco.mj_fwdPosition(model, data)
    return None


def _on_world(model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
    geoms = data.contact.geom.reshape(-1, 2)
    between_geoms = (geoms >= 0).all(1)  # A flex has none.
    return between_geoms & own_geoms(model)[geoms].any(1) & fixed_geoms(model)[geoms].any(1)


def joint_name(model: mujoco.MjModel, joint: int) -> str:
    return model.joint(joint).name or f"joint_{joint}"


def body_name(model: mujoco.MjModel, body: int) -> str:
    return model.body(body).name or f"body_{body}"
