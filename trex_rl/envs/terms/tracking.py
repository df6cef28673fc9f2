"""Terms of a task that has `commands`."""

from functools import wraps
from typing import Any

import numpy as np

from trex_rl.envs.geometry import length
from trex_rl.envs.legged import Term

TRACKING_WIDTH = 0.25


def linear_error(env: Any) -> np.ndarray:
    return length(env.commands.now[:, :2] - env.base_velocity[:, :2])


def linear_tracking(env: Any) -> np.ndarray:
    return np.exp(-(linear_error(env) ** 2) / TRACKING_WIDTH)


def angular_tracking(env: Any) -> np.ndarray:
    return np.exp(-((env.commands.now[:, 2] - env.gyro[:, 2]) ** 2) / TRACKING_WIDTH)


def while_moving(term: Term) -> Term:
    return wraps(term)(lambda env: term(env) * env.moving)


def while_still(term: Term) -> Term:
    return wraps(term)(lambda env: term(env) * ~env.moving)
