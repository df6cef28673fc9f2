"""Hunting: run the prey down and bite it without falling."""

from typing import Literal

import numpy as np

from trex_rl.envs.geometry import directions, dot, length
from trex_rl.envs.legged import once
from trex_rl.envs.task import Motion
from trex_rl.envs.tasks.pursuit import PREY_RADIUS, Pursuit, PursuitSettings
from trex_rl.settings import Count, NonNegative, Span

BITE_DISTANCE = PREY_RADIUS + 0.08
"""The prey's radius and the bite's."""
# A bite counts well before the limits of a fall, so that a dive is not one.
UPRIGHT_TILT = np.radians(35)
UPRIGHT_HEIGHT = 0.85
UPRIGHT_SINK_RATE = 1.5
FLEEING_SHARE = {"still": 0.0, "mixed": 0.4, "fleeing": 1.0}
TURN_RATE = 3.0
"""Radians a second beyond which turning earns no more."""
TURNING_SPEED = 1.0
FACING = (0.0, 0.8)
"""Between these cosines of the prey's bearing, the wanted speed rises from a walk to the sprint."""


class HuntingSettings(PursuitSettings):
    prey: Literal["still", "fleeing", "mixed"]
    prey_speed: NonNegative
    speed: NonNegative
    distance: Span
    reach: Span = (BITE_DISTANCE, BITE_DISTANCE)
    episode_steps: Count = 1000


def head_high(env: "Hunting") -> np.ndarray:
    near = np.clip(2 - length((env.prey - env.mouth)[:, :2]) / 2 / env.scale, 0, 1)
    return near * np.maximum(env.mouth[:, 2] - env.prey[:, 2] - 0.15 * env.scale, 0)


class Hunting(Pursuit):
    settings: HuntingSettings
    settings_class = HuntingSettings
    terms = {
        **Pursuit.terms,
        # Progress is paid, not distance charged: a long chase must not cost more than a fall.
        "approach": lambda env: np.minimum(env.closing_speed, env.pace * env.settings.speed),
        "turn": lambda env: np.clip(env.turning_speed, -TURN_RATE, TURN_RATE),
        "head_high": head_high,
        "bite": once(lambda env: env.bit),
    }

    def prepare(self) -> None:
        super().prepare()
        self.max_steps = self.settings.episode_steps
        self._prey_speed, self._gap, self._aside = np.zeros((3, self.num_envs))
        self._reach = np.full(self.num_envs, self.settings.reach[0])
        self.bit = np.zeros(self.num_envs, bool)

    def reset(self, ids: np.ndarray) -> None:
        super().reset(ids)
        self._gap[ids] = self.prey_distance()[ids]
        self._aside[ids] = self._angle_to_prey()[ids]

    def begin_episodes(self, ids: np.ndarray) -> None:
        super().begin_episodes(ids)
        low, high = np.transpose([self.settings.distance, (-1.5, 1.5), (-np.pi, np.pi), (0, 1)])
        draws = self.streams.uniform(ids, low, high, 4)
        fleeing = draws[:, 3] < FLEEING_SHARE[self.settings.prey]
        anywhere = draws[:, :1] * directions(draws[:, 2])
        self.place_prey(ids, np.where(fleeing[:, None], anywhere, draws[:, :2]))
        self._prey_speed[ids] = fleeing * self.settings.prey_speed * self.pace
        self._reach[ids] = self.streams.uniform(ids, *self.settings.reach)

    def control(self) -> None:
        facing = dot(self.heading, self.toward_prey)
        speeds = (TURNING_SPEED, self.settings.speed)
        self.goal_speed = self.pace * np.interp(facing, FACING, speeds)
        super().control()

    def sense(self) -> None:
        self.prey[:, :2] += self.toward_prey * (self._prey_speed * self.dt)[:, None]
        super().sense()
        gap, aside = self.prey_distance(), self._angle_to_prey()
        self.bit = (
            (gap < self._reach * self.scale)
            & (self.rotation[:, 2, 2] > np.cos(UPRIGHT_TILT))
            & (self.height > UPRIGHT_HEIGHT * self.scale)
            & (self.world_velocity[:, 2] > -UPRIGHT_SINK_RATE * self.pace)
            & ~self.fallen
        )
        self.closing_speed = (self._gap - gap) / self.dt + self._prey_speed
        self.turning_speed = (self._aside - aside) / self.dt
        self._gap, self._aside = gap, aside

    def finished(self) -> np.ndarray:
        return self.bit

    def motion(self) -> Motion:
        return super().motion()._replace(bit=self.bit.copy())

    def _angle_to_prey(self) -> np.ndarray:
        return np.arccos(dot(self.heading, self.toward_prey).clip(-1, 1))
