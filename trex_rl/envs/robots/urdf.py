"""Makes a URDF into a model that can walk: with a free root, and a motor on each joint."""

import math
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from trex_rl.envs.geometry import GRAVITY, length
from trex_rl.envs.robots.limits import MAX_DEPTH, check_limit, check_mesh
from trex_rl.envs.robots.measuring import root_joint, starting_pose
from trex_rl.envs.robots.notes import Notes
from trex_rl.envs.robots.shapes import hull
from trex_rl.envs.robots.urdf_masses import mend_masses, number
from trex_rl.errors import BadInputError

MESH_ENDINGS = (".stl", ".obj", ".msh")
ARMATURE_PER_TORQUE = 4e-4
"""kg·m² for each N·m. A URDF has no rotor inertia, and geared motors have about this much."""
USUAL_STRENGTH, MAX_STRENGTH = 0.5, 5
"""A motor's torque, over the robot's weight times its longest limb. Real ones have 0.3 to 1."""
_MOVING = ("revolute", "continuous", "prismatic")


def is_urdf(file: Path) -> bool:
    """By its top element, as MuJoCo tells."""
    with suppress(OSError, ElementTree.ParseError, ValueError), file.open("rb") as content:
        return next(ElementTree.iterparse(content, ["start"]))[1].tag == "robot"
    return False


def read_urdf(file: Path) -> mujoco.MjSpec:
    try:
        robot = ElementTree.parse(file).getroot()
    except ElementTree.ParseError as error:
        raise BadInputError(f"Cannot load {file}: {error}") from None
    if any("xacro" in element.tag for element in robot.iter()):
        raise BadInputError(f"{file} holds xacro macros. Expand them first, with the xacro tool.")
    for settings in robot.findall("mujoco"):  # Its mesh folder would be put before our full paths.
        robot.remove(settings)
    ElementTree.SubElement(ElementTree.SubElement(robot, "mujoco"), "compiler").attrib = {
        "strippath": "false",
        "balanceinertia": "true",
        "inertiafromgeom": "false",  # A link without <inertial> has no mass.
    }
    _find_meshes(robot, file)
    _free_the_root(robot)
    bodies = _bodies(robot, file)
    notes = Notes(from_urdf=True, doubts=list(mend_masses(robot, bodies)))
    notes.fused = {link: body for link, body in bodies.items() if link != body}
    joints = {j.get("name", ""): j for j in robot.findall("joint") if j.get("type") in _MOVING}
    mimics = _take_mimics(joints)
    efforts = _take_limits(joints, notes)
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, "unicode"))
    for geom in spec.geoms:  # Neighbouring links overlap in most URDFs, so only the ground counts.
        geom.conaffinity = 0
    for name, (leader, factor, offset) in mimics.items():
        couple = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=name, name2=leader)
        couple.objtype, couple.data[:5] = mujoco.mjtObj.mjOBJ_JOINT, (offset, factor, 0, 0, 0)
        couple.solref[0], couple.solimp[:2] = 0.005, (0.99, 0.999)  # A linkage does not yield.
        del efforts[name]
    model = spec.compile()
    _add_motors(spec, model, efforts, notes)
    _raise_to_the_floor(spec, model)
    notes.write(spec)
    return spec


def _bodies(robot: ElementTree.Element, file: Path) -> dict[str, str]:
    """For each link, the one that moves it: itself, or one that it is fixed to."""
    above = {}
    for joint in robot.findall("joint"):
        parent, child = joint.find("parent"), joint.find("child")
        if parent is not None and child is not None:
            above[child.get("link", "")] = parent.get("link", ""), joint.get("type") == "fixed"
    bodies = {}
    for link in robot.findall("link"):
        chain = [name := link.get("name", "")]
        while chain[-1] in above:
            chain.append(above[chain[-1]][0])
            if chain[-1] == name:
                raise BadInputError(f"The joints of {file} make a loop through the link {name}.")
            check_limit(file, "links in a chain", len(chain), MAX_DEPTH)
        bodies[name] = next(each for each in chain if each not in above or not above[each][1])
    return bodies


def _take_mimics(joints: dict[str, ElementTree.Element]) -> dict[str, tuple[str, float, float]]:
    """For each joint that follows another: the one with the motor, a factor and an offset."""
    stated = {}
    for name, joint in joints.items():
        for mimic in joint.findall("mimic"):
            joint.remove(mimic)
            owner, leader = f"The joint {name}", mimic.get("joint", "")
            if leader not in joints:
                raise BadInputError(f"{owner} mimics {leader}, which is no joint that moves.")
            factor, offset = number(mimic, "multiplier", owner, 1), number(mimic, "offset", owner)
            stated[name] = leader, factor, offset
    mimics = {}
    for name, (leader, factor, offset) in stated.items():
        for _ in stated:
            if leader in stated:
                leader, times, plus = stated[leader]
                factor, offset = factor * times, offset + factor * plus
        if leader in stated:
            raise BadInputError(f"The joint {name} mimics joints that mimic each other.")
        mimics[name] = leader, factor, offset
    return mimics


def _take_limits(joints: dict[str, ElementTree.Element], notes: Notes) -> dict[str, float]:
    """Returns each joint's `effort`."""
    efforts = {}
    for name, joint in joints.items():
        limit, owner = joint.find("limit"), f"The joint {name}"
        efforts[name] = abs(number(limit, "effort", owner))
        if 0 < (speed := abs(number(limit, "velocity", owner))) < math.inf:
            notes.speeds[name] = speed
        low, high = number(limit, "lower", owner), number(limit, "upper", owner)
        turns_freely = joint.get("type") == "continuous"
        if low > high and not turns_freely:
            raise BadInputError(f"{owner} has a lower limit above its upper one. Swap them.")
        if low == high and not turns_freely:
            notes.without_range.append(name)
        if limit is not None:
            limit.attrib = {}
            if low < high and not turns_freely:
                limit.attrib = {"lower": repr(low), "upper": repr(high)}
    return efforts


def _add_motors(
    spec: mujoco.MjSpec, model: mujoco.MjModel, efforts: dict[str, float], notes: Notes
) -> None:
    """Exporters write an effort of 0 or of 1,000 where nobody gave one."""
    weight, lever = GRAVITY * model.body_mass.sum(), _longest_lever(model)
    for joint in (joint for joint in spec.joints if joint.name in efforts):
        load = weight * (2 if joint.type == mujoco.mjtJoint.mjJNT_SLIDE else lever)
        effort = efforts[joint.name]
        if not 0 < effort <= MAX_STRENGTH * load:
            notes.unusable_efforts[joint.name] = min(effort, np.finfo(float).max)
            effort = float(f"{USUAL_STRENGTH * load:.2g}")
        joint.actfrcrange, joint.armature = (-effort, effort), ARMATURE_PER_TORQUE * effort
        spec.add_actuator(name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)


def _longest_lever(model: mujoco.MjModel) -> float:
    """How far any hinge's axis is from the middle of a part that it moves."""
    data, longest = starting_pose(model), 0.01
    for joint in np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE):
        moved = np.arange(model.nbody) == model.jnt_bodyid[joint]
        for body in range(model.jnt_bodyid[joint] + 1, model.nbody):
            moved[body] = moved[model.body_parentid[body]]
        parts = np.vstack([data.xipos[moved], data.geom_xpos[moved[model.geom_bodyid]]])
        levers = length(np.cross(parts - data.xanchor[joint], data.xaxis[joint]))
        longest = max(longest, levers.max())
    return longest


def _raise_to_the_floor(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    if mujoco.mjtJoint.mjJNT_FREE not in model.jnt_type:
        return
    data, root = starting_pose(model), model.jnt_bodyid[root_joint(model)]
    shapes = (hull(model, data, g) for g in range(model.ngeom) if model.geom_bodyid[g])
    lowest = min((points[:, 2].min() - radius for points, radius in shapes), default=0)
    spec.body(model.body(root).name).pos[2] -= lowest


def _find_meshes(robot: ElementTree.Element, file: Path) -> None:
    """Visuals are dropped: many are missing or in COLLADA, and none changes the physics."""
    for link in robot.findall("link"):
        for visual in link.findall("visual"):
            link.remove(visual)
        for mesh in link.iter("mesh"):
            name = mesh.get("filename", "")
            found = _located(name, file)
            if found is None or found.suffix.lower() not in MESH_ENDINGS:
                fault = "was not found" if found is None else "is neither STL nor OBJ"
                raise BadInputError(f"The collision mesh {name} of {file} {fault}.")
            check_mesh(found)
            mesh.set("filename", str(found))


def _located(name: str, file: Path) -> Path | None:
    """A package's folder lies above the URDF or beside such a one, and may have been renamed."""
    scheme, _, path = name.rpartition("://")
    ends = [path, path.partition("/")[2]] if scheme in ("package", "model") else [path]
    places = (folder / end for folder in file.resolve().parents for end in ends)
    return next((place for place in places if place.is_file()), None)


def _free_the_root(robot: ElementTree.Element) -> None:
    joints = robot.findall("joint")
    children = {child.get("link") for joint in joints for child in joint.findall("child")}
    roots = [
        link.get("name", "") for link in robot.findall("link") if link.get("name") not in children
    ]
    if not roots or any(joint.get("type") == "floating" for joint in joints):
        return
    if roots[0] == "world":
        for joint in joints:
            if joint.find("parent[@link='world']") is not None:
                joint.set("type", "floating")
        return
    ElementTree.SubElement(robot, "link", name="world")
    joint = ElementTree.SubElement(robot, "joint", name="free_root", type="floating")
    ElementTree.SubElement(joint, "parent", link="world")
    ElementTree.SubElement(joint, "child", link=roots[0])
