"""Which geoms may touch, and the settings that MuJoCo gives their contacts."""

from itertools import combinations
from typing import NamedTuple

import mujoco
import numpy as np
from mujoco import mjtDisableBit

from trex_rl.physics.engine.dynamics import is_enabled
from trex_rl.physics.engine.kinematics import WORLD, link_of
from trex_rl.physics.engine.layout import Memory
from trex_rl.physics.engine.program import Index, Table
from trex_rl.physics.engine.softness import Softness
from trex_rl.physics.engine.trace import Scalar, maximum, where
from trex_rl.physics.simulator import Unsupported

Pairs = dict[tuple[int, int], int | None]
"""Two geoms, a moving one first, and the id of their explicit pair if they have one."""


def describe(model: mujoco.MjModel, geom: int) -> str:
    kind = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
    if name := model.geom(geom).name:
        return f"the {kind} {name!r}"
    body = model.geom_bodyid[geom]
    return f"a {kind} of the body {model.body(body).name or int(body)!r}"


def find_pairs(model: mujoco.MjModel) -> tuple[Pairs, Pairs]:
    """Those with the ground, and those of two links."""
    if not is_enabled(model, mjtDisableBit.mjDSBL_CONTACT):
        return {}, {}
    solid = np.flatnonzero(model.geom_contype | model.geom_conaffinity).tolist()
    moves = [link_of(model, body) != WORLD for body in model.geom_bodyid]
    pairs: Pairs = {
        (a, b): None
        for a, b in combinations(solid, 2)
        if (moves[a] or moves[b]) and _meet(model, a, b)
    }
    for pair in range(model.npair):
        a, b = sorted((int(model.pair_geom1[pair]), int(model.pair_geom2[pair])))
        pairs[a, b] = pair
    ground: Pairs = {}
    links: Pairs = {}
    for (a, b), explicit in pairs.items():
        if moves[a] and moves[b]:
            links[a, b] = explicit
        elif moves[a] or moves[b]:
            ground[(a, b) if moves[a] else (b, a)] = explicit
    touching = [geom for pair in pairs for geom in pair if moves[geom]]
    if len(set(model.body_treeid[model.geom_bodyid[touching]])) > 1:
        raise Unsupported("contacts of several separately moving bodies")
    return ground, links


def _meet(model: mujoco.MjModel, a: int, b: int) -> bool:
    types, affinities = model.geom_contype, model.geom_conaffinity
    if not (types[a] & affinities[b] or types[b] & affinities[a]):
        return False
    bodies = sorted(model.geom_bodyid[[a, b]].tolist())
    welds = model.body_weldid[bodies]
    parents = model.body_weldid[model.body_parentid[welds]]
    related = welds.all() and (welds == parents[::-1]).any()
    if welds[0] == welds[1] or (related and is_enabled(model, mjtDisableBit.mjDSBL_FILTERPARENT)):
        return False
    return (bodies[0] << 16) + bodies[1] not in model.exclude_signature


def contact_settings(
    model: mujoco.MjModel, memory: Memory, own: int, other: int, pair: int | None
) -> dict[str, float]:
    """A row for a `Table`, from which `Surface.of` works."""
    geoms = [own, other]
    if pair is None:
        priorities = model.geom_priority[geoms]
        counts = priorities == priorities.max()
        deciding = np.array(geoms)[counts]
        solrefs, dimensions = model.geom_solref[deciding], model.geom_condim[deciding].max()
        solref = solrefs.mean(0) if (solrefs[:, 0] > 0).all() else solrefs.min(0)
        solimp = model.geom_solimp[deciding].mean(0)
        margin = model.geom_margin[geoms].sum()
        frictions = [memory.row("geom_friction", own, 0)] * 2
    else:
        solref, solimp = model.pair_solref[pair], model.pair_solimp[pair]
        counts, dimensions, margin = (True, False), model.pair_dim[pair], model.pair_margin[pair]
        frictions = [memory.row("pair_friction", pair, side) for side in range(2)]
    if dimensions > 3:
        raise Unsupported(f"condim {dimensions}, which {describe(model, own)} has in contact")
    return {
        **Softness.of(model, solref, solimp)._asdict(),
        "margin": margin,
        "inverse_mass": model.body_invweight0[model.geom_bodyid[geoms], 0].sum(),
        "has_friction": dimensions > 1,
        "own_counts": counts[0],
        "other_counts": counts[1],
        "friction_0": frictions[0],
        "friction_1": frictions[1],
    }


class Surface(NamedTuple):
    """How two geoms behave where they touch."""

    softness: Softness
    frictions: list[Scalar]
    """Along each tangent."""
    inverse_mass: Scalar
    """Of each of the four edges of the friction pyramid."""

    @classmethod
    def of(
        cls, model: mujoco.MjModel, memory: Memory, table: Table, row: Index, other_friction: Scalar
    ) -> "Surface":
        other = maximum(other_friction * table.number("other_counts", row), mujoco.mjMINMU)
        rubs = table.number("has_friction", row)
        frictions = []
        for column in ("friction_0", "friction_1"):
            own = memory.load(table.index(column, row)) * table.number("own_counts", row)
            frictions.append(maximum(own, other) * rubs)
        square = frictions[0] * frictions[0]
        # Without friction the four edges coincide, and share the load of MuJoCo's single one.
        scale = where(rubs > 0, square * (1 + square) * (2 / model.opt.impratio), 4.0)
        softness = Softness(*(table.number(name, row) for name in Softness._fields))
        return cls(softness, frictions, table.number("inverse_mass", row) * scale)
