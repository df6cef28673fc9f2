"""Balance: keep standing, facing still prey, while shoved from any side."""

import numpy as np

from trex_rl.envs.geometry import directions, length
from trex_rl.envs.trex.body import SIGHT, TRex
from trex_rl.settings import Settings, Span

PUSH_STEPS = 10
STEPPING_SPEEDS = (0.15, 0.3)


class BalanceSettings(Settings):
    pushes: bool
    push_speed: Span
    push_interval: Span


class Balance(TRex):
    settings: BalanceSettings
    settings_class = BalanceSettings
    term_names = (*TRex.term_names, "drift")

    def prepare(self) -> None:
        super().prepare()
        self._applied = self.sim.xfrc_applied[:, self.root_body, :2]
        self._push = np.zeros((self.num_envs, 2))
        self._push_starts = np.zeros(self.num_envs)

    def begin_episodes(self, ids: np.ndarray) -> None:
        super().begin_episodes(ids)
        distance, bearing = self.streams.uniform(ids, [3, -0.3], [SIGHT, 0.3], 2).T
        self.place_prey(ids, distance[:, None] * directions(bearing))
        self._plan_push(ids)

    def control(self) -> None:
        super().control()
        if not self.settings.pushes:
            return
        over = np.flatnonzero(self.steps >= self._push_starts + PUSH_STEPS)
        if len(over):
            self._plan_push(over)
        self._applied[:] = self._push * (self.steps >= self._push_starts)[:, None]

    def assess(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        terms, ended = super().assess()
        terms["drift"] = length(self.velocity[:, :2])
        # Stand on both feet when calm, and catch a shove with steps that follow the clock.
        shoved = np.interp(terms["drift"], STEPPING_SPEEDS, (0, 1))
        terms["lifted"] *= 1 - shoved
        terms["off_beat"] *= shoved
        terms["foot_low"] *= shoved
        return terms, ended

    def _plan_push(self, ids: np.ndarray) -> None:
        low, high = np.transpose(
            [self.settings.push_speed, self.settings.push_interval, (0, 2 * np.pi)]
        )
        speed, wait, angle = self.streams.uniform(ids, low, high, 3).T
        force = self.mass * speed / (PUSH_STEPS * self.dt)
        self._push[ids] = force[:, None] * directions(angle)
        self._push_starts[ids] = self.steps[ids] + np.round(wait / self.dt)
