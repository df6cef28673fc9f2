"""The building blocks of actors and critics."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from trex_rl.agents.products import perceptron
from trex_rl.agents.twins import twin_values
from trex_rl.envs.symmetry import Mirror

MIN_STD = 0.02
TINY_STD = (1e-12, MIN_STD / 4)
"""An input of unknown units that first varies by this much is in small units. Less is rounding."""
CLIP = 8.0
"""Normalised inputs stay within this many standard deviations."""


class Normaliser(nn.Module):
    """Running mean and variance, kept as buffers so that they travel with the weights."""

    mean: Tensor
    variance: Tensor
    count: Tensor
    unit: Tensor | None
    """What `MIN_STD` is a share of, for each input; 1 without `find_units`."""

    def __init__(self, size: int, memory: float = float("inf")) -> None:
        super().__init__()
        self.memory = memory
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))
        self.register_buffer("unit", None)

    def find_units(self) -> None:
        """Take the size of each input from the first rows, so that tiny ones are not lost."""
        self.unit = torch.ones_like(self.mean)
        self.register_load_state_dict_pre_hook(_unit_if_none_is_stored)

    @property
    def min_std(self) -> Any:
        return MIN_STD if self.unit is None else MIN_STD * self.unit

    @property
    def std(self) -> Tensor:
        return self.variance.sqrt().clamp(min=self.min_std)

    def forward(self, rows: Tensor) -> Tensor:
        return ((rows - self.mean) / self.std).clamp_(-CLIP, CLIP)

    @torch.no_grad()
    def update(self, rows: Tensor, mirror: Mirror | None = None) -> None:
        """With a mirror, each row's image counts as a row too."""
        if self.unit is not None and not self.count:
            spread = rows.double().std(0, correction=0)
            tiny = (spread > TINY_STD[0] + 1e-6 * rows.mean(0).abs()) & (spread < TINY_STD[1])
            self.unit[tiny] = spread[tiny].float()
            if mirror:
                self.unit.clamp_(min=mirrored(self.unit, mirror).abs())
        mean, count = rows.mean(0), len(rows)
        variance = (rows - mean).square_().mean(0)
        if mirror:
            image, count = mirrored(mean, mirror), 2 * count
            variance = (variance + mirrored(variance, mirror).abs()) / 2 + (mean - image) ** 2 / 4
            mean = (mean + image) / 2
        self.count.clamp_(max=self.memory).add_(count)
        share, shift = count / self.count.item(), mean - self.mean
        self.mean += share * shift
        self.variance += share * (variance - self.variance + (1 - share) * shift**2)


def mirrored(rows: Tensor, mirror: Mirror) -> Tensor:
    return torch.from_numpy(mirror(rows.cpu().numpy())).to(rows.device)


def _unit_if_none_is_stored(module: Any, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    state.setdefault(f"{prefix}unit", torch.ones_like(module.unit))


def mlp(inputs: int, hidden: Sequence[int], outputs: int, output_gain: float) -> nn.Sequential:
    """ReLU, because on a CPU a smooth activation costs as much as the product before it."""
    layers: list[nn.Module] = []
    for width, next_width in pairwise([inputs, *hidden]):
        layers += [_linear(width, next_width, 2**0.5), nn.ReLU(inplace=True)]
    return _Perceptron(*layers, _linear(hidden[-1], outputs, output_gain))


def outputs_of(network: Any, rows: Tensor, second_head: nn.Linear | None = None) -> Tensor:
    """A second head's outputs follow the network's own."""
    layers = list(network) if second_head or type(network) is _Perceptron else [network]
    linear = [layer for layer in layers[::2] if type(layer) is _Linear]
    rectified = all(type(layer) is nn.ReLU for layer in layers[1::2])
    if not (rectified and len(layers) == 2 * len(linear) - 1):  # The user's own, or changed.
        for layer in layers[:-1]:
            rows = layer(rows)
        heads = [layers[-1], second_head] if second_head else layers[-1:]
        return torch.cat([head(rows) for head in heads], -1)
    parameters = [tensor for layer in linear for tensor in (layer.weight, layer.bias)]
    if second_head:
        parameters[-2] = torch.cat([parameters[-2], second_head.weight])
        parameters[-1] = torch.cat([parameters[-1], second_head.bias])
    return perceptron(rows[..., : linear[0].in_features], parameters)


class _Perceptron(nn.Sequential):
    def forward(self, rows: Tensor) -> Tensor:
        return outputs_of(self, rows)


class _Linear(nn.Linear):
    """Reads only the first columns of longer rows, so an actor sees nothing privileged."""

    def forward(self, rows: Tensor) -> Tensor:
        wide = rows.shape[-1] > self.in_features
        return nn.functional.linear(
            rows[..., : self.in_features] if wide else rows, self.weight, self.bias
        )


def _linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = _Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class TwinCritic(nn.Module):
    """Two Q-functions with layer normalisation."""

    def __init__(self, inputs: int, hidden: Sequence[int], action_gain: float = 1) -> None:
        super().__init__()
        self._action_gain = action_gain
        shapes = list(pairwise([inputs, *hidden, 1]))
        self.weights = nn.ParameterList(
            torch.empty(2, rows, columns).uniform_(-1, 1) / rows**0.5 for rows, columns in shapes
        )
        self.biases = nn.ParameterList(
            torch.empty(2, 1, columns).uniform_(-1, 1) / rows**0.5 for rows, columns in shapes
        )
        self._layers = [
            each for pair in zip(self.weights, self.biases, strict=True) for each in pair
        ]

    def forward(
        self, observations: Tensor, actions: Tensor, first_only: bool = False, frozen: bool = False
    ) -> Tensor:
        """`[2, n]` values, or `[1, n]`. `frozen` saves the work of the weights' own gradients."""
        layers = [each.detach() for each in self._layers] if frozen else self._layers
        rows = torch.cat([observations, self._action_gain * actions], 1)
        return twin_values(rows, [each[:1] for each in layers] if first_only else layers)
