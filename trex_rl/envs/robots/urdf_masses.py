"""Gives each link of a URDF the mass that the format means, and a possible inertia."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from xml.etree import ElementTree

import mujoco
import numpy as np

from trex_rl.envs.robots.notes import listed
from trex_rl.errors import BadInputError

TOKEN_MASS = 1e-4
"""Of the robot's, for a link that moves and has none."""
POINT_RADIUS = 0.01
"""Metres. A link with no shape is taken for a ball of this size."""
_ENTRIES = {
    "ixx": (0, 0), "iyy": (1, 1), "izz": (2, 2), "ixy": (0, 1), "ixz": (0, 2), "iyz": (1, 2),
}  # fmt: skip


def mend_masses(robot: ElementTree.Element, bodies: Mapping[str, str]) -> Iterator[str]:
    """`bodies` gives the link that each link is fixed to, or itself. Yields doubts."""
    links = {link.get("name", ""): link for link in robot.findall("link")}
    links.pop("world", None)
    masses = {name: _mass(link) for name, link in links.items()}
    if not any(masses.values()):
        raise BadInputError("No link has a mass. Give each an <inertial> with its <mass>.")
    carried = Counter[str]()
    for name, link in links.items():
        carried[bodies[name]] += bool(masses[name])
        if not masses[name] and (inertial := link.find("inertial")) is not None:
            link.remove(inertial)
    lacking = [name for name in links if masses[name] and not _is_positive(links[name])]
    token = TOKEN_MASS * sum(masses.values())
    if massless := [name for name in links if bodies[name] == name and not carried[name]]:
        for name in massless:
            masses[name] = token
            inertial = ElementTree.SubElement(links[name], "inertial")
            ElementTree.SubElement(inertial, "mass", value=repr(token))
        yield (
            f"These links move and have no mass, so each was given {token:.2g} kg: "
            f"{listed(massless)}. A link's <inertial> sets it."
        )
    for name in (*lacking, *massless):
        _set_inertia(links[name], 0.4 * masses[name] * POINT_RADIUS**2 * np.eye(3))
    if shaped := [name for name in lacking if links[name].find("collision") is not None]:
        shapes = _made_of_shapes(robot)
        for name in shaped:
            body, axes = shapes.body(name), np.empty(9)
            mujoco.mju_quat2Mat(axes, body.iquat)
            turn = axes.reshape(3, 3)
            _set_inertia(links[name], turn * body.inertia @ turn.T * masses[name] / body.mass[0])
    if lacking:
        yield (
            "These links have no possible inertia, so it was worked out from their masses and "
            f"shapes: {listed(lacking)}. A link's <inertia> sets it."
        )


def number(element: ElementTree.Element | None, key: str, owner: str, usual: float = 0) -> float:
    text = None if element is None else element.get(key)
    try:
        value = usual if text is None else float(text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise BadInputError(f'{owner} has {key}="{text}", which should be a number.')
    return value


def _mass(link: ElementTree.Element) -> float:
    owner = f"The mass of the link {link.get('name')}"
    mass = number(link.find("inertial/mass"), "value", owner)
    if not 0 <= mass < math.inf:
        raise BadInputError(f"{owner} is {mass:g}. Give it in kilograms, from zero up.")
    return mass


def _is_positive(link: ElementTree.Element) -> bool:
    inertia, stated = np.zeros((3, 3)), link.find("inertial/inertia")
    for key, (row, column) in _ENTRIES.items():
        inertia[column, row] = number(stated, key, f"The link {link.get('name')}")
    return bool(np.isfinite(inertia).all() and np.linalg.eigvalsh(inertia)[0] > 1e-14)


def _set_inertia(link: ElementTree.Element, inertia: np.ndarray) -> None:
    """Along the link's own axes."""
    inertial = link.findall("inertial")[0]
    for stated in inertial.findall("inertia"):
        inertial.remove(stated)
    for origin in inertial.findall("origin"):
        origin.set("rpy", "0 0 0")
    entries = {key: repr(float(inertia[place])) for key, place in _ENTRIES.items()}
    ElementTree.SubElement(inertial, "inertia", entries)


def _made_of_shapes(robot: ElementTree.Element) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, "unicode"))
    compiler = spec.compiler
    compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE
    compiler.fusestatic, compiler.boundmass, compiler.boundinertia = False, 1e-12, 1e-14
    return spec.compile()
