"""Policies and agents by the algorithm's name."""

import torch

from trex_rl.agents.agent import Agent
from trex_rl.agents.policy import Policy
from trex_rl.agents.settings import AgentSettings
from trex_rl.envs.symmetry import Symmetry
from trex_rl.runtime.user_code import is_reference, load_class


def agent_class(settings: AgentSettings) -> type[Agent]:
    reference = settings.name if is_reference(settings.name) else settings.agent
    return load_class(reference, "algorithm.name", Agent)


def build_policy(
    settings: AgentSettings, observations: int, actions: int, privileged_observations: int = 0
) -> Policy:
    kind = agent_class(settings).policy_class
    return kind(observations, actions, settings, privileged_observations)


def build_agent(settings: AgentSettings, policy: Policy, symmetry: Symmetry | None = None) -> Agent:
    """An agent around `policy`, on the device that the policy is on."""
    with torch.device(policy.normaliser.mean.device):
        return agent_class(settings)(policy, settings, symmetry if settings.symmetry else None)
