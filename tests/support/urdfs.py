"""Legged bodies as URDFs, and the many ways in which one body can be exported."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from trex_rl.envs.robots.servo_robot import RobotSettings, ServoRobot

X, Y, Z = np.eye(3)
SIDES = {"right": -1, "left": 1}


@dataclass
class Part:
    """A link and the joint above it. Places and axes are in the frame of the whole body."""

    name: str
    parent: str | None
    at: np.ndarray
    axis: np.ndarray | None = None
    span: tuple[float, float] = (-1.9, 1.9)
    mass: float = 0
    middle: np.ndarray | None = None
    box: tuple[float, float, float] | None = None
    ball: float = 0
    turn: Rotation = field(default_factory=Rotation.identity)
    """Of the link's own frame."""


def _limb(name, hip, bones):
    """Each bone is its name, its joint's axis and range, and the way to its end."""
    parts, parent, at = [], "torso", np.array(hip, float)
    for bone, axis, span, reach in bones:
        box = tuple(np.maximum(0.7 * np.abs(reach), 0.024))
        parts.append(Part(f"{name}_{bone}", parent, at, axis, span, 0.15, at + reach / 2, box))
        parent, at = parts[-1].name, at + reach
    return [*parts, Part(f"{name}_toe", parent, at, mass=0.03, middle=at, ball=0.02)]


def _torso(mass, box, lift=0.0):
    return Part("torso", None, np.zeros(3), mass=mass, middle=lift * Z, box=box)


def dog(length=0.3, width=0.18, knee=(-1.9, 1.9), segments=2):
    parts, bone = [_torso(3, (length, 0.1, 0.06))], -0.28 / segments * Z
    for row, ahead in (("fore", 1), ("hind", -1)):
        for side, left in SIDES.items():
            bones = [("hip", X, (-0.7, 0.7), 0.02 * left * Y), ("thigh", Y, (-1.9, 1.9), bone)]
            bones += [(f"shin{index or ''}", Y, knee, bone) for index in range(segments - 1)]
            parts += _limb(f"{row}_{side}", (ahead * length / 2, left * width / 2, 0), bones)
    return parts


def insect(rows=3):
    parts = [_torso(2, (0.12 * rows, 0.1, 0.04))]
    for row in range(rows):
        for side, left in SIDES.items():
            bones = [("hip", Z, (-0.8, 0.8), 0.04 * left * Y)]
            bones += [
                ("thigh", X, (-1.5, 1.5), 0.09 * left * Y),
                ("shin", X, (-1.5, 1.5), -0.14 * Z),
            ]
            parts += _limb(f"{side}{row}", (0.14 * (row - (rows - 1) / 2), 0.06 * left, 0), bones)
    return parts


def biped(toes=0.04):
    parts, wide = [_torso(5, (0.1, 0.2, 0.3), lift=0.15)], (-1.5, 1.5)
    for side, left in SIDES.items():
        bones = [("yaw", Z, wide, 0 * Z), ("hip", X, wide, 0 * Z), ("thigh", Y, wide, -0.25 * Z)]
        bones += [("shin", Y, (-0.05, 2.4), -0.25 * Z), ("ankle", Y, wide, -0.03 * Z)]
        *leg, toe = _limb(side, (0, 0.08 * left, 0), bones)
        parts += [*leg, replace(toe, ball=0, box=(0.18, 0.07, 0.02), middle=toe.at + toes * X)]
    return parts


def with_root(parts, at=(0, 0, 0), turn=None):
    frame = Part("base", None, np.array(at, float), turn=turn or Rotation.identity())
    return [frame, *(replace(part, parent=part.parent or "base") for part in parts)]


def reexported(parts, random):
    """The same body in other frames and another order. Also gives the sign of each joint."""
    changed, signs = [], {}
    for part in parts:
        part = replace(part, turn=Rotation.random(rng=random))
        if part.axis is not None:
            signs[part.name] = sign = random.choice([-1, 1])
            part.axis, part.span = sign * part.axis, tuple(sorted(sign * np.array(part.span)))
            part.at = part.at + random.uniform(-0.05, 0.05) * part.axis
        if part.parent and random.random() < 0.3:
            mount = Part(f"{part.name}_mount", part.parent, random.uniform(-0.3, 0.3, 3))
            changed.append(mount)
            part.parent = mount.name
        changed.append(part)
    changed = with_root(changed, random.uniform(-0.4, 0.4, 3), Rotation.random(rng=random))
    return [changed[index] for index in random.permutation(len(changed))], signs


def urdf(parts, effort=6, velocity=18):
    named = {part.name: part for part in parts}
    limit = f'effort="{effort}" velocity="{velocity}"'
    joints = [_joint(part, named[part.parent], limit) for part in parts if part.parent]
    return "\n".join(['<robot name="made">', *map(_link, parts), *joints, "</robot>"])


def load(folder, text, **settings):
    (file := folder / "body.xml").write_text(text)
    return ServoRobot(RobotSettings(model=str(file), **settings))


def _words(values):
    return " ".join(f"{value:.12g}" for value in values)


def _origin(frame, at, turn):
    back = frame.turn.inv()
    angles = (back * turn).as_euler("xyz", suppress_warnings=True)
    return f'<origin xyz="{_words(back.apply(at - frame.at))}" rpy="{_words(angles)}"/>'


def _link(part):
    if not part.mass:
        return f'<link name="{part.name}"/>'
    origin = _origin(part, part.middle, Rotation.identity())
    shape = f'<box size="{_words(part.box)}"/>' if part.box else f'<sphere radius="{part.ball}"/>'
    squares = np.square(part.box) / 12 if part.box else np.full(3, part.ball**2 / 5)
    xx, yy, zz = part.mass * (squares.sum() - squares)
    return (
        f'<link name="{part.name}"><inertial>{origin}<mass value="{part.mass}"/>'
        f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial>'
        f"<collision>{origin}<geometry>{shape}</geometry></collision></link>"
    )


def _joint(part, parent, limit):
    ends = f'<parent link="{parent.name}"/><child link="{part.name}"/>'
    ends += _origin(parent, part.at, part.turn)
    if part.axis is None:
        return f'<joint name="{part.name}" type="fixed">{ends}</joint>'
    return (
        f'<joint name="{part.name}" type="revolute">{ends}'
        f'<axis xyz="{_words(part.turn.inv().apply(part.axis))}"/>'
        f'<limit lower="{part.span[0]}" upper="{part.span[1]}" {limit}/></joint>'
    )
