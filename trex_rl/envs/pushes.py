"""Horizontal pushes on the trunk, from any side."""

import numpy as np

from trex_rl.envs.geometry import directions
from trex_rl.envs.streams import Streams
from trex_rl.settings import Span


class Pushes:
    """Each adds a `speed` to the whole body within `seconds`, after a wait of `interval`.

    The force is constant, and each push is drawn anew. `shoves` are those of MuJoCo Playground
    instead: half a sine, whose rhythm and strength an episode keeps.
    """

    def __init__(
        self,
        streams: Streams,
        mass: float,
        dt: float,
        speed: Span,
        interval: Span,
        seconds: Span = (0.1, 0.1),
        shoves: bool = False,
    ) -> None:
        self._streams, self._mass, self._dt, self._shoves = streams, mass, dt, shoves
        self._low, self._high = np.transpose([speed, interval, seconds])
        self._speed, self._wait, self._steps, self._starts = np.ones((4, len(streams)), np.float32)
        self._direction, self.speed_to_come = np.zeros((2, len(streams), 2), np.float32)
        self.starting = np.zeros(len(streams), bool)

    def begin(self, ids: np.ndarray, pushed: np.ndarray) -> None:
        """For new episodes, of which only the `pushed` get any."""
        self._draw_strength(ids)
        self._plan(ids, 0)
        self._starts[ids[~pushed]] = np.inf
        self.speed_to_come[ids] = 0

    def forces(self, steps: np.ndarray) -> np.ndarray:
        """Call once a step, with the episodes' ages."""
        over = np.flatnonzero(steps >= self._starts + self._steps)
        if len(over):
            if not self._shoves:
                self._draw_strength(over)
            self._plan(over, steps[over])
        into = steps.astype(np.float32) - self._starts
        before, after = self._delivered(into), self._delivered(into + 1)
        self.starting = into == 0
        velocity = self._speed[:, None] * self._direction
        self.speed_to_come = velocity * ((1 - after) * (into >= 0))[:, None]
        return velocity * ((after - before) * (self._mass / self._dt))[:, None]

    def _delivered(self, steps: np.ndarray) -> np.ndarray:
        """The fraction of a push that this many of its steps give."""
        passed = np.clip(steps / self._steps, 0, 1)
        return (1 - np.cos(np.pi * passed)) / 2 if self._shoves else passed

    def _draw_strength(self, ids: np.ndarray) -> None:
        self._speed[ids], wait, seconds = self._streams.uniform(ids, self._low, self._high, 3).T
        self._wait[ids] = np.round(wait / self._dt)
        self._steps[ids] = np.maximum(np.round(seconds / self._dt), 1)

    def _plan(self, ids: np.ndarray, now: np.ndarray | int) -> None:
        self._direction[ids] = directions(self._streams.uniform(ids, 0, 2 * np.pi))
        self._starts[ids] = now + self._wait[ids]
