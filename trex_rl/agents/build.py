"""Policies and agents by the algorithm's name."""

from collections.abc import Callable
from typing import Any

import torch

from trex_rl.agents.agent import Agent
from trex_rl.agents.policy import (
    GaussianPolicy,
    NoisyDeterministicPolicy,
    Policy,
    SquashedGaussianPolicy,
)
from trex_rl.agents.ppo import PPO
from trex_rl.agents.sac import SAC
from trex_rl.agents.settings import AgentSettings
from trex_rl.agents.td3 import TD3
from trex_rl.symmetry import Symmetry

_CLASSES: dict[str, tuple[type[Policy], Callable[[Any, Any, Any], Agent]]] = {
    "ppo": (GaussianPolicy, PPO),
    "sac": (SquashedGaussianPolicy, SAC),
    "td3": (NoisyDeterministicPolicy, TD3),
}


def build_policy(
    settings: AgentSettings, observations: int, actions: int, true_state: int = 0
) -> Policy:
    return _CLASSES[settings.name][0](observations, actions, settings, true_state)


def build_agent(settings: AgentSettings, policy: Policy, symmetry: Symmetry | None = None) -> Agent:
    """An agent around `policy`, on the device that the policy is on."""
    with torch.device(policy.normaliser.mean.device):
        return _CLASSES[settings.name][1](policy, settings, symmetry if settings.symmetry else None)
