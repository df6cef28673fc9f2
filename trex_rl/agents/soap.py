"""SOAP (Vyas et al., 2024): Adam along the principal axes of each layer's gradients.

A body's senses and motors are strongly correlated, which Adam's scale per weight cannot undo.
"""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn

from trex_rl.agents.optimiser import Adam
from trex_rl.agents.products import matmul

COVARIANCE_DECAY = 0.98
STEPS_BETWEEN_TURNS = 16
EARLY_STEPS = 8
"""The axes are turned after each of these, to find them soon."""
SETTLING_STEPS = 128
"""After these the axes drift slowly, and are turned half as often."""
STEPS_BETWEEN_LOOKS, TELLING_SIZE = 4, 64
"""From then on, a few gradients are enough for a layer with this many inputs and outputs."""


class Axes(nn.Module):
    """The eigenvectors of a running covariance, the strongest first."""

    covariance: Tensor
    basis: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("covariance", torch.zeros(size, size))
        self.register_buffer("basis", torch.eye(size))

    def observe(self, columns: Tensor, steps: int) -> None:
        """The gradient stands for this many steps."""
        self.covariance.mul_(COVARIANCE_DECAY**steps).add_(matmul(columns, columns.T), alpha=steps)

    def turn(self) -> Tensor:
        """One round of power iteration. Returns the old place of each new axis."""
        image = matmul(self.covariance, self.basis)
        order = (self.basis * image).sum(0).argsort(descending=True)
        # Axes that no gradient has touched stay as they are.
        image += (1e-7 * image.abs().max() + 1e-30) * self.basis
        self.basis.copy_(torch.linalg.qr(image.index_select(1, order)).Q)
        return order


class Soap(Adam):
    square_decay = 0.99

    def __init__(self, parameters: Iterable[Tensor], rate: float) -> None:
        super().__init__(parameters, rate)
        self._gradients = list(self._matrices(self._gradient))
        self._axes = [tuple(map(Axes, part.shape)) for part in self._gradients]
        self.axes = nn.ModuleList(side for sides in self._axes for side in sides)
        self.to(self._vector.device)

    def _step(self) -> None:
        settled = self._count > SETTLING_STEPS
        for (rows, columns), part in zip(self._axes, self._gradients, strict=True):
            stride = STEPS_BETWEEN_LOOKS if settled and min(part.shape) >= TELLING_SIZE else 1
            if self._count % stride == 0:
                rows.observe(part, stride)
                columns.observe(part.T, stride)
        self._onto_axes(self._gradients)
        self._adam(self._gradient)
        self._off_axes(self._gradients)
        self._vector -= self._tied(self._gradient)
        if self._count < EARLY_STEPS or self._count % (STEPS_BETWEEN_TURNS * (1 + settled)) == 0:
            self._turn()

    def _turn(self) -> None:
        means = list(self._matrices(self.mean))
        self._off_axes(means)
        for (rows, columns), part in zip(self._axes, self._matrices(self.square), strict=True):
            part.copy_(part.index_select(0, rows.turn()).index_select(1, columns.turn()))
        self._onto_axes(means)

    def _onto_axes(self, matrices: list[Tensor]) -> None:
        for (rows, columns), part in zip(self._axes, matrices, strict=True):
            matmul(matmul(rows.basis.T, part), columns.basis, out=part)

    def _off_axes(self, matrices: list[Tensor]) -> None:
        for (rows, columns), part in zip(self._axes, matrices, strict=True):
            matmul(matmul(rows.basis, part), columns.basis.T, out=part)

    def _matrices(self, vector: Tensor) -> Iterator[Tensor]:
        parts = vector.split([weight.numel() for weight in self._weights])
        for part, weight in zip(parts, self._weights, strict=True):
            if weight.dim() == 2:
                yield part.view_as(weight)
            elif weight.dim() == 3 and weight.shape[1] > 1:  # A layer of each twin critic.
                yield from part.view_as(weight)
