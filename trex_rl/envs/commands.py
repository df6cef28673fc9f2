"""The joystick: forward and sideways speed in m/s, and rate of turn in rad/s."""

import numpy as np

from trex_rl.envs.streams import Streams
from trex_rl.settings import Fraction, Positive, Range, Settings

KEYS = {
    "up": (1, 0, 0), "down": (-1, 0, 0), ",": (0, 1, 0), ".": (0, -1, 0),
    "left": (0, 0, 1), "right": (0, 0, -1),
}  # fmt: skip
PRESSES_TO_FULL = 5


class CommandRanges(Settings):
    forward: Range = (-0.6, 1.1)
    sideways: Range = (-0.5, 0.5)
    turn: Range = (-1.0, 1.0)


class CommandSettings(Settings):
    """conf/stage/joystick.yaml explains each."""

    commands: CommandRanges = CommandRanges()
    speed: Positive
    command_seconds: Positive
    standing: Fraction = 0.12
    forward: Fraction = 0.85
    sideways: Fraction = 0.85
    turning: Fraction = 0.85
    redrawn: Fraction = 1
    reversals: Fraction = 0
    whole_first_command: bool = False


class Commands:
    """Random, until they are set by hand."""

    def __init__(
        self, settings: CommandSettings, streams: Streams, dt: float, speed_unit: float = 1
    ) -> None:
        self._settings, self._streams, self._dt = settings, streams, dt
        given = settings.commands
        ranges = np.transpose([given.forward, given.sideways, given.turn])
        self.ranges = settings.speed * ranges * (speed_unit, speed_unit, 1)
        """The lowest and the highest command."""
        self._steps_left = np.zeros(len(streams))
        self._by_hand = False
        self.now = np.zeros((len(streams), 3), np.float32)
        self.before = self.now.copy()
        """The command that the last step was scored by."""

    @property
    def has_changed(self) -> np.ndarray:
        return (self.now != self.before).any(1)

    def begin(self, ids: np.ndarray) -> None:
        if not self._by_hand:
            self.now[ids] = self._fresh(ids, self._settings.whole_first_command)
            self._hold(ids)
        self.before[ids] = self.now[ids]

    def advance(self) -> None:
        self.before[:] = self.now
        self._steps_left -= 1
        due = np.flatnonzero(self._steps_left <= 0)
        if len(due) and not self._by_hand:
            self.now[due] = self._next(due)
            self._hold(due)

    def set(self, command: np.ndarray) -> None:
        """From now on, nothing is drawn."""
        self.now[:], self._by_hand = command, True

    def press(self, key: str) -> None:
        if key == "space":
            self.set(np.zeros(3))
        elif key in KEYS:
            step = np.abs(self.ranges).max(0) / PRESSES_TO_FULL * KEYS[key]
            self.set(np.clip(self.now * self._by_hand + step, *self.ranges).round(5))

    def _fresh(self, ids: np.ndarray, whole: bool = False) -> np.ndarray:
        """Unless they are `whole`, some leave out a direction, and some ask the robot to stand."""
        settings, draws = self._settings, self._streams.uniform(ids, 0, 1, 7)
        kept = draws[:, 3:6] < (settings.forward, settings.sideways, settings.turning)
        kept &= draws[:, 6:] >= settings.standing
        low, high = self.ranges
        return (low + draws[:, :3] * (high - low)) * (kept | whole)

    def _next(self, ids: np.ndarray) -> np.ndarray:
        settings, now, draws = self._settings, self.now[ids], self._streams.uniform(ids, 0, 1, 4)
        usual = np.where(draws[:, :3] < settings.redrawn, self._fresh(ids), now)
        if not settings.reversals:
            return usual
        opposite = np.where(now, np.clip(-now, *self.ranges), self._fresh(ids, whole=True))
        return np.where(draws[:, 3:] < settings.reversals, opposite, usual)

    def _hold(self, ids: np.ndarray) -> None:
        exponential = -np.log1p(-self._streams.uniform(ids, 0, 1))
        self._steps_left[ids] = np.round(self._settings.command_seconds / self._dt * exponential)
