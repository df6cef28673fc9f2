"""How closely the compiled engine follows MuJoCo on one model."""

import copy
from typing import NamedTuple

import mujoco
import numpy as np

from trex_rl.physics.compiled_batch import CompiledBatch
from trex_rl.physics.engine.kinematics import FREE, HINGE, SLIDE
from trex_rl.physics.engine.pairing import find_pairs
from trex_rl.physics.mujoco_batch import MujocoBatch
from trex_rl.physics.simulator import Unsupported

IN_THE_AIR, IN_CONTACT, WITH_MESHES = 0.01, 0.25, 0.5
"""The median errors that pass. Meshes touch the ground at other points than in MuJoCo."""
STEPS_PER_CONTROL = 10


class Comparison(NamedTuple):
    """Arrays are `[steps, robots]`."""

    errors: np.ndarray
    """Of a step's change in velocity, relative to that change. Infinite if only ours was lost."""
    touching: np.ndarray


def check(model: mujoco.MjModel) -> str | None:
    """Why this model must train in MuJoCo, or None if the compiled engine may step it."""
    try:
        require_agreement(model)
    except Unsupported as lacking:
        return lacking.sentence
    return None


def require_agreement(model: mujoco.MjModel) -> None:
    errors, touching = compare(model)
    if np.isinf(errors).any():
        raise Unsupported("this model, of which it loses a state that MuJoCo keeps")
    touchers = [geom for geom, _ in find_pairs(model)[0]]
    meshes = (model.geom_type[touchers] == mujoco.mjtGeom.mjGEOM_MESH).any()
    for steps, limit, where in (
        (~touching, IN_THE_AIR, "in the air"),
        (touching, WITH_MESHES if meshes else IN_CONTACT, "in contact"),
    ):
        if steps.any() and (error := np.median(errors[steps])) > limit:
            raise Unsupported(
                f"this model, whose steps {where} differ from MuJoCo's by {error:.0%}"
            )


def compare(
    model: mujoco.MjModel,
    robots: int = 16,
    steps: int = 40,
    seed: int = 0,
    pose: np.ndarray | None = None,
) -> Comparison:
    """Robots drop and flail in MuJoCo, and the compiled engine repeats each of their steps."""
    random = np.random.default_rng(seed)
    ours, theirs = CompiledBatch(model, robots), MujocoBatch(converging(model), robots)
    theirs.qpos[:] = start = scatter(model, robots, random, pose)
    contacts = theirs.ncon
    errors, touching = np.zeros((steps, robots)), np.zeros((steps, robots), bool)
    for step in range(steps):
        if step % STEPS_PER_CONTROL == 0:
            theirs.ctrl[:] = flail(model, start, random)
        ours.qpos[:], ours.qvel[:], ours.ctrl[:] = theirs.qpos, theirs.qvel, theirs.ctrl
        theirs.qpos[:] = ours.qpos  # Rounded alike.
        before = theirs.qvel.copy()
        ours.step()
        theirs.step()
        change = np.abs(theirs.qvel - before).max(1)
        errors[step] = np.abs(ours.qvel - theirs.qvel).max(1) / np.maximum(change, 1e-3)
        errors[step, ours.failed] = np.inf
        errors[step, theirs.failed] = 0
        touching[step] = contacts.ravel() > 0
    return Comparison(errors, touching)


def converging(model: mujoco.MjModel) -> mujoco.MjModel:
    """A copy whose solver goes on to the end, as the compiled engine's does."""
    model = copy.copy(model)
    option = model.opt
    option.solver, option.tolerance = mujoco.mjtSolver.mjSOL_NEWTON, 1e-8
    option.iterations = option.ls_iterations = 50
    return model


def scatter(
    model: mujoco.MjModel, robots: int, random: np.random.Generator, pose: np.ndarray | None = None
) -> np.ndarray:
    """A qpos for each robot, just above a random place of the terrain, or else of the floor."""
    if pose is None:
        pose = model.key_qpos[0] if model.nkey else model.qpos0
    qpos, data = np.tile(pose, (robots, 1)), mujoco.MjData(model)
    limited = model.jnt_limited & np.isin(model.jnt_type, (HINGE, SLIDE))
    angles = model.jnt_qposadr[limited]
    qpos[:, angles] = qpos[:, angles].clip(*model.jnt_range[limited].T)
    fixed = model.body_treeid[model.geom_bodyid] < 0
    solid = (model.geom_contype | model.geom_conaffinity) > 0
    pieces = np.flatnonzero(fixed & solid & (model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE))
    mujoco.mj_kinematics(model, data)
    for root in model.jnt_qposadr[model.jnt_type == FREE][:1]:
        if len(pieces):
            chosen = random.choice(pieces, robots)
            across = random.uniform(-0.9, 0.9, (robots, 2)) * model.geom_aabb[chosen, 3:5]
            qpos[:, root : root + 2] = data.geom_xpos[chosen, :2] + across
        for row in qpos:
            data.qpos[:] = row
            row[root + 2] = _touching_height(model, data, root + 2, fixed) + random.uniform(0, 0.02)
    return qpos


def _touching_height(
    model: mujoco.MjModel, data: mujoco.MjData, height: int, fixed: np.ndarray
) -> float:
    low, high = data.qpos[height] - 4, data.qpos[height] + 4
    while high - low > 0.002:
        data.qpos[height] = middle = (low + high) / 2
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        low, high = (middle, high) if fixed[data.contact.geom].any() else (low, middle)
    return high


def flail(model: mujoco.MjModel, qpos: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Random controls around those at which the actuators have no force in `qpos`."""
    lengths = qpos[:, model.jnt_qposadr[model.actuator_trnid[:, 0]]] * model.actuator_gear[:, 0]
    gains = model.actuator_gainprm[:, 0]
    resting = -model.actuator_biasprm[:, 1] * lengths / np.where(gains, gains, 1)
    spans = np.where(model.actuator_ctrllimited, np.ptp(model.actuator_ctrlrange, axis=1), 2)
    return resting + 0.15 * spans * random.uniform(-1, 1, resting.shape)
