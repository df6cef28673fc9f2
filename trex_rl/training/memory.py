"""Whether a training fits the machine, before any of it is allocated. No torch is needed here."""

from itertools import pairwise

import psutil

from trex_rl.agents.settings import OffPolicySettings, PPOSettings
from trex_rl.config.schema import Config
from trex_rl.envs.task import EnvSpec
from trex_rl.errors import BadInputError

FLOAT_BYTES = 4


def check_memory(config: Config, spec: EnvSpec) -> None:
    """Refuses only what cannot fit, so it counts no more than the largest arrays."""
    needs = {keys: FLOAT_BYTES * count for keys, count in _numbers(config, spec).items()}
    total, available = sum(needs.values()), psutil.virtual_memory().total
    if total > available:
        raise BadInputError(
            f"This training needs over {total / 1e9:,.0f} GB of memory, and this machine has "
            f"{available / 1e9:,.0f} GB. Lower {max(needs, key=needs.__getitem__)}."
        )


def _numbers(config: Config, spec: EnvSpec) -> dict[str, int]:
    """By the keys that decide them."""
    settings = config.algorithm
    inputs = spec.policy_inputs + spec.privileged_observations
    transition, rows = 2 * inputs + spec.sizes[1], settings.num_envs * settings.rollout_length
    networks = (settings.hidden, settings.critic_hidden)
    layers = [pair for hidden in networks for pair in pairwise([inputs, *hidden])]
    # Each weight has a gradient and two moments. SOAP adds two square matrices for each side.
    weights = sum(4 * before * after for before, after in layers)
    if settings.optimiser == "soap":
        weights += sum(2 * (before**2 + after**2) for before, after in layers)
    numbers = {
        "algorithm.hidden or algorithm.critic_hidden": weights,
        "algorithm.num_envs or algorithm.rollout_length": rows * (transition + inputs),
    }
    units = sum(after for _, after in layers)
    if isinstance(settings, PPOSettings):
        numbers["algorithm.minibatch_size"] = min(settings.minibatch_size, rows) * units
    if isinstance(settings, OffPolicySettings) and not config.resources.gpus:
        numbers["algorithm.replay_size"] = settings.replay_size * transition
        numbers["algorithm.batch_size"] = settings.batch_size * units
    return numbers
