"""Which way a body is up, which way it faces, and where its trunk is.

They follow from its legs, its mass and its symmetry. The root's own axes only break ties.
"""

from itertools import combinations
from typing import Literal, NamedTuple

import mujoco
import numpy as np

from trex_rl.envs.geometry import length, unit
from trex_rl.envs.robots.limbs import Limb, Stance, find_limbs, most_alike, stance
from trex_rl.envs.robots.skeleton import Skeleton
from trex_rl.errors import BadInputError
from trex_rl.settings import Number

Direction = (
    Literal["x", "+x", "-x", "y", "+y", "-y", "z", "+z", "-z"] | tuple[Number, Number, Number]
)
X, Y, Z = np.eye(3)
SAME, NEAR, SIMILAR = np.cos(np.radians([0.2, 10, 35]))
"""Cosines between directions."""
MAX_LINES = 16
PELVIS = np.array([(-0.1, -0.01, -0.02), (0.1, 0.01, 0.25)])
"""The corners of a box around a biped's hips, in units of their height."""


class Bearings(NamedTuple):
    """In the root's frame."""

    upright: np.ndarray
    """Its rows are ahead, left and up."""
    trunk_point: np.ndarray
    ahead_is_chosen: bool = False
    """Nothing of the body tells its front from its back."""


ROOT_FRAME = Bearings(np.eye(3), np.zeros(3))


def find_bearings(
    skeleton: Skeleton,
    feet: list[int],
    files_up: np.ndarray,
    up: Direction | None,
    ahead: Direction | None,
) -> Bearings:
    """`files_up` is what the file has for up. `up` and `ahead` are the user's word."""
    limbs = find_limbs(skeleton)
    limbs = [limb for limb in limbs if set(limb.bodies) & set(feet)] or limbs
    if len(limbs) < 2:
        return ROOT_FRAME
    lines = _lines(skeleton)
    if up is None:
        found = _find_stance(skeleton, limbs, lines, files_up)
    else:
        files_up = _vector("up", up)
        found = stance(skeleton, limbs, files_up)
    upward, legs = found[:2] if found else (files_up, most_alike(limbs))
    legs = limbs if feet else legs if len(legs) > 1 else limbs
    forward = _tidied(np.cross(_find_left(skeleton, legs, upward, lines), upward))
    if ahead is None:
        forward, chosen = _choose_front(skeleton, legs, upward, forward)
    else:
        forward, chosen = _as_given(_vector("ahead", ahead), upward, forward), False
    upright = np.array([forward, np.cross(upward, forward), upward]) + 0.0
    return Bearings(upright, _trunk_point(skeleton, legs, upright), chosen)


def spelled(direction: np.ndarray) -> str:
    """As `stage.up` and `stage.ahead` take it."""
    axis = np.abs(direction).argmax()
    if abs(direction[axis]) > SAME:
        return "-" * bool(direction[axis] < 0) + "xyz"[axis]
    return "[" + ",".join(f"{value:z.3f}" for value in direction) + "]"


def _vector(key: str, direction: Direction) -> np.ndarray:
    if isinstance(direction, str):
        return np.eye(3)["xyz".index(direction[-1])] * (-1 if direction[0] == "-" else 1)
    if not any(direction):
        raise BadInputError(f"stage.{key} needs a direction, such as z, -y or [0,1,1].")
    return unit(np.array(direction))


def _tidied(direction: np.ndarray) -> np.ndarray:
    """Without the rounding of a file's quarter turns."""
    return unit(np.where(np.abs(direction) < 1e-5, 0, direction))


def _lines(skeleton: Skeleton) -> np.ndarray:
    """The directions that the body is built along: of its trunk's shapes and its joints."""
    model, data = skeleton.model, skeleton.data
    shaped = ~np.isin(model.geom_type, [mujoco.mjtGeom.mjGEOM_MESH, mujoco.mjtGeom.mjGEOM_SPHERE])
    joints = sorted(skeleton.driven, key=lambda j: len(skeleton.chain(model.jnt_bodyid[j])))
    axes = list(data.xaxis[joints])
    for geom in np.flatnonzero(shaped & (model.body_weldid[model.geom_bodyid] == skeleton.root)):
        is_box = model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_BOX
        axes += list(data.geom_xmat[geom].reshape(3, 3).T[0 if is_box else 2 :])
    axes = _distinct(axes)[:MAX_LINES]
    return np.array(_distinct([*axes, *(unit(np.cross(a, b)) for a, b in combinations(axes, 2))]))


def _distinct(lines: list[np.ndarray]) -> list[np.ndarray]:
    same = np.abs(np.array(lines) @ np.array(lines).T) > SAME
    return [line for index, line in enumerate(lines) if not same[index, :index].any()]


def _find_stance(
    skeleton: Skeleton, limbs: list[Limb], lines: np.ndarray, files_up: np.ndarray
) -> Stance | None:
    as_filed = stance(skeleton, limbs, files_up)
    if as_filed and np.abs(lines @ files_up).max() > SAME:
        return as_filed
    ends = np.array([limb.end for limb in most_alike(limbs)])
    across_feet = np.linalg.svd(ends - ends.mean(0))[2][2:] if len(ends) > 2 else ends[:0]
    tried = (_tidied(sign * line) for line in (*lines, *across_feet) for sign in (1, -1))
    found = [each for up in tried if (each := stance(skeleton, limbs, up))]
    if not found:
        return as_filed or stance(skeleton, limbs, unit(skeleton.centre_of_mass - ends.mean(0)))
    # Tipping it from flat feet onto their edges raises its mass.
    tallest = max(found, key=lambda each: each.height)
    return min((each for each in found if each.up @ tallest.up > SIMILAR), key=lambda s: s.height)


def _find_left(
    skeleton: Skeleton, legs: list[Limb], up: np.ndarray, lines: np.ndarray
) -> np.ndarray:
    """Or right."""
    level = np.eye(3) - np.outer(up, up)
    hips = np.array([leg.hip for leg in legs]) @ level
    hips -= hips.mean(0)
    reach = max(leg.reach for leg in legs)
    if len(legs) == 2 and length(hips[0]) > 0.02 * reach:
        left = unit(hips[0])
    elif (knee_axis := _knee_axis(skeleton, legs, up)) is not None:
        left = knee_axis
    else:
        left = _across_symmetry(hips, up, reach)
    # Legs that differ a little, or a pose in mid-stride, do not turn the body.
    near = [line for line in lines if abs(line @ left) > NEAR and abs(line @ up) < 0.01]
    exact = [line for line in near if np.abs(line).max() > SAME or abs(line @ left) > SAME]
    return unit(max(exact, key=lambda line: abs(line @ left), default=left) @ level)


def _knee_axis(skeleton: Skeleton, legs: list[Limb], up: np.ndarray) -> np.ndarray | None:
    """What most hinges turn about, unless the legs sprawl and swing about the vertical."""
    model, data, spread = skeleton.model, skeleton.data, np.zeros((3, 3))
    for leg in legs:
        for joint in skeleton.with_followers(leg.joints):
            if model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_HINGE:
                continue
            axis = data.xaxis[joint]
            lever = length(np.cross(axis, leg.end - data.xanchor[joint]))
            if abs(axis @ up) > SIMILAR and lever > 0.3 * leg.reach:
                return None
            flat = axis - up * (axis @ up)
            spread += np.outer(flat, flat)
    weights, axes = np.linalg.eigh(spread)
    return axes[:, 2] if weights[2] > 1.3 * weights[1] + 0.1 else None


def _across_symmetry(hips: np.ndarray, up: np.ndarray, reach: float) -> np.ndarray:
    """The normal of the hips' plane of symmetry. Of several, of the one that they lie along."""
    normals = [np.cross(up, X), np.cross(up, Y), *(hips[0] - hips[1:]), np.cross(up, hips[0])]
    normals = [unit(normal) for normal in normals if length(normal) > 1e-3 * reach]

    def fault(normal: np.ndarray) -> tuple[bool, float, float]:
        mirrored = hips - 2 * np.outer(hips @ normal, normal)
        misfit = length(mirrored[:, None] - hips).min(1).max()
        width = np.sum((hips @ normal) ** 2) / max(np.sum(hips**2), 1e-12)
        return bool(misfit > 0.05 * reach), round(float(width), 1), round(misfit / reach, 4)

    return min(normals, key=fault)


def _choose_front(
    skeleton: Skeleton, legs: list[Limb], up: np.ndarray, forward: np.ndarray
) -> tuple[np.ndarray, bool]:
    """`forward` or its opposite, and whether that is a mere choice."""
    if len(legs) == 2 and abs(toes := sum(_toe(skeleton, leg, up, forward) for leg in legs)) > 0.2:
        return np.sign(toes) * forward, False
    knees = sum(_knee(skeleton, leg, np.cross(up, forward)) for leg in legs) / len(legs)
    if abs(forward @ X) < SAME and abs(knees) > 0.3:
        # Most bipeds' knees point ahead, and most other robots' point back.
        return np.sign(knees) * (1 if len(legs) == 2 else -1) * forward, True
    return np.sign(next(value for value in forward if abs(value) > 0.1)) * forward, True


def _toe(skeleton: Skeleton, leg: Limb, up: np.ndarray, forward: np.ndarray) -> float:
    """How far the sole's middle is ahead of the ankle, in soles. Zero without both."""
    sole, left = leg.cloud.lowest(up, 0.02 * leg.reach) @ forward, np.cross(up, forward)
    pitching = [joint for joint in leg.joints if abs(skeleton.data.xaxis[joint] @ left) > SIMILAR]
    if np.ptp(sole) < 0.1 * leg.reach or len(pitching) < 3:
        return 0
    ankle = skeleton.pivots(pitching[-1:], leg.end)[0]
    return float(((sole.min() + sole.max()) / 2 - ankle @ forward) / np.ptp(sole))


def _knee(skeleton: Skeleton, leg: Limb, left: np.ndarray) -> float:
    """By what angle the knee points ahead, in the middle of its range."""
    model, axes = skeleton.model, skeleton.data.xaxis
    pitching = [joint for joint in leg.joints if abs(axes[joint] @ left) > SIMILAR]
    if len(pitching) < 2 or not model.jnt_limited[knee := pitching[1]]:
        return 0
    thigh, shank = np.diff([*skeleton.pivots(pitching, leg.end), leg.end], axis=0)[:2]
    bent = np.arctan2(np.cross(thigh, shank) @ left, thigh @ shank)
    return float(
        bent + axes[knee] @ left * (model.jnt_range[knee].mean() - skeleton.angles([knee])[0])
    )


def _as_given(ahead: np.ndarray, up: np.ndarray, found: np.ndarray) -> np.ndarray:
    if abs(ahead @ up) > SIMILAR:
        raise BadInputError(
            f"stage.ahead={spelled(ahead)} is not level, since up is {spelled(up)}. "
            "Give another direction, or stage.up too."
        )
    ahead = unit(ahead - up * (ahead @ up))
    return np.sign(ahead @ found) * found if abs(ahead @ found) > NEAR else ahead


def _trunk_point(skeleton: Skeleton, legs: list[Limb], upright: np.ndarray) -> np.ndarray:
    """Amid the hips. A biped's maker states its height at the pelvis, so an origin there stays."""
    hips, up = np.mean([leg.hip for leg in legs], axis=0), upright[2]
    height = hips @ up - min(leg.cloud.levels(up).min() for leg in legs)
    origin = skeleton.data.xpos[skeleton.trunk]
    place, (low, high) = upright @ (origin - hips), PELVIS * height
    in_pelvis = len(legs) == 2 and (low < place).all() and (place < high).all()
    return origin.copy() if in_pelvis or length(place) < 1e-4 * height else hips
