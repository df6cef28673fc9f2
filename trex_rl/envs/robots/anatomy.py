"""What is worked out of a robot's file: its feet, pose, mirror, servos, gait and size."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal

import mujoco
import numpy as np

from trex_rl.envs.clock import Gait
from trex_rl.envs.geometry import GRAVITY, rotation_matrices
from trex_rl.envs.robots.actuators import actuators
from trex_rl.envs.robots.measuring import root_joint, starting_pose
from trex_rl.envs.robots.skeleton import Leg, Skeleton
from trex_rl.envs.robots.standing import make_room, stand
from trex_rl.errors import BadInputError, unknown
from trex_rl.settings import Fraction, Number, Positive, Settings

KP_PER_TORQUE, KD_PER_TORQUE = 1.2, 0.03
HELD_RANGE = 0.25
"""Of the action range, for joints outside the legs."""
FROUDE_RATE = 0.43
"""Strides a second, in units of √(g / height)."""
_SINGLE_AXIS = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))
PerJoint = Positive | dict[str, Positive] | None


class AnatomySettings(Settings):
    """None leaves a value to be worked out. conf/stage/joystick.yaml explains each."""

    joints: tuple[str, ...] | None = None
    feet: tuple[str, ...] | None = None
    pose: dict[str, Number] | Literal["file"] | None = None
    mirror: bool = True
    kp: PerJoint = None
    kd: PerJoint = None
    action_range: PerJoint = None
    gait: tuple[Fraction, ...] | None = None
    hertz: Positive | None = None
    cadence: Positive = 1
    step_height: Positive = 1
    size: Positive | None = None


class Anatomy:
    """Arrays have a value per driven joint. `doubts` holds sentences for the user."""

    def __init__(self, model: mujoco.MjModel, settings: AnatomySettings) -> None:
        self.model, self.doubts = model, list[str]()
        self.joints = self._driven_joints(settings.joints)
        self.names = [joint_name(model, joint) for joint in self.joints]
        self.skeleton = skeleton = Skeleton(model, self._first_pose(settings), self.joints)
        self.legs = self._find_legs(settings)
        if settings.pose is None and not self._has_bent_keyframe():
            stand(skeleton, self.legs)
        self.legs = skeleton.find_legs([leg.foot for leg in self.legs])
        self.in_leg = np.isin(self.joints, [joint for leg in self.legs for joint in leg.joints])
        for joint in np.array(self.joints)[~self.in_leg] if settings.pose is None else ():
            if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE:
                make_room(skeleton, joint, HELD_RANGE)
        self.height, self.angles = skeleton.height, skeleton.angles(self.joints)
        self.size = settings.size or self.height
        self.soles = np.array([skeleton.sole(leg) for leg in self.legs])
        self.mass = float(model.body_subtreemass[skeleton.root])
        ahead = max(skeleton.outline(geom)[:, 0].max() for geom in skeleton.solid)
        self.front = np.array([ahead, 0, 0])
        self._check_stands()
        self._check_steps_aside()
        self._size_servos(settings)
        self.gait = self._gait(settings)
        self.mirror = skeleton.mirror(self.legs) if settings.mirror else None
        if settings.mirror and not self.mirror:
            self.doubts.append("Its left and right sides differ, so it trains without the mirror.")

    def _driven_joints(self, names: Iterable[str] | None) -> list[int]:
        model = self.model
        root = model.jnt_bodyid[root_joint(model)]
        usable = {
            joint_name(model, joint): joint
            for joint in range(model.njnt)
            if model.jnt_type[joint] in _SINGLE_AXIS
            and model.body_rootid[model.jnt_bodyid[joint]] == root
        }
        if names:
            return [_look_up("joints", name, usable) for name in names]
        every = actuators(model)
        driven = [each.joint for each in every if each.joint in usable.values()]
        if not driven:
            raise BadInputError(
                "None of the model's actuators drives one hinge or slide of its body. To put "
                "servos on joints of your choice, name them: stage.joints=[NAME,...]."
            )
        if unused := [each.name for each in every if each.joint not in driven]:
            self.doubts.append(
                f"These actuators drive no hinge or slide of the body, and are left out: "
                f"{', '.join(unused)}. stage.joints chooses the driven joints."
            )
        return list(dict.fromkeys(joint for joint in driven if joint is not None))

    def _first_pose(self, settings: AnatomySettings) -> np.ndarray:
        model = self.model
        pose, root = starting_pose(model).qpos.copy(), model.jnt_qposadr[root_joint(model)]
        if rotation_matrices(pose[None, root + 3 : root + 7])[0, 2, 2] < 0.9:
            raise BadInputError(
                "The top body's z axis does not point up in the file's pose. Readings and commands "
                "are in that body's frame, so put it in an upright body with the free joint."
            )
        addresses = {joint_name(model, j): model.jnt_qposadr[j] for j in range(model.njnt)}
        for name, angle in settings.pose.items() if isinstance(settings.pose, dict) else ():
            pose[_look_up("pose", name, addresses)] = angle
        return pose

    def _find_legs(self, settings: AnatomySettings) -> list[Leg]:
        bodies = {body_name(self.model, body): body for body in range(1, self.model.nbody)}
        feet = [_look_up("feet", name, bodies) for name in settings.feet or ()]
        usable = len(self.skeleton.solid) and self.skeleton.root not in feet
        legs = [leg for leg in self.skeleton.find_legs(feet) if leg.joints] if usable else []
        if len(legs) < max(2, len(feet)):
            raise BadInputError(
                f"The model stands on {len(legs)} driven legs with geoms that collide, and needs "
                "two or more. Give a pose in which its feet are lowest, stage.pose={JOINT:ANGLE}, "
                "or name their bodies, stage.feet=[BODY,...]."
            )
        return legs

    def _has_bent_keyframe(self) -> bool:
        legs = self.model.jnt_qposadr[[joint for leg in self.legs for joint in leg.joints]]
        moved = self.skeleton.data.qpos[legs] - self.model.qpos0[legs]
        return bool(np.abs(moved).max() > 0.2)

    def _check_stands(self) -> None:
        skeleton = self.skeleton
        points = np.vstack([skeleton.outline(geom) for leg in self.legs for geom in leg.soles])
        beyond = np.maximum(
            *(
                np.array([points.min(0), -points.max(0)])
                - np.outer([1, -1], skeleton.centre_of_mass)
            )
        )
        if beyond[:2].max() > 0.25 * self.height or self.soles[:, 2].min() > -0.7 * self.height:
            raise BadInputError(
                "The model has no way to stand: its feet are not under its centre of mass. "
                "Give a standing pose, stage.pose={JOINT:ANGLE}."
            )
        if np.ptp(self.soles[:, 2]) > 0.1 * self.height:
            self.doubts.append("Its feet are not level. stage.pose sets the standing pose.")

    def _check_steps_aside(self) -> None:
        reaches = [self.skeleton.sole_motions(leg)[:, 1] for leg in self.legs]
        if np.abs(np.concatenate(reaches)).max() > 0.02 * self.height:
            return
        in_line = np.ptp(self.soles[:, 1]) < 0.02 * self.height
        self.doubts.append(
            "No joint of its legs moves a foot sideways, "
            + (
                "and its feet stand one behind the other, so nothing keeps it from toppling to "
                "the side. The top body's x axis is ahead, so left and right legs differ in y."
                if in_line
                else "so it can hardly step aside, turn, or catch a push from the side."
            )
        )

    def _size_servos(self, settings: AnatomySettings) -> None:
        model = self.model
        # A slide moves by metres, where a hinge moves its leg by radians.
        lever = np.where(model.jnt_type[self.joints] == _SINGLE_AXIS[1], self.size / 2, 1)
        carried = GRAVITY * self.mass * self.size / lever
        limits, stiffness = np.full((2, model.njnt), [[np.inf], [0]])
        for each in actuators(model):
            if each.joint is not None:
                limits[each.joint] = each.peak_torque() or np.inf
                stiffness[each.joint] = each.stiffness * each.takes_position
        own = np.where(model.jnt_actfrclimited, np.abs(model.jnt_actfrcrange).max(1), np.inf)
        self.torque_limits = np.minimum(limits, own)[self.joints]
        sized = np.minimum(self.torque_limits, carried * min(1, 3 / len(self.legs)))
        kp = np.where(stiffness[self.joints], stiffness[self.joints], KP_PER_TORQUE * sized / lever)
        self.kp = self._per_joint("kp", settings.kp, kp)
        self.kd = self._per_joint("kd", settings.kd, self.kp * KD_PER_TORQUE / KP_PER_TORQUE)
        reach = np.clip(sized / self.kp, 0.5 * lever, lever) * np.where(self.in_leg, 1, HELD_RANGE)
        self.pitching = self.in_leg & (np.abs(self.skeleton.data.xaxis[self.joints, 1]) > 0.7)
        """The joints that swing a foot ahead."""
        if len(self.legs) == 2:  # Exploring widely with the others only topples a biped.
            reach = np.where(self.in_leg & ~self.pitching, reach / 2, reach)
        self.action_range = self._per_joint("action_range", settings.action_range, reach)
        held = self.skeleton.standing_torques(self.legs, GRAVITY * self.mass)
        self.neutral = self.angles + held / self.kp
        """The targets under which the servos carry the body in its pose."""
        if not np.isfinite(self.torque_limits).all():
            self.doubts.append("Some motors have no torque limit, so a policy may ask too much.")
        if (2 * np.abs(held) > self.torque_limits).any():
            self.doubts.append(
                "Its motors seem too weak to carry it on half its feet (stage.motor_strength)."
            )

    def _per_joint(
        self, key: str, given: float | Mapping[str, float] | None, usual: np.ndarray
    ) -> np.ndarray:
        if not isinstance(given, Mapping):
            return usual if given is None else np.full(len(usual), given)
        values, places = usual.copy(), {name: place for place, name in enumerate(self.names)}
        for name, value in given.items():
            values[_look_up(key, name, places)] = value
        return values

    def _gait(self, settings: AnatomySettings) -> Gait:
        """Feet alternate by side and by row: a walk on two, a trot on four, tripods on six."""
        left, ahead = self.soles[:, 1] > 0, self.soles[:, 0]
        rows = [np.sum((left == side) & (ahead > x)) for side, x in zip(left, ahead, strict=True)]
        offsets = settings.gait or tuple(float(turn) for turn in (left + np.array(rows)) % 2 / 2)
        if len(offsets) != len(self.legs):
            raise BadInputError(f"stage.gait needs a phase for each of {len(self.legs)} feet.")
        hertz = settings.cadence * (settings.hertz or FROUDE_RATE * math.sqrt(GRAVITY / self.size))
        lift = settings.step_height * min(0.25 * self.size, 0.05 * self.size + 0.04)
        return Gait(offsets, hertz=(hertz,), stance=(0.55,), lift=(lift,))


def joint_name(model: mujoco.MjModel, joint: int) -> str:
    return model.joint(joint).name or f"joint_{joint}"


def body_name(model: mujoco.MjModel, body: int) -> str:
    return model.body(body).name or f"body_{body}"


def _look_up(key: str, name: str, choices: Mapping[str, int]) -> int:
    if name not in choices:
        raise BadInputError(f"stage.{key}: {unknown('name', name, choices)}")
    return choices[name]
