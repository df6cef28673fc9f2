"""Locomotion: follow prey that keeps ahead and swerves, at a wanted speed from a walk to a run."""

import numpy as np

from trex_rl.envs.geometry import directions, length
from trex_rl.envs.tasks.pursuit import SIGHT, Pursuit, PursuitSettings
from trex_rl.settings import Count, NonNegative, Span

LEG_SECONDS = (3.0, 8.0)
"""How long the prey holds one rate of turn, and the hunter one wanted speed."""
SPEED_QUANTILES = ((0, 0.3, 0.38, 1), (0, 0.12, 0.8, 1))
"""Most draws are near the top of the range, which takes longest to learn, and a third
near the bottom. The speeds between are passed through anyway."""


class LocomotionSettings(PursuitSettings):
    speed: Span
    bearing: NonNegative
    swerve: NonNegative
    episode_steps: Count


def progress(env: "Locomotion") -> np.ndarray:
    """Linear, so it pulls from any distance."""
    return env.wanted_speed - env.velocity_error


def speed(env: "Locomotion") -> np.ndarray:
    """A bell that sharpens the last half metre a second."""
    return np.exp(-((env.velocity_error / (0.3 * env.pace + 0.1 * env.wanted_speed)) ** 2))


def relative_error(env: "Locomotion") -> np.ndarray:
    """Along the way to the prey only, where a walk's sway does not hide that it is slow."""
    miss = np.abs(env.forward_velocity() - env.wanted_speed)
    return miss / np.maximum(env.wanted_speed, env.pace)


class Locomotion(Pursuit):
    settings: LocomotionSettings
    settings_class = LocomotionSettings
    terms = {
        **Pursuit.terms,
        "speed": speed,
        "progress": progress,
        "relative_error": relative_error,
    }

    def prepare(self) -> None:
        super().prepare()
        self.max_steps, self._steered = self.settings.episode_steps, False
        self._lead, self._bearing, self._turn_rate, self._leg_ends = np.zeros((4, self.num_envs))

    def begin_episodes(self, ids: np.ndarray) -> None:
        super().begin_episodes(ids)
        aside = np.radians(self.settings.bearing)
        self._lead[ids] = self.streams.uniform(ids, 2.5, SIGHT)
        self._bearing[ids] = aside * self.streams.uniform(ids, -1, 1) ** 3  # Mostly near ahead.
        self._begin_leg(ids)
        self.place_prey(ids, self._lead[ids, None] * directions(self._bearing[ids]))

    def sense(self) -> None:
        self._bearing += self._turn_rate * self.dt
        self.place_prey(slice(None), self._lead[:, None] * directions(self._bearing))
        super().sense()
        wanted = self.wanted_speed[:, None] * self.toward_prey
        self.velocity_error = length(self.world_velocity[:, :2] - wanted)
        due = np.flatnonzero(self.steps >= self._leg_ends)
        if len(due):
            self._begin_leg(due)

    def steering(self) -> np.ndarray:
        turn = 2 * np.radians(self.settings.swerve)
        return np.array([(0, 0, -turn), (2 * self.pace * self.settings.speed[1], 0, turn)])

    def steer(self, command: np.ndarray) -> None:
        self.goal_speed[:], _, self._turn_rate[:] = command
        self._steered = True

    def _begin_leg(self, ids: np.ndarray) -> None:
        if self._steered:
            return
        swerve = np.radians(self.settings.swerve)
        low, high = np.transpose([(0, 1), (-swerve, swerve), LEG_SECONDS])
        draw, self._turn_rate[ids], seconds = self.streams.uniform(ids, low, high, 3).T
        self.goal_speed[ids] = self.pace * np.interp(
            np.interp(draw, *SPEED_QUANTILES), (0, 1), self.settings.speed
        )
        self._leg_ends[ids] = self.steps[ids] + seconds / self.dt
