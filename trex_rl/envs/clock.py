"""The gait clock: when each foot should swing, and how high."""

from typing import NamedTuple

import numpy as np


class Gait(NamedTuple):
    """The tables hold a value for each of `speeds`, and are blended between them."""

    offsets: tuple[float, ...]
    """Of each foot's phase, in cycles."""
    speeds: tuple[float, ...] = (0.0,)
    hertz: tuple[float, ...] = (2.4,)
    stance: tuple[float, ...] = (0.5,)
    """The fraction of a cycle that a foot is down."""
    lift: tuple[float, ...] = (0.1,)
    foot_radius: float = 0.0
    """The height of a foot's site when it is down."""


class GaitClock:
    def __init__(self, gait: Gait, robots: int) -> None:
        self.gait = gait
        self.phase = np.zeros(robots, np.float32)
        """In cycles, from 0 to 1."""
        self.swinging = np.zeros((robots, len(gait.offsets)), bool)
        self.foot_heights = np.zeros(self.swinging.shape, np.float32)

    def advance(self, seconds: float, speeds: np.ndarray) -> None:
        self.phase = (self.phase + seconds * self._at(speeds, self.gait.hertz)) % 1

    def schedule(self, speeds: np.ndarray | float, stepping: np.ndarray | bool = True) -> None:
        """Works out `swinging` and `foot_heights`. A robot that is not `stepping` should stand."""
        gait = self.gait
        stance, phases = (
            self._at(speeds, gait.stance),
            np.array(gait.offsets, np.float32)[:, None] + self.phase,
        )
        swing = np.maximum((phases - np.floor(phases) - stance) / (1 - stance), 0) * stepping
        self.swinging = swing.T > 0
        self.foot_heights = (
            gait.foot_radius + self._at(speeds, gait.lift) * np.sin(np.pi * swing)
        ).T

    def _at(self, speeds: np.ndarray | float, table: tuple[float, ...]) -> np.ndarray:
        return np.asarray(np.interp(speeds, self.gait.speeds, table), np.float32)
