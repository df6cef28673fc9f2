"""Refuses a body that cannot walk from its pose, and doubts one that hardly can."""

from collections.abc import Collection, Iterator

import mujoco
import numpy as np

from trex_rl.envs.geometry import directions
from trex_rl.envs.robots.limbs import MIN_RISE, find_limbs, most_alike
from trex_rl.envs.robots.measuring import body_name, joint_name
from trex_rl.envs.robots.notes import listed
from trex_rl.envs.robots.shapes import Cloud
from trex_rl.envs.robots.skeleton import Leg, Skeleton
from trex_rl.errors import BadInputError

ASK_FOR_POSE = "Give a standing pose, stage.pose={JOINT:RADIANS}, or say what is up, stage.up=y."
RANGE_SLACK = 0.01
"""A limit that was rounded for printing can be passed back."""


def check_in_range(model: mujoco.MjModel, joint: int, angle: float) -> None:
    is_hinge = model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE
    free = (-2 * np.pi, 2 * np.pi) if is_hinge else (-np.inf, np.inf)
    low, high = model.jnt_range[joint] if model.jnt_limited[joint] else free
    if not low - RANGE_SLACK <= angle <= high + RANGE_SLACK:
        raise BadInputError(
            f"stage.pose: {angle:g} is outside the range of {joint_name(model, joint)}, which is "
            f"{low:.3g} to {high:.3g}. Angles are in radians, and slides in metres."
        )


def check_off_the_ground(skeleton: Skeleton) -> None:
    limbs = find_limbs(skeleton)
    legs = most_alike(limbs) if limbs else []
    if legs and skeleton.height < MIN_RISE * min(leg.reach for leg in legs):
        hips = [joint_name(skeleton.model, leg.joints[0]) for leg in legs]
        raise BadInputError(
            f"The model has no way to stand: its legs do not reach down from {listed(hips)}. "
            + ASK_FOR_POSE
        )


def check_no_wheels(skeleton: Skeleton, legs: list[Leg], held: Collection[int]) -> None:
    model, wheels = skeleton.model, []
    for leg in legs:
        body = model.body_weldid[leg.foot]
        last = model.body_jntadr[body] + model.body_jntnum[body] - 1
        if last not in held and _rolls(skeleton, leg, last):
            wheels.append(joint_name(model, last))
    if wheels:
        raise BadInputError(
            "The model stands on wheels, which are not supported. To walk on them as feet, "
            f"lock them: stage.locked=[{','.join(wheels)}]."
        )


def _rolls(skeleton: Skeleton, leg: Leg, joint: int) -> bool:
    """It turns all the way round, about a level axis, and the sole is round about that axis."""
    model, data = skeleton.model, skeleton.data
    axis = data.xaxis[joint]
    stops = model.jnt_limited[joint] and np.ptp(model.jnt_range[joint]) < 6.2
    if model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_HINGE or stops or abs(axis[2]) > 0.5:
        return False
    across = np.linalg.svd(axis[None])[2][1:]
    spokes = directions(np.linspace(0, 2 * np.pi, 16, endpoint=False)) @ across
    cloud = Cloud(model, data, leg.soles.tolist())
    radii = [data.xanchor[joint] @ spoke - cloud.levels(spoke).min() for spoke in spokes]
    return min(radii) > 0.85 * max(radii)


def check_stands(skeleton: Skeleton, legs: list[Leg]) -> None:
    height, middle = skeleton.height, skeleton.centre_of_mass
    points = np.vstack([skeleton.outline(geom) for leg in legs for geom in leg.soles])
    beyond = np.maximum(points.min(0) - middle, middle - points.max(0))
    lowest = min(skeleton.sole(leg)[2] for leg in legs)
    if beyond[:2].max() > 0.25 * height or lowest > -0.7 * height:
        feet = listed([body_name(skeleton.model, leg.foot) for leg in legs])
        raise BadInputError(
            f"The model has no way to stand: its feet ({feet}) are not under its centre of mass. "
            + ASK_FOR_POSE
        )


def doubts_on_legs(skeleton: Skeleton, legs: list[Leg]) -> Iterator[str]:
    height, soles = skeleton.height, np.array([skeleton.sole(leg) for leg in legs])
    if np.ptp(soles[:, 2]) > 0.1 * height:
        yield "Its feet are not level. stage.pose sets the standing pose."
    reaches = np.concatenate([skeleton.sole_motions(leg)[:, 1] for leg in legs])
    if np.abs(reaches).max() <= 0.02 * height:
        yield "No joint of its legs moves a foot sideways, " + (
            "and its feet stand one behind the other, so nothing keeps it from toppling to "
            "the side. stage.ahead says which way it faces."
            if np.ptp(soles[:, 1]) < 0.02 * height
            else "so it can hardly step aside, turn, or catch a push from the side."
        )
