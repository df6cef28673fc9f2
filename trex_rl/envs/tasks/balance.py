"""Balance: keep standing, facing still prey, while shoved from any side."""

import numpy as np

from trex_rl.envs.geometry import directions
from trex_rl.envs.pushes import Pushes
from trex_rl.envs.tasks.pursuit import SIGHT, Pursuit, PursuitSettings
from trex_rl.envs.terms import gait, trunk
from trex_rl.settings import Span

STEPPING_SPEEDS = (0.15, 0.3)


class BalanceSettings(PursuitSettings):
    pushes: bool
    push_speed: Span
    push_interval: Span


class Balance(Pursuit):
    settings: BalanceSettings
    pushes: Pushes
    settings_class = BalanceSettings
    # Stand on both feet when calm, and catch a shove with steps that follow the clock.
    terms = {
        **Pursuit.terms,
        "drift": trunk.drift,
        "lifted": lambda env: gait.lifted(env) * (1 - env.shoved),
        "off_beat": lambda env: gait.off_beat(env) * env.shoved,
        "foot_low": lambda env: gait.foot_low(env) * env.shoved,
    }

    def prepare(self) -> None:
        super().prepare()
        low, high = self.pace * np.array(self.settings.push_speed)
        interval = self.settings.push_interval
        self.pushes = Pushes(self.streams, self.mass, self.dt, (low, high), interval)

    def begin_episodes(self, ids: np.ndarray) -> None:
        super().begin_episodes(ids)
        distance, bearing = self.streams.uniform(ids, [3, -0.3], [SIGHT, 0.3], 2).T
        self.place_prey(ids, distance[:, None] * directions(bearing))
        self.pushes.begin(ids, np.full(len(ids), self.settings.pushes))

    def sense(self) -> None:
        super().sense()
        self.shoved = np.interp(trunk.drift(self) / self.pace, STEPPING_SPEEDS, (0, 1))
