"""Finds the parts of a model that are out of all proportion, as after a mix-up of units."""

from collections.abc import Iterator

import mujoco
import numpy as np

from trex_rl.envs.geometry import length
from trex_rl.envs.robots.measuring import body_name, own_geoms, root_joint
from trex_rl.envs.robots.notes import listed
from trex_rl.errors import BadInputError

MAX_MESH_SPANS = 8
"""A mesh's radius, over the distance between the body's farthest joints."""
MAX_GYRATION = 3
"""How far from its middle a link's mass may seem to lie, over how far its shapes reach."""


def check_mesh_scales(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    meshes = np.flatnonzero(own_geoms(model) & (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH))
    if not len(meshes):
        return
    data, biggest = mujoco.MjData(model), meshes[model.geom_rbound[meshes].argmax()]
    mujoco.mj_kinematics(model, data)
    root = root_joint(model)
    own = model.body_rootid[model.jnt_bodyid] == model.jnt_bodyid[root]
    anchors = data.xanchor[own & (np.arange(model.njnt) != root)]
    if len(anchors) < 4:  # So few say nothing of the body's size.
        return
    span, radius = length(anchors[:, None] - anchors).max(), model.geom_rbound[biggest]
    if radius > MAX_MESH_SPANS * span > 0:
        mesh = spec.meshes[model.geom_dataid[biggest]]
        scale = " ".join(f"{factor:g}" for factor in mesh.scale)
        raise BadInputError(
            f"The mesh {mesh.file or mesh.name} of {body_name(model, model.geom_bodyid[biggest])} "
            f'is {2 * model.geom_size[biggest].max():.3g} m long at scale="{scale}", and the '
            f"joints span only {span:.2g} m. A mesh in millimetres needs "
            'scale="0.001 0.001 0.001".'
        )


def inertia_warnings(model: mujoco.MjModel, data: mujoco.MjData) -> Iterator[str]:
    root, geoms = model.jnt_bodyid[root_joint(model)], own_geoms(model)
    if not geoms.any():
        return
    owners, reach = model.geom_bodyid, np.zeros(model.nbody)
    np.maximum.at(reach, owners, length(data.geom_xpos - data.xipos[owners]) + model.geom_rbound)
    size = length(data.geom_xpos[geoms] - data.subtree_com[root]).max()
    # A link's shapes may be missing, or cover only its tip.
    possible = model.body_mass * np.maximum(MAX_GYRATION * reach, size) ** 2
    noticeable = 0.01 * model.body_subtreemass[root] * size**2
    absurd = model.body_inertia.max(1) > np.maximum(possible, noticeable)
    if len(bodies := np.flatnonzero(absurd & (model.body_rootid == root))):
        yield (
            "These links have far more inertia than their mass and size allow, and will hardly "
            f"turn: {listed([body_name(model, body) for body in bodies.tolist()])}. "
            "Mend their inertias in the file, which are in kg·m²."
        )
