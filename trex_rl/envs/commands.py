"""The joystick: forward and sideways speed in m/s, and rate of turn in rad/s."""

import numpy as np

from trex_rl.envs.streams import Streams

LIMITS = np.array([1.5, 0.8, 1.2])
REDRAWN_SHARE = 0.5
FORWARD_SHARE, TURNING_SHARE = 0.9, 0.5
MOVING_SHARE = 0.85
KEY_STEP = LIMITS / 5
KEYS = {
    "up": (1, 0, 0), "down": (-1, 0, 0), ",": (0, 1, 0), ".": (0, -1, 0),
    "left": (0, 0, 1), "right": (0, 0, -1),
}  # fmt: skip


class Commands:
    """Random, until a key is pressed."""

    ranges = np.array([-LIMITS, LIMITS])

    def __init__(
        self, streams: Streams, mean_steps: float, sideways_share: float, reversals: float = 0
    ) -> None:
        self._streams, self._mean_steps, self._reversals = streams, mean_steps, reversals
        self._nonzero_share = np.array([FORWARD_SHARE, sideways_share, TURNING_SHARE])
        self._steps_left = np.zeros(len(streams))
        self._by_hand = False
        self.now = np.zeros((len(streams), 3))
        self.before = self.now.copy()
        """The command of the last step, which is the one that a policy is shown."""

    @property
    def on_its_way(self) -> np.ndarray:
        """Where there is a new command that the policy has not been shown yet."""
        return (self.now != self.before).any(1)

    def begin(self, ids: np.ndarray) -> None:
        if not self._by_hand:
            self.now[ids] = self._first(ids)
            self._hold(ids)
        self.before[ids] = self.now[ids]

    def advance(self) -> None:
        self.before[:] = self.now
        self._steps_left -= 1
        due = np.flatnonzero(self._steps_left <= 0)
        if len(due) and not self._by_hand:
            self.now[due] = self._next(due)
            self._hold(due)

    def press(self, key: str) -> None:
        if key != "space" and key not in KEYS:
            return
        if key == "space" or not self._by_hand:
            self.now[:] = 0
        self._by_hand = True
        step = KEY_STEP * self.ranges[1] / LIMITS * KEYS.get(key, 0)
        self.now[:] = np.clip(self.now + step, *self.ranges).round(9)

    def _first(self, ids: np.ndarray) -> np.ndarray:
        return self._streams.uniform(ids, self.ranges[0], self.ranges[1], 3)

    def _next(self, ids: np.ndarray) -> np.ndarray:
        fresh, nonzero, redrawn = np.split(self._streams.uniform(ids, 0, 1, 9), 3, axis=1)
        fresh = (2 * fresh - 1) * LIMITS * (nonzero < self._nonzero_share)
        usual = np.where(redrawn < REDRAWN_SHARE, fresh, self.now[ids])
        if not self._reversals:  # A draw would move all later ones.
            return usual
        turned = self._streams.uniform(ids, 0, 1) < self._reversals
        opposite = np.where(self.now[ids], -self.now[ids], self._first(ids))
        return np.where(turned[:, None], opposite, usual)

    def _hold(self, ids: np.ndarray) -> None:
        exponential = -np.log1p(-self._streams.uniform(ids, 0, 1))
        self._steps_left[ids] = np.round(self._mean_steps * exponential)


class MixedCommands(Commands):
    """Each is drawn anew. Some ask the robot to stand, and some leave out a direction."""

    def __init__(
        self, streams: Streams, mean_steps: float, ranges: np.ndarray, standing: float
    ) -> None:
        super().__init__(streams, mean_steps, MOVING_SHARE)
        self.ranges, self._standing = ranges, standing

    def _first(self, ids: np.ndarray) -> np.ndarray:
        draws = self._streams.uniform(ids, 0, 1, 4)
        moving = (draws[:, :3] < MOVING_SHARE) & (draws[:, 3:] > self._standing)
        return super()._first(ids) * moving

    _next = _first
