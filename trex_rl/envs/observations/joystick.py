"""The further observations of the joystick task, and what a policy makes of them first."""

from typing import Any

import numpy as np

from trex_rl.envs.geometry import into_frame
from trex_rl.envs.observation_encoder import Clock, ObservationEncoder
from trex_rl.envs.observations.sensors import COMMAND, VECTOR, Observation, Sensors
from trex_rl.errors import BadInputError
from trex_rl.settings import NonNegative, Positive, Settings

HASTE = np.array([1, 1.4, 0.3])
"""A leg reaches less far sideways than ahead, and 1 rad/s moves a foot at about 0.3 m/s."""
HASTE_PER_COMMAND = 0.2
"""By this much of its rate, a clock that is worked out quickens for each unit of the command."""


class ClockSettings(Settings):
    hertz: Positive
    per_command: NonNegative
    per_error: NonNegative


class EncoderSettings(Settings):
    memory: Positive | None = 0.1
    rests: bool = True
    rhythmic_velocity: bool = False


def _at_middle(env: Any, values: np.ndarray, column: int, turn: np.ndarray) -> np.ndarray:
    """An IMU to one side of the trunk's middle reads part of a turn as speed."""
    moved = values.copy()
    moved[:, column] += env.robot.imu_left * turn
    return moved


def centred_velocity(env: Any) -> np.ndarray:
    ahead = _at_middle(env, env.base_velocity, 0, env.gyro[:, 2])
    return _at_middle(env, ahead, 2, -env.gyro[:, 0])


def push_to_come(env: Any) -> np.ndarray:
    return np.einsum("nij,ni->nj", env.rotation[:, :2], env.pushes.speed_to_come)


JOYSTICK = {
    "command": Observation(lambda env: env.commands.now, COMMAND),
    "earlier_command": Observation(lambda env: env.commands.before, COMMAND),
    "centred_command": Observation(
        lambda env: _at_middle(env, env.commands.now, 0, env.commands.now[:, 2]), COMMAND
    ),
    "centred_velocity": Observation(centred_velocity, VECTOR),
    "planar_velocity": Observation(lambda env: env.planar_velocity, COMMAND),
    "mean_velocity": Observation(lambda env: env.mean_velocity, COMMAND),
    "lag": Observation(lambda env: env.lag, COMMAND),
    "push": Observation(lambda env: into_frame(env.rotation, env.push) / env.mass, VECTOR),
    "push_to_come": Observation(push_to_come, VECTOR),
}


def make_encoder(env: Any, sensors: Sensors, width: int) -> ObservationEncoder:
    """For observations of this `width`, which begin with those of `sensors`."""
    settings, columns = env.settings, sensors.columns
    commanded = columns.get("command") or columns.get("earlier_command")
    if not commanded:
        raise BadInputError("stage.observations needs command, or the policy cannot follow it.")
    # Moved from an IMU at one side to the middle, speeds and commands have mirror images.
    transform, left = np.eye(width, dtype=np.float32), env.robot.imu_left
    transform[commanded.start + 2, commanded.start] = left
    velocity = transform[:, :0]
    if (linear := columns.get("velocity")) and (gyro := columns.get("gyro")):
        transform[gyro.start + 2, linear.start] = left
        transform[gyro.start, linear.start + 2] = -left
        velocity = transform[:, linear][:, :2]
    command, clock, wanted = transform[:, commanded], settings.clock, settings.encoder
    if not velocity.size and (wanted.rhythmic_velocity or (clock and clock.per_error)):
        raise BadInputError(
            "stage.encoder.rhythmic_velocity and stage.clock.per_error need velocity and gyro "
            "among stage.observations."
        )
    if clock:
        hertz, haste = clock.hertz, [clock.per_command * HASTE * command]
        haste += [clock.per_error * (command[:, :2] - velocity)] if velocity.size else []
    else:
        hertz, units = env.robot.gait.hertz[0], (env.speed_unit, env.speed_unit, 1)
        haste = [hertz * HASTE_PER_COMMAND * HASTE / units * command]
    return ObservationEncoder(
        transform,
        Clock(
            cycles_per_step=hertz * env.dt,
            haste=np.hstack(haste, dtype=np.float32) * float(env.dt),
            rhythmic=np.hstack([command, velocity] if wanted.rhythmic_velocity else [command]),
            command=command if wanted.rests else None,
        ),
        *env.running_means(wanted.memory, width),
    )
