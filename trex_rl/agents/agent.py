"""What every algorithm shares: optimisers on a schedule, saving, resuming and warm starts."""

from collections.abc import Iterable, Mapping
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from trex_rl.agents.inherited_statistics import update_under
from trex_rl.agents.optimiser import Adam
from trex_rl.agents.policy import Policy
from trex_rl.agents.rollout import Rollout
from trex_rl.agents.settings import AgentSettings
from trex_rl.agents.soap import Soap
from trex_rl.agents.symmetric_weights import mirror_of
from trex_rl.envs.symmetry import Symmetry

OPTIMISERS = {"adam": Adam, "soap": Soap}
_CONSTANT_VARIANCE = 1e-10
_STATISTICS = ("policy.normaliser.mean", "policy.normaliser.variance")
_EXPORTED = ("policy.actor.", "policy.normaliser.unit")
HORIZON_SPAN = (0.4, 0.7)
"""The fractions of the budget between which `gamma` and `gae_lambda` move to their final values."""


class Progress(NamedTuple):
    fraction: float
    """How much of the budget is used, from 0 to 1."""
    timesteps: int
    budget: int
    extended: bool = False
    """The training had finished and goes on. Only the learning rate follows the new budget."""

    @property
    def scheduled(self) -> float:
        """How far the other schedules have run."""
        return 1 if self.extended else self.fraction

    def fading_to(self, final: float) -> float:
        """A factor that falls linearly from 1."""
        return 1 - self.scheduled * (1 - final)

    def between(self, first: float, final: float | None, span: tuple[float, float]) -> float:
        """A value that moves linearly over this span of the budget, if there is a `final`."""
        return first if final is None else float(np.interp(self.scheduled, span, (first, final)))


class Agent(nn.Module):
    """Networks and their update rule. All state is tensors, so a checkpoint holds no code."""

    settings_class: ClassVar[type[AgentSettings]] = AgentSettings
    policy_class: ClassVar[type[Policy]]
    inherited: tuple[str, ...] = ("policy.", "critic.")
    actor_adam: Adam
    critic_adam: Adam
    actor_waits: Tensor
    """What the critic still learns alone after a warm start: PPO's rounds, the others' updates."""
    inherited_inputs: Tensor
    """Those whose statistics came from a parent that had seen them vary."""

    def __init__(self, policy: Policy, settings: AgentSettings, symmetry: Symmetry | None) -> None:
        super().__init__()
        self.symmetry = symmetry
        if symmetry:
            policy.tie(symmetry)
        self.policy = policy
        self.settings = settings
        self.gamma = settings.gamma
        self.register_buffer("actor_waits", torch.tensor(0))
        self.register_buffer("inherited_inputs", torch.zeros_like(policy.normaliser.mean).bool())

    @property
    def device(self) -> torch.device:
        return self.policy.normaliser.mean.device

    @property
    def is_waiting(self) -> bool:
        """The actor has yet to start learning."""
        return bool(self.actor_waits)

    def learn(self, rollout: Rollout, progress: Progress) -> dict[str, float]:
        """Update from fresh experience and return metrics to log."""
        raise NotImplementedError

    def restart_learning(self) -> None:
        """After inheriting networks: lift exploration and rebuild whatever follows from them."""

    def extend(self) -> None:
        """After resuming a finished training, whose learning rate is about to rise again."""

    def release(self) -> None:
        """Give up stored experience, once training is over."""

    def make_optimiser(self, parameters: Iterable[Tensor]) -> Adam:
        return OPTIMISERS[self.settings.optimiser](parameters, self.settings.lr)

    def has_waited_enough(self, progress: Progress) -> bool:
        """Whether warm-ups and head starts have had the most that they may take of the budget."""
        return progress.fraction > self.settings.max_wait_fraction

    def schedule_learning_rate(self, progress: Progress) -> float:
        rate = self.settings.lr * (1 - progress.fraction * (1 - self.settings.final_lr_fraction))
        self.actor_adam.rate = self.critic_adam.rate = rate
        return rate

    def schedule_horizon(self, progress: Progress) -> None:
        """A short horizon finds a fast gait; only a long one sees the fall that it leads to."""
        first, growth = self.settings.gamma, self.settings.horizon_growth
        final = None if growth == 1 else 1 - (1 - first) / growth
        self.gamma = progress.between(first, final, HORIZON_SPAN)

    def update_observation_statistics(self, rollout: Rollout) -> None:
        normaliser, rows = self.policy.normaliser, self.rows(rollout.observations)
        mirror = self.symmetry.observations if self.symmetry else None
        if self.inherited_inputs.any():
            update_under(self.policy, rows, mirror, self.inherited_inputs)
        else:
            normaliser.update(rows, mirror)

    def rows(self, array: np.ndarray) -> Tensor:
        """`[T, N, ...]` as `[T * N, ...]` on the agent's device."""
        return torch.from_numpy(array).flatten(0, 1).to(self.device)

    def snapshot(self, with_replay: bool = True) -> dict[str, Tensor]:
        return dict(self.state_dict())

    def resume(self, tensors: Mapping[str, Tensor]) -> None:
        stored = {key: value for key, value in tensors.items() if "/" not in key}
        self.load_state_dict({"inherited_inputs": self.inherited_inputs} | stored)

    @torch.no_grad()
    def inherit(self, tensors: Mapping[str, Tensor]) -> set[str]:
        """Start from a parent's networks and observation statistics alone. Returns what fitted."""
        if self.settings.inherit == "actor":
            tensors = self._as_exported(tensors)
        own = self.state_dict()
        fitting = {
            key: value
            for key, value in tensors.items()
            if key.startswith(self.inherited) and key in own and own[key].shape == value.shape
        }
        self.load_state_dict(fitting, strict=False)
        normaliser, inputs = self.policy.normaliser, self.policy.input_size
        for key in _STATISTICS:
            # Only one of the two may see privileged observations.
            own[key][:inputs] = tensors[key][:inputs]
        normaliser.count.clamp_(max=self.settings.inherited_samples)
        # An input that never moved still has random weights: silence it until it is learnt.
        unit = 1 if normaliser.unit is None else normaliser.unit
        constant = normaliser.variance < _CONSTANT_VARIANCE * unit**2
        own["policy.actor.0.weight"][:, constant[:inputs]] = 0
        self.inherited_inputs.copy_(~constant & (normaliser.count > 0))
        if not fitting.keys() >= set(_STATISTICS):
            self.inherited_inputs[inputs:] = False
        self.restart_learning()
        return set(fitting)

    def is_lopsided(self, tensors: Mapping[str, Tensor]) -> bool:
        """Whether a parent's actor lacks the symmetry that this one has."""
        pairs = (
            (mirror_of(weight), tensors[f"policy.actor.{name}"].numpy().ravel())
            for name, weight in self.policy.actor.named_parameters()
        )
        return not all(np.allclose(mirror(values), values, atol=1e-4) for mirror, values in pairs)

    def _as_exported(self, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """What the parent's ONNX file would give."""
        return {
            **{key: value for key, value in tensors.items() if key.startswith(_EXPORTED)},
            **{key: tensors[key][: self.policy.input_size] for key in _STATISTICS},
            "policy.normaliser.count": torch.tensor(torch.inf),
        }
