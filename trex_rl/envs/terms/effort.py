"""Costs of moving, in units that suit any body: per foot, per motor, and by its size."""

import numpy as np

from trex_rl.envs.sim_to_real import SimToReal
from trex_rl.envs.terms import gait, joints


def slip(env: SimToReal) -> np.ndarray:
    return gait.slip(env) / env.speed_unit / env.feet.down.shape[1]


def power(env: SimToReal) -> np.ndarray:
    return env.specific_power() / env.speed_unit


def action_rate(env: SimToReal) -> np.ndarray:
    return joints.action_rate(env) / env.model.nu
