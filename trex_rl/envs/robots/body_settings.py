"""The keys that replace what is worked out of a robot's file. conf/stage/ explains each."""

from collections.abc import Mapping
from typing import Literal

from trex_rl.envs.robots.bearings import Direction
from trex_rl.errors import BadInputError, unknown
from trex_rl.settings import Fraction, NonNegative, Number, Positive, Settings

PerJoint = Positive | dict[str, Positive] | None
PerJointOrZero = NonNegative | dict[str, NonNegative] | None


class AnatomySettings(Settings):
    """What a policy is built on. None leaves a value to be worked out."""

    joints: tuple[str, ...] | None = None
    locked: tuple[str, ...] | None = None
    feet: tuple[str, ...] | None = None
    up: Direction | None = None
    ahead: Direction | None = None
    pose: dict[str, Number] | Literal["file"] | None = None
    mirror: bool = True
    torque_limit: PerJoint = None
    kp: PerJoint = None
    kd: PerJoint = None
    stiffness: Positive = 1
    action_range: PerJoint = None
    gait: tuple[Fraction, ...] | None = None
    hertz: Positive | None = None
    cadence: Positive | None = 1
    step_height: Positive = 1
    size: Positive | None = None


class BodySettings(AnatomySettings):
    """With what one policy can be tried under several values of."""

    motor_speed: PerJoint = None
    joint_friction: PerJointOrZero = None
    backlash: PerJointOrZero = None


def look_up(key: str, name: str, choices: Mapping[str, int]) -> int:
    if name not in choices:
        raise BadInputError(f"stage.{key}: {unknown('name', name, choices)}")
    return choices[name]
