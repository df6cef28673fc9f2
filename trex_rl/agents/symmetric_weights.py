"""Networks that treat left and right alike by construction.

Each weight is tied to its mirror twin, and hidden units to their opposite in the layer. Starting
tied and averaging the twins' gradients equals training on every sample and its mirror image,
at no extra pass through the network.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from trex_rl.agents.networks import TwinCritic
from trex_rl.envs.symmetry import Mirror

SCALAR = Mirror.in_place(1)


def tie(parameter: Tensor, *axes: Mirror) -> None:
    """Make `parameter` its own mirror image, which the optimiser keeps; a mirror per dimension."""
    places = np.arange(parameter.numel()).reshape(parameter.shape)
    mirror = Mirror(
        places[np.ix_(*(axis.index for axis in axes))].ravel(),
        reduce(np.multiply.outer, (axis.sign for axis in axes)).ravel(),
    )
    values = parameter.detach().cpu().numpy().ravel()
    # Dividing by √2 keeps the spread of random weights.
    tied = (values + mirror(values)) / (2**0.5 if parameter.dim() > 1 else 2)
    parameter.detach().copy_(torch.from_numpy(tied).view_as(parameter))
    vars(parameter)["mirror"] = mirror


def mirror_of(parameter: Tensor) -> Mirror:
    """Over its flattened weights. One that is not tied is its own twin."""
    return vars(parameter).get("mirror") or Mirror.in_place(*[1] * parameter.numel())


def tie_layers(layers: Iterable[nn.Module], inputs: Mirror, outputs: Mirror) -> None:
    linear = [layer for layer in layers if isinstance(layer, nn.Linear)]
    mirrors = _mirrors(inputs, [layer.out_features for layer in linear[:-1]], outputs)
    for layer, (before, after) in zip(linear, mirrors, strict=True):
        tie(layer.weight, after, before)
        tie(layer.bias, after)


def tie_twin_critic(critic: TwinCritic, inputs: Mirror) -> None:
    both = Mirror.in_place(1, 1)
    mirrors = _mirrors(inputs, [bias.shape[-1] for bias in critic.biases][:-1], SCALAR)
    for weight, bias, (before, after) in zip(critic.weights, critic.biases, mirrors, strict=True):
        tie(weight, both, before, after)
        tie(bias, both, SCALAR, after)


def unsigned(mirror: Mirror) -> Mirror:
    """For spreads, which swap sides but keep their sign."""
    return mirror._replace(sign=np.abs(mirror.sign))


def _mirrors(inputs: Mirror, hidden: Sequence[int], outputs: Mirror) -> list[tuple[Mirror, Mirror]]:
    return list(pairwise([inputs, *map(Mirror.reversal, hidden), outputs]))
