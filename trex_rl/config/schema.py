"""The checked configuration of one trial; `conf/config.yaml` explains the keys."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, field_validator, model_validator

from trex_rl.agents.settings import AgentSettings, settings_class
from trex_rl.envs.stage import Stage
from trex_rl.errors import BadInputError, unknown
from trex_rl.evaluation.metrics import metric_names
from trex_rl.evaluation.video import VideoSettings
from trex_rl.files import migrate
from trex_rl.runtime.user_code import modules_of
from trex_rl.settings import Count, NonNegative, Positive, Settings, Whole

SWEEP_WIDE = ("output", "force", "gates", "retries", "wandb", "search")
"""Keys with one value for a whole sweep."""
INCIDENTAL = (*SWEEP_WIDE, "checkpoint_every", "evaluation", "video", "resources")
"""Keys that do not change what is learnt."""

Text = Annotated[
    str, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)
]


def _as_list(value: Any) -> Any:
    return () if value is None else value if isinstance(value, list | tuple) else (value,)


class Resources(Settings):
    cpus: Count
    gpus: NonNegative
    env_runners: Whole
    max_concurrent: Count | None
    wait: NonNegative
    max_silence: Positive = 900

    @property
    def total_cpus(self) -> int:
        return self.cpus + self.env_runners


class EvaluationSettings(Settings):
    episodes: Annotated[Count, Field(le=100_000)]
    during: Annotated[Whole, Field(le=100)]


class WandbSettings(Settings):
    mode: Literal["auto", "online", "offline", "disabled"]
    project: Annotated[Text, Field(pattern=r"^[^/\\#?%:]{1,128}$")]
    entity: Text | None
    timeout: Positive

    @property
    def wanted_mode(self) -> str:
        """`auto` leaves the choice to W&B's own variable."""
        return os.environ.get("WANDB_MODE", "online") if self.mode == "auto" else self.mode


class SearchSettings(Settings):
    trials: Count
    sampler: Literal["tpe", "random"]
    seed: Whole
    rungs: Annotated[Whole, Field(le=8)]
    reduction: Annotated[Count, Field(ge=2)]
    confirm: Whole
    confirm_seeds: Count


class Config(Settings):
    algorithm: SerializeAsAny[AgentSettings]
    stage: Stage
    resources: Resources
    seed: Whole
    timesteps: Count
    extend_to: Annotated[tuple[Count, ...], BeforeValidator(_as_list)] = ()
    time_limit: Positive | None
    init_from: Text | None
    output: Text | None
    force: bool
    gates: Literal["block", "report"]
    retries: Whole
    checkpoint_every: Positive
    evaluation: EvaluationSettings
    video: VideoSettings
    wandb: WandbSettings
    search: SearchSettings

    @field_validator("algorithm", mode="before")
    @classmethod
    def _as_its_algorithm(cls, values: Any) -> AgentSettings:
        name = str(values.get("name") if isinstance(values, Mapping) else values)
        return settings_class(name).parse(values, "algorithm.")

    @model_validator(mode="after")
    def _check_across_groups(self) -> Self:
        metrics = metric_names(self.stage)
        for name in (self.stage.objective, *self.stage.gate):
            if name not in metrics:
                raise BadInputError(unknown(f"{self.stage.name} metric", name, metrics))
        if self.resources.env_runners > self.algorithm.num_envs:
            raise BadInputError(
                f"resources.env_runners={self.resources.env_runners} is more than the "
                f"algorithm.num_envs={self.algorithm.num_envs} that they share."
            )
        if self.stage.scoring.term_names and not any(self.stage.reward.values()):
            raise BadInputError(f"Every reward weight of stage {self.stage.name} is zero.")
        return self

    @property
    def modules(self) -> tuple[str, ...]:
        """Those that the user named, and that decide the result."""
        references = [self.algorithm.name, *self.stage.weighted_terms.values()]
        return (*self.stage.task_modules, *modules_of(references))

    @property
    def videos_during(self) -> int:
        """How many of the short evaluations are filmed."""
        wanted, most = self.video.during, self.evaluation.during
        return most if wanted is None else min(wanted, most)

    def with_stage(self, stage: Stage) -> "Config":
        return self.model_copy(update={"stage": stage})

    def identity(self) -> dict[str, Any]:
        """What decides the result, apart from the seed and the files it starts from.

        Frozen defaults and zero weights are left out, so that keys and terms can be added
        without renaming the trials that users have stored.
        """
        stage = self.stage
        # A default in the user's own class is not frozen, but the digest of their code covers it.
        settings = self.algorithm.model_dump(mode="json", exclude_defaults=True)
        trained = _task_identity(stage, training=True)
        return {
            "algorithm": migrate.hashed_algorithm(settings),
            **({"terms": stage.weighted_terms} if stage.weighted_terms else {}),
            "task": migrate.hashed_task(stage.task, trained),
            "evaluated": _task_identity(stage, training=False)
            | ({"tests": stage.tests} if stage.tests else {}),
            "trained": trained,
            "reward": {term: weight for term, weight in stage.reward.items() if weight},
            **({"initial_reward": stage.initial_reward} if stage.initial_reward else {}),
            # Earlier releases paid and discounted by the step, whatever its length.
            **({"per_second": True} if trained.get("control_period") else {}),
            "timesteps": self.timesteps,
            "time_limit": self.time_limit,
        }


def _task_identity(stage: Stage, training: bool) -> dict[str, Any]:
    settings = stage.task_settings(training)
    left_out = {"model", "clip", *(() if training else stage.task_class.policy_keys)}
    keys = migrate.hashed_go1(settings.model_dump(mode="json"), settings.parse)
    keys = keys or settings.model_dump(mode="json", exclude_defaults=True)
    return {key: value for key, value in keys.items() if key not in left_out}
