"""Adam on all of a network's weights as one vector.

The networks are so small that a call per tensor costs more than the arithmetic.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from trex_rl.agents.symmetric_weights import mirror_of
from trex_rl.envs.symmetry import Mirror
from trex_rl.heartbeat import beat

MEAN_DECAY = 0.9
EPSILON = 1e-8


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
        self._count = 0
        """A copy of `steps` on the CPU, since reading that would wait for a GPU."""
        self.register_load_state_dict_post_hook(Adam._recount)
        self._gradient = torch.zeros_like(self._vector)
        self._twins: tuple[Tensor, Tensor] | None = None
        if any(hasattr(weight, "mirror") for weight in self._weights):
            index, sign = Mirror.join(*map(mirror_of, self._weights))
            self._twins = torch.tensor(index, dtype=torch.int32), torch.tensor(sign)

    def descend(self, loss: Tensor, max_norm: float | None = None) -> None:
        beat()
        parts = torch.autograd.grad(loss, self._weights)
        gradient = self._tied(torch.cat([part.reshape(-1) for part in parts], out=self._gradient))
        if max_norm:
            gradient *= (max_norm / ((gradient @ gradient).sqrt_() + 1e-6)).clamp_(max=1)
        self._count += 1
        self.steps.fill_(self._count)
        self._step()

    def _recount(self, _keys: object) -> None:
        self._count = int(self.steps)

    def _step(self) -> None:
        self._vector -= self._adam(self._gradient)

    def _adam(self, gradient: Tensor) -> Tensor:
        """Turns the gradient into Adam's step, in place."""
        self.mean.lerp_(gradient, 1 - MEAN_DECAY)
        self.square.lerp_(gradient.mul_(gradient), 1 - self.square_decay)
        mean_bias = 1 - MEAN_DECAY**self._count
        root_bias = math.sqrt(1 - self.square_decay**self._count)
        root = torch.sqrt(self.square, out=gradient).add_(EPSILON * root_bias)
        return torch.div(self.mean, root, out=gradient).mul_(self.rate * root_bias / mean_bias)

    def _tied(self, vector: Tensor) -> Tensor:
        """Averages each entry with its mirror twin, in place."""
        if self._twins:
            index, sign = self._twins
            vector.addcmul_(sign, vector.index_select(0, index)).mul_(0.5)
        return vector
