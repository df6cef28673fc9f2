"""A user's additions to the joystick task."""

import numpy as np

from trex_rl.envs.observations import observation
from trex_rl.envs.tasks.joystick import Joystick


def altitude(env):
    return env.height


@observation(noise=0.5, mirror=(1, -1))
def drift(env):
    return env.base_velocity[:, :2]


@observation(mirror=(1,))
def badly_mirrored(env):
    return env.gyro


def clock_time(env):
    return env.sim.time


class Appending(Joystick):
    def prepare(self):
        super().prepare()
        self.offset = np.full((self.num_envs, 1), 0.5)

    def observe(self):
        return np.hstack([super().observe(), self.height[:, None] + self.offset], dtype=np.float32)


class Rearranging(Joystick):
    def observe(self):
        return super().observe()[:, ::-1]
