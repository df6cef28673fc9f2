"""A ring of transitions in one tensor, so that a batch is one gather."""

from typing import NamedTuple

import torch
from torch import Tensor


class Transitions(NamedTuple):
    observations: Tensor
    actions: Tensor
    returns: Tensor
    next_observations: Tensor
    discounts: Tensor


class Replay:
    def __init__(
        self, capacity: int, observations: int, actions: int, device: torch.device
    ) -> None:
        self._widths = [observations, actions, 1, observations, 1]
        self._capacity, self._device = capacity, device
        self.clear()

    def clear(self) -> None:
        """Also gives its memory back, until rows come again."""
        self._rows, self.added = self._empty(0), 0

    def __len__(self) -> int:
        return min(self.added, self._capacity)

    def add(self, transitions: Transitions) -> None:
        if not self.added:
            self._rows = self._empty(self._capacity)
        rows = torch.column_stack(transitions)[-self._capacity :]
        start = self.added % self._capacity
        fitting = min(len(rows), self._capacity - start)
        self._rows[start : start + fitting] = rows[:fitting]
        self._rows[: len(rows) - fitting] = rows[fitting:]
        self.added += len(rows)

    def sample(self, size: int) -> Transitions:
        places = torch.randint(len(self), (size,), device=self._rows.device)
        seen, actions, returns, next_seen, discounts = self._rows.index_select(0, places).split(
            self._widths, dim=1
        )
        return Transitions(seen, actions, returns[:, 0], next_seen, discounts[:, 0])

    def snapshot(self) -> dict[str, Tensor]:
        return {"replay/rows": self._rows[: len(self)], "replay/added": torch.tensor(self.added)}

    def resume(self, rows: Tensor, added: Tensor) -> None:
        self._rows = self._empty(self._capacity)
        self._rows[: len(rows)] = rows
        self.added = int(added)

    def _empty(self, count: int) -> Tensor:
        return torch.empty(count, sum(self._widths), device=self._device)
