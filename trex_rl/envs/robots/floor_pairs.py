"""A `<pair>` names one floor and has its own friction, so terrain and variations would miss it."""

import mujoco
import numpy as np

from trex_rl.envs.robots.measuring import fixed_geoms


def dissolve_floor_pairs(spec: mujoco.MjSpec, model: mujoco.MjModel) -> bool:
    """Makes the same contacts by `contype` and `conaffinity`. Returns whether there were any."""
    fixed = fixed_geoms(model)
    pairs = [
        pair
        for pair in spec.pairs
        if fixed[model.geom(pair.geomname1).id] != fixed[model.geom(pair.geomname2).id]
    ]
    used = int(np.bitwise_or.reduce(model.geom_contype | model.geom_conaffinity, initial=0))
    bit = next((1 << place for place in range(31) if not used & 1 << place), 1 << 30)
    for pair in pairs:
        names = sorted(
            (pair.geomname1, pair.geomname2), key=lambda name: fixed[model.geom(name).id]
        )
        part, floor = map(spec.geom, names)
        floor.contype |= bit
        part.conaffinity |= bit
        # Of two geoms, the one with the higher priority decides what their contact is like.
        part.priority = max(part.priority, floor.priority + 1)
        part.condim, part.friction = pair.condim, pair.friction[[0, 2, 3]]
        part.solref, part.solimp = pair.solref, pair.solimp
        part.margin, part.gap = pair.margin, pair.gap
        spec.delete(pair)
    return bool(pairs)
