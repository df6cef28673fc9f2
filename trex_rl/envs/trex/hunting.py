"""Hunting: run the prey down and bite it without falling."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from trex_rl.envs.geometry import directions, length
from trex_rl.envs.streams import Streams
from trex_rl.envs.task import Motion
from trex_rl.envs.trex.body import PREY_HEIGHT, TRex
from trex_rl.settings import NonNegative, Settings

BITE_DISTANCE = 0.25 + 0.08
"""The prey's radius and the bite's."""
# A bite counts well before the limits of a fall, so that a dive is not one.
UPRIGHT_TILT = np.radians(35)
UPRIGHT_HEIGHT = 0.85
UPRIGHT_SINK_RATE = 1.5
FLEEING_SHARE = {"still": 0.0, "mixed": 0.5, "fleeing": 1.0}


class HuntingSettings(Settings):
    prey: Literal["still", "fleeing", "mixed"]
    prey_speed: NonNegative
    speed: NonNegative


class Hunting(TRex):
    settings_class = HuntingSettings
    term_names = (*TRex.term_names, "approach", "head_high", "bite")

    def __init__(
        self,
        settings: HuntingSettings,
        weights: Mapping[str, float],
        streams: Streams,
        threads: int = 1,
    ) -> None:
        super().__init__(settings, weights, streams, threads)
        self.settings = settings
        self.goal_speed[:] = settings.speed
        self._prey_speed, self._gap = np.zeros((2, self.num_envs))
        self._bit = np.zeros(self.num_envs, bool)

    def reset(self, ids: np.ndarray) -> None:
        super().reset(ids)
        self._gap[ids] = self.prey_distance()[ids]

    def begin_episodes(self, ids: np.ndarray) -> None:
        super().begin_episodes(ids)
        draws = self.streams.uniform(ids, [2, -1.5, -np.pi, 0], [6, 1.5, np.pi, 1], 4)
        fleeing = draws[:, 3] < FLEEING_SHARE[self.settings.prey]
        anywhere = draws[:, :1] * directions(draws[:, 2])
        self.place_prey(ids, np.where(fleeing[:, None], anywhere, draws[:, :2]))
        self._prey_speed[ids] = fleeing * self.settings.prey_speed

    def assess(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        self.prey[:, :2] += self.toward_prey * (self._prey_speed * self.dt)[:, None]
        terms, fallen = super().assess()
        gap = self.prey_distance()
        upright = (
            (self.rotation[:, 2, 2] > np.cos(UPRIGHT_TILT))
            & (self.position[:, 2] > UPRIGHT_HEIGHT)
            & (self.velocity[:, 2] > -UPRIGHT_SINK_RATE)
            & ~fallen
        )
        self._bit = (gap < BITE_DISTANCE) & upright
        near = np.clip(2 - length((self.prey - self.mouth)[:, :2]) / 2, 0, 1)
        terms["approach"] = np.minimum((self._gap - gap) / self.dt, self.goal_speed)
        terms["head_high"] = near * np.maximum(self.mouth[:, 2] - PREY_HEIGHT - 0.15, 0)
        terms["bite"] = self._bit
        self._gap = gap
        return terms, fallen | self._bit

    def motion(self) -> Motion:
        return super().motion()._replace(bit=self._bit.copy())
