"""Holds the user's terms and tasks to their contract, with errors that name their code."""

from functools import wraps
from typing import Any

import numpy as np

from trex_rl.envs.legged import Term
from trex_rl.envs.task import Task
from trex_rl.runtime.user_code import blamed_on, load_reference

ROBOTS = 7
"""In a trial run: a number that no other dimension of an array is likely to have."""
STEPS = 10


def checked_term(name: str, reference: str) -> Term:
    key = f"stage.terms.{name}"
    function = load_reference(reference, key)

    @wraps(function)
    def term(env: Any) -> np.ndarray:
        with blamed_on(f"{key}={reference}"):
            values = np.asarray(function(env), float)
            _check_array("it", values, (env.num_envs,))
        return values

    return term


def try_out(task: Task) -> None:
    """A few steps with random actions. Raises whatever shows a breach."""
    ids, random = np.arange(task.num_envs), np.random.default_rng(0)
    space = task.action_space
    task.reset(ids)
    for _ in range(STEPS):
        shape = (len(ids), *task.observation_space.shape)
        seen = task.observe()
        _check_array("observe()", seen, shape)
        if seen.dtype != np.float32:
            raise TypeError(f"observe() must give float32, not {seen.dtype}")
        outcome = task.step(random.uniform(space.low, space.high, (len(ids), *space.shape)))
        for name, values in outcome.terms.items():
            _check_array(f"the term {name}", values, ids.shape)
        for name in ("rewards", "terminated", "truncated"):
            _check_array(f"step().{name}", getattr(outcome, name), ids.shape)
        task.motion()
        task.measures()
        if (ended := outcome.terminated | outcome.truncated).any():
            task.reset(np.flatnonzero(ended))
    spec = task.env_spec(privileged=True)
    inputs = spec.policy_inputs + spec.privileged_observations
    if spec.symmetry and len(spec.symmetry.observations.index) != inputs:
        raise ValueError("its symmetry does not fit its observations; extend it, or set it to None")


def _check_array(source: str, values: np.ndarray, shape: tuple[int, ...]) -> None:
    if np.shape(values) != shape:
        raise ValueError(
            f"{source} must give the shape {shape}, a row per robot, not {np.shape(values)}"
        )
    if not np.isfinite(values).all():
        raise ValueError(f"{source} gave a NaN or an infinity")
