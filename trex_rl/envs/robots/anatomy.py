"""What is worked out of a robot's file: its bearings, feet, pose, mirror, servos, gait and size."""

import copy
import hashlib
import math
from collections.abc import Mapping

import mujoco
import numpy as np

from trex_rl.envs.clock import Gait
from trex_rl.envs.geometry import GRAVITY, rotation_matrices
from trex_rl.envs.robots.actuators import actuators
from trex_rl.envs.robots.bearings import ROOT_FRAME, Bearings, Z, find_bearings, spelled
from trex_rl.envs.robots.body_settings import AnatomySettings, BodySettings, look_up
from trex_rl.envs.robots.measuring import body_name, joint_name, root_joint, starting_pose
from trex_rl.envs.robots.motors import Hold, StatedMotors
from trex_rl.envs.robots.notes import Notes, listed
from trex_rl.envs.robots.skeleton import Leg, Skeleton
from trex_rl.envs.robots.standing import make_room, stand
from trex_rl.envs.robots.standing_checks import (
    check_in_range,
    check_no_wheels,
    check_off_the_ground,
    check_stands,
    doubts_on_legs,
)
from trex_rl.errors import BadInputError

KP_PER_TORQUE, KD_PER_TORQUE = 1.2, 0.03
HELD_RANGE = 0.25
"""Of the action range, for joints outside the legs."""
THRIFTY_CADENCE = 0.92
FROUDE_RATE = 0.43
"""Strides a second, in units of √(g / height)."""
_HINGE, _SLIDE = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)
REMEMBERED = 8
_known: dict[tuple[bytes, str], "Anatomy"] = {}


def anatomy_of(model: mujoco.MjModel, settings: BodySettings) -> "Anatomy":
    """Working one out takes up to seconds, and a trial makes its robot a dozen times."""
    saved = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, saved)
    stated = settings.model_dump_json(include=set(BodySettings.model_fields))
    key = hashlib.sha256(saved.data).digest(), stated
    if key not in _known:
        if len(_known) == REMEMBERED:
            del _known[next(iter(_known))]
        _known[key] = Anatomy(model, settings)
    known = _known[key]
    return copy.deepcopy(known, {id(known.model): known.model})


class Anatomy:
    """Arrays have a value per driven joint. `doubts` holds sentences for the user."""

    def __init__(self, model: mujoco.MjModel, settings: BodySettings) -> None:
        self.model, self.doubts, self.notes = model, list[str](), Notes.of(model)
        root = model.jnt_bodyid[root_joint(model)]
        self._usable = {
            joint_name(model, joint): joint
            for joint in range(model.njnt)
            if model.jnt_type[joint] in (_HINGE, _SLIDE)
            and model.body_rootid[model.jnt_bodyid[joint]] == root
        }
        self.joints, self._held = self._driven_and_held(settings)
        self.names = [joint_name(model, joint) for joint in self.joints]
        pose, feet = self._first_pose(settings), self._named_feet(settings)
        self.skeleton = skeleton = Skeleton(model, pose, self.joints)
        self.bearings = self._find_bearings(settings, pose, feet)
        skeleton.set_upright(self.bearings.upright, self.bearings.trunk_point)
        self.legs = self._find_legs(feet)
        if settings.pose is None and not self._has_bent_keyframe():
            stand(skeleton, self.legs)
        self.legs = skeleton.find_legs([leg.foot for leg in self.legs])
        self.in_leg = np.isin(self.joints, [joint for leg in self.legs for joint in leg.joints])
        for joint in np.array(self.joints)[~self.in_leg] if settings.pose is None else ():
            if model.jnt_type[joint] == _HINGE:
                make_room(skeleton, joint, HELD_RANGE)
        self.height, self.angles = skeleton.height, skeleton.angles(self.joints)
        self.size = settings.size or self.height
        self.soles = np.array([skeleton.sole(leg) for leg in self.legs])
        self.mass = float(model.body_subtreemass[skeleton.root])
        ahead = max(skeleton.outline(geom)[:, 0].max() for geom in skeleton.solid)
        self.front = np.array([ahead, 0, 0])
        check_stands(skeleton, self.legs)
        self.doubts += doubts_on_legs(skeleton, self.legs)
        stated = StatedMotors(model)
        self._size_servos(settings, stated)
        self._describe_motors(settings, stated)
        self.gait = self._gait(settings)
        self.mirror = skeleton.mirror(self.legs) if settings.mirror else None
        if settings.mirror and not self.mirror:
            self.doubts.append("Its left and right sides differ, so it trains without the mirror.")

    def _driven_and_held(self, settings: AnatomySettings) -> tuple[list[int], list[int]]:
        """Held are the locked joints, and those whose motor the policy does not drive."""
        every, usable = actuators(self.model), self._usable
        locked = [look_up("locked", name, usable) for name in settings.locked or ()]
        powered = [j for each in every if (j := each.joint) is not None and j in usable.values()]
        chosen = [look_up("joints", name, usable) for name in settings.joints or ()]
        driven = [joint for joint in dict.fromkeys(chosen or powered) if joint not in locked]
        if not driven:
            raise BadInputError(
                "None of the model's actuators drives one hinge or slide of its body. To put "
                "servos on joints of your choice, name them: stage.joints=[NAME,...]."
            )
        if not chosen and (unused := [each.name for each in every if each.joint not in powered]):
            self.doubts.append(
                f"These actuators drive no hinge or slide of the body, and are left out: "
                f"{', '.join(unused)}. stage.joints chooses the driven joints."
            )
        idle = set() if self.notes.format_1 else set(powered) - set(driven)
        return driven, sorted(idle | set(locked))

    def _first_pose(self, settings: AnatomySettings) -> np.ndarray:
        pose = starting_pose(self.model).qpos.copy()
        for name, angle in settings.pose.items() if isinstance(settings.pose, dict) else ():
            joint = look_up("pose", name, self._usable)
            if not self.notes.format_1:
                check_in_range(self.model, joint, angle)
            pose[self.model.jnt_qposadr[joint]] = angle
        return pose

    def _named_feet(self, settings: AnatomySettings) -> list[int]:
        bodies = {body_name(self.model, body): body for body in range(1, self.model.nbody)}
        bodies |= {link: bodies[own] for link, own in self.notes.fused.items() if own in bodies}
        return [look_up("feet", name, bodies) for name in settings.feet or ()]

    def _find_bearings(
        self, settings: AnatomySettings, pose: np.ndarray, feet: list[int]
    ) -> Bearings:
        if self.notes.format_1:
            return ROOT_FRAME
        root = self.model.jnt_qposadr[root_joint(self.model)]
        placed_up = rotation_matrices(pose[None, root + 3 : root + 7])[0, 2]
        files_up = Z if placed_up[2] > 0.9 else placed_up
        found = find_bearings(self.skeleton, feet, files_up, settings.up, settings.ahead)
        ahead, _, up = found.upright
        if settings.up is None and up @ files_up < 0.9:
            self.doubts.append(
                f"By its legs, up is along {spelled(up)} of its root's frame. stage.up sets that."
            )
        if found.ahead_is_chosen and spelled(ahead) != "x":
            self.doubts.append(
                f"It is taken to face along {spelled(ahead)} of its root's frame. "
                f"If that is its back, give stage.ahead={spelled(-ahead)}."
            )
        return found

    def _find_legs(self, feet: list[int]) -> list[Leg]:
        skeleton = self.skeleton
        check_off_the_ground(skeleton)
        usable = len(skeleton.solid) and skeleton.root not in feet and skeleton.height > 0
        legs = [leg for leg in skeleton.find_legs(feet) if leg.joints] if usable else []
        if len(legs) < max(2, len(feet)):
            raise BadInputError(
                f"The model stands on {len(legs)} driven legs with geoms that collide, and needs "
                "two or more. Give a pose in which its feet are lowest, "
                "stage.pose={JOINT:RADIANS}, or name their bodies, stage.feet=[BODY,...]."
            )
        if not self.notes.format_1:
            check_no_wheels(skeleton, legs, self._held)
        return legs

    def _has_bent_keyframe(self) -> bool:
        legs = self.model.jnt_qposadr[[joint for leg in self.legs for joint in leg.joints]]
        moved = self.skeleton.data.qpos[legs] - self.model.qpos0[legs]
        return bool(np.abs(moved).max() > 0.2)

    def _size_servos(self, settings: AnatomySettings, stated: StatedMotors) -> None:
        joints = [*self.joints, *self._held]
        driven, held = slice(len(self.joints)), slice(len(self.joints), None)
        # A slide moves by metres, where a hinge moves its leg by radians.
        lever = np.where(self.model.jnt_type[joints] == _SLIDE, self.size / 2, 1)
        carried = GRAVITY * self.mass * self.size / lever * min(1, 3 / len(self.legs))
        limits = self._per_joint("torque_limit", settings.torque_limit, stated.limits[joints])
        sized = np.minimum(limits, carried)
        kp = np.where(stated.kp[joints], stated.kp[joints], KP_PER_TORQUE * sized / lever)
        kp = self._per_joint("kp", settings.kp, kp)
        kd = np.where(stated.kd[joints], stated.kd[joints], kp * KD_PER_TORQUE / KP_PER_TORQUE)
        kd = self._per_joint("kd", settings.kd, kd)
        self.torque_limits, self.kp = limits[driven], kp[driven] * settings.stiffness
        self.kd = kd[driven] * math.sqrt(settings.stiffness)
        holds = np.column_stack([self.skeleton.angles(self._held), kp[held], kd[held]]).tolist()
        self.held = {
            joint_name(self.model, joint): Hold(*hold)
            for joint, hold in zip(self._held, holds, strict=True)
        }
        reach = np.clip(sized / kp, 0.5 * lever, lever)[driven]
        reach *= np.where(self.in_leg, 1, HELD_RANGE)
        self.pitching = self.in_leg & (np.abs(self.skeleton.data.xaxis[self.joints, 1]) > 0.7)
        """The joints that swing a foot ahead."""
        if len(self.legs) == 2:  # Exploring widely with the others only topples a biped.
            reach = np.where(self.in_leg & ~self.pitching, reach / 2, reach)
        self.action_range = self._per_joint("action_range", settings.action_range, reach)
        torques = self.skeleton.standing_torques(self.legs, GRAVITY * self.mass)
        self.neutral = self.angles + torques / self.kp
        """The targets under which the servos carry the body in its pose."""
        self.doubts += stated.doubts_on_limits(self._left_open(settings.torque_limit))
        if weak := np.array(self.names)[2 * np.abs(torques) > self.torque_limits].tolist():
            self.doubts.append(
                f"The motors of {listed(weak)} seem too weak to carry it on half its feet. "
                "stage.torque_limit and stage.motor_strength change them."
            )

    def _describe_motors(self, settings: BodySettings, stated: StatedMotors) -> None:
        names, dofs = np.array(self.names), self.model.jnt_dofadr[self.joints]
        speeds, friction = stated.speeds[self.joints], self.model.dof_frictionloss[dofs]
        self.motor_speeds = self._per_joint("motor_speed", settings.motor_speed, speeds)
        self.joint_friction = self._per_joint("joint_friction", settings.joint_friction, friction)
        self.backlash = self._per_joint("backlash", settings.backlash, np.zeros(len(names)))
        has_speed = np.isfinite(self.motor_speeds)
        if unlimited := names[has_speed & np.isinf(self.torque_limits)].tolist():
            raise BadInputError(
                f"stage.motor_speed needs a torque to fall from, and {listed(unlimited)} have no "
                "limit. Give stage.torque_limit too."
            )
        if self.notes.from_urdf and not has_speed.all():
            self.doubts.append(
                f"The file gives no velocity for {listed(names[~has_speed].tolist())}, so a policy "
                "may turn them faster than they can. stage.motor_speed sets it."
            )
        ranged = self._left_open(settings.action_range)
        if free := [name for name in self.notes.without_range if name in ranged]:
            self.doubts.append(
                f"The file gives no range for {listed(free)}, so nothing stops them. "
                "stage.action_range bounds their targets, and stage.locked holds them still."
            )

    @property
    def knees(self) -> np.ndarray:
        """Whether a driven joint is the second of its leg that swings the foot ahead."""
        pitching = set(np.compress(self.pitching, self.joints))
        swinging = ([joint for joint in leg.joints if joint in pitching] for leg in self.legs)
        return np.isin(self.joints, [joint for own in swinging for joint in own[1:2]])

    def _left_open(self, given: float | Mapping[str, float] | None) -> dict[str, int]:
        """The driven joints that a key gives no value for."""
        covered = given if isinstance(given, Mapping) else self.names if given else ()
        return {name: self._usable[name] for name in self.names if name not in covered}

    def _per_joint(
        self, key: str, given: float | Mapping[str, float] | None, usual: np.ndarray
    ) -> np.ndarray:
        """`usual` is for the driven joints, and may go on with the held ones."""
        if not isinstance(given, Mapping):
            return usual if given is None else np.full(len(usual), given)
        joints = [*self.joints, *self._held][: len(usual)]
        places = {joint_name(self.model, joint): place for place, joint in enumerate(joints)}
        values = usual.copy()
        for name, value in given.items():
            values[look_up(key, name, places)] = value
        return values

    def _gait(self, settings: AnatomySettings) -> Gait:
        """Feet alternate by side and by row: a walk on two, a trot on four, tripods on six."""
        left, ahead = self.soles[:, 1] > 0, self.soles[:, 0]
        rows = [np.sum((left == side) & (ahead > x)) for side, x in zip(left, ahead, strict=True)]
        offsets = settings.gait or tuple(float(turn) for turn in (left + np.array(rows)) % 2 / 2)
        if len(offsets) != len(self.legs):
            raise BadInputError(f"stage.gait needs a phase for each of {len(self.legs)} feet.")
        cadence = settings.cadence or (1 if settings.hertz else THRIFTY_CADENCE)
        hertz = cadence * (settings.hertz or FROUDE_RATE * math.sqrt(GRAVITY / self.size))
        lift = settings.step_height * min(0.25 * self.size, 0.05 * self.size + 0.04)
        return Gait(offsets, hertz=(hertz,), stance=(0.55,), lift=(lift,))
