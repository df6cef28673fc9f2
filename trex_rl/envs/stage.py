"""A stage: a task with its settings, reward weights, budget, gate and parent."""

from typing import Annotated, Any, Self

import numpy as np
import yaml
from pydantic import BeforeValidator, ConfigDict, model_validator

from trex_rl.envs.go1.joystick import Joystick
from trex_rl.envs.gym_task import GymTask
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.envs.task import Goal, Outline, Task
from trex_rl.envs.trex.balance import Balance
from trex_rl.envs.trex.hunting import Hunting
from trex_rl.envs.trex.locomotion import Locomotion
from trex_rl.envs.walk.walk import Walk
from trex_rl.errors import BadInputError, unknown
from trex_rl.paths import CONF
from trex_rl.settings import Count, Number, Settings

TASKS: dict[str, type[Task]] = {
    "balance": Balance,
    "locomotion": Locomotion,
    "hunting": Hunting,
    "walk": Walk,
    "go1": Joystick,
    "gym": GymTask,
}
PHASE_IN = (0.2, 0.55)
"""The shares of the budget between which `initial_reward` gives way to `reward`."""


class Bound(Settings):
    min: Number | None = None
    max: Number | None = None


class Stage(Settings):
    """Keys that are not listed here belong to the task."""

    model_config = ConfigDict(extra="allow")

    name: str
    task: str
    timesteps: Count
    parent: str | None = None
    objective: str = "episode_return"
    goal: Goal = "max"
    gate: dict[str, Bound] = {}
    reward: dict[str, Number] = {}
    initial_reward: Annotated[
        dict[str, Number], BeforeValidator(lambda given: {} if given is None else given)
    ] = {}
    """Weights at the start of training, which move to those of `reward`; null inherits none."""
    training: dict[str, Any] = {}
    """Task settings that differ while training."""
    tests: dict[str, dict[str, Any]] = {}
    """Evaluation runs each of these changes to the task's settings, and also gives their mean."""

    @model_validator(mode="after")
    def _check_task(self) -> Self:
        if self.task not in TASKS:
            raise BadInputError(unknown("task", self.task, TASKS))
        for term in (*self.reward, *self.initial_reward):
            if term not in TASKS[self.task].term_names:
                kind = f"{self.name} reward term"
                raise BadInputError(unknown(kind, term, TASKS[self.task].term_names))
        for key in TASKS[self.task].policy_keys:
            if any(key in changes for changes in (self.training, *self.tests.values())):
                raise BadInputError(
                    f"The policy carries its {key} from training into every test. Set stage.{key}."
                )
        self.task_settings(training=False)
        self.task_settings(training=True)
        for name, variant in self.variants().items():
            TASKS[self.task].settings_class.parse(variant.model_extra or {}, f"stage.tests.{name}.")
        return self

    @classmethod
    def bundled(cls, name: str, **changes: Any) -> "Stage":
        """A stage of `conf/stage/`, with some keys or reward weights replaced."""
        values = yaml.safe_load((CONF / "stage" / f"{name}.yaml").read_bytes())
        del values["tuned"]
        reward = {**values["reward"], **changes.get("reward", {})}
        return cls.parse({**values, "name": name, **changes, "reward": reward})

    @property
    def model_file(self) -> str | None:
        """The user's own body, if the stage has one."""
        return (self.model_extra or {}).get("model")

    def with_model(self, path: str | None) -> "Stage":
        return self.model_copy(update={"model": path}) if path else self

    def variants(self) -> dict[str, "Stage"]:
        """The stage as each of its tests sets it up."""
        return {name: self.model_copy(update=changes) for name, changes in self.tests.items()}

    def task_settings(self, training: bool = False) -> Settings:
        values = {**(self.model_extra or {}), **(self.training if training else {})}
        prefix = "stage.training." if training else "stage."
        return TASKS[self.task].settings_class.parse(values, prefix)

    def weights_at(self, share: float) -> dict[str, float]:
        """The reward weights when this share of the budget is used."""
        return {term: weight for term, weight in self.reward.items() if weight} | {
            term: float(np.interp(share, PHASE_IN, (weight, self.reward.get(term, 0))))
            for term, weight in self.initial_reward.items()
        }

    def outline(self, with_state: bool = False) -> Outline:
        task = self.make(Streams.spawn(range(1), 0, Purpose.EVALUATION))
        task.close()
        return task.outline(with_state)

    def make(self, streams: Streams, training: bool = False, threads: int = 1) -> Task:
        kind = TASKS[self.task]
        weights = self.reward if training else kind.scoring_weights or self.reward
        return kind(self.task_settings(training), weights, streams, threads)
