"""The settings of each algorithm; `conf/algorithm/` explains them. No torch is needed here."""

from typing import Annotated, Literal

from pydantic import Field

from trex_rl.settings import Count, NonNegative, Positive, Settings, Share, Whole

Layers = Annotated[tuple[Count, ...], Field(min_length=1)]


class AgentSettings(Settings):
    name: str
    num_envs: Count
    rollout_length: Count
    hidden: Layers
    critic_hidden: Layers
    lr: Positive
    final_lr_share: Share
    gamma: Annotated[Share, Field(gt=0)]
    horizon_growth: Annotated[Positive, Field(ge=1)] = 1.0
    noise: Positive
    symmetry: bool
    true_state: bool = False
    inherit: Literal["all", "actor"] = "all"
    inherited_samples: Count = 200_000
    saturation_cost: NonNegative


class PPOSettings(AgentSettings):
    name: Literal["ppo"]
    optimiser: Literal["adam", "soap"] = "adam"
    epochs: Count
    minibatch_size: Annotated[Count, Field(ge=2)]
    gae_lambda: Share
    final_gae_lambda: Share | None = None
    evening: Share = 0.0
    clip: Positive
    max_ratio: Annotated[Positive, Field(gt=1)] = 20_000.0
    target_kl: Positive
    entropy: NonNegative
    final_entropy_share: Share = 1.0
    max_grad_norm: Positive
    warm_noise: Positive
    final_noise: Positive | None = None


class OffPolicySettings(AgentSettings):
    batch_size: Count
    updates_per_step: Positive
    min_updates: Whole
    replay_size: Count
    learning_starts: Whole
    n_step: Count
    tau: Annotated[Share, Field(gt=0)]
    policy_delay: Count
    action_gain: Positive


class SACSettings(OffPolicySettings):
    name: Literal["sac"]
    initial_temperature: Positive
    target_noise: Positive


class TD3Settings(OffPolicySettings):
    name: Literal["td3"]
    smoothing: NonNegative
    smoothing_clip: NonNegative
    both_critics: bool
    final_noise_share: Share = 1.0


ALGORITHMS: dict[str, type[AgentSettings]] = {
    "ppo": PPOSettings,
    "sac": SACSettings,
    "td3": TD3Settings,
}
