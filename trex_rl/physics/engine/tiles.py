"""Sorts the fixed geoms into grounds.

Height fields and boxes form tiles, so far apart that a robot can reach only one. Each robot looks
its tile up once a step. A ground is then, say, the second box of whichever tile that is.
"""

from functools import reduce

import mujoco
import numpy as np
from mujoco import mjtGeom

from trex_rl.physics.engine.grounds import Box, Ground, Plane
from trex_rl.physics.engine.height_field import HeightField
from trex_rl.physics.engine.kinematics import WORLD, link_of
from trex_rl.physics.engine.layout import Memory
from trex_rl.physics.engine.pairing import describe
from trex_rl.physics.engine.trace import Condition, maximum, minimum, where
from trex_rl.physics.simulator import Unsupported

MOST_PER_TILE = 16


def find_grounds(
    model: mujoco.MjModel, memory: Memory, geoms: list[int], origin: np.ndarray
) -> list[Ground]:
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    kinds = {int(mjtGeom.mjGEOM_BOX): Box, int(mjtGeom.mjGEOM_HFIELD): HeightField}
    grounds: list[Ground] = []
    pieces = []
    for geom in geoms:
        if model.body_mocapid[model.body_rootid[model.geom_bodyid[geom]]] >= 0:
            raise Unsupported(f"contacts with {describe(model, geom)}, on a mocap body")
        if model.geom_type[geom] == mjtGeom.mjGEOM_PLANE:
            grounds.append(Plane(data, memory, geom, origin))
        elif model.geom_type[geom] not in kinds:
            raise Unsupported(f"{describe(model, geom)} as ground")
        elif not np.allclose(data.geom_xmat[geom], np.eye(3).ravel()):
            raise Unsupported(f"{describe(model, geom)} as ground, as it is turned")
        else:
            pieces.append(geom)
    tiles = _tiles(model, data, pieces)
    lanes = _nearest_tile([_outline(model, data, tile) for tile in tiles], origin)
    for kind, ground in kinds.items():
        stacks = [[geom for geom in tile if model.geom_type[geom] == kind] for tile in tiles]
        depth = max(map(len, stacks), default=0)
        if depth > MOST_PER_TILE:
            raise Unsupported(f"more than {MOST_PER_TILE} pieces of ground close together")
        for layer in range(depth):
            there = {s[layer]: at for s, at in zip(stacks, lanes, strict=True) if layer < len(s)}
            grounds.append(ground(data, memory, there, origin))  # type: ignore[abstract]
    return grounds


def _outline(model: mujoco.MjModel, data: mujoco.MjData, geoms: list[int]) -> np.ndarray:
    """The lowest and the highest x and y."""
    centres, halves = data.geom_xpos[geoms, :2], model.geom_aabb[geoms, 3:5]
    return np.array([(centres - halves).min(0), (centres + halves).max(0)])


def _tiles(model: mujoco.MjModel, data: mujoco.MjData, pieces: list[int]) -> list[list[int]]:
    span, tiles = 2 * _reach(model), [[geom] for geom in pieces]
    apart: list[list[int]] = []
    while tiles:
        tile = tiles.pop(0)
        low, high = _outline(model, data, tile)
        for other in apart:
            other_low, other_high = _outline(model, data, other)
            if np.maximum(low - other_high, other_low - high).max() < span:
                apart.remove(other)
                tiles.insert(0, other + tile)
                break
        else:
            apart.append(tile)
    return apart


def _reach(model: mujoco.MjModel) -> float:
    """How far a geom can be from the robot's origin, with all limbs stretched."""
    reaches = np.zeros(model.nbody)
    for body in range(1, model.nbody):
        parent = model.body_parentid[body]
        if link_of(model, parent) != WORLD:
            joints = model.jnt_bodyid == body
            slides = joints & (model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE)
            play = 2 * abs(model.jnt_pos[joints]).sum() + abs(model.jnt_range[slides]).sum()
            reaches[body] = reaches[parent] + np.linalg.norm(model.body_pos[body]) + play
    moving = [link_of(model, body) != WORLD for body in model.geom_bodyid]
    own = np.linalg.norm(model.geom_pos, axis=1) + model.geom_rbound
    return (reaches[model.geom_bodyid] + own)[moving].max(initial=0)


def _nearest_tile(outlines: list[np.ndarray], origin: np.ndarray) -> list[Condition]:
    if len(outlines) < 2:
        return [True] * len(outlines)
    least, nearest = np.inf, 0.0
    for tile, (low, high) in enumerate(outlines):
        distance = reduce(maximum, abs(origin[:2] - (low + high) / 2) - (high - low) / 2)
        least, nearest = minimum(distance, least), where(distance < least, tile, nearest)
    return [abs(nearest - tile) < 0.5 for tile in range(len(outlines))]
