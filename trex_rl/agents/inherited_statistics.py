"""Observation statistics after a warm start, which must not change what the parent has learnt."""

import torch
from torch import Tensor

from trex_rl.agents.networks import mirrored
from trex_rl.agents.policy import Policy
from trex_rl.envs.symmetry import Mirror

OUTGROWN = 2.0
"""The root mean square of a normalised input past which its statistics no longer fit it."""


@torch.no_grad()
def update_under(policy: Policy, rows: Tensor, mirror: Mirror | None, inherited: Tensor) -> None:
    """An inherited input keeps its statistics, unless it outgrows them and would soon be clipped.

    Then they move, and the actor's first layer moves with them so that it acts as before.
    """
    normaliser, seen = policy.normaliser, slice(policy.input_size)
    mean, variance, std = normaliser.mean.clone(), normaliser.variance.clone(), normaliser.std
    reach = (rows - mean).square_().mean(0) / std**2
    if mirror:
        reach = (reach + mirrored(reach, mirror).abs()) / 2
    kept = inherited & (reach < OUTGROWN**2)
    normaliser.update(rows, mirror)
    normaliser.mean.copy_(mean.where(kept, normaliser.mean))
    normaliser.variance.copy_(variance.where(kept, normaliser.variance))
    weight, bias = policy.actor[0].parameters()
    bias.add_(weight @ (inherited * (normaliser.mean - mean) / std)[seen])
    weight.mul_((normaliser.std / std).where(inherited, 1)[seen])
