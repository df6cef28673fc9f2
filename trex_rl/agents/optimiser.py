"""Adam on all of a network's weights as one vector.

The networks are so small that a call per tensor costs more than the arithmetic.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from trex_rl.agents.symmetric_weights import mirror_of
from trex_rl.envs.symmetry import Mirror
from trex_rl.heartbeat import beat


class Adam(nn.Module):
    mean: Tensor
    square: Tensor
    steps: Tensor
    square_decay = 0.999

    def __init__(self, parameters: Iterable[Tensor], rate: float) -> None:
        """The parameters become views of one vector, so they must not change device later."""
        super().__init__()
        self.rate = rate
        self._weights = list(parameters)
        self._vector = nn.utils.parameters_to_vector(self._weights).detach()
        nn.utils.vector_to_parameters(self._vector, self._weights)
        self.register_buffer("mean", torch.zeros_like(self._vector))
        self.register_buffer("square", torch.zeros_like(self._vector))
        self.register_buffer("steps", torch.zeros(()))
        self._twins: tuple[Tensor, Tensor] | None = None
        if any(hasattr(weight, "mirror") for weight in self._weights):
            index, sign = Mirror.join(*map(mirror_of, self._weights))
            self._twins = torch.tensor(index, dtype=torch.int32), torch.tensor(sign)

    def descend(self, loss: Tensor, max_norm: float | None = None) -> None:
        beat()
        parts = torch.autograd.grad(loss, self._weights)
        gradient = self._tied(torch.cat([part.reshape(-1) for part in parts]))
        if max_norm:
            gradient *= (max_norm / (gradient.norm() + 1e-6)).clamp_(max=1)
        self._step(gradient)

    def _step(self, gradient: Tensor) -> None:
        self._adam(self._vector, gradient)

    def _adam(self, vector: Tensor, gradient: Tensor) -> None:
        adam(
            [vector], [gradient], [self.mean], [self.square], [], [self.steps], fused=True,
            lr=self.rate, beta1=0.9, beta2=self.square_decay, eps=1e-8,
            weight_decay=0, amsgrad=False, maximize=False,
        )  # fmt: skip

    def _tied(self, vector: Tensor) -> Tensor:
        """Averages each entry with its mirror twin, in place."""
        if self._twins:
            index, sign = self._twins
            vector.addcmul_(sign, vector.index_select(0, index)).mul_(0.5)
        return vector
