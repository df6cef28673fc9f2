"""The settings of each algorithm; `conf/algorithm/` explains them. No torch is needed here."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from trex_rl.errors import BadInputError, unknown
from trex_rl.runtime.user_code import is_reference, load_reference
from trex_rl.settings import (
    Count,
    Fraction,
    NonNegative,
    Positive,
    Settings,
    Whole,
)

MAX_ROWS = 2**22
"""Of a rollout."""
Layers = Annotated[tuple[Annotated[Count, Field(le=4096)], ...], Field(min_length=1, max_length=16)]


class AgentSettings(Settings):
    family: ClassVar[str | None] = None
    """The bundled algorithm that it is or extends. Warm starts work within a family."""
    agent: ClassVar[str]
    """Its class, as `module:Class`."""

    name: str
    num_envs: Annotated[Count, Field(le=2**16)]
    rollout_length: Count
    hidden: Layers
    critic_hidden: Layers
    optimiser: Literal["adam", "soap"] = "adam"
    lr: Positive
    final_lr_fraction: Fraction
    gamma: Annotated[Fraction, Field(gt=0)]
    horizon_growth: Annotated[Positive, Field(ge=1)] = 1.0
    noise: Positive
    symmetry: bool
    privileged_observations: bool = False
    inherit: Literal["all", "actor"] = "all"
    inherited_samples: Count = 200_000
    max_wait_fraction: Fraction = 1.0
    saturation_cost: NonNegative

    def for_step_size(self, size: float) -> Self:
        """With the same horizons in seconds, where a step is this many of the stage's own."""
        stated = {
            key: getattr(self, key, None) for key in ("gamma", "gae_lambda", "final_gae_lambda")
        }
        return self.model_copy(update={key: each**size for key, each in stated.items() if each})

    @model_validator(mode="after")
    def _check_rollout(self) -> Self:
        if (rows := self.num_envs * self.rollout_length) > MAX_ROWS:
            raise BadInputError(
                f"algorithm.num_envs times algorithm.rollout_length is {rows:,} steps. "
                f"The limit is {MAX_ROWS:,}."
            )
        return self


class PPOSettings(AgentSettings):
    family = "ppo"
    agent = "trex_rl.agents.ppo:PPO"

    epochs: Annotated[Count, Field(le=1000)]
    minibatch_size: Annotated[Count, Field(ge=2)]
    gae_lambda: Fraction
    final_gae_lambda: Fraction | None = None
    advantage_scaling: Fraction = 0.0
    clip: Positive
    max_ratio: Annotated[Positive, Field(gt=1)] = 20_000.0
    target_kl: Positive
    action_cost: NonNegative = 0
    entropy: NonNegative
    final_entropy_fraction: Fraction = 1.0
    max_grad_norm: Positive
    warm_noise: Positive
    final_noise: Positive | None = None


class OffPolicySettings(AgentSettings):
    batch_size: Annotated[Count, Field(le=2**17)]
    updates_per_step: Annotated[Positive, Field(le=1000)]
    min_updates: Whole
    replay_size: Annotated[Count, Field(le=10**8)]
    learning_starts: Whole
    n_step: Annotated[Count, Field(le=1000)]
    tau: Annotated[Fraction, Field(gt=0)]
    policy_delay: Count
    action_gain: Positive


class SACSettings(OffPolicySettings):
    family = "sac"
    agent = "trex_rl.agents.sac:SAC"

    initial_temperature: Positive
    target_noise: Positive


class TD3Settings(OffPolicySettings):
    family = "td3"
    agent = "trex_rl.agents.td3:TD3"

    smoothing: NonNegative
    smoothing_clip: NonNegative
    both_critics: bool
    final_noise_fraction: Fraction = 1.0


ALGORITHMS: dict[str, type[AgentSettings]] = {
    "ppo": PPOSettings,
    "sac": SACSettings,
    "td3": TD3Settings,
}


def settings_class(name: str) -> type[AgentSettings]:
    """Of one of `ALGORITHMS`, or of the user's `module:Class`."""
    if is_reference(name):
        found = getattr(load_reference(name, "algorithm.name"), "settings_class", None)
        if not (isinstance(found, type) and issubclass(found, AgentSettings)):
            raise BadInputError(
                f"algorithm.name={name} must be a subclass of trex_rl.agents.agent.Agent."
            )
        return found
    if name not in ALGORITHMS:
        raise BadInputError(
            f"{unknown('algorithm.name', name, ALGORITHMS)} Your own is module:Class."
        )
    return ALGORITHMS[name]
