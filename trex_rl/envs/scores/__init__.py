"""The ways to pay and to judge a robot that follows a joystick; `stage.scores` chooses one."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from trex_rl.envs.legged import Term
from trex_rl.envs.task import Goal


class Scores(NamedTuple):
    """`Task` and `Scoring` explain the parts."""

    terms: Mapping[str, Term]
    goals: Mapping[str, Goal]
    metrics: Callable[[dict[str, float], dict[str, float]], dict[str, float]]
    measures: Callable[[Any], dict[str, np.ndarray]] = lambda env: {}
    weights: Mapping[str, float] | None = None
    episodes: int | None = None
    reward_unit: float = 1
    """A factor on the sum of the terms."""
