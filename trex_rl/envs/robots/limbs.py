"""A body's limbs, and those that it would stand on if some direction were up."""

from typing import NamedTuple

import numpy as np

from trex_rl.envs.geometry import length
from trex_rl.envs.robots.shapes import Cloud
from trex_rl.envs.robots.skeleton import FOOT_BAND, Skeleton

MIN_RISE, MAX_GAP = 0.15, 0.35
"""Of a leg's reach: how high its hip must be, and how far its foot may be off the ground."""
MAX_OVERHANG = 0.25
"""How far the centre of mass may be beside the feet, over its height."""


class Limb(NamedTuple):
    bodies: list[int]
    joints: list[int]
    """The driven ones, down to its end."""
    cloud: Cloud
    end: np.ndarray
    hip: np.ndarray
    reach: float
    mass: float

    def is_like(self, other: "Limb") -> bool:
        return len(self.joints) == len(other.joints) and 0.8 < self.mass / other.mass < 1.25


class Stance(NamedTuple):
    up: np.ndarray
    legs: list[Limb]
    height: float
    """Of the centre of mass."""


def find_limbs(skeleton: Skeleton) -> list[Limb]:
    """A limb leaves the trunk or a spine, and forks into nothing longer than toes."""
    model, root = skeleton.model, skeleton.root
    bodies = [body for body in range(root + 1, model.nbody) if model.body_rootid[body] == root]
    depths, branches = np.zeros((2, model.nbody), int)
    is_trunk = model.body_weldid == root
    for body in reversed(bodies):
        parent = model.body_parentid[body]
        depths[body] += len(skeleton.driven_in([body]))
        depths[parent] = max(depths[parent], depths[body])
        branches[parent] += depths[body] >= 2
        is_trunk[parent] |= is_trunk[body] or branches[parent] >= 2
    tops, members = dict[int, int](), dict[int, list[int]]()
    for body in (body for body in bodies if not is_trunk[body]):
        tops[body] = tops.get(model.body_parentid[body], body)
        members.setdefault(tops[body], []).append(body)
    limbs = (_limb(skeleton, each) for top, each in members.items() if depths[top])
    return [limb for limb in limbs if limb]


def _limb(skeleton: Skeleton, bodies: list[int]) -> Limb | None:
    model, data = skeleton.model, skeleton.data
    geoms = [geom for geom in skeleton.solid if model.geom_bodyid[geom] in bodies]
    chains = [skeleton.chain(model.geom_bodyid[geom]) for geom in geoms]
    driven = [skeleton.driven_in(chain[chain.index(bodies[0]) :]) for chain in chains]
    if not (joints := max(driven, key=len, default=[])):
        return None
    last = data.geom_xpos[[g for g, own in zip(geoms, driven, strict=True) if own == joints]]
    hip = skeleton.pivots(joints, last.mean(0))[0]
    end = last[length(last - hip).argmax()]
    cloud = Cloud(model, data, geoms)
    reach = float((length(cloud.points - hip) + cloud.radii).max())
    return Limb(bodies, joints, cloud, end, hip, reach, model.body_subtreemass[bodies[0]])


def stance(skeleton: Skeleton, limbs: list[Limb], up: np.ndarray) -> Stance | None:
    """None unless it stands on the ends of two limbs or more, and of all that are like them."""
    bottoms = [limb.cloud.levels(up).min() for limb in limbs]
    ground, middle = min(bottoms), skeleton.centre_of_mass
    height = float(middle @ up - ground)
    gaps = [(limb, bottom - ground) for limb, bottom in zip(limbs, bottoms, strict=True)]
    down = [limb for limb, gap in gaps if gap <= FOOT_BAND * abs(height)]
    legs = [(limb, gap) for limb, gap in gaps if any(limb.is_like(other) for other in down)]
    if len(legs) < 2 or height <= 0:
        return None
    for leg, gap in legs:
        if gap > MAX_GAP * leg.reach or leg.hip @ up - ground < MIN_RISE * leg.reach:
            return None
    soles = np.vstack([leg.cloud.lowest(up, FOOT_BAND * height) for leg, _ in legs]) - middle
    soles -= np.outer(soles @ up, up)
    aside = soles.mean(0)
    if (soles @ aside).min() > MAX_OVERHANG * height * length(aside):
        return None
    return Stance(up, [leg for leg, _ in legs], height)


def most_alike(limbs: list[Limb]) -> list[Limb]:
    """The likeliest legs of a body that stands on none: the heaviest set of like limbs."""
    sets = ([other for other in limbs if other.is_like(limb)] for limb in limbs)
    return max(sets, key=lambda alike: (len(alike) > 1, sum(limb.mass for limb in alike)))
