"""Terms of the feet, some against the gait clock."""

import numpy as np

from trex_rl.envs.geometry import dot
from trex_rl.envs.legged import LeggedEnv, once

SWING_HEIGHT = 0.1
SHORT_STEP = 0.1
"""Seconds in the air under which a step costs."""
NARROW_STANCE = 0.18
NEAREST_FEET = 0.6
"""Of a foot's distance from the middle when it stands."""


def lifted(env: LeggedEnv) -> np.ndarray:
    return _fraction_of_feet(~env.feet.down)


def off_beat(env: LeggedEnv) -> np.ndarray:
    return _fraction_of_feet(env.feet.down == env.clock.swinging)


def foot_low(env: LeggedEnv) -> np.ndarray:
    """How far swinging feet are under the clock's height."""
    return dot(np.maximum(env.clock.foot_heights - env.feet.heights, 0), env.clock.swinging)


def foot_path(env: LeggedEnv) -> np.ndarray:
    return np.abs(env.feet.heights - env.clock.foot_heights).sum(1)


def slip(env: LeggedEnv) -> np.ndarray:
    return dot(env.feet.speeds, env.feet.down)


def squared_slip(env: LeggedEnv) -> np.ndarray:
    return dot(env.feet.speeds**2, env.feet.down)


def foot_clearance(env: LeggedEnv) -> np.ndarray:
    return dot(np.abs(env.feet.heights - SWING_HEIGHT), np.sqrt(env.feet.speeds))


@once
def foot_peak(env: LeggedEnv) -> np.ndarray:
    """Paid as a foot lands."""
    return dot((env.feet.step_peak / SWING_HEIGHT - 1) ** 2, env.feet.landing)


@once
def air_time(env: LeggedEnv) -> np.ndarray:
    """Paid as a foot lands."""
    return dot(env.feet.step_time - SHORT_STEP, env.feet.landing)


def narrow(env: LeggedEnv) -> np.ndarray:
    """Legs that do not collide with each other need a cost to keep them apart."""
    right, left = env.feet.positions[:, 0], env.feet.positions[:, 1]
    return np.maximum(NARROW_STANCE - dot(left - right, env.rotation[:, :, 1]), 0)


def crossing(env: LeggedEnv, nearest: np.ndarray | float = NEAREST_FEET) -> np.ndarray:
    """The same for any number of feet: how far they have come toward the middle."""
    places, usual = env.feet.positions - env.position[:, None], env.robot.foot_offsets
    aside = np.einsum("nfi,ni->nf", places, env.rotation[:, :, 1])
    return np.maximum(nearest * np.abs(usual) - np.sign(usual) * aside, 0).sum(1)


def _fraction_of_feet(chosen: np.ndarray) -> np.ndarray:
    return chosen.sum(1, np.float32) / chosen.shape[1]
