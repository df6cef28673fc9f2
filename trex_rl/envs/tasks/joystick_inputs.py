"""The joystick task's readings, and what our policies make of them."""

import numpy as np

from trex_rl.envs.observation_encoder import ObservationEncoder
from trex_rl.envs.robots.mirroring import ROTATION, VECTOR
from trex_rl.envs.symmetry import Mirror
from trex_rl.settings import NonNegative, Positive, Settings

TRUNK_MIRROR = Mirror.join(VECTOR, ROTATION, VECTOR)
COMMAND_MIRROR = Mirror.in_place(1, -1, -1)
_VELOCITY, _COMMAND = [0, 1], [-3, -2, -1]
_COMMAND_HASTE = np.array([1, 1.4, 0.3])
"""A leg reaches less far sideways than ahead, and 1 rad/s moves a foot at about 0.3 m/s."""


class Clock(Settings):
    hertz: Positive
    per_command: NonNegative
    per_error: NonNegative


def sensor_noise(joints: int) -> np.ndarray:
    """Of the velocity, the gyro, gravity, the joints' angles and their speeds."""
    return np.repeat([0.1, 0.2, 0.05, 0.03, 1.5], [3, 3, 3, joints, joints])


def make_encoder(clock: Clock, dt: float, joints: int, imu_left: float) -> ObservationEncoder:
    # Moved from an IMU at one side to the middle, speeds and commands have mirror images.
    transform = np.eye(12 + 3 * joints, dtype=np.float32)
    transform[5, 0] = transform[-1, -3] = imu_left
    transform[3, 2] = -imu_left
    command, velocity = transform[:, _COMMAND], transform[:, _VELOCITY]
    haste = [
        clock.per_command * _COMMAND_HASTE * command,
        clock.per_error * (command[:, :2] - velocity),
    ]
    rhythmic = np.hstack([command, velocity])
    return ObservationEncoder(transform, rhythmic, clock.hertz * dt, np.hstack(haste) * dt)


def input_mirror(joints: Mirror) -> Mirror:
    """The mirror image of a trot is half a cycle on, so the clock changes sign."""
    observations = (TRUNK_MIRROR, joints, joints, joints, COMMAND_MIRROR)
    rhythmic = Mirror.in_place(*-COMMAND_MIRROR.sign, *-VECTOR.sign[:2])
    return Mirror.join(*observations, Mirror.in_place(-1, -1), joints, rhythmic, rhythmic)
