"""The motors of a robot's joints: their limits, their gains, and the servos that model them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import mujoco
import numpy as np

from trex_rl.envs.robots.actuators import Actuator, actuators
from trex_rl.envs.robots.measuring import joint_name
from trex_rl.envs.robots.notes import Notes, listed

SPIN_UP_SECONDS = 0.01
"""No geared motor reaches its speed sooner, and one that did would overshoot it within a step."""


class Hold(NamedTuple):
    """A servo that keeps a joint at one angle, where the policy does not drive it."""

    angle: float
    kp: float
    kd: float


class StatedMotors:
    """What the file says. Arrays have a value for each joint of the model."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model, self._notes = model, Notes.of(model)
        self._on_joint: dict[int, list[Actuator]] = {}
        for each in actuators(model):
            if each.joint is not None:
                self._on_joint.setdefault(each.joint, []).append(each)
        self.limits = np.where(
            model.jnt_actfrclimited, np.abs(model.jnt_actfrcrange).max(1), np.inf
        )
        self.kp, self.kd = np.zeros((2, model.njnt))
        """Zero where it states none."""
        for joint, several in self._on_joint.items():
            if self._notes.format_1:
                last = several[-1]
                self.limits[joint] = min(self.limits[joint], last.peak_torque() or np.inf)
                self.kp[joint] = last.stiffness * last.takes_position
                continue
            self.limits[joint] = min(self.limits[joint], _joint_limit(several))
            self.kp[joint] = sum(each.kp for each in several)
            self.kd[joint] = sum(each.kd for each in several) * bool(self.kp[joint])
        names = (joint_name(model, joint) for joint in range(model.njnt))
        self.speeds = np.array([self._notes.speeds.get(name, np.inf) for name in names])

    def doubts_on_limits(self, joints: Mapping[str, int]) -> Iterator[str]:
        """`joints` are those whose limit the user has not given."""
        efforts, remedy = self._notes.unusable_efforts, "stage.torque_limit sets the true limits."
        if names := [name for name in joints if name in efforts]:
            stated = " or ".join(sorted({f"{efforts[name]:g}" for name in names}))
            yield (
                f"No motor of such a robot has an effort of {stated}, so a limit of "
                f"{self.limits[joints[names[0]]]:g} was estimated from its weight for "
                f"{listed(names)}. {remedy}"
            )
        if names := [name for name, joint in joints.items() if np.isinf(self.limits[joint])]:
            yield f"A policy may ask too much of {listed(names)}, with no torque limit. {remedy}"
        on_joint = {name: self._on_joint.get(joint, []) for name, joint in joints.items()}
        if names := [n for n, own in on_joint.items() if any(a.is_unbounded_motor for a in own)]:
            yield (
                f"The motors of {listed(names)} have no ctrlrange or forcerange, so their gear is "
                f"taken for their torque limit. {remedy}"
            )


def _joint_limit(several: list[Actuator]) -> float:
    """Actuators of one kind add up. Those of different kinds are ways to command one motor."""
    kinds: dict[tuple[bool, bool], float] = {}
    for each in several:
        kind = each.is_motor, each.takes_position
        kinds[kind] = kinds.get(kind, 0) + (each.peak_force() or np.inf)
    return max((limit for limit in kinds.values() if np.isfinite(limit)), default=np.inf)


def add_servo(
    spec: mujoco.MjSpec, name: str, kp: float, kd: float, limit: float, speed: float
) -> None:
    """Its torque is kp·error - kd·v, between limit·(-1 - v / speed) and limit·(1 - v / speed)."""
    joint, limited = spec.joint(name), bool(np.isfinite(limit))
    servo = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    servo.set_to_position(kp=kp, kv=kd)
    servo.gear[0], servo.ctrllimited, servo.forcelimited = 1, False, limited
    servo.forcerange = (-limit, limit) if limited else (0, 0)
    if np.isinf(speed):
        return
    # The back-EMF is a damping outside the force limit, which the servo makes up for within it.
    servo.damping[0] = back_emf = limit / speed
    servo.biasprm[2] = back_emf - kd
    if back_emf > kd:  # MuJoCo would take that for a damping ratio while these two are equal.
        servo.biasprm[1] = -kp * (1 + 2e-5)
    joint.armature = max(joint.armature, back_emf * max(SPIN_UP_SECONDS, spec.option.timestep))


def add_hold(spec: mujoco.MjSpec, name: str, hold: Hold) -> None:
    """As a spring, so that the model's actuators are just those that the policy drives."""
    joint = spec.joint(name)
    in_degrees = joint.compiler.degree and joint.type == mujoco.mjtJoint.mjJNT_HINGE
    joint.springref = np.degrees(hold.angle) if in_degrees else hold.angle
    joint.stiffness[0], joint.springdamper = hold.kp, (0, 0)
    joint.damping[0] += hold.kd
