"""When and why episodes end, and which of them went worst."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from trex_rl.envs.legged import LeggedEnv
from trex_rl.envs.stage import Stage
from trex_rl.envs.task import Outcome, Task
from trex_rl.evaluation.metrics import headline_goals

FAILURES = {
    "blow-up": "the physics blew up",
    "tilt": "the trunk tilted too far",
    "height": "the trunk sank too low",
    "contact": "a part other than a foot touched the ground",
    "fall": "the task counted it as fallen",
}
CAUSES = FAILURES | {
    "goal": "it reached its goal",
    "terminated": "the environment ended it",
    "time": "its time was up",
}


class Ending(NamedTuple):
    test: str | None
    episode: int
    seconds: float
    cause: str
    metrics: Mapping[str, float]

    def row(self, stage: Stage) -> dict[str, Any]:
        """As `episodes.json` holds it, with the metrics that the stage is judged by."""
        names = ("episode_return", *headline_goals(stage), *stage.gate)
        values = {name: self.metrics[name] for name in names if name in self.metrics}
        known = {name: value if math.isfinite(value) else None for name, value in values.items()}
        return {name: getattr(self, name) for name in self._fields[:-1]} | known


def causes(task: Task, outcome: Outcome) -> np.ndarray:
    """For each environment, the one of `CAUSES` that holds if this step is its last."""
    found = {"blow-up": outcome.blown_up}
    if isinstance(task, LeggedEnv):
        limits, fallen = task.fall_limits, task.fallen
        hull = [task.robot.sensor_columns(name)[0] for name in limits.hull_sensors]
        found |= {
            "tilt": fallen & (task.rotation[:, 2, 2] < math.cos(math.radians(limits.tilt))),
            "height": fallen & (task.height < limits.height),
            "contact": fallen & task.sim.sensordata[:, hull].any(1),
            "fall": fallen,
            "goal": outcome.terminated,
        }
    found["terminated"] = outcome.terminated
    return np.select([np.asarray(mask, bool) for mask in found.values()], list(found), "time")


def worst(endings: Sequence[Ending], stage: Stage) -> Ending:
    """The earliest failure, or without any, the episode with the worst objective."""
    if failed := [ending for ending in endings if ending.cause in FAILURES]:
        return min(failed, key=lambda ending: ending.seconds)

    def merit(ending: Ending) -> tuple[float, float]:
        own = stage.objective.removeprefix(f"{ending.test}_")
        value = ending.metrics.get(stage.objective, ending.metrics.get(own, math.nan))
        signed = value if stage.goal == "max" else -value
        return math.inf if math.isnan(signed) else signed, ending.metrics["episode_return"]

    return min(endings, key=merit)


def in_words(test: str | None, episode: int, seconds: float, cause: str) -> str:
    where = f" of the test {test}" if test else ""
    return f"Episode {episode}{where} ended after {seconds:.4g} s, when {CAUSES.get(cause, cause)}."
