"""Makes a pose to walk from: with bent legs, and with other limbs clear of the body."""

import numpy as np

from trex_rl.envs.geometry import length, unit
from trex_rl.envs.robots.measuring import joint_name
from trex_rl.envs.robots.skeleton import Leg, Skeleton
from trex_rl.errors import BadInputError

BIPED_CROUCH, USUAL_CROUCH, DEEPEST_CROUCH = 0.045, 0.24, 0.5
"""Of the straight height."""
BIPED_BEND, USUAL_BEND = 0.12, 0.22
"""Legs with this much `bend` are left alone. For two equal bones, knees at 28° and at 52°."""
CROUCH_STEP = 0.04
LIMIT_MARGIN = 0.03
"""Of a joint's range."""
ROOM_STEPS = 16
FLAT_FOOT_JOINTS = 4
"""A leg with this many can place its foot and also keep it level."""
MAX_NUDGED_JOINTS = 7
"""The search starts twice for each of so many joints, so that long legs do not take long."""


def bend(skeleton: Skeleton, leg: Leg) -> float:
    """The most that a radian of any of its joints shortens the leg, over its bones' length."""
    sole, motions = skeleton.sole(leg), skeleton.sole_motions(leg)
    anchors = skeleton.pivots(skeleton.with_followers(leg.joints), sole)
    bones = length(np.diff([*anchors, sole], axis=0)).sum()
    return float(np.abs(motions @ unit(sole - anchors[0])).max() / bones)


def stand(skeleton: Skeleton, legs: list[Leg]) -> None:
    """Lowers the trunk over its feet, since a straight knee can neither push nor yield."""
    wanted = BIPED_BEND if len(legs) == 2 else USUAL_BEND
    bounds = [_bounds(skeleton, leg) for leg in legs]
    within = all(
        (np.abs(skeleton.angles(leg.joints) - np.mean(ends, 0)) <= np.ptp(ends, 0) * 0.55).all()
        for leg, ends in zip(legs, bounds, strict=True)
    )
    if within and min(bend(skeleton, leg) for leg in legs) > wanted:
        return
    if min(len(leg.joints) for leg in legs) < 2:
        return
    height = skeleton.height
    soles = np.array([skeleton.sole(leg) for leg in legs])
    starts = [(skeleton.angles(leg.joints), skeleton.orientation(leg).copy()) for leg in legs]
    for crouch in np.arange(
        BIPED_CROUCH if len(legs) == 2 else USUAL_CROUCH, DEEPEST_CROUCH, CROUCH_STEP
    ):
        shift = (skeleton.centre_of_mass[0] - soles[:, 0].mean(), 0, crouch * height)
        misses = [
            _place(skeleton, leg, sole + shift, *start, ends, len(legs) == 2)
            for leg, sole, start, ends in zip(legs, soles, starts, bounds, strict=True)
        ]
        if max(misses) < 0.03:  # Else a limit keeps some knee from being this straight.
            return
    for leg, (angles, _) in zip(legs, starts, strict=True):
        skeleton.move(leg.joints, np.clip(angles, *_bounds(skeleton, leg)))


def make_room(skeleton: Skeleton, joint: int, reach: float) -> None:
    """Moves a joint away from where it would meet the body, which it would not in training."""
    start, touching = skeleton.angles([joint]), skeleton.touching()

    def room(side: int) -> float:
        for swing in np.linspace(reach, 0, ROOM_STEPS, endpoint=False):
            skeleton.move([joint], start + side * swing)
            if skeleton.touching() <= touching:
                return float(swing)
        return 0

    moved = start + (room(1) - room(-1))
    limits = skeleton.model.jnt_range[joint] if skeleton.model.jnt_limited[joint] else (-7, 7)
    skeleton.move([joint], start if moved == start else np.clip(moved, *limits))


def _bounds(skeleton: Skeleton, leg: Leg) -> np.ndarray:
    model = skeleton.model
    low, high = np.where(
        model.jnt_limited[leg.joints, None], model.jnt_range[leg.joints], [-7.0, 7.0]
    ).T
    for joint, (leader, polynomial) in skeleton.followers.items():
        if leader in leg.joints and model.jnt_limited[joint] and polynomial.degree() == 1:
            own, leaders = model.qpos0[model.jnt_qposadr[[joint, leader]]]
            offset, factor = polynomial.coef
            ends = np.sort((model.jnt_range[joint] - own - offset) / factor + leaders)
            place = leg.joints.index(leader)
            low[place], high[place] = max(low[place], ends[0]), min(high[place], ends[1])
            if low[place] >= high[place]:
                raise BadInputError(
                    f"{joint_name(model, joint)} follows {joint_name(model, leader)}, and no angle "
                    "is within the ranges of both. Mend the ranges, or the factor between them."
                )
    margin = LIMIT_MARGIN * np.minimum(high - low, np.pi)
    return np.array([low + margin, high - margin])


def _place(
    skeleton: Skeleton,
    leg: Leg,
    target: np.ndarray,
    straight: np.ndarray,
    level: np.ndarray,
    bounds: np.ndarray,
    biped: bool,
) -> float:
    """Moves the sole to the target, and returns by what fraction of the leg it misses."""
    size = length(target - skeleton.pivots(leg.joints, skeleton.sole(leg))[0])
    levelling, count = 0.3 * (len(leg.joints) >= FLAT_FOOT_JOINTS), len(straight)

    def misfit(angles: np.ndarray) -> np.ndarray:
        skeleton.move(leg.joints, angles)
        turned = (skeleton.orientation(leg) - level).T.ravel()
        missed = (skeleton.sole(leg) - target) / size
        return np.concatenate([missed, levelling * turned, 0.003 * (angles - straight)])

    def slopes(angles: np.ndarray) -> np.ndarray:
        skeleton.move(leg.joints, angles)
        moves, spins = skeleton.foot_motions(leg, leg.joints)
        turns = np.cross(spins[:, None], skeleton.orientation(leg).T).reshape(count, 9)
        return np.hstack([moves / size, levelling * turns, 0.003 * np.eye(count)]).T

    def cost(angles: np.ndarray) -> float:
        """Where a knee could go either way, it points ahead on a biped, and else to the middle."""
        error = length(misfit(angles))
        toward = 1 if biped else -np.sign(target[0] + 1e-3 * size)
        ahead = skeleton.pivots(skeleton.with_followers(leg.joints), skeleton.sole(leg))[:, 0].sum()
        return float(error - 0.02 * toward * ahead / size)

    from scipy.optimize import least_squares  # Slow to load, and most processes never ask.

    nudged = np.eye(count)[np.linspace(0, count - 1, min(count, MAX_NUDGED_JOINTS)).astype(int)]
    solved = (
        least_squares(misfit, np.clip(guess, *bounds), slopes, bounds=bounds, max_nfev=25).x
        for guess in straight + 0.5 * np.vstack([nudged, -nudged])
    )
    return float(length(misfit(min(solved, key=cost))[:3]))
