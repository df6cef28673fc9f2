"""Where each reading lies among the Go1's 48 inputs, and what our policies make of them."""

import numpy as np

from trex_rl.envs.go1.model import IMU
from trex_rl.envs.mirroring import ROTATION, VECTOR
from trex_rl.perception import Perception
from trex_rl.settings import NonNegative, Positive, Settings
from trex_rl.symmetry import Mirror

OBSERVATIONS = 48
NOISE = np.repeat([0.1, 0.2, 0.05, 0.03, 1.5], [3, 3, 3, 12, 12])
TRUNK_MIRROR = Mirror.join(VECTOR, ROTATION, VECTOR)
COMMAND_MIRROR = Mirror.in_place(1, -1, -1)
_VELOCITY, _COMMAND = [0, 1], [45, 46, 47]
_COMMAND_HASTE = np.array([1, 1.4, 0.3])
"""A leg reaches less far sideways than ahead, and 1 rad/s moves a foot at about 0.3 m/s."""


class Clock(Settings):
    hertz: Positive
    per_command: NonNegative
    per_error: NonNegative


def perception(clock: Clock, dt: float) -> Perception:
    # The IMU sits right of the middle. Moved there, speeds and commands have mirror images.
    transform = np.eye(OBSERVATIONS, dtype=np.float32)
    transform[5, 0] = transform[-1, -3] = IMU[1]
    transform[3, 2] = -IMU[1]
    command, velocity = transform[:, _COMMAND], transform[:, _VELOCITY]
    haste = [
        clock.per_command * _COMMAND_HASTE * command,
        clock.per_error * (command[:, :2] - velocity),
    ]
    rhythmic = np.hstack([command, velocity])
    return Perception(transform, rhythmic, clock.hertz * dt, np.hstack(haste) * dt)


def input_mirror(joints: Mirror) -> Mirror:
    """The mirror image of a trot is half a cycle on, so the clock changes sign."""
    observations = (TRUNK_MIRROR, joints, joints, joints, COMMAND_MIRROR)
    rhythmic = Mirror.in_place(*-COMMAND_MIRROR.sign, *-VECTOR.sign[:2])
    return Mirror.join(*observations, Mirror.in_place(-1, -1), joints, rhythmic, rhythmic)
