"""A stage: a task with its settings, reward weights, budget, gate and parent."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, Self

import numpy as np
from omegaconf import OmegaConf
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from trex_rl.envs.clips import packed_clip, unpacked_clip
from trex_rl.envs.contract import checked_term
from trex_rl.envs.gym_task import GymTask
from trex_rl.envs.legged import Engine, LeggedEnv
from trex_rl.envs.robots.model_file import pack_model, unpacked_model
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.envs.task import EnvSpec, Goal, Scoring, Task
from trex_rl.envs.tasks.balance import Balance
from trex_rl.envs.tasks.getup import Getup
from trex_rl.envs.tasks.hunting import Hunting
from trex_rl.envs.tasks.imitate import Imitate
from trex_rl.envs.tasks.joystick import Joystick
from trex_rl.envs.tasks.locomotion import Locomotion
from trex_rl.envs.tasks.walk import Walk
from trex_rl.errors import BadInputError, unknown
from trex_rl.files.paths import CONF
from trex_rl.runtime.user_code import is_reference, load_class, modules_of
from trex_rl.settings import Count, Number, Settings

TASKS: dict[str, type[Task]] = {
    "balance": Balance,
    "locomotion": Locomotion,
    "hunting": Hunting,
    "walk": Walk,
    "joystick": Joystick,
    "getup": Getup,
    "imitate": Imitate,
    "gym": GymTask,
}
PHASE_IN = (0.2, 0.55)
"""The fractions of the budget between which `initial_reward` gives way to `reward`."""


def task_class(name: str) -> type[Task]:
    """One of `TASKS`, or the user's `module:Class`."""
    if is_reference(name):
        return load_class(name, "stage.task", Task)  # type: ignore[type-abstract]
    if name not in TASKS:
        raise BadInputError(f"{unknown('task', name, TASKS)} Your own is module:Class.")
    return TASKS[name]


def bundled_task(name: str) -> str | None:
    """The one of `TASKS` that it is or extends."""
    names = {kind: key for key, kind in TASKS.items()}
    return next((names[kind] for kind in task_class(name).__mro__ if kind in names), None)


def _bundled_file(name: str) -> Any:
    """Over the files that its `defaults` name."""
    own: Any = OmegaConf.load(CONF / "stage" / f"{name}.yaml")
    bases = [base for base in own.pop("defaults", ()) if base != "_self_"]
    return OmegaConf.merge(*map(_bundled_file, bases), own)


def _changed(task: str, keys: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A group, such as `commands`, keeps those of its keys that are not changed."""
    settings, merged = task_class(task).settings_class, {**keys, **changes}
    for key, value in changes.items():
        if (
            settings.group(key)
            and isinstance(value, Mapping)
            and isinstance(keys.get(key), Mapping)
        ):
            merged[key] = {**keys[key], **value}
    return merged


class Bound(Settings):
    min: Number | None = None
    max: Number | None = None

    def times(self, factor: float) -> "Bound":
        if factor == 1:
            return self
        low, high = (end and float(f"{factor * end:.3g}") for end in (self.min, self.max))
        return Bound(min=low, max=high)


class Stage(Settings):
    """Keys that are not listed here belong to the task."""

    model_config = ConfigDict(extra="allow")

    name: str
    task: str
    timesteps: Count | None
    """None leaves the budget to the task."""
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
    terms: dict[str, str] = {}
    """The user's own reward terms, each as `module:function`."""
    model_archive: bytes | None = Field(None, exclude=True, repr=False)
    """The packed body and clip, which stand in for the files on nodes that do not have them."""
    env_function: Callable[[], Any] | None = Field(None, exclude=True)
    """Makes the Gymnasium environment, in place of `env_id`."""

    @model_validator(mode="before")
    @classmethod
    def _add_default_weights(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and isinstance(values.get("reward", {}), Mapping):
            defaults = (
                task_class(values["task"]).default_weights
                if is_reference(values.get("task"))
                else {}
            )
            return {**values, "reward": {**defaults, **values.get("reward", {})}}
        return values

    @model_validator(mode="after")
    def _check_task(self) -> Self:
        kind = self.task_class
        self._check_terms()
        # The export's clock is made for the evaluation's control period.
        in_training = self.training.keys() - {"control_period"}
        for key in kind.policy_keys:
            if any(key in changes for changes in (in_training, *self.tests.values())):
                raise BadInputError(
                    f"The policy carries its {key} from training into every test. Set stage.{key}."
                )
        if any("engine" in keys for keys in (self.model_extra or {}, *self.tests.values())):
            raise BadInputError("Evaluation always runs in MuJoCo. Set stage.training.engine.")
        self.task_settings(training=False)
        self.task_settings(training=True)
        for name, variant in self.variants().items():
            kind.settings_class.parse(variant.model_extra or {}, f"stage.tests.{name}.")
        return self

    def _check_terms(self) -> None:
        kind, weighted = self.task_class, {**self.reward, **self.initial_reward}
        if self.terms and not issubclass(kind, LeggedEnv):
            raise BadInputError(f"stage.terms needs a legged task, which {self.task} is not.")
        for name in self.terms:
            if name in self.scoring.term_names:
                raise BadInputError(
                    f"stage.terms.{name}: {self.task} has a term of that name. Choose another, "
                    f"and turn the task's own off with stage.reward.{name}=0."
                )
            if name not in weighted:
                raise BadInputError(f"stage.terms.{name} needs a weight: +stage.reward.{name}=1.")
        for name in weighted:
            if name not in (names := (*self.scoring.term_names, *self.terms)):
                raise BadInputError(unknown(f"{self.name} reward term", name, names))

    @property
    def task_class(self) -> type[Task]:
        return task_class(self.task)

    @property
    def scoring(self) -> Scoring:
        return self.task_class.scoring(self.model_extra or {})

    @property
    def shipped_policy(self) -> str:
        """What `pretrained` means here."""
        if (self.model_extra or {}).get("scores") == "playground":
            return "go1"
        return bundled_task(self.task) or self.name

    @property
    def weighted_terms(self) -> dict[str, str]:
        """Those of the user's terms that count at some point."""
        return {name: self.terms[name] for name in self.weights_at(0) if name in self.terms}

    @property
    def task_modules(self) -> tuple[str, ...]:
        """Those that the user named for the task, its environment or its observations."""
        keys = self.model_extra or {}
        seen = (name for key in ("observations", "privileged") for name in keys.get(key) or ())
        return modules_of([self.task, keys.get("env_id"), *seen])

    @classmethod
    def bundled(cls, name: str, **changes: Any) -> "Stage":
        """A stage of `conf/stage/`, with some keys or reward weights replaced."""
        if name not in (names := [file.stem for file in (CONF / "stage").glob("*.yaml")]):
            raise BadInputError(unknown("stage", name, names))
        values: Any = OmegaConf.to_container(_bundled_file(name))
        values.pop("tuned", None)
        reward = {**values["reward"], **changes.get("reward", {})}
        changed = _changed(changes.get("task", values["task"]), values, changes)
        return cls.parse({"name": name, **changed, "reward": reward})

    @property
    def model_file(self) -> str | None:
        """The user's own body, if the stage has one."""
        return (self.model_extra or {}).get("model")

    @property
    def clip_file(self) -> str | None:
        return (
            (self.model_extra or {}).get("clip") if issubclass(self.task_class, Imitate) else None
        )

    @property
    def files(self) -> str:
        """Names what `packed` holds."""
        return repr([self.model_file, self.clip_file])

    def packed(self) -> tuple[str, bytes]:
        """A digest of the body and the clip, and one archive with both."""
        assert self.model_file
        return pack_model(self.model_file, packed_clip(self.clip_file) if self.clip_file else {})

    @contextmanager
    def unpacked(self) -> Iterator["Stage"]:
        """With a `model` and a `clip` that can be read on this node."""
        with unpacked_model(self.model_archive) as path:
            clip = {"clip": unpacked_clip(path)} if path and self.clip_file else {}
            yield self.model_copy(update={"model": path, **clip}) if path else self

    def with_archive(self, archive: bytes | None) -> "Stage":
        return self.model_copy(update={"model_archive": archive})

    def variants(self) -> dict[str, "Stage"]:
        """The stage as each of its tests sets it up."""
        return {
            name: self.model_copy(update=self._with(changes))
            for name, changes in self.tests.items()
        }

    def task_settings(self, training: bool = False) -> Settings:
        values = dict(self.model_extra or {})
        if training:
            defaults = self.task_class.training_defaults if self.model_file else {}
            values = {**defaults, **self._with(self.training)}
        prefix = "stage.training." if training else "stage."
        if self.env_function:
            values["env_function"] = self.env_function
        return self.task_class.settings_class.parse(values, prefix)

    def scaled_gate(self) -> dict[str, Bound]:
        """The gate for this stage's body."""
        with self.unpacked() as own:
            scales = self.task_class.metric_scales(own.task_settings())
        return {name: bound.times(scales.get(name, 1)) for name, bound in self.gate.items()}

    def matched_to(self, own: Sequence[str], joints: Sequence[str], source: str) -> "Stage":
        """With its `own` joints in the order of those that `source` was trained on."""
        if not (own and joints) or tuple(own) == tuple(joints):
            return self
        if lacking := sorted(set(own) ^ set(joints)):
            raise BadInputError(
                f"{source} was trained on other joints than the robot has: only one of "
                f"them has {', '.join(lacking[:6])}. stage.joints chooses among a file's joints."
            )
        if "joints" not in self.task_class.settings_class.model_fields:
            raise BadInputError(f"The robot has the joints of {source} in another order.")
        return self.model_copy(update={"joints": list(joints)})

    def weights_at(self, progress: float) -> dict[str, float]:
        """The reward weights when this fraction of the budget is used."""
        return {term: weight for term, weight in self.reward.items() if weight} | {
            term: float(np.interp(progress, PHASE_IN, (weight, self.reward.get(term, 0))))
            for term, weight in self.initial_reward.items()
        }

    def env_spec(self, privileged: bool = False) -> EnvSpec:
        task = self.make(Streams.spawn(range(1), 0, Purpose.EVALUATION))
        task.close()
        return task.env_spec(privileged)

    def make(
        self,
        streams: Streams,
        training: bool = False,
        threads: int = 1,
        engine: Engine | None = None,
    ) -> Task:
        """It runs in MuJoCo, unless a legged task is given another `engine`."""
        weights = self.reward if training else self.scoring.weights or self.reward
        options: dict[str, Any] = {"engine": engine} if engine else {}
        with self.unpacked() as own:
            settings = own.task_settings(training)
            task = self.task_class(settings, weights, streams, threads, **options)
        task.training = training
        if isinstance(task, LeggedEnv):
            users = {name: checked_term(name, each) for name, each in self.weighted_terms.items()}
            task.terms = {**task.terms, **users}
        return task

    def _with(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The task's keys after these changes."""
        return _changed(self.task, self.model_extra or {}, changes)
